import pytest

from ragaudit.config.params import load_config
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import entry
from ragaudit.labels.content import side_of
from ragaudit.labels.notes import read_notes
from ragaudit.labels.taxonomy import TaxonomyFile
from tests.support.acting import choose, see
from tests.support.browser import new_page, serving_dashboard, settle, visit
from tests.support.commands import ragaudit
from tests.support.labelling import ONE, add_traces, label, press, queue_of, trace
from tests.support.model_server import ModelServer, verdict


@pytest.fixture(scope="module", autouse=True)
def model():
    """Started before the browser, whose event loop would be in its way."""
    with ModelServer() as running:
        yield running


def question_on(page):
    return page.locator(".ra-trace .ra-text").first.inner_text()


def stored(project):
    return [(each.trace.question, each.label) for _, each, _ in queue_of(project).book.entries()]


def test_fifty_traces_by_keyboard_through_two_tabs_and_a_killed_server(project, browser, page):
    add_traces(project, 200)
    seen = []

    def mark(tab, key):
        seen.append((question_on(tab), {"p": "pass", "f": "fail", "s": "skip"}[key]))
        press(tab, key)

    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/labelling")
        for number in range(46):
            mark(page, "pf"[number % 2])
        see(page, "23 passed, 23 failed")
        press(page, "u")
        assert question_on(page) == seen.pop()[0]
        mark(page, "s")

        other = new_page(browser)
        visit(other, f"{server.url}/labelling")
        for tab in (other, other, page, page):
            tab.bring_to_front()
            mark(tab, "p")
        other.close()
        waiting = question_on(page)
        server.kill()
    assert stored(project) == seen
    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/labelling")
        assert question_on(page) == waiting


def test_a_double_press_or_a_held_key_labels_only_what_was_seen(project, page):
    add_traces(project, 50)
    # Sent from inside the page, so that the gap is the one asked for however busy the machine is.
    presses = """async ([gaps, held]) => {
        const send = (type, repeat) => document.body.dispatchEvent(
            new KeyboardEvent(type, {key: 'p', code: 'KeyP', keyCode: 80, repeat, bubbles: true}));
        for (const [index, gap] of gaps.entries()) {
            await new Promise(resolve => setTimeout(resolve, gap));
            send('keydown', held && index > 0);
            if (!held || index == gaps.length - 1) send('keyup', false);
        }
    }"""
    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/labelling")
        seen = []
        for gaps, held in [*(([0, gap], False) for gap in (0, 40, 120, 200)), ([0, 500] + [30] * 40, True)]:
            page.wait_for_timeout(500)
            seen.append((question_on(page), "pass"))
            page.evaluate(presses, [gaps, held])
            see(page, f"{len(seen)} passed")
            assert stored(project) == seen


def test_a_reason_is_kept_and_the_interval_shows_from_ten_labels(project, page):
    add_traces(project, 300)
    label(queue_of(project), 9)
    with serving_dashboard(project.root) as server:
        visit(page, f"{server.url}/labelling")
        see(page, "It appears once")
        asked = question_on(page)
        page.get_by_label("Reason").press_sequentially("puffs up the depth")
        page.wait_for_timeout(500)
        page.get_by_role("button", name="Fail").click()
        see(page, "more labels.")
        assert page.get_by_label("Reason").input_value() == ""
    *_, last = labels = queue_of(project).labels().values()
    assert (len(labels), last.first.trace.question, last.passed, last.reason) == (
        10,
        asked,
        False,
        "puffs up the depth",
    )


def test_reading_and_labelling_are_blind(example, page):
    with serving_dashboard(example.root) as server:
        for name, keys in (("labelling", "p"), ("error_analysis", "Control+Enter")):
            visit(page, f"{server.url}/{name}")
            for _ in range(4):
                main = page.get_by_test_id("stMain").inner_html() + page.url
                telling = [*load_config(example).variants, *TaxonomyFile(example).load().modes]
                # "baseline" is also a word of CSS, and the subject of the estimated rate.
                main = main.replace(": baseline", "").replace("Of the baseline", "")
                assert not [word for word in telling if word in main]
                assert not any(word in main for word in ("score 0.", "stratum", 'ra-bad"', "extractive"))
                before = page.locator(".ra-trace").inner_text()
                page.wait_for_timeout(500)
                page.keyboard.press(keys)
                page.wait_for_function(
                    "old => document.querySelector('.ra-trace').innerText != old", arg=before
                )
                settle(page)


