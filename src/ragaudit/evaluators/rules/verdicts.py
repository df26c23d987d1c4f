"""Verdicts marked as a rule's. `leaning` is about the share of such answers that people pass."""

from ragaudit.core.records import Verdict


def passed(reason: str, leaning: float = 0.97) -> Verdict:
    return Verdict(result="pass", reason=reason, by="rule", leaning=round(leaning, 2))


def failed(reason: str, leaning: float = 0.03) -> Verdict:
    return Verdict(result="fail", reason=reason, by="rule", leaning=round(leaning, 2))


def undecided(reason: str, leaning: float) -> Verdict:
    return Verdict(result="undecided", reason=reason, by="rule", leaning=round(leaning, 2))


def skipped(reason: str) -> Verdict:
    return Verdict(result="skip", reason=reason, by="rule")
