from playwright.sync_api import expect

from ragaudit.core.files import read_json
from ragaudit.storage.project import CHECKS
from tests.dataset.support import (
    PILOT,
    STRUCK,
    case,
    dataset_of,
    use_own_application,
    write_cases,
    write_report,
)
from tests.support.acting import key, see
from tests.support.browser import serving_dashboard, visit
from tests.support.commands import dvc, stages_run

MARKUP = "Is ![x](/fetched.png) <img src=/fetched.png> **bold**?"
CASES = [
    case("a", "How fast was she going?", "6 knots", STRUCK, split="dev"),
    case("b", "Was anyone guiding her in?", "No", PILOT, split="dev"),
    case("c", MARKUP, "14:32", STRUCK, split="dev"),
    case("d", "Who built the north pier?", answerable=False, split="dev"),
    case("e", "How tired was the captain?", "Very", PILOT.replace("nineteen", "ninety"), split="dev"),
]


def press(page, keys, then):
    key(page, keys)
    see(page, then)


def test_review_from_the_keyboard_and_only_new_questions_are_asked(project, page):
    write_report(project)
    write_cases(project, CASES)
    asked = use_own_application(project)
    dvc("repro", cwd=project.root)
    assert len(asked()) == 4
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/dataset")
        expect(page.locator("mark")).to_have_text(STRUCK)
        press(page, "a", "Last, you approved a.")

        press(page, "e", "Cancel")
        expect(page.get_by_label("Question", exact=True)).to_be_focused()
        page.keyboard.press("Control+a")
        page.keyboard.type("Did a pilot guide her?")
        press(page, "Control+Enter", "Last, you edited b.")
        press(page, "a", "Last, you approved b.")

        see(page, MARKUP)
        press(page, "x", "Last, you rejected c.")
        press(page, "u", "Undone: you had rejected c.")
        see(page, MARKUP)
        press(page, "j", "These passages are the most likely to answer it.")
        press(page, "x", "Last, you rejected d.")

        expect(page.get_by_role("button", name="Approve")).to_be_disabled()
        page.get_by_role("button", name="Use the nearest text").click()
        see(page, "Last, you edited e.")
        press(page, "a", "4 of 5 reviewed")

        for tab, text in [
            ("Plan", "No model is named"),
            ("Checks", "No check found a problem"),
            ("Split", "never been run"),
            ("Closed book", "No closed-book baseline yet"),
        ]:
            page.get_by_role("tab", name=tab).click()
            see(page, text)
    assert not any("fetched.png" in url for url in fetched)

    dvc("repro", cwd=project.root)
    assert asked() == ["Did a pilot guide her?", "How tired was the captain?"]
    checks = read_json(project.root / CHECKS)
    assert [checks[name] for name in ("dev", "unreviewed", "rejected", "left_out")] == [4, 1, 1, 0]
    assert stages_run(dvc("repro", cwd=project.root)) == set()


def test_an_empty_project_gets_its_cases_by_writing_and_importing(project, page, tmp_path):
    write_report(project)
    (tmp_path / "more.csv").write_text("user_input,reference\nWho owned her?,The harbour board\n")
    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/dataset")
        see(page, "No cases yet")
        page.get_by_label("Question", exact=True).fill("How fast was she going?")
        page.get_by_label("Quote 1", exact=True).fill(STRUCK.replace("6", "7"))
        press(page, "Control+Enter", "Not added.")
        page.get_by_label("Quote 1", exact=True).fill(STRUCK)
        press(page, "Control+Enter", "Added as w-")

        page.locator("input[type=file]").set_input_files(tmp_path / "more.csv")
        page.get_by_role("button", name="Import").click()
        see(page, "2 unreviewed")
    assert [entry.origin for entry in dataset_of(project).included] == ["file", "page"]