def test_notes_by_keyboard_then_grouping_then_a_judge_from_a_mode(example, page):
    hostile = "**wrong** <img src=x> ![x](y) depth"
    with serving_dashboard(example.root) as server:
        visit(page, f"{server.url}/error_analysis")
        first = question_on(page)
        page.keyboard.press("Enter")  # an empty note says nothing
        settle(page)
        page.keyboard.type("a slip")
        page.keyboard.press("Enter")
        see(page, "1 read: 1 with a note")
        page.wait_for_timeout(500)
        page.keyboard.press("Control+ArrowUp")
        see(page, "0 read")
        assert (question_on(page), page.get_by_label("Note").input_value()) == (first, "a slip")
        page.get_by_label("Note").fill(hostile)
        page.keyboard.press("Control+Enter")
        see(page, "1 read: 1 with a note")
        page.wait_for_timeout(500)
        page.keyboard.press("Control+Enter")
        see(page, "2 read: 1 with a note, 1 fine")
        page.keyboard.press("Enter")
        settle(page)
        mine = [note for note in read_notes(example) if note.author.kind == "person"]
        assert [note.text for note in mine] == [hostile, None]
        assert mine[0].trace.question == first

        page.get_by_text("Group notes").click()
        see(page, "Failure modes")
        page.get_by_test_id("stDataFrame").click(position={"x": 16, "y": 64})
        see(page, "The trace behind the ticked note")
        choose(page, "Move to", "Slip")
        page.get_by_role("button", name="Move 1").click()
        page.locator("b", has_text="Slip").wait_for()
        settle(page)
        choose(page, "Edit a mode", "Slip")
        page.get_by_label("Name").fill(hostile)
        page.get_by_label("Definition").fill("The depth differs.")
        page.get_by_role("button", name="Save").click()
        page.locator("b", has_text=hostile).wait_for()
        assert TaxonomyFile(example).load().placed[mine[0].id] == hostile

        visit(page, f"{server.url}/failures")
        assert "no evaluator" in page.locator("tr", has_text=hostile).inner_text()
        page.get_by_text("Start a judge from a mode").click()
        page.get_by_role("button", name="Write the judge file").click()
        see(page, "data/judges/wrong_img_src_x_x_y_depth.yaml")
        assert page.get_by_test_id("stMain").locator("img").count() == 0
    assert load_judges(example)["wrong_img_src_x_x_y_depth"].fail_when == "The depth differs."


def test_the_judges_page_shows_judge_dev_only_and_what_an_edit_fixed_and_broke(project, page, model):
    test, dev = ([n for n in range(30) if side_of(trace(n)) == side] for side in ("test", "dev"))
    entries = [entry(trace(n, False), "fail") for n in (*dev[:2], test[0])] + [entry(trace(dev[2]), "pass")]
    queue_of(project).book.add(entries, ONE)

    def respond(call):
        return (
            verdict("Fail", "Strict now.") if "Be strict" in call.system else verdict("Pass", "Looks fine.")
        )

    model.respond = respond
    with serving_dashboard(project.root) as server:
        (project.root / "params.yaml").write_text(
            "system: {}\nvariants: {baseline: {}}\n"
            f"judge: {{model: stand-in, base_url: '{model.url}', max_cost_usd: null}}\n"
        )
        ragaudit("final", "judges", cwd=project.root, expect=1)
        visit(page, f"{server.url}/judges")
        assert len(model.calls) == 1
        page.get_by_role("button", name="Ask the judge's model about 3 labels").click()
        see(page, "Disagreements: 2")
        text = page.get_by_test_id("stMain").text_content()
        assert all(each in text for each in ("2 (missed failures)", "Looks fine.", "Uses on record: 1"))
        assert trace(test[0]).question not in text

        editor = page.get_by_label("Judge file")
        edited = editor.input_value().replace("Every claim is stated", "Be strict. Every claim is stated")
        editor.fill(edited)
        page.get_by_role("button", name="Try on 3 labels").click()
        see(page, "Fixed: 2")
        see(page, "Broke: 1")
        assert "Be strict" not in load_judges(project)["groundedness"].pass_when
        page.get_by_role("button", name="Save").click()
        see(page, "stale: its model or prompt changed")
        assert (project.data / "judges" / "groundedness.yaml").read_text() == edited
        assert len(model.calls) == 7

        choose(page, "Wrong label", trace(dev[2]).question)
        page.get_by_role("button", name="Turn it round").click()
        see(page, "Disagreements: 0")
        assert stored(project)[-1] == (trace(dev[2]).question, "fail")


def test_empty_pages_say_what_to_do(project, page):
    with serving_dashboard(project.root) as server:
        for name, words in (
            ("error_analysis", "No traces to read yet"),
            ("error_analysis?step=group", "No notes yet"),
            ("labelling", "No traces to label"),
            ("judges", "no labels yet"),
        ):
            visit(page, f"{server.url}/{name}")
            assert words in page.get_by_test_id("stMain").inner_text()
