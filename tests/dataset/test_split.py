import json
from collections import Counter
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.config.dataset import SplitSettings
from ragaudit.dataset.assembly import assemble
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.reviews import Reviews
from ragaudit.dataset.split import Sides, store_assignments
from tests.dataset.support import case, dataset_of


def numbered(number, kind="factual", **more):
    return case(f"q{number}", f"What is item {number}?", dimensions={"question_type": kind}, **more)


def split(cases, stored, **settings):
    """One run of the pipeline, from nothing but the stored assignments, as in a fresh clone."""
    dataset = assemble(cases, [], Reviews([]), Sides(stored), Locator({}), SplitSettings(**settings))
    stored += dataset.assignments
    return dataset


def sides(dataset):
    return {entry.case.id: entry.side for entry in dataset.included}


@given(st.data())
def test_no_case_changes_side_as_the_dataset_grows_and_is_edited(data):
    fresh, kinds = count(), st.sampled_from(["factual", "cause", "false_premise"])
    present, removed, first_side, stored = {}, {}, {}, []
    actions = ["add", "add", "reword", "rename", "retype", "remove", "restore", "renumber"]
    for action in data.draw(st.lists(st.sampled_from(actions), max_size=25)):
        who = data.draw(st.sampled_from(sorted(present))) if present else None
        if action == "add" or who is None:
            for _ in range(data.draw(st.integers(1, 5))):
                present[number] = numbered(number := next(fresh), data.draw(kinds))
        elif action == "remove":
            removed[who] = present.pop(who)
        elif action == "restore":
            present, removed = removed | present, {}
        elif action == "renumber":
            ids = data.draw(st.permutations([each.id for each in present.values()]))
            present = {k: each.model_copy(update={"id": ids.pop()}) for k, each in present.items()}
        else:
            change = {
                "reword": {"question": f"What is thing {next(fresh)}?"},
                "rename": {"id": f"r{next(fresh)}"},
                "retype": {"dimensions": {"question_type": data.draw(kinds)}},
            }[action]
            present[who] = present[who].model_copy(update=change)
        cases = data.draw(st.permutations(list(present.values())))
        now = sides(split(cases, stored, seed=data.draw(st.integers(0, 2))))
        for who, each in present.items():
            assert first_side.setdefault(who, now[each.id]) == now[each.id]
        assert split(cases, stored).assignments == []
    assert Sides(stored).contested == []


@given(
    st.lists(st.sampled_from("abc"), max_size=40), st.sampled_from([0.3, 0.5, 0.7, 0.9]), st.integers(1, 40)
)
def test_each_type_keeps_its_share_however_the_cases_arrive(kinds, share, at_once):
    cases, stored = [numbered(number, kind) for number, kind in enumerate(kinds)], []
    for end in range(0, len(cases) + at_once, at_once):
        dataset = split(cases[:end], stored, dev_share=share)
    counts = Counter((entry.case.dimensions["question_type"], entry.side) for entry in dataset.included)
    for kind, total in Counter(kinds).items():
        assert abs(counts[kind, "dev"] - share * total) <= 1
        assert counts[kind, "dev"] and (counts[kind, "heldout"] or total == 1)


def test_the_seed_decides_and_the_order_of_the_file_does_not():
    cases = [numbered(number) for number in range(30)]
    assert sides(split(cases, [])) == sides(split(cases[::-1], []))
    assert sides(split(cases, [])) != sides(split(cases, [], seed=1))


def test_a_users_split_is_honoured_and_remembered():
    stored = []
    cases = [numbered(number, split="heldout") for number in range(5)]
    assert set(sides(split(cases, stored)).values()) == {"heldout"}
    assert set(sides(split([numbered(number) for number in range(5)], stored)).values()) == {"heldout"}


def test_a_user_can_give_up_a_heldout_case_but_not_hide_a_seen_one():
    stored = []
    split([numbered(1, split="heldout")], stored)
    assert sides(split([numbered(1, split="dev")], stored)) == {"q1": "dev"}
    assert Sides(stored).contested == []

    dataset = split([numbered(1, split="heldout")], stored)
    assert [each.split for each in dataset.cases("dev")] == ["dev"]
    assert [each.code for each in dataset.problems] == ["split_conflict"]


@pytest.mark.parametrize("order", [1, -1])
def test_after_a_merge_a_case_that_either_person_saw_is_on_dev(order):
    ours, theirs = [], []
    split([numbered(1, split="dev")], ours)
    split([numbered(1, split="heldout")], theirs)
    reworded = case("q1", "What would item 1 be?")
    split([reworded], theirs)

    first, second = [ours, theirs][::order]
    dataset = split([reworded], first + second)
    assert sides(dataset) == {"q1": "dev"}
    assert [each.code for each in dataset.problems] == ["split_merged"]
    assert Sides(first + second).questions("heldout") == set()


def test_the_case_that_was_there_first_stays_wherever_its_duplicate_is_put():
    stored = []
    split([numbered(1)], stored)
    dataset = split([case("new", "what is item 1"), numbered(1)], stored)
    assert [entry.case.question for entry in dataset.included] == ["What is item 1?"]


def test_a_case_with_no_id_keeps_its_side_when_it_is_reworded(project):
    def sides(question, answer):
        rows = ({"question": question.format(n), "expected_answer": answer.format(n)} for n in range(30))
        project.cases.write_text("".join(json.dumps(row) + "\n" for row in rows))
        dataset = dataset_of(project)
        store_assignments(project, dataset.assignments, SplitSettings())
        assert dataset_of(project).assignments == []
        return [entry.side for entry in dataset.entries]

    first = sides("How fast was ferry {} going?", "{} knots")
    assert set(first) == {"dev", "heldout"}
    assert sides("What speed did ferry {} make?", "{} knots") == first
    assert sides("What speed did ferry {} make?", "About {} knots") == first
    assert sides("At what speed did ferry {} hit?", "About {} knots") == first
