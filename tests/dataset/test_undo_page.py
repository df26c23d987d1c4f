"""Acting, undoing and redoing on the Dataset page. The tests share a project, each as a new user."""

import pytest
from playwright.sync_api import expect

from ragaudit.dataset import reviews
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project
from tests.dataset.support import COVER, PERSON, PILOT, STRUCK, case, dataset_of, write_cases, write_report
from tests.support.acting import (
    button,
    choose,
    click,
    field,
    holds,
    key,
    laptop,
    look,
    newcomer,
    open_page,
    reload,
    see,
    told,
)
from tests.support.browser import open_dropdown, serving_dashboard, settle, visit
from tests.support.commands import ragaudit


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("undo") / "project"
    ragaudit("init", root)
    write_report(project := Project.at(root))
    return project


@pytest.fixture(scope="module")
def url(project):
    with serving_dashboard(project.root) as server:
        yield f"{server.url}/dataset"


@pytest.fixture(autouse=True)
def ids(project):
    """Three cases that nobody has reviewed."""
    a, b, c = (f"{letter}{newcomer(project).name.split()[1]}" for letter in "abc")
    cases = [
        case(a, "How fast was she going?", "6 knots", STRUCK),
        case(b, "Was anyone guiding her in?", "No", PILOT),
        case(c, "What does the insurer pay for?", "Fire and flood", COVER),
    ]
    write_cases(project, cases)
    return a, b, c


@pytest.fixture
def page(browser):
    with laptop(browser) as opened:
        yield opened


def entry(project, case_id):
    return next(each for each in dataset_of(project).entries if each.case.id == case_id)


def written(project):
    return {each.case.question: each.case for each in dataset_of(project).entries if each.origin == "page"}


def showing(page, case_id):
    expect(page.locator(".ra-text > b", has_text=case_id)).to_be_visible(timeout=90_000)


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def colleague(project, decision, case_id):
    dataset = dataset_of(project)
    found = next(each for each in dataset.entries if each.case.id == case_id)
    dataset.decide(Events(project, reviews.Review), decision, found, PERSON)


def test_a_double_click_undoes_one_decision_which_is_shown_and_can_be_redone(project, url, page, ids):
    a, b, _ = ids
    visit(page, url)
    key(page, "a")
    see(page, f"Last, you approved {a}.")
    key(page, "x")
    see(page, f"Last, you rejected {b}.")
    look(page)
    button(page, "Undo").dblclick(delay=60)
    told(page, f"Undone: you had rejected {b}.")
    look(page)
    showing(page, b)
    assert [entry(project, each).status for each in (a, b)] == ["approved", "unreviewed"]
    reload(page)
    showing(page, b)
    key(page, "y")
    told(page, f"Redone: you rejected {b}.")
    assert entry(project, b).status == "rejected"


def test_a_written_case_is_never_deleted_unseen(project, url, page):
    question = "Who signed the contract?"
    visit(page, f"{url}?tab=Add cases")
    field(page, "Question").fill(question)
    field(page, "Expected answer").fill("The harbour board")
    key(page, "Control+Enter")
    told(page, "Added as w-")
    holds(page, "Question", "")
    tab(page, "Review")
    key(page, "u")
    settle(page)
    assert question in written(project)

    tab(page, "Add cases")
    click(page, "Undo")
    told(page, question)
    holds(page, "Expected answer", "The harbour board")
    assert question not in written(project)
    click(page, "Redo")
    told(page, "Redone")
    holds(page, "Question", "")
    colleague(project, "approve", written(project)[question].id)
    click(page, "Undo")
    told(page, "Nothing was changed")
    assert question in written(project)


def test_esc_loses_nothing_in_the_editor(project, url, page, ids):
    visit(page, url)
    key(page, "e")
    field(page, "Question").fill("What speed had she?")
    settle(page)
    open_dropdown(page, "Question type")
    page.keyboard.press("Escape")
    expect(page.get_by_role("option")).to_have_count(0)
    settle(page)
    holds(page, "Question", "What speed had she?")
    field(page, "Question").focus()
    page.keyboard.press("Escape")
    told(page, "What you typed is kept")
    key(page, "e")
    holds(page, "Question", "What speed had she?")
    click(page, "Discard changes")
    showing(page, ids[0])
    key(page, "e")
    holds(page, "Question", "How fast was she going?")


