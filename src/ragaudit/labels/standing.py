"""What is known of each judge, as results/validation.json holds it, and whether it can be trusted."""

from typing import Literal, Self

from ragaudit.config.validation import ValidationSettings
from ragaudit.core.files import Json
from ragaudit.core.stored import Record
from ragaudit.evaluators.protocol import JudgePin
from ragaudit.labels.rates import JudgeRates
from ragaudit.storage.events import Author

VALIDATED = "validated"
STALE = "stale: its model or prompt changed since it was measured"
MODEL_LABELS = "checked against a model's labels only"

LabelledBy = Literal["person", "model"]


class LabelCounts(Record):
    passes: int
    fails: int

    @classmethod
    def behind(cls, rates: JudgeRates) -> Self:
        return cls(passes=rates.tpr.n if rates.tpr else 0, fails=rates.tnr.n if rates.tnr else 0)


class Measured(JudgeRates):
    """The latest measurement on judge-test. Since then `pending` labels were added or changed, and
    `withdrawn` of those that it rests on no longer stand."""

    at: str
    pending: int
    withdrawn: int


class Use(Record):
    """One time that judge-test labels were used."""

    at: str
    author: Author
    fingerprint: str
    model: str | None
    labelled_by: LabelledBy
    rates: JudgeRates


class JudgeRecord(Record):
    fingerprint: str
    validated: bool
    standing: str
    labelled_by: LabelledBy | None
    dev_labels: LabelCounts
    # Only those on which the judge can give a verdict of its own, since only those enter its rates.
    test_labels: LabelCounts
    test: Measured | None
    uses: list[Use]
    dev: JudgeRates | None = None


def _without_labels(validation: Json) -> Json:
    for judge in validation["judges"].values():
        (judge["test"] or {}).pop("labels", None)
    return validation


class Validation(Record):
    upgrades = (_without_labels,)

    notes: int = 0
    labels: int = 0
    judges: dict[str, JudgeRecord] = {}

    def of(self, name: str, pin: JudgePin) -> JudgeRecord | None:
        """The record of a judge, if that is the very judge that `pin` describes."""
        known = self.judges.get(name)
        return known if known and known.fingerprint == pin.fingerprint else None

    def standing(self, name: str, pin: JudgePin) -> str:
        known = self.of(name, pin)
        return known.standing if known else "not validated"


def too_few(counts: LabelCounts, settings: ValidationSettings) -> str | None:
    wanted = {"passes": settings.min_passes - counts.passes, "fails": settings.min_fails - counts.fails}
    one = {"passes": "pass", "fails": "fail"}
    needs = [f"{more} more {one[kind] if more == 1 else kind}" for kind, more in wanted.items() if more > 0]
    return f"too few labels: needs {' and '.join(needs)}" if needs else None


def below(rates: JudgeRates, settings: ValidationSettings) -> str | None:
    low = [
        f"{name} under {least:g}"
        for name, rate, least in (
            ("TPR", rates.tpr, settings.min_tpr),
            ("TNR", rates.tnr, settings.min_tnr),
            ("share decided", rates.decided, settings.min_decided),
        )
        if rate and rate.value < least
    ]
    return f"below the required rates: {', '.join(low)}" if low else None


def standing(
    by: LabelledBy | None,
    test: Measured | None,
    test_labels: LabelCounts,
    measured_before: bool,
    settings: ValidationSettings,
) -> str:
    """`measured_before` says that people's labels measured another version of this judge."""
    if by is None:
        return "not validated: no labels yet"
    if by == "model":
        return MODEL_LABELS
    if test and not test.withdrawn:
        few = too_few(LabelCounts.behind(test), settings)
        # A measurement stands while its labels do, unless it was too small and more have come.
        if not (few and test.pending):
            return few or below(test, settings) or VALIDATED
    if not test and measured_before:
        return STALE
    return too_few(test_labels, settings) or "not validated: ready for `ragaudit final judges`"
