"""`ragaudit.evaluate`: traces, or cases and a system, in; an evaluation out."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ragaudit.api.evaluation import Evaluation
from ragaudit.api.progress import collect_with_bar
from ragaudit.api.threads import beside_any_loop, in_thread, on_this_loop
from ragaudit.core.conversations import is_among
from ragaudit.core.errors import RagauditError, counted, some_of, suggest
from ragaudit.core.records import Case, Trace
from ragaudit.evaluators.streaming import Batches, stream_scores
from ragaudit.pipeline.panels import JudgeChoices, noting_seen, open_panel
from ragaudit.production.masking import masked
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases
from ragaudit.tables.source import Source
from ragaudit.tables.traces import read_cases_for, read_traces

if TYPE_CHECKING:
    from pandas import DataFrame

    Data = str | os.PathLike[str] | DataFrame | Mapping[str, Any] | Iterable[object]


class Options(TypedDict, total=False):
    cases: "Data"
    columns: Mapping[str, str]
    sheet: str
    qrels: str | os.PathLike[str]
    name: str
    refusal: str
    mask: bool
    repeats: int
    system_concurrency: int
    cache: str | os.PathLike[str]
    # These are the settings under `judge` in params.yaml.
    api_key_env: str
    concurrency: int
    context_window: int
    max_calls: int
    max_cost_usd: float
    max_tokens: int
    params: Mapping[str, object]
    price: Mapping[str, float]
    requests_per_minute: float
    retries: int
    temperature: float
    timeout_s: float
    version: str


def _table(data: "Data") -> Path | Iterable[object]:
    if isinstance(data, str | os.PathLike):
        return Path(data).expanduser()
    # Whoever has a DataFrame has imported pandas.
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        # A named index, such as the cases' ids, is a column like any other.
        named = [name for name in data.index.names if name is not None and name not in data.columns]
        rows: list[object] = list((data.reset_index(named) if named else data).to_dict("records"))
        return rows
    if isinstance(data, Mapping):
        if not (data and all(isinstance(column, list | tuple) for column in data.values())):
            return [data]
        if len(set(map(len, data.values()))) > 1:
            raise RagauditError("The data's columns differ in length. Give each a value for every row.")
        return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    if isinstance(data, Trace | Case):
        return [data]
    if not isinstance(data, Iterable):
        raise RagauditError(f"The data cannot be {data!r:.80}. Give a path, a DataFrame, or a list of dicts.")
    return data


def _without_heldout(project: Project, cases: list[Case]) -> list[Case]:
    from ragaudit.dataset.heldout import heldout_questions

    hidden = heldout_questions(project)
    return [case for case in cases if not is_among(case, hidden)]


def _ask(system: Callable[..., Any], cases: list[Case], repeats: int, concurrency: int) -> list[Trace]:
    from ragaudit.systems.function import GivenFunction

    if not callable(system):
        raise RagauditError(f"system cannot be {system!r:.80}. Give a function that takes the question.")
    if repeated := [case_id for case_id, count in Counter(case.id for case in cases).items() if count > 1]:
        raise RagauditError(
            f"These cases appear twice: {some_of(repeated)}. Keep one of each, or give them ids."
        )
    traces = GivenFunction(system, repeats=repeats, concurrency=concurrency, max_error_rate=1).run(
        cases, {}, {}
    )
    if traces and all(trace.error for trace in traces):
        raise RagauditError(f"The system failed on every question. The first: {traces[0].error}")
    return traces


def _evaluate(
    data: "Data",
    system: Callable[..., Any] | None,
    judges: JudgeChoices | None,
    model: str | None,
    base_url: str | None,
    options: Options,
) -> Evaluation:
    for unknown in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"evaluate() has no option '{unknown}'. {suggest(unknown, Options.__annotations__)}")
    for needs_system in () if system else options.keys() & {"repeats", "system_concurrency"}:
        raise RagauditError(f"{needs_system} is about asking a system. Give `system`, or leave it out.")
    if system and "cases" in options:
        raise RagauditError("With a system, the data are the cases. Leave out `cases`.")
    settings: dict[str, Any] = dict(options)
    known, name, cache = (settings.pop(key, None) for key in ("cases", "name", "cache"))
    repeats, concurrency = (settings.pop(key, 1) for key in ("repeats", "system_concurrency"))
    columns, sheet, qrels = (settings.pop(key, None) for key in ("columns", "sheet", "qrels"))
    private = settings.pop("mask", False)
    source = Source(_table(data), columns or {}, sheet, "python", qrels and Path(qrels).expanduser())
    project = Project.nearest()
    panel = open_panel(project, judges, cache and Path(cache), model=model, base_url=base_url, **settings)
    # A judge that cannot work is found before the system is asked anything.
    panel.pins()

    notes = []
    if system is None:
        traces = list(read_traces(source, [] if known is None else read_cases_for(source, _table(known))))
    else:
        given = read_cases(source)
        cases = _without_heldout(project, given) if project else given
        if hidden := len(given) - len(cases):
            notes.append(
                f"Not asked: {counted(hidden, 'case')} that this "
                "project holds out for `ragaudit final held-out`."
            )
        traces = _ask(system, cases, repeats, concurrency)
    if not traces:
        raise RagauditError(" ".join(["The data holds no rows to evaluate.", *notes]))
    traces = list(map(masked, traces)) if private else traces
    stream = noting_seen(project, stream_scores(panel, Batches(lambda: traces)))
    scores = list(stream) if panel.asks_model else collect_with_bar(stream, "judge", len(traces))
    return Evaluation.of(name or "run", traces, scores, panel, project, notes + source.notes())


def evaluate(
    data: "Data",
    system: Callable[..., Any] | None = None,
    judges: JudgeChoices | None = None,
    model: str | None = None,
    base_url: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Judge and measure traces; or, given a `system` function, put cases to it and judge its answers.

    `data` is a path, a DataFrame, or dicts or records. `judges` are names, YAML files or functions of a
    trace. With no `model`, the built-in judges are offline rules.
    """
    return beside_any_loop(partial(_evaluate, data, system, judges, model, base_url, options))


async def aevaluate(
    data: "Data",
    system: Callable[..., Any] | None = None,
    judges: JudgeChoices | None = None,
    model: str | None = None,
    base_url: str | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """`evaluate`, leaving the event loop free. An async `system` runs on that loop."""
    asked = on_this_loop(system) if callable(system) else system
    return await in_thread(partial(_evaluate, data, asked, judges, model, base_url, options))
