"""Undo and redo on Error analysis and Labelling. The tests share a project, each as a new user."""

import pytest
from playwright.sync_api import expect

from ragaudit.labels.notes import NoteEvent, read_notes
from ragaudit.labels.taxonomy import TaxonomyFile
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project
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
from tests.support.browser import serving_dashboard, settle, visit
from tests.support.commands import ragaudit
from tests.support.labelling import OTHER, add_traces, group, label, queue_of, write_notes


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("undo") / "project"
    ragaudit("init", root)
    project = Project.at(root)
    add_traces(project, 80)
    return project


@pytest.fixture(scope="module")
def url(project):
    with serving_dashboard(project.root) as server:
        yield server.url


@pytest.fixture
def me(project):
    return newcomer(project)


@pytest.fixture
def page(browser, me):
    with laptop(browser) as opened:
        yield opened


def asked(page):
    return page.locator(".ra-trace .ra-text").first.inner_text()


def notes(project, author):
    events = Events(project, NoteEvent).read()
    return [(each.trace.question, each.note) for each in events if each.author == author]


def labels(project, author):
    entries = queue_of(project).book.entries()
    return [(each.trace.question, each.label) for _, each, event in entries if event.author == author]


def write(page, text, keys="Enter"):
    question = asked(page)
    field(page, "Note").fill(text)
    key(page, keys)
    see(page, f"Last, you noted “{text}”")
    return question


def mark(page, letter):
    question = asked(page)
    key(page, letter)
    see(page, f"ed the answer to “{question}”")
    return question


def test_a_note_is_stored_once_and_stays_with_its_trace_through_undo(project, url, me, page):
    visit(page, f"{url}/error_analysis")
    question = write(page, "wrong depth", "Control+Enter")
    assert notes(project, me) == [(question, "wrong depth")]
    key(page, "Control+ArrowUp")
    told(page, f"Undone: you had noted “wrong depth” on “{question}”")
    holds(page, "Note", "wrong depth")
    assert (asked(page), notes(project, me)) == (question, [])
    key(page, "Enter")
    see(page, "Last, you noted")
    holds(page, "Note", "")
    assert notes(project, me) == [(question, "wrong depth")]
    assert asked(page) != question


@pytest.mark.parametrize("name", ["error_analysis", "labelling"])
def test_undo_shows_its_trace_after_a_run_has_replaced_it_and_a_reload(project, url, me, page, name):
    visit(page, f"{url}/{name}")
    question = write(page, "old run") if name == "error_analysis" else mark(page, "f")
    file = project.data / "traces" / "production.jsonl"
    before = file.read_text()
    try:
        file.write_text(before.replace("How deep is", "What depth has"))
        reload(page)
        click(page, "Undo")
        told(page, question)
        assert asked(page) == question
        if name == "error_analysis":
            write(page, "old run, reworded")
            assert notes(project, me) == [(question, "old run, reworded")]
        else:
            mark(page, "p")
            assert labels(project, me) == [(question, "pass")]
            assert queue_of(project).book.history(me).done[-1].labels[0].draw.pool
    finally:
        file.write_text(before)


def test_undo_with_text_in_the_field_loses_neither_and_redo_keeps_the_notes_mode(project, url, me, page):
    visit(page, f"{url}/error_analysis")
    first = write(page, "the earlier note")
    group(project, {"Kept": read_notes(project)[-1:]})
    second = asked(page)
    page.keyboard.type("half a thought")
    key(page, "Control+ArrowUp")
    holds(page, "Note", "the earlier note")
    reload(page)
    holds(page, "Note", "the earlier note")
    key(page, "Control+ArrowDown")
    told(page, "Redone: you noted “the earlier note”")
    holds(page, "Note", "half a thought")
    assert (asked(page), notes(project, me)) == (second, [(first, "the earlier note")])
    assert TaxonomyFile(project).load().placed[read_notes(project)[-1].id] == "Kept"


def test_typing_after_a_click_on_undo_undoes_nothing_more(project, url, me, page):
    write_notes(project, ["one", "two", "three"], me)
    label(queue_of(project, author=me), 3)
    for name, left in (("error_analysis", notes), ("labelling", labels)):
        visit(page, f"{url}/{name}")
        before = left(project, me)
        click(page, "Undo")
        told(page, "Undone")
        look(page)
        page.keyboard.type("a b c d e")
        settle(page)
        assert left(project, me) == before[:2]
    # On Labelling no field has the focus, and S, U and P are keys. Sent at once, however busy the machine is.
    page.evaluate("""() => {
        for (const key of 'it is unsupported') for (const type of ['keydown', 'keyup']) {
            const [code, keyCode] = ['Key' + key.toUpperCase(), key.toUpperCase().charCodeAt(0)];
            document.body.dispatchEvent(new KeyboardEvent(type, {key, code, keyCode, bubbles: true}));
        }
    }""")
    look(page)
    assert labels(project, me) == before[:2]


