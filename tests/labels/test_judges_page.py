"""Trying and saving a prompt when the model or the file does not cooperate."""

import pytest
from playwright.sync_api import expect

from ragaudit.evaluators.judges import judge_file
from ragaudit.labels.book import entry
from ragaudit.labels.content import side_of
from ragaudit.storage.project import Project
from tests.support.acting import click, field, holds, laptop, newcomer, reload, see, told
from tests.support.browser import serving_dashboard, visit
from tests.support.commands import ragaudit
from tests.support.labelling import ONE, queue_of, trace
from tests.support.model_server import Answer, ModelServer, verdict

DEV = [trace(number) for number in range(40) if side_of(trace(number)) == "dev"][:4]


@pytest.fixture(scope="module", autouse=True)
def model():
    """Started before the browser, whose event loop would be in its way."""
    with ModelServer() as running:
        yield running


@pytest.fixture(scope="module")
def project(tmp_path_factory, model):
    root = tmp_path_factory.mktemp("judges") / "project"
    ragaudit("init", root)
    project = Project.at(root)
    queue_of(project).book.add([entry(each, "pass") for each in DEV], ONE)
    (root / "params.yaml").write_text(
        "system: {}\nvariants: {baseline: {}}\n"
        f"judge: {{model: stand-in, base_url: '{model.url}', max_cost_usd: null, retries: 0}}\n"
    )
    return project


@pytest.fixture(scope="module")
def url(project):
    with serving_dashboard(project.root) as server:
        yield f"{server.url}/judges?judge=groundedness"


@pytest.fixture
def page(browser, project, url):
    """On a prompt that no model has been asked with."""
    file = judge_file(project, "groundedness")
    file.write_text(file.read_text().replace("Every claim", f"({newcomer(project).name}) Every claim"))
    with laptop(browser) as opened:
        visit(opened, url)
        yield opened


def edit(page, words):
    text = field(page, "Judge file").input_value().replace("Every claim", f"{words} Every claim")
    field(page, "Judge file").fill(text)
    return text


def test_try_works_although_one_reply_is_unreadable(page, model):
    def respond(call):
        if DEV[0].answer in str(call.body):
            return "Hm."
        return verdict("Fail" if "Be strict." in call.system and DEV[1].answer in call.user else "Pass")

    model.respond = respond
    click(page, "Ask the judge's model about 4 labels")
    see(page, "No verdict on 1 of 4 labels")
    see(page, "Disagreements: 0")
    text = edit(page, "Be strict.")
    click(page, "Try on 4 labels")
    expect(told(page, "fixed 0 and broke 1 of the 3 labels")).to_contain_text("No verdict on 1 of 4")
    holds(page, "Judge file", text)


def test_a_server_that_fails_breaks_no_label(page, model):
    model.respond = lambda call: Answer("Out of memory.", 500) if "Again." in call.system else verdict("Pass")
    click(page, "Ask the judge's model")
    see(page, "Disagreements: 0")
    text = edit(page, "Again.")
    click(page, "Try on 4 labels")
    expect(told(page, "Out of memory")).to_contain_class("ra-bad")
    expect(page.get_by_text("Broke")).to_have_count(0)
    holds(page, "Judge file", text)


def test_a_prompt_whose_file_changed_is_not_saved_unasked_and_both_texts_are_kept(project, page):
    file = judge_file(project, "groundedness")
    mine, theirs = edit(page, "Mine."), file.read_text().replace("Every claim", "Theirs. Every claim")
    file.write_text(theirs)
    click(page, "Save")
    told(page, "changed on disk")
    assert file.read_text() == theirs
    reload(page)
    holds(page, "Judge file", mine)
    assert theirs in page.locator(".ra-clash").text_content()
    click(page, "Save")
    told(page, "Saved groundedness.yaml")
    assert file.read_text() == mine
    click(page, "Undo")
    told(page, "Undone")
    holds(page, "Judge file", theirs)
    assert file.read_text() == theirs
