import pytest

from ragaudit.config.dataset import UNANSWERABLE_TYPES
from ragaudit.core.records import Expectation, Trace, Turn
from ragaudit.dataset import reviews
from ragaudit.evaluators.judges import load_judges
from ragaudit.storage.events import Events
from tests.dataset.support import PERSON, REPORT, STRUCK, case, dataset_of, write_cases, write_report

SPEED = case("a", "How fast was she going?", "6 knots", STRUCK)


@pytest.fixture
def log(project):
    write_report(project)
    write_cases(project, [SPEED])
    return Events(project, reviews.Review)


def decide(project, log, decision, place=0):
    dataset = dataset_of(project)
    return dataset.decide(log, decision, dataset.entries[place], PERSON)


def standing(project):
    entry = dataset_of(project).entries[0]
    return entry.status, entry.lapsed, entry.included


def test_approving_changes_nothing_that_a_run_sees(project, log):
    before = dataset_of(project).cases("dev")
    assert standing(project) == ("unreviewed", False, True)
    decide(project, log, "approve")
    assert standing(project) == ("approved", False, True)
    assert dataset_of(project).cases("dev") == before


def test_an_approval_lapses_when_the_case_changes(project, log):
    decide(project, log, "approve")
    write_cases(project, [SPEED.model_copy(update={"expected_answer": "16 knots"})])
    assert standing(project) == ("unreviewed", True, True)


def test_an_approval_lapses_when_the_text_beside_its_quote_changes_but_not_for_a_distant_edit(project, log):
    decide(project, log, "approve")
    write_report(project, REPORT.replace(" No pilot", "\nNo pilot") + "\nA new last paragraph.")
    assert standing(project) == ("approved", False, True)
    write_report(project, REPORT.replace(STRUCK, f"{STRUCK} That figure was later withdrawn."))
    assert standing(project) == ("unreviewed", True, True)


def test_undo_takes_back_one_step_at_a_time(project, log):
    decide(project, log, "approve")
    decide(project, log, "reject")
    assert standing(project) == ("rejected", False, False)
    for expected in ("approved", "unreviewed"):
        log.undo(log.read()[-1].id, PERSON)
        assert standing(project) == (expected, False, True)
    assert log.read() == []


def test_an_edit_is_checked_again_and_leaves_the_file_alone(project, log):
    file = project.cases.read_bytes()
    reviews.edit(log, SPEED, case("a", "How fast?", "6 knots", "Never written."), PERSON)
    assert [each.code for each in dataset_of(project).problems] == ["quote_not_found"]
    reviews.edit(log, SPEED, case("a", "How fast?", "6 knots", STRUCK), PERSON)
    assert [each.question for each in dataset_of(project).cases("dev")] == ["How fast?"]
    assert project.cases.read_bytes() == file


def test_a_later_change_in_the_file_replaces_an_edit(project, log):
    reviews.edit(log, SPEED, SPEED.model_copy(update={"question": "How fast?"}), PERSON)
    write_cases(project, [SPEED.model_copy(update={"question": "At what speed?"})])
    assert [each.question for each in dataset_of(project).cases("dev")] == ["At what speed?"]
    assert standing(project) == ("unreviewed", True, True)


def test_rejecting_a_case_lets_its_duplicate_in(project, log):
    write_cases(project, [SPEED, SPEED.model_copy(update={"id": "b"})])
    decide(project, log, "reject")
    assert [entry.case.id for entry in dataset_of(project).included] == ["b"]


def test_a_written_case_enters_unreviewed_and_cannot_be_written_twice(project, log):
    written = reviews.new_case(Expectation(question="Who insured her?", answerable=False))
    assert dataset_of(project).check_newcomer(written).passed
    reviews.write(log, written, PERSON)
    assert dataset_of(project).counts.unreviewed == 2
    assert not dataset_of(project).check_newcomer(written).passed


def test_a_rejected_case_stays_out_when_it_is_edited_until_it_is_approved(project, log):
    rejection = decide(project, log, "reject")
    for question in ("How fast?", "At what speed?"):
        reviews.edit(log, SPEED, SPEED.model_copy(update={"question": question}), PERSON)
        assert standing(project) == ("rejected", False, False)
    approval = decide(project, log, "approve")
    assert [each.question for each in dataset_of(project).cases("dev")] == ["At what speed?"]
    for event in (approval, rejection):
        log.undo(event.id, PERSON)
    assert standing(project) == ("unreviewed", False, True)


@pytest.mark.parametrize("place", [0, 1])
def test_rejecting_one_of_two_identical_lines_keeps_the_case_also_once_that_line_is_gone(project, log, place):
    write_cases(project, [SPEED, SPEED])
    decide(project, log, "reject", place)
    counts = dataset_of(project).counts
    assert (counts.cases, counts.rejected, counts.left_out) == (1, 1, 0)
    write_cases(project, [SPEED])
    assert standing(project) == ("unreviewed", False, True)
    write_cases(project, [SPEED, SPEED])
    decide(project, log, "reject", 0)
    assert [entry.status for entry in dataset_of(project).entries] == ["rejected"] * 2


def test_of_two_lines_that_differ_only_in_a_dimension_the_one_on_screen_is_rejected(project, log):
    write_cases(project, [SPEED.model_copy(update={"dimensions": {"topic": each}}) for each in "ab"])
    decide(project, log, "reject", 0)
    assert [each.dimensions["topic"] for each in dataset_of(project).cases("dev")] == ["b"]


@pytest.mark.parametrize("kind", UNANSWERABLE_TYPES)
def test_a_case_that_is_given_an_unanswerable_type_is_judged_on_abstention(project, log, kind):
    typed = Expectation(question="Who insured her?", dimensions={"question_type": kind})
    reviews.write(log, reviews.new_case(typed), PERSON)
    reviews.edit(log, SPEED, SPEED.model_copy(update={"dimensions": typed.dimensions}), PERSON)
    cases = [entry.case for entry in dataset_of(project).included]
    abstention = load_judges(project)["abstention"]
    assert [abstention.applies(Trace(question="", answer="No.").with_case(each)) for each in cases] == [
        True
    ] * 2

    reviews.edit(log, SPEED, cases[0].model_copy(update={"answerable": True}), PERSON)
    again = dataset_of(project).entries[0].case
    assert again.answerable and "question_type" not in again.dimensions


def test_an_edit_can_take_away_the_earlier_turns(project, log):
    turns = [Turn(role="user", content="Which ship?"), Turn(role="assistant", content="The dredger.")]
    follow_up = SPEED.model_copy(update={"history": turns})
    write_cases(project, [follow_up])
    reviews.edit(log, follow_up, SPEED, PERSON)
    assert dataset_of(project).entries[0].edited.history == []
