from itertools import product

import numpy as np
import pytest

from ragaudit.config.gate import GateSettings
from ragaudit.experiments.changes import measure_changes
from ragaudit.experiments.comparison import compare_runs
from ragaudit.experiments.pairing import pair_scores
from ragaudit.gate.decision import decide
from ragaudit.labels.settling import settle
from ragaudit.views.comparison import comparison_text
from ragaudit.views.gate import decision_text
from tests.support.unstored import Unstored, all_judged, judged

RIGHT = all_judged([True] * 50)


def gate(before, after, labels=None, **settings):
    return decide(Unstored(before, "old"), Unstored(after, "new"), GateSettings(**settings), labels)


def compare(before, after):
    return compare_runs(Unstored(before), Unstored(after))


def labelled(decision, passed):
    return {"correctness": {answer.content: passed for answer in decision.to_label}}


def test_an_unchanged_system_passes_however_much_is_undecided():
    for results in ([None] * 50, [None, False] * 25, [None, True] * 25):
        assert gate(all_judged(results), all_judged(results)).status == "pass"
    found = compare(all_judged(results), all_judged(results)).metrics["correctness"]
    assert (found.difference.difference, found.before.value, found.before.figure) == (0, None, "0.50 to 1.00")


@pytest.mark.parametrize("now", [False, None, "error"])
def test_an_answer_that_did_not_change_is_no_difference_whatever_the_verdict(now):
    before, after = all_judged([True] * 50, answer="same"), all_judged([True] + [now] * 49, answer="same")
    for sides in ((before, after), (after, before)):
        assert not any(
            each.improved or each.worsened or each.undecided for each in compare(*sides).metrics.values()
        )
        assert {check.status for check in gate(*sides).checks if check.kind == "drop"} == {"pass"}


def test_a_rule_that_learns_to_see_refusals_finds_no_change_in_the_same_answers():
    before, after = ([judged(c, True, "same", declined=c < n) for c in range(50)] for n in (0, 20))
    assert gate(before, after).status == "pass"


def test_changed_undecided_answers_stop_a_pass_until_the_fewest_are_labelled():
    after = [judged(case, None, leaning=0.5 + case / 100) for case in range(20)] + RIGHT[20:]
    decision = gate(RIGHT, after)
    assert decision.status == "undecided"
    assert {(each.run, each.case_id) for each in decision.to_label} == {
        ("candidate", f"q{c}") for c in range(4, 20)
    }
    assert "label 16 undecided answers: for correctness in new, q19, " in decision_text(decision)
    passes = labelled(decision, True)
    assert gate(RIGHT, after, passes).status == "pass"
    assert gate(RIGHT, after, labelled(decision, False)).status == "fail"
    passes["correctness"].popitem()
    assert len(gate(RIGHT, after, passes).to_label) == 1


def test_answers_that_were_wrong_before_need_no_label():
    assert gate(all_judged([False] * 20) + RIGHT[20:], all_judged([None] * 20) + RIGHT[20:]).status == "pass"


def test_an_undecided_reference_hides_no_drop():
    before, after = all_judged([None] * 20) + RIGHT[20:], all_judged([False] * 20) + RIGHT[20:]
    decision = gate(before, after)
    assert {answer.run for answer in decision.to_label} == {"reference"}
    assert gate(before, after, labelled(decision, True)).status == "fail"


@pytest.mark.parametrize(("share_right", "status"), [(0.7, "pass"), (0.2, "fail")])
def test_labelling_what_is_asked_soon_gives_the_decision_that_all_labels_would(share_right, status):
    before, after = (all_judged([None] * 60, answer=side) for side in "ab")
    truth = {
        s.contents["correctness"]: c < 60 * share
        for side, share in ((before, 0.7), (after, share_right))
        for c, s in enumerate(side)
    }
    labels = {}
    for _ in range(4):
        labels |= {
            each.content: truth[each.content]
            for each in gate(before, after, {"correctness": labels}).to_label
        }
    assert gate(before, after, {"correctness": labels}).status == status
    assert len(labels) < len(truth)


def test_a_finding_holds_however_the_undecided_go():
    before = all_judged([True] * 30 + [False] * 20)
    clear, unclear = (
        all_judged([False] * 12 + [True] * 18 + [None] * n + [False] * (20 - n)) for n in (2, 12)
    )
    assert (compare(before, clear).finding, gate(before, clear).status) == ("worse", "fail")
    assert (compare(before, unclear).finding, gate(before, unclear).status) == ("cannot tell", "undecided")
    assert (compare(clear, before).finding, compare(unclear, before).finding) == ("better", "cannot tell")
    change = compare(before, unclear).metrics["correctness"].difference
    assert change.difference is None and change.low < -0.24 and change.high > 0
    assert "was 0.60 and is 0.36 to 0.60" in comparison_text(compare(before, unclear))


def test_a_floor_is_reached_only_by_what_is_known():
    run = all_judged([True] * 30 + [None] * 10 + [False] * 10)
    decisions = {
        floor: gate(run, run, metrics={"correctness": {"floor": floor}}) for floor in (0.6, 0.7, 0.95)
    }
    assert [each.status for each in decisions.values()] == ["pass", "undecided", "fail"]
    assert len(decisions[0.7].to_label) == 5
    assert (
        gate(run, run, labelled(decisions[0.7], True), metrics={"correctness": {"floor": 0.7}}).status
        == "pass"
    )


def test_none_correct_is_said_only_when_it_is_known():
    wrong = all_judged([False] * 50)
    decision = gate(wrong, [judged(0, None), *wrong[1:]])
    assert (decision.status, len(decision.to_label)) == ("undecided", 1)
    assert gate(wrong, [judged(0, None), *wrong[1:]], labelled(decision, False)).status == "fail"


@pytest.mark.parametrize("repeats", [1, 2])
def test_the_range_of_a_change_holds_every_way_that_labels_could_go(repeats):
    random, judges = np.random.default_rng(0), ["a", "b"]
    results = {"x": None, "y": None, "right": True, "wrong": False}

    def trace(repeat):
        contents = dict(zip(judges, random.choice(list(results), 2).tolist(), strict=True))
        return judged(
            0, {judge: results[each] for judge, each in contents.items()}, repeat=repeat, contents=contents
        )

    def change(before, after):
        found = measure_changes(pair_scores(before, after), judges, ["no_failure"])
        return np.array([[each.least.get("q0", 0), each.most.get("q0", 0)] for each in found.values()])

    for _ in range(60):
        sides = [[trace(repeat) for repeat in range(repeats)] for _ in "ab"]
        every = (
            {"a": {"x": p, "y": q}, "b": {"x": r, "y": s}} for p, q, r, s in product((True, False), repeat=4)
        )
        truths = np.array([change(*(settle(side, labels) for side in sides))[:, 0] for labels in every])
        least, most = change(*sides).T
        assert (least <= truths.min(axis=0)).all() and (truths.max(axis=0) <= most).all()
        if repeats == 1:
            assert (least == truths.min(axis=0)).all() and (truths.max(axis=0) == most).all()
