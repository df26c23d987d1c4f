"""A conversation stays on one side, and the same follow-up in two of them is two cases."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.core.conversations import is_among
from ragaudit.core.records import Case, Expectation, Turn
from ragaudit.dataset.merging import merge_cases
from ragaudit.dataset.reviews import Review, Reviews, edit
from ragaudit.dataset.seen import record_seen
from ragaudit.dataset.split import Sides
from ragaudit.storage.events import Events
from tests.dataset.test_split import numbered, sides, split
from tests.support.labelling import ONE

FOLLOW_UPS = ["Why?", "And then?", "Who said so?"]


def conversation(number, named=True, greeting=()):
    history, cases = list(greeting), []
    for turn, question in enumerate([f"What is item {number}?", *FOLLOW_UPS]):
        name = f"c{number}" if named else None
        cases.append(Case(id=f"c{number}-{turn}", question=question, history=history, conversation_id=name))
        history = [*history, Turn(role="user", content=question), Turn(role="assistant", content="So.")]
    return cases


@given(st.permutations([case for n in range(6) for case in conversation(n, named=n % 2)]), st.integers(1, 24))
def test_turns_share_a_side_in_whatever_order_they_are_added(cases, step):
    stored, first = [], {}
    for count in (*range(step, 24, step), 24):
        found = sides(split(cases[:count], stored))
        assert len(found) == count
        assert all(first.setdefault(name.split("-")[0], side) == side for name, side in found.items())
    assert split(cases, stored).assignments == []


@pytest.mark.parametrize("named", [True, False])
def test_the_share_holds_and_a_greeting_ties_nothing_together(named):
    greeting = [Turn(role="user", content="Hi!"), Turn(role="assistant", content="How can I help?")]
    found = sides(
        split([case for n in range(20) for case in conversation(n, named, greeting)], [], dev_share=0.7)
    )
    assert list(found.values()).count("dev") == 56


def test_conflicting_sides_in_a_file_put_the_conversation_on_dev():
    cases = [
        each.model_copy(update={"split": "heldout" if n else "dev"}) for n, each in enumerate(conversation(1))
    ]
    dataset = split(cases[::-1], [])
    assert set(sides(dataset).values()) == {"dev"}
    assert [each.code for each in dataset.problems] == ["split_conflict"] * 3


def test_a_conversation_joins_the_single_question_that_it_gives_away():
    stored, singles = [], [numbered(n) for n in range(12)]
    before = sides(split(singles, stored))
    turns = [case for n in range(6) for case in conversation(n)[1:]] + [
        conversation(n + 50)[1].model_copy(
            update={"id": f"c{n}-1", "standalone_question": singles[n].question}
        )
        for n in range(6, 12)
    ]
    after = sides(split(singles + turns, stored))
    assert before.items() <= after.items() and set(before.values()) == {"dev", "heldout"}
    assert all(after[each.id] == before["q" + each.id[1:].split("-")[0]] for each in turns)


def test_a_follow_up_that_was_on_dev_as_a_single_question_takes_its_conversation_there():
    stored, (first, second, *_) = [], conversation(1)
    split(
        [
            Case(id=first.id, question=first.question, split="heldout"),
            Case(id=second.id, question="Why?", split="dev"),
        ],
        stored,
    )
    assert set(sides(split([first, second], stored)).values()) == {"dev"}
    assert Sides(stored).questions("heldout") == set()


def test_seeing_one_turn_gives_away_its_conversation_and_no_other(project):
    record_seen(project, [conversation(1)[2]])
    known = Sides.load(project)
    assert {known.side(case) for case in (*conversation(1), *conversation(1, False), numbered(1))} == {"dev"}
    assert {known.side(case) for case in conversation(2)} == {None}


def test_a_logged_conversation_that_opens_with_a_held_out_question_is_hidden():
    stored = []
    split([numbered(1, split="heldout")], stored)
    hidden = Sides(stored).questions("heldout")
    assert [is_among(conversation(n)[3], hidden) for n in (1, 2)] == [True, False]


def test_an_edit_keeps_the_history(project):
    case, log = (
        conversation(1)[1].model_copy(update={"standalone_question": "Why is it?"}),
        Events(project, Review),
    )
    edit(log, case, Expectation(question="How?", history=case.history, conversation_id="c1"), ONE)
    assert Reviews(log.read()).edited(case) == case.model_copy(
        update={"question": "How?", "standalone_question": None}
    )


def test_renumbered_turns_keep_their_sides():
    stored, cases = [], [case for n in range(6) for case in conversation(n)]
    before = list(sides(split(cases, stored)).values())
    renumbered = [case.model_copy(update={"id": cases[at - 4].id}) for at, case in enumerate(cases)]
    assert list(sides(split(renumbered, stored)).values()) == before


def test_two_branches_may_add_the_same_follow_up_to_different_conversations():
    base, ours, theirs = (
        conversation(n)[1].model_dump_json(exclude={"id"}).encode() + b"\n" for n in range(3)
    )
    assert merge_cases(ours + base, ours + base + theirs, ours) == (ours + theirs, [])
