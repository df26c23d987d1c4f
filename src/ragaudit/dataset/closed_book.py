"""The closed-book baseline: which questions the system's model answers with no documents at all."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ragaudit.config.models import ModelSettings
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json, file_digest
from ragaudit.core.records import Case, Trace
from ragaudit.dataset.closed_book_report import ClosedBookAnswer, ClosedBookReport
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.models.budget import project_budget
from ragaudit.models.request import Reply, Request
from ragaudit.storage.project import Project

if TYPE_CHECKING:
    from ragaudit.models.client import ModelClient
    from ragaudit.models.estimate import CostEstimate

JUDGE = "correctness"
INSTRUCTIONS = "Answer the question from your own knowledge, in one short sentence."


def live_model(config: Config) -> tuple[ModelSettings, str] | None:
    """The model to ask and the key that names it. That of a user's application is never called unasked."""
    settings, system = config.dataset.closed_book, config.system(config.baseline)
    if settings.model:
        return settings, "dataset.closed_book"
    return (system.llm, "system.llm") if system.kind == "builtin" and system.llm.model else None


def _source(project: Project, config: Config) -> Path | tuple[ModelSettings, str] | None:
    settings = config.dataset.closed_book
    if not settings.enabled:
        return None
    if settings.model or not settings.recorded:
        return live_model(config)
    if not (project.root / settings.recorded).is_file():
        raise RagauditError(
            f"params.yaml: dataset.closed_book.recorded names {settings.recorded}, which is not a file. "
            "Correct the path, or remove the setting."
        )
    return project.root / settings.recorded


def _panel(project: Project, config: Config) -> Panel:
    return Panel.for_project(project, config, judges=load_judges(project, [JUDGE]))


def identity(project: Project, config: Config) -> Json:
    """All that could change the baseline, other than the cases."""
    source = _source(project, config)
    if source is None:
        return {}
    if isinstance(source, Path):
        answers: object = file_digest(source)
    else:
        from ragaudit.models.pins import identify

        answers = identify(*source)
    judge = _panel(project, config).pins()[JUDGE].to_json()
    return {"answers": answers, "judge": judge, "max_error_rate": config.judge.max_error_rate}


def _recorded(path: Path, cases: Sequence[Case]) -> list[Trace]:
    from ragaudit.tables.traces import read_traces

    # By question alone: an answer to what a case used to ask says nothing about what it asks now.
    recorded = {trace.key: trace for trace in read_traces(path)}
    return [trace.with_case(case) for case in cases if (trace := recorded.get(case.key))]


def _knowable(cases: Iterable[Case]) -> list[Case]:
    """Only a case with an expected answer can be known from memory."""
    return [case for case in cases if case.answerable and case.accepted_answers]


def _request(case: Case) -> Request[str]:
    return Request(
        system=INSTRUCTIONS,
        history=case.history,
        user=case.question,
        parse=str,
        reply_tokens=40,
        question=case.question,
    )


def _client(project: Project, config: Config, model: ModelSettings, key: str) -> "ModelClient":
    from ragaudit.models.client import ModelClient

    return ModelClient(model, project.local, project_budget(project, config.judge), key)


def estimate_closed_book(project: Project, config: Config, cases: Iterable[Case]) -> "CostEstimate | None":
    """None when no model would be asked."""
    source = _source(project, config)
    if not isinstance(source, tuple):
        return None
    return _client(project, config, *source).estimate([map(_request, _knowable(cases))])


def next_answers(project: Project, config: Config, cases: Iterable[Case]) -> tuple[list[Trace], list[Case]]:
    """The answers that are recorded or stored already, and the cases that the model has yet to be asked."""
    source, knowable = _source(project, config), _knowable(cases)
    if not isinstance(source, tuple):
        return _recorded(source, knowable) if source else [], []
    replies = _client(project, config, *source).ask(list(map(_request, knowable)), stored_only=True)
    traces = _traces(knowable, replies, source[0])
    unasked = [case for case, trace in zip(knowable, traces, strict=True) if trace.error]
    return [trace for trace in traces if not trace.error], unasked


def _traces(cases: Sequence[Case], replies: Sequence[Reply[str]], model: ModelSettings) -> list[Trace]:
    return [
        Trace(
            question=case.question, answer=reply.value or "", error=reply.error, model=model.model
        ).with_case(case)
        for case, reply in zip(cases, replies, strict=True)
    ]


def _ask(
    project: Project, config: Config, model: ModelSettings, key: str, cases: Sequence[Case]
) -> list[Trace]:
    replies = _client(project, config, model, key).ask(list(map(_request, cases)))
    errors = [reply.error for reply in replies if reply.error]
    if len(errors) > config.judge.max_error_rate * len(replies):
        raise RagauditError(
            f"Closed book: {len(errors):,} of {counted(len(replies), 'question')} got no answer. "
            f"The first: {errors[0]}\nThe rest are stored, so the next `dvc repro` asks only for these. "
            "To go on without them, set judge.max_error_rate."
        )
    return _traces(cases, replies, model)


def closed_book(project: Project, config: Config, cases: Iterable[Case]) -> ClosedBookReport:
    source = _source(project, config)
    if source is None:
        return ClosedBookReport()
    knowable = _knowable(cases)
    if isinstance(source, Path):
        traces, unnamed = _recorded(source, knowable), source.name
    else:
        traces, unnamed = _ask(project, config, *source, knowable), str(source[0].model)
    panel = _panel(project, config)
    answers = {
        str(trace.case_id): ClosedBookAnswer(
            question=trace.question, answer=trace.answer, **dict(score.verdicts[JUDGE])
        )
        for trace, score in zip(traces, panel.score(traces), strict=True)
    }
    return ClosedBookReport(
        model=", ".join(sorted({trace.model for trace in traces if trace.model})) or unnamed,
        recorded=isinstance(source, Path),
        judge=panel.pins()[JUDGE],
        asked=len(traces),
        not_recorded=len(knowable) - len(traces),
        judged=sum(each.result in ("pass", "fail") for each in answers.values()),
        from_memory=[case_id for case_id, each in answers.items() if each.result == "pass"],
        answers=answers,
    )
