"""The traces that people may read: the workspace's dev runs, imports and logs, never held-out questions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import hypot
from pathlib import Path

from ragaudit.config.judge import JudgeSettings
from ragaudit.config.params import Config, load_config
from ragaudit.core.conversations import is_among
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.records import Case, Trace, Verdict
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.evaluators.judges import Judge
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.kept import latest_runs
from ragaudit.labels.book import LabelBook, open_books
from ragaudit.labels.content import blind
from ragaudit.labels.pools import Guess, PooledAnswer
from ragaudit.labels.queue import Queue
from ragaudit.labels.reading import Item
from ragaudit.labels.true_rate import answers_in
from ragaudit.labels.validation import single_judge_panel
from ragaudit.production.state import Folder
from ragaudit.storage.events import Author
from ragaudit.storage.project import DEV, HELDOUT, Project, pin_file
from ragaudit.tables.traces import attach_cases


def _imported_files(project: Project) -> list[Path]:
    return sorted((project.data / "traces").glob("*.jsonl"))


def pool_stamp(project: Project) -> str:
    """Changes when the pool may have."""
    patterns = ("runs/*/traces.jsonl", "scores/*/scores.jsonl", "dataset/*.jsonl", "validation.json")
    results = [path for pattern in patterns for path in (project.root / "results").glob(pattern)]
    stamps = []
    sides = [project.home / "data" / name for name in ("splits", "judge_renames")]
    for path in (*sorted(results), *_imported_files(project), *sides):
        with suppress(FileNotFoundError):
            stamps.append((str(path), path.stat().st_mtime_ns))
    return digest([stamps, Folder.of(project).stamp()])


def _cases(project: Project) -> list[Case]:
    with suppress(FileNotFoundError):
        return [case for path in (DEV, HELDOUT) for case in Case.load_lines(project.root / path)]
    if not (project.root / pin_file("dataset")).exists():
        return []
    # DVC has removed them, to make them anew.
    from ragaudit.corpus.extract import project_corpus
    from ragaudit.dataset.assembly import load_dataset
    from ragaudit.dataset.locating import Locator

    dataset = load_dataset(project, Locator(project_corpus(project)), load_config(project).dataset)
    return dataset.cases("dev") + dataset.cases("heldout")


def _all_traces(project: Project) -> Iterator[tuple[str, Trace, dict[str, Verdict]]]:
    for variant, run in latest_runs(project).items():
        traces = run.traces() or {}
        yield from ((variant, traces[each.id], each.verdicts) for each in run.scores if each.id in traces)
    imported = _imported_files(project)
    cases = _cases(project) if imported else []
    for path in imported:
        for trace in attach_cases(Trace.load_lines(path), cases):
            yield f"{path.stem} (imported)", trace, {}
    if Folder.of(project).parts():
        from ragaudit.production.opening import project_logs
        from ragaudit.production.to_read import traces_to_read

        for trace, verdicts in traces_to_read(project_logs(project, load_config(project))):
            yield "production", trace, verdicts


def load_pool(project: Project) -> list[Item]:
    hidden = heldout_questions(project)
    items: dict[str, Item] = {}
    for source, trace, verdicts in _all_traces(project):
        if trace.error is None and not is_among(trace, hidden):
            content = digest(blind(trace))
            item = items.setdefault(content, Item(content=content, trace=trace, verdicts=verdicts))
            if source not in item.sources:
                item.sources.append(source)
    return list(items.values())


def _overlap(judge: Judge, trace: Trace) -> float:
    """The share of the answer's words that stand in what the judge compares it with."""
    view = judge.view(trace)
    source = " ".join(
        text for name in ("passages", "expected_answer", "evidence") for text in view.get(name, ())
    )
    words = set(re.findall(r"\w+", trace.answer.casefold()))
    return len(words & set(re.findall(r"\w+", source.casefold()))) / len(words) if source and words else 0.5


def guess(judge: Judge, trace: Trace, verdict: Verdict, by_rule: Verdict) -> tuple[Guess, float]:
    """The stratum's verdict, and the chance that a person passes the answer."""
    result = verdict.result if verdict.result in ("pass", "fail") else "undecided"
    if verdict.leaning is not None:
        return result, verdict.leaning
    leaning = _overlap(judge, trace) if by_rule.leaning is None else by_rule.leaning
    least, most = {"pass": (0.6, 0.99), "fail": (0.03, 0.5), "undecided": (0.1, 0.9)}[result]
    return result, least + (most - least) * leaning


def candidates(project: Project, config: Config, book: LabelBook, pool: Sequence[Item]) -> list[PooledAnswer]:
    """What is worth a person's label for one judge: not what an exact check decides.

    Where a run has no verdict, or one with no leaning, the offline rule gives it, which costs nothing.
    """
    judge, name = book.judge, book.judge.name
    items = [item for item in pool if judge.applies(item.trace) and not is_among(item.trace, book.left_out)]
    refusal = config.system(config.baseline).generation.refusal_response
    rule = Panel({name: judge.model_copy(update={"model": None})}, JudgeSettings(), project.local, refusal)
    lacking = [item for item in items if name not in item.verdicts or item.verdicts[name].by == "model"]
    by_rule = {
        item.content: each[name]
        for item, each in zip(lacking, rule.judge([item.trace for item in lacking]), strict=True)
    }
    weights: defaultdict[str, float] = defaultdict(float)
    for run in latest_runs(project).values():
        answers = answers_in(run.scores, name)
        cases = sum(each.cases for each in answers)
        for each in answers:
            weights[each.content] = hypot(weights[each.content], each.cases / cases)
    found: dict[str, PooledAnswer] = {}
    for item in items:
        verdict = item.verdicts.get(name) or by_rule[item.content]
        if verdict.by == "exact" and verdict.result in ("pass", "fail"):
            continue
        content = judge.content(item.trace)
        if content not in found:
            result, chance = guess(judge, item.trace, verdict, by_rule.get(item.content, verdict))
            # All the traces that are in no run count as one more run.
            weight = weights.get(content[:16], 1 / len(items))
            found[content] = PooledAnswer(
                content=content, trace=item.trace, verdict=result, chance=chance, weight=weight
            )
    return list(found.values())


def open_queue(project: Project, config: Config, judge: Judge, author: Author, pool: Sequence[Item]) -> Queue:
    book = open_books(project, {judge.name: judge})[judge.name]
    pins = [run.judges.get(judge.name) for run in latest_runs(project).values()]
    with suppress(RagauditError):  # labelling must not wait for a model's server
        pins.append(single_judge_panel(project, config, judge).pins()[judge.name])
    judges = [pin.fingerprint for pin in pins if pin]
    return Queue(book, candidates(project, config, book, pool), author, config.validation, judges)
