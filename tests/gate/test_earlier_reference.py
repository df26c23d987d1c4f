"""An upgrade brings better checks. What only they find is no change in the system."""

import pytest

from ragaudit.gate.decision import decide
from tests.support.unstored import Unstored, judged


def _failed(**now):
    before = [judged(case, {"unnecessary_refusal": True}, contents={}) for case in range(40)]
    passes = now.pop("passes", True)
    after = [
        judged(case, {"unnecessary_refusal": passes}, **{"answer_length": 30} | now) for case in range(12)
    ]
    after += [judged(case, {"unnecessary_refusal": True}, answer_length=30) for case in range(12, 40)]
    checks = decide(Unstored(before), Unstored(after)).checks
    return {check.name for check in checks if check.status != "pass"}


def test_refusals_that_only_the_newer_rule_knows_are_no_rise():
    assert _failed(declined=True) == set()


def test_citations_that_were_not_checked_before_are_no_new_failure():
    assert _failed(valid_citations=False, failure="wrong_citation") == set()


@pytest.mark.parametrize("change", [{"passes": False}, {"refused": True}, {"answer_length": 0}])
def test_real_new_refusals_still_fail(change):
    assert "declined_answerable" in _failed(declined=True, **change)
