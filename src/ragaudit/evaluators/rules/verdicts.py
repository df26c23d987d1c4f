"""Verdicts marked as a rule's."""

from ragaudit.core.records import Verdict


def passed(reason: str) -> Verdict:
    return Verdict(result="pass", reason=reason, by="rule")


def failed(reason: str) -> Verdict:
    return Verdict(result="fail", reason=reason, by="rule")


def skipped(reason: str) -> Verdict:
    return Verdict(result="skip", reason=reason, by="rule")
