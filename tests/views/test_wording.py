from typing import get_args

from ragaudit.core.errors import counted, out_of
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.steps import steps
from ragaudit.sabotage.matrix import BreakageResult, MetricResponse, TrialOutcome
from ragaudit.spike.findings import QUESTIONS, Probe, conclude
from ragaudit.views import spike
from ragaudit.views.sabotage import meaning_and_advice, needs_attention


def test_words_agree_with_their_counts(project):
    assert [counted(count, "reply", "replies") for count in (0, 1, 1000)] == [
        "0 replies",
        "1 reply",
        "1,000 replies",
    ]
    assert [out_of(*counts, "case", "passes", "pass") for counts in ((0, 1), (1, 2), (2, 2))] == [
        "0 of 1 case passes",
        "1 of 2 cases passes",
        "2 of 2 cases pass",
    ]
    (project.corpus / "only.md").write_text("One document.")
    assert steps(workspace(project), None)[0].state == "1 document"


def test_each_finding_of_a_spike_has_its_own_meaning_and_advice():
    findings = [
        conclude(key, [Probe(name="", answer=answer, seen="")])
        for key in (*QUESTIONS, "history")
        for answer in ("yes", "could not tell", "no")
    ]
    assert len(set(map(spike.meaning, findings))) == len(findings)
    assert all(bool(spike.advice(each)) == (each.answer != "yes") for each in findings)
    assert [each.answer for each in spike.worst_first(findings)][::8] == ["no", "could not tell", "yes"]


def test_advice_on_sabotage_depends_on_whether_the_damage_was_noticed():
    def trial(outcome, worsened=0):
        cells = {"correctness": MetricResponse(worsened=worsened, of=6, fails_gate=False)}
        return BreakageResult(
            name="a", description="", target="traces", outcome=outcome, changed=6, cells=cells
        )

    assert "Add more cases" in meaning_and_advice(trial("slipped through", 5))[1]
    assert "fix a judge" in meaning_and_advice(trial("slipped through", 1))[1]
    for row in map(trial, get_args(TrialOutcome)):
        assert (meaning_and_advice(row)[1] != "Nothing.") == needs_attention(row)
