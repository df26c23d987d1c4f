"""The options with which a command chooses its judges."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.judge import JudgeSettings
from ragaudit.config.params import load_config
from ragaudit.evaluators.exact import DEFAULT_REFUSAL
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.streaming import Batches
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases
from ragaudit.tables.traces import attach_cases, read_traces

JudgeNames = Annotated[
    list[str] | None, typer.Option("--judge", metavar="NAME", help="Only this judge. May be repeated.")
]
Model = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="NAME", help="The judges' model. Default: judge.model, or else offline rules."
    ),
]
BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint for that model."),
]
Concurrency = Annotated[
    int | None,
    typer.Option("--concurrency", metavar="N", help="Most calls at once. Default: what the server bears."),
]
Cache = Annotated[
    Path | None,
    typer.Option(
        "--cache", metavar="DIR", help="Where replies are stored. Default: the project's, or your own."
    ),
]
MaxCost = Annotated[
    float | None, typer.Option("--max-cost-usd", metavar="USD", help="Stop before spending more. Default: 5.")
]
MaxCalls = Annotated[int | None, typer.Option("--max-calls", metavar="N", help="Stop after this many calls.")]

Cases = Annotated[
    Path | None,
    typer.Option("--cases", metavar="FILE", help="Expected answers and evidence, by id or question."),
]
Refusal = Annotated[
    str | None,
    typer.Option("--refusal", metavar="TEXT", help="The system's fixed refusal, if it has its own."),
]


def open_panel(
    names: Iterable[str] | None, cache: Path | None, *, refusal: str | None = None, **options: object
) -> Panel:
    """The judges of the project around us, if any. `options` override its `judge` settings unless None."""
    project = Project.nearest()
    config = load_config(project) if project else None
    system = config.system(config.baseline) if config else None
    settings = (config.judge if config else JudgeSettings()).overridden("The options", **options)
    if project and settings.model and not cache:
        import_shared_replies(project)
    return Panel(
        load_judges(project, names or ()),
        settings,
        cache or (project.local if project else user_cache_path("ragaudit")),
        refusal or (system.generation.refusal_response if system else DEFAULT_REFUSAL),
        system_model=system.llm.model if system else None,
    )


def read_batches(traces: Path, cases: Path | None) -> Batches:
    known = read_cases(cases) if cases else []
    return Batches(lambda: attach_cases(read_traces(traces), known) if known else read_traces(traces))
