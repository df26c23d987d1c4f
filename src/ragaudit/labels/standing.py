"""Whether a judge's numbers can be trusted, in a few words."""

from ragaudit.config.validation import ValidationSettings
from ragaudit.core.files import Json
from ragaudit.evaluators.protocol import JudgePin

VALIDATED = "validated"
STALE = "stale: its model or prompt changed since it was measured"
MODEL_LABELS = "checked against a model's labels only"


def record_of(validation: Json, name: str, pin: JudgePin) -> Json | None:
    """What results/validation.json holds on a judge, if that is the very judge that `pin` describes."""
    known: Json | None = validation["judges"].get(name)
    return known if known and known["fingerprint"] == pin.fingerprint else None


def recorded_standing(validation: Json, name: str, pin: JudgePin) -> str:
    known = record_of(validation, name, pin)
    return known["standing"] if known else "not validated"


def counts_of(rates: Json) -> Json:
    """How many passes and fails stand behind the rates."""
    return {
        kind: rates[name]["n"] if rates[name] else 0 for kind, name in (("passes", "tpr"), ("fails", "tnr"))
    }


def too_few(counts: Json, settings: ValidationSettings) -> str | None:
    wanted = {"passes": settings.min_passes - counts["passes"], "fails": settings.min_fails - counts["fails"]}
    one = {"passes": "pass", "fails": "fail"}
    needs = [f"{more} more {one[kind] if more == 1 else kind}" for kind, more in wanted.items() if more > 0]
    return f"too few labels: needs {' and '.join(needs)}" if needs else None


def below(rates: Json, settings: ValidationSettings) -> str | None:
    low = [
        f"{name.upper()} under {least:g}"
        for name, least in (("tpr", settings.min_tpr), ("tnr", settings.min_tnr))
        if rates[name] and rates[name]["value"] < least
    ]
    return f"below the required rates: {', '.join(low)}" if low else None


def rate_standing(rates: Json, settings: ValidationSettings) -> str:
    return too_few(counts_of(rates), settings) or below(rates, settings) or VALIDATED


def standing(judge: Json, settings: ValidationSettings) -> str:
    """From a judge's entry in results/validation.json."""
    if judge["labelled_by"] is None:
        return "not validated: no labels yet"
    if judge["labelled_by"] == "model":
        return MODEL_LABELS
    test = judge["test"]
    # A measurement stands while its labels do, unless it was too small and more have come.
    if test and not test["withdrawn"] and not (test["pending"] and too_few(counts_of(test), settings)):
        return rate_standing(test, settings)
    if not test and any(use["labelled_by"] == "person" for use in judge["uses"]):
        return STALE
    return too_few(judge["test_labels"], settings) or "not validated: ready for `ragaudit final judges`"
