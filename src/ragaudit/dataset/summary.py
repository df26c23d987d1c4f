"""A dataset in a sentence or two."""

from ragaudit.core.errors import counted
from ragaudit.core.terminal import plain
from ragaudit.dataset.assembly import Dataset
from ragaudit.dataset.counts import DatasetCounts
from ragaudit.dataset.drafts import DraftReport

HOW_TO_GET_CASES = (
    "Write some in the Dataset page (`ragaudit dashboard`) or in data/cases.jsonl, import a file with "
    "`ragaudit import FILE`, or have a model draft them by setting dataset.draft.model in params.yaml."
)
QUOTES_NOT_CHECKED = "Quotes were not checked, because there are no documents."


def summary(counts: DatasetCounts) -> str:
    text = f"{counts.dev:,} dev and {counted(counts.heldout, 'held-out case')}"
    text += f", {counts.unreviewed:,} unreviewed."
    if counts.left_out:
        text += f" {counts.left_out:,} left out: `ragaudit check` says why."
    if counts.drafts_waiting:
        text += f" Drafts waiting for review: {counts.drafts_waiting:,}."
    return text if counts.quotes_checked else f"{text} {QUOTES_NOT_CHECKED}"


def why_empty(dataset: Dataset) -> str:
    """Why there is no dev case to run, and what to do about it."""
    counts = dataset.counts
    if counts.heldout:
        return "Every case is held out, so there is none to run. Add cases, or give some `split: dev`."
    if counts.drafts_waiting:
        return (
            f"The dataset is empty, but drafts are waiting ({counts.drafts_waiting:,}). Approve them in "
            "the Dataset page (`ragaudit dashboard`), then run `dvc repro` again."
        )
    if counts.left_out:
        first = dataset.problems[0]
        return plain(
            f"No case passes the checks. The first is {first.case_id}: {first.message} "
            "`ragaudit check` lists them all."
        )
    return f"The dataset has no cases yet. {HOW_TO_GET_CASES}"


def drafting_summary(report: DraftReport) -> str:
    text = f"The project has {counted(report.drafts, 'draft')}."
    if reasons := [f"{count:,} because {reason}" for reason, count in report.rejections.items()]:
        text += (
            f" Of {counted(report.tries, 'reply', 'replies')}, "
            f"these were turned down: {'; '.join(reasons[:5])}."
        )
    if report.short:
        text += (
            f" Drafting stopped {report.short:,} short: name a more capable model, or raise "
            "dataset.draft.count to try again."
        )
    return plain(text)
