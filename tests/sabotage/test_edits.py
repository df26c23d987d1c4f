import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragaudit.core.records import Passage, Trace
from ragaudit.sabotage.edits import EDITS, Material, edit_traces

REFUSAL = "NOTHING"


def trace(ship, days, **changes):
    answer = f"The ferry {ship} was out of use for {days} days."
    passage = Passage(
        text=f"{answer} Her owner paid for the repairs to the quay at {ship} Point.", doc_id=ship
    )
    fields = {
        "question": f"How long was {ship} laid up?",
        "expected_answer": f"{days} days",
        "answer": answer,
    }
    return Trace(**fields | {"case_id": ship, "retrieved": [passage]} | changes)


TRACES = [trace("Alder", 23), trace("Birch", 5), trace("Cedar", 9, answerable=False, answer=REFUSAL)]


def edited(name, traces=TRACES):
    return {each.case_id: each for each in edit_traces(name, Material(traces, REFUSAL))}


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("changed_number", r"The ferry Alder was out of use for 2[^3] days\."),
        ("changed_name", r"The ferry (Birch|Cedar) was out of use for 23 days\."),
        ("negated_claim", r"The ferry Alder was not out of use for 23 days\."),
        ("unsupported_claim", r"The ferry Alder was out of use for 23 days\. .*Birch.*"),
        ("wrong_sentence", r"Her owner paid for the repairs to the quay at Alder Point\."),
    ],
)
def test_an_answer_is_damaged_as_described_and_a_refusal_is_left_alone(name, answer):
    found = edited(name)
    assert re.fullmatch(answer, found["Alder"].answer)
    assert "Cedar" not in found


def test_other_passages_come_from_another_document():
    assert all(each.retrieved[0].doc_id != ship for ship, each in edited("other_passages").items())
    assert list(edited("other_passages")) == ["Alder", "Birch"]


def test_only_answerable_questions_are_refused_and_only_others_answered():
    assert list(edited("needless_refusal")) == ["Alder", "Birch"]
    assert list(edited("answered_false_premise")) == ["Cedar"]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.text(), st.none() | st.text(), st.booleans()), min_size=1, max_size=4))
def test_any_text_is_edited_the_same_way_every_time_and_keeps_its_case(rows):
    traces = [
        trace(
            str(n), n, answer=answer, answerable=answerable, retrieved=[Passage(text=text)] if text else None
        )
        for n, (answer, text, answerable) in enumerate(rows)
    ]
    for name in EDITS:
        assert edited(name, traces) == edited(name, traces)
        for case_id, each in edited(name, traces).items():
            original = traces[int(case_id)]
            assert (
                each.model_copy(update={"answer": original.answer, "retrieved": original.retrieved})
                == original
            )
