"""The judges for traces that are no run of the pipeline: a file, a table, a notebook's."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from platformdirs import user_cache_path

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.judge import JudgeSettings
from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Score, Trace
from ragaudit.evaluators.exact import DEFAULT_REFUSAL
from ragaudit.evaluators.judges import Judge, function_judge, load_judges, more_judges, read_judge
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.protocol import JudgePin
from ragaudit.storage.project import VALIDATION, Project

# A judge's name, its file, or a rule.
_Rule = Callable[[Trace], object]
_Choice = str | os.PathLike[str] | _Rule | Mapping[str, _Rule]
JudgeChoices = _Choice | Iterable[_Choice]


def _judge(project: Project | None, choice: object) -> Judge:
    if callable(choice):
        name = getattr(getattr(choice, "func", choice), "__name__", type(choice).__name__)
        if name == "<lambda>":
            raise RagauditError(
                'A lambda has no name to report under. Write judges={"NAME": lambda trace: ...}.'
            )
        return function_judge(name, choice)
    if isinstance(choice, str) and not choice.lower().endswith((".yaml", ".yml")):
        if choice in (more := more_judges()) and choice not in load_judges(project):
            return read_judge(more[choice])
        return load_judges(project, [choice])[choice]
    if not isinstance(choice, str | os.PathLike):
        raise RagauditError(f"{choice!r:.80} is no judge. Give a judge's name, its YAML file, or a function.")
    if not (path := Path(choice).expanduser()).is_file():
        raise RagauditError(f"The judge file {path} does not exist. Check the path.")
    return read_judge(path.resolve())


def _each_judge(project: Project | None, choices: object) -> Iterator[Judge]:
    if isinstance(choices, Mapping):
        yield from (function_judge(name, function) for name, function in choices.items())
    elif isinstance(choices, Iterable) and not isinstance(choices, str):
        yield from (judge for choice in choices for judge in _each_judge(project, choice))
    else:
        yield _judge(project, choices)


def _judges(project: Project | None, choices: JudgeChoices | None) -> dict[str, Judge]:
    if choices is None:
        return load_judges(project) | ({} if project else {"citations": _judge(None, "citations")})
    judges: dict[str, Judge] = {}
    for judge in _each_judge(project, choices):
        if judges.setdefault(judge.name, judge) != judge:
            raise RagauditError(f"Two judges are named '{judge.name}'. Rename one.")
    return judges


def open_panel(
    project: Project | None,
    choices: JudgeChoices | None,
    cache: Path | None,
    *,
    refusal: str | None = None,
    **options: object,
) -> Panel:
    """With the judges and settings of `project`, if any. `options` that are not None override them."""
    config = load_config(project) if project else None
    system = config.system(config.baseline) if config else None
    judges = _judges(project, choices)
    if options.get("model"):
        judges = {name: judge.model_copy(update={"model": None}) for name, judge in judges.items()}
    panel = Panel(
        judges,
        (config.judge if config else JudgeSettings()).overridden("The options", **options),
        cache or (project.local if project else user_cache_path("ragaudit")),
        refusal or (system.generation.refusal_response if system else DEFAULT_REFUSAL),
        system_model=system.llm.model if system else None,
    )
    if project and panel.asks_model and not cache:
        import_shared_replies(project)
    return panel


def standings(project: Project | None, pins: Mapping[str, JudgePin]) -> dict[str, str]:
    """By judge, whether the project has validated it, and if not why."""
    if project is None or not (path := project.root / VALIDATION).exists():
        return dict.fromkeys(pins, "not validated")
    from ragaudit.labels.standing import Validation

    validation = Validation.load(path)
    return {name: validation.standing(name, pin) for name, pin in pins.items()}


def noting_seen(project: Project | None, scores: Iterable[Score]) -> Iterator[Score]:
    """A question that was judged in a project can no longer be held out there."""
    if project is None:
        yield from scores
        return
    from ragaudit.dataset.seen import record_seen

    seen: dict[tuple[str | None, str], str | Score] = {}
    try:
        for score in scores:
            seen[score.conversation, score.question] = score if score.conversation else score.question
            yield score
    finally:
        record_seen(project, seen.values())
