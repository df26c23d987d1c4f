"""The dataset in figures, and results/dataset/checks.json, which stores them."""

from typing import Literal

from ragaudit.core.records import Evidence, Split
from ragaudit.core.stored import Record, added

Severity = Literal["error", "warning"]


class ProblemReport(Record):
    """An error leaves its case out of the dataset. A warning does not."""

    case_id: str
    code: str
    message: str
    severity: Severity
    # For a quote that was not found, the text most like it.
    nearest: Evidence | None = added(None)


class DatasetCounts(Record):
    cases: int = 0
    dev: int = 0
    heldout: int = 0
    left_out: int = 0
    rejected: int = 0
    unreviewed: int = 0
    drafts_waiting: int = 0
    unanswerable: int = 0
    without_evidence: int = 0
    without_answer: int = 0
    # How many cases each model wrote.
    written_by: dict[str, int] = {}
    quotes_checked: bool = False


class DatasetChecks(DatasetCounts):
    # Of each side's file.
    sha256: dict[Split, str] = {}
    problems: list[ProblemReport] = []