def test_a_half_written_note_outlasts_leaving_a_reload_a_colleague_and_its_tab(project, url, me, page):
    visit(page, f"{url}/error_analysis")
    question = asked(page)
    page.keyboard.type("not finished")
    open_page(page, "Labelling")
    field(page, "Reason").fill("nor this")
    write_notes(project, ["a colleague's"] * 2, OTHER)
    label(queue_of(project, author=OTHER), 2)
    reload(page)
    holds(page, "Reason", "nor this")
    later = page.context.new_page()
    page.close()
    visit(later, f"{url}/error_analysis")
    holds(later, "Note", "not finished")
    key(later, "Enter")
    see(later, "Last, you noted")
    assert notes(project, me) == [(question, "not finished")]


def test_a_second_tab_neither_replaces_a_note_nor_undoes_what_it_did_not_show(project, url, me, page):
    write_notes(project, ["earlier"], me)
    other, third = page.context.new_page(), page.context.new_page()
    for tab in (page, other, third):
        visit(tab, f"{url}/error_analysis")
    question = write(page, "from the first tab")
    click(third, "Undo")
    told(third, "Nothing was changed")
    field(other, "Note").fill("from the second tab")
    key(other, "Enter")
    told(other, "in another tab you noted “from the first tab”")
    holds(other, "Note", "from the second tab")
    assert asked(other) == question
    assert [text for _, text in notes(project, me)] == ["earlier", "from the first tab"]


def test_undo_on_labelling_brings_back_the_reason_and_leaves_others_alone(project, url, me, page):
    visit(page, f"{url}/labelling")
    reason = 'too "deep" --> </style><b>é%20'
    field(page, "Reason").fill(reason)
    page.keyboard.press("Enter")
    question = mark(page, "f")
    label(queue_of(project, author=OTHER), 3)
    theirs = labels(project, OTHER)
    key(page, "u")
    told(page, f"Undone: you had failed the answer to “{question}”")
    holds(page, "Reason", reason)
    assert (asked(page), labels(project, me)) == (question, [])
    expect(button(page, "Undo")).to_be_disabled()
    key(page, "y")
    told(page, "Redone")
    assert (labels(project, me), labels(project, OTHER)) == ([(question, "fail")], theirs)


def test_the_address_holds_the_judge_and_the_pile(url, page):
    visit(page, f"{url}/labelling")
    for name in ("correctness", "Disputed or skipped"):
        page.get_by_role("radio", name=name).click()
        settle(page)
    copy = page.context.new_page()
    visit(copy, page.url)
    for name in ("correctness", "Disputed or skipped"):
        expect(copy.get_by_role("radio", name=name)).to_be_checked()
    page.go_back()
    expect(page.get_by_role("radio", name="New traces")).to_be_checked(timeout=90_000)


def test_labelling_fits_a_phone(project, url, me, browser):
    with laptop(browser, viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True) as page:
        visit(page, f"{url}/labelling")
        parts = page.get_by_test_id("stMain").locator(".ra-card, button, input")
        assert max(parts.evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")) <= 375
        assert page.locator(".ra-trace .ra-card").first.bounding_box()["width"] > 300
        question = asked(page)
        page.locator(".ra-trace .ra-card").last.scroll_into_view_if_needed()
        expect(button(page, "Pass")).to_be_in_viewport()
        look(page)
        button(page, "Pass").tap()
        see(page, "Last, you passed")
        expect(page.locator(".ra-trace .ra-card").first).to_be_in_viewport()
    assert labels(project, me) == [(question, "pass")]


def test_a_mode_is_not_saved_over_a_colleagues_change_and_a_rename_can_be_undone(project, url, me, page):
    group(project, {"Slip": write_notes(project, ["a slip"], me)})
    visit(page, f"{url}/error_analysis?step=group")
    choose(page, "Edit a mode", "Slip")
    field(page, "Name").fill("Wrong depth")
    file = TaxonomyFile(project)
    old = file.load()
    new = old.copy()
    new.define("Slip", "Their definition.")
    file.save(old, new, OTHER)
    click(page, "Save")
    told(page, "changed in the meantime")
    holds(page, "Name", "Wrong depth")
    click(page, "Save")
    see(page, "Last, you renamed “Slip” to “Wrong depth”")
    assert file.load().modes["Wrong depth"].definition == "Their definition."
    click(page, "Undo")
    told(page, "Undone")
    assert file.load() == new
