"""How well users' feedback agrees with labels. Feedback is a signal, and never a label itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import LabelBook, open_books
from ragaudit.labels.standing import LabelledBy
from ragaudit.production.store import Logs
from ragaudit.stats.weighted import Observation, WeightedRate, weighted_rate
from ragaudit.storage.project import Project


@dataclass(frozen=True, kw_only=True)
class FeedbackAgreement:
    """For each thumb apart: thumbs down are drawn more often, which would tilt one figure for both."""

    judge: str
    by: LabelledBy
    # Of the labelled answers with a thumb down, those that the label fails; with a thumb up, passes.
    down_fails: WeightedRate | None
    up_passes: WeightedRate | None

    def __str__(self) -> str:
        parts = {"thumb down, labelled fail": self.down_fails, "thumb up, labelled pass": self.up_passes}
        said = "; ".join(f"with a {name}: {rate or 'no labels yet'}" for name, rate in parts.items())
        return f"{self.judge}{' (model-labelled)' * (self.by == 'model')}: of the answers {said}."


def _agreement(book: LabelBook, logs: Logs, rated: pd.DataFrame) -> Iterator[FeedbackAgreement]:
    by, labels = book.answer_key()
    rows = rated[rated.trace_id.isin({label.first.trace.trace_id for label in labels.values()} - {None})]
    traces, met = logs.traces(rows.id), set()
    samples: dict[str, list[Observation]] = {"down": [], "up": []}
    for number, trace_id, feedback in zip(rows.id, rows.trace_id, rows.feedback, strict=True):
        # A log's ids can repeat, so the content must be the label's too.
        label = labels.get(content := book.judge.content(traces[number])) if number in traces else None
        if label and label.first.trace.trace_id == trace_id and content not in met:
            met.add(content)
            samples[feedback].append(
                Observation(label.passed == (feedback == "up"), label.weight, label.cluster)
            )
    if met:
        down, up = (weighted_rate(sample, **_usual(sample)) for sample in samples.values())
        yield FeedbackAgreement(judge=book.judge.name, by=by, down_fails=down, up_passes=up)


def _usual(sample: list[Observation]) -> dict[str, float]:
    weight = sum(each.weight for each in sample) / len(sample) if sample else 1
    return {"hit_weight": weight, "miss_weight": weight}


def feedback_agreement(project: Project, logs: Logs, table: pd.DataFrame) -> list[FeedbackAgreement]:
    """For each judge with labels of traces that have feedback."""
    rated = table.loc[table.feedback.isin(["up", "down"]), ["id", "trace_id", "feedback"]]
    books = open_books(project, load_judges(project)).values()
    return [each for book in books for each in _agreement(book, logs, rated)]
