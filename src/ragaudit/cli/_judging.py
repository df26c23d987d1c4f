"""The options with which a command chooses its judges."""

from pathlib import Path
from typing import Annotated

import typer

from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.streaming import Batches
from ragaudit.pipeline import panels
from ragaudit.storage.project import Project
from ragaudit.tables.source import Source
from ragaudit.tables.traces import read_cases_for, read_traces

JudgeNames = Annotated[
    list[str] | None,
    typer.Option("--judge", metavar="NAME", help="Only this judge, by name or file. May be repeated."),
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
ApiKeyEnv = Annotated[
    str | None,
    typer.Option(
        "--api-key-env", metavar="NAME", help="The environment variable with the key for that endpoint."
    ),
]
Concurrency = Annotated[
    int | None,
    typer.Option(
        "--concurrency", metavar="N", help="Most calls at once. Default: adjusts automatically, up to 256."
    ),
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
    names: list[str] | None, cache: Path | None, *, refusal: str | None = None, **options: object
) -> Panel:
    return panels.open_panel(Project.nearest(), names or None, cache, refusal=refusal, **options)


def read_batches(traces: Source, cases: Path | None) -> Batches:
    known = read_cases_for(traces, cases) if cases else []
    return Batches(lambda: read_traces(traces, known))