def test_a_half_written_case_outlasts_leaving_and_a_reload_and_its_type_counts(project, url, page):
    question = "Who owns the lighthouse?"
    visit(page, f"{url}?tab=Add cases")
    field(page, "Question").fill(question)
    choose(page, "Question type", "out_of_corpus")
    field(page, "Expected answer").fill("Not stated")
    tab(page, "Plan")
    open_page(page, "Labelling")
    open_page(page, "Dataset")
    tab(page, "Add cases")
    holds(page, "Question", question)
    reload(page)
    holds(page, "Expected answer", "Not stated")
    expect(page.get_by_role("combobox", name="Question type")).to_have_value("out_of_corpus", timeout=90_000)
    earlier, page = page, page.context.new_page()
    earlier.close()
    visit(page, f"{url}?tab=Add cases")
    expect(page.get_by_role("combobox", name="Question type")).to_have_value("out_of_corpus", timeout=90_000)
    click(page, "Save")
    told(page, "an unanswerable case")
    assert written(project)[question].dimensions == {"question_type": "out_of_corpus"}
    reload(page)
    holds(page, "Question", "")


def test_two_tabs_that_edit_one_case_keep_both_edits(project, url, page, ids):
    other = page.context.new_page()
    for each in (page, other):
        visit(each, f"{url}?case={ids[0]}&edit=1")
    field(page, "Question").fill("What speed had she?")
    field(other, "Expected answer").fill("Six knots")
    key(other, "Control+Enter")
    see(other, "Last, you edited")
    key(page, "Control+Enter")
    told(page, "changed in the meantime")
    holds(page, "Question", "What speed had she?")
    holds(page, "Expected answer", "Six knots")
    key(page, "Control+Enter")
    see(page, "Last, you edited")
    saved = entry(project, ids[0]).case
    assert (saved.question, saved.expected_answer) == ("What speed had she?", "Six knots")


def test_a_decision_binds_to_the_case_on_screen_and_spares_a_colleagues(project, url, page, ids):
    a, b, c = ids
    visit(page, url)
    write_cases(project, [each.source for each in reversed(dataset_of(project).entries[:3])])
    key(page, "a")
    see(page, f"Last, you approved {a}.")
    assert [entry(project, each).status for each in ids] == ["approved", "unreviewed", "unreviewed"]
    colleague(project, "reject", a)
    visit(page, f"{url}?case={b}")
    expect(button(page, "Undo")).to_be_disabled()
    colleague(project, "reject", b)
    key(page, "a")
    told(page, f"{b} was rejected by {PERSON.name} in the meantime")
    assert [entry(project, each).status for each in (a, b, c)] == ["rejected", "rejected", "unreviewed"]


def test_one_of_two_identical_lines_is_rejected_and_an_edit_leaves_a_case_rejected(project, url, page, ids):
    twin = entry(project, ids[0]).source
    write_cases(project, [twin, twin, entry(project, ids[1]).source])
    colleague(project, "reject", ids[1])
    visit(page, url)
    key(page, "j")
    see(page, "Another case has this id")
    key(page, "x")
    see(page, "Last, you rejected")
    visit(page, f"{url}?case={ids[1]}&edit=1")
    field(page, "Question").fill("Had she a pilot?")
    key(page, "Control+Enter")
    see(page, "Last, you edited")
    assert [each.included for each in dataset_of(project).entries[:3]] == [True, False, False]


def test_an_import_is_reported_on_screen_as_it_went_and_can_be_undone(project, url, page, tmp_path):
    (tmp_path / "more.csv").write_text(
        "id,question,expected_answer,quote\nm1,Who owned her?,The board,\n"
        "m2,What jammed?,The anchor,It sank.\n"
    )
    before = project.cases.read_bytes()
    visit(page, f"{url}?tab=Add cases")
    page.locator("input[type=file]").set_input_files(tmp_path / "more.csv")
    click(page, "Import")
    outcome = told(page, "2 added")
    expect(outcome).to_contain_class("ra-warn")
    expect(outcome).to_contain_text("1 case with a problem, 1 of them left out")
    expect(outcome).to_contain_text("m2: The quote")
    click(page, "Import")
    expect(told(page, "Nothing was added")).to_contain_class("ra-warn")
    look(page)
    page.get_by_role("button", name="Undo").last.click()
    told(page, "Undone: you had imported 2 cases from more.csv.")
    assert project.cases.read_bytes() == before


def test_the_address_holds_the_tab_the_list_the_search_and_the_case(url, page, ids):
    visit(page, url)
    choose(page, "Show", "All")
    field(page, "Find by id or words").fill("WAS g")
    page.keyboard.press("Enter")
    see(page, "2 in this list")
    click(page, "Next")
    showing(page, ids[1])
    copy = page.context.new_page()
    visit(copy, page.url)
    showing(copy, ids[1])
    holds(copy, "Find by id or words", "WAS g")
    expect(copy.get_by_role("combobox", name="Show")).to_have_value("All")
    page.go_back()
    showing(page, ids[0])
    visit(page, f"{url}?case=gone")
    see(page, "the case 'gone', which is not here")
