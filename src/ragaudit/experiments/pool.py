"""The traces that people may read: the workspace's dev runs and imported traces, never held-out questions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ragaudit.config.judge import JudgeSettings
from ragaudit.config.params import Config
from ragaudit.core.files import digest
from ragaudit.core.records import Case, Trace, Verdict
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.results import workspace
from ragaudit.labels.book import LabelBook
from ragaudit.labels.content import blind
from ragaudit.labels.queue import UNSCORED, Candidate
from ragaudit.labels.reading import Item
from ragaudit.storage.project import DEV, HELDOUT, Project
from ragaudit.tables.traces import attach_cases


def _imported_files(project: Project) -> list[Path]:
    return sorted((project.data / "traces").glob("*.jsonl"))


def pool_stamp(project: Project) -> str:
    """Changes when the pool may have."""
    patterns = ("runs/*/traces.jsonl", "scores/*/scores.jsonl", "dataset/*.jsonl")
    results = [path for pattern in patterns for path in (project.root / "results").glob(pattern)]
    stamps = []
    for path in (*sorted(results), *_imported_files(project), project.home / "data" / "splits"):
        with suppress(FileNotFoundError):
            stamps.append((str(path), path.stat().st_mtime_ns))
    return digest(stamps)


def _all_traces(project: Project) -> Iterator[tuple[str, Trace, dict[str, Verdict]]]:
    for variant, run in workspace(project).runs.items():
        # While DVC rewrites a run, either may be missing.
        traces = run.traces() or {}
        yield from ((variant, traces[each.id], each.verdicts) for each in run.scores if each.id in traces)
    splits = [project.root / path for path in (DEV, HELDOUT)]
    cases = [case for path in splits if path.exists() for case in Case.load_lines(path)]
    for path in _imported_files(project):
        for trace in attach_cases(Trace.load_lines(path), cases):
            yield f"{path.stem} (imported)", trace, {}


def load_pool(project: Project) -> list[Item]:
    hidden = heldout_questions(project)
    items: dict[str, Item] = {}
    for source, trace, verdicts in _all_traces(project):
        if trace.error is None and trace.cluster not in hidden:
            content = digest(blind(trace))
            item = items.setdefault(content, Item(content=content, trace=trace, verdicts=verdicts))
            if source not in item.sources:
                item.sources.append(source)
    return list(items.values())


def candidates(project: Project, config: Config, book: LabelBook, pool: Sequence[Item]) -> list[Candidate]:
    """What is worth a person's label for one judge: not what an exact check decides.

    The stratum is the run's verdict. Where no run has one, it is the offline rule's, which costs nothing.
    """
    judge = book.judge
    items = [item for item in pool if judge.applies(item.trace) and item.trace.cluster not in book.left_out]
    refusal = config.system(config.baseline).generation.refusal_response
    unscored = [item.trace for item in items if judge.name not in item.verdicts]
    offline = iter(
        Panel(
            {judge.name: judge.model_copy(update={"model": None})}, JudgeSettings(), project.local, refusal
        ).judge(unscored)
    )
    found: dict[str, Candidate] = {}
    for item in items:
        verdict = (item.verdicts if judge.name in item.verdicts else next(offline))[judge.name]
        decided = verdict.result in ("pass", "fail")
        if not (decided and verdict.by == "exact"):
            content = judge.content(item.trace)
            stratum = verdict.result if decided else UNSCORED
            found.setdefault(content, Candidate(content=content, trace=item.trace, stratum=stratum))
    return list(found.values())
