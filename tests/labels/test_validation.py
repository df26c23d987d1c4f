import json
import subprocess

import pytest

from ragaudit.config.params import load_config, parse_config
from ragaudit.evaluators.judges import load_judges, save_judge
from ragaudit.experiments.progress import LabellingProgress
from ragaudit.labels.book import entry, open_books
from ragaudit.labels.content import side_of
from ragaudit.labels.final import exit_status, measure_judges
from ragaudit.labels.renames import JudgeRename
from ragaudit.labels.standing import too_few
from ragaudit.labels.validation import JudgeTestEvent, judge_record, single_judge_panel, validate_judges
from ragaudit.storage.events import Events
from tests.support.commands import ragaudit
from tests.support.labelling import MODEL, ONE, queue_of, trace
from tests.support.model_server import ModelServer, verdict

NAME = "groundedness"
TEST, DEV = ([n for n in range(300) if side_of(trace(n).question) == side] for side in ("test", "dev"))


def book_of(project):
    return open_books(project, load_judges(project))[NAME]


def give(project, passes, fails, author=ONE):
    entries = [entry(trace(n), "pass") for n in passes] + [entry(trace(n, False), "fail") for n in fails]
    book_of(project).add(entries, author)


def record(project, config):
    book = book_of(project)
    uses = judge_record(project, config, book, single_judge_panel(project, config, book.judge)).uses
    return validate_judges(project, config).judges[NAME].to_json() | {"uses": uses}


@pytest.fixture
def server():
    with ModelServer(lambda call: verdict("Fail" if "777" in call.user else "Pass")) as running:
        yield running


@pytest.fixture
def config(server):
    judge = {"model": "stand-in", "base_url": server.url, "max_cost_usd": None, "retries": 0}
    return parse_config({"system": {}, "variants": {"baseline": {}}, "judge": judge})


def test_with_no_labels_nothing_is_validated_and_no_model_is_asked(project, config, server):
    found = validate_judges(project, config).to_json()
    assert (found["notes"], found["labels"], server.calls) == (0, 0, [])
    assert {(each["validated"], each["standing"]) for each in found["judges"].values()} == {
        (False, "not validated: no labels yet")
    }


def test_the_pipeline_asks_only_about_judge_dev(project, config, server):
    give(project, DEV[:4] + TEST[:20], DEV[4:7] + TEST[20:44])
    found = record(project, config)
    assert (found["dev"]["tpr"]["k"], found["dev"]["tnr"]["k"], found["test"]) == (4, 3, None)
    assert len(server.calls) == 7
    assert all(any(trace(n).question in call.user for n in DEV[:7]) for call in server.calls)
    assert found["standing"] == "too few labels: needs 5 more passes and 1 more fail"


def test_judge_test_is_measured_once_per_prompt_and_goes_stale_with_it(project, config, server):
    give(project, TEST[:25], TEST[25:50])
    assert record(project, config)["standing"] == "not validated: ready for `ragaudit final judges`"
    for _ in range(2):
        assert exit_status(measure_judges(project, config, [])) == 0
    found = record(project, config)
    assert (found["validated"], len(found["uses"]), len(server.calls)) == (True, 1, 50)

    judge = load_judges(project)[NAME]
    save_judge(project, judge.model_copy(update={"pass_when": "Anything goes."}))
    found = record(project, config)
    assert (found["validated"], found["test"], found["standing"][:5]) == (False, None, "stale")
    server.respond = lambda call: verdict("Pass")
    assert exit_status(measure_judges(project, config, [NAME])) == 1
    found = record(project, config)
    assert (found["standing"], len(found["uses"])) == ("below the required rates: TNR under 0.8", 2)

    save_judge(project, judge)
    assert record(project, config)["validated"]


def test_later_labels_extend_a_measurement_but_cannot_draw_its_verdicts_again(project, config, server):
    give(project, TEST[:25], TEST[25:45])
    assert exit_status(measure_judges(project, config, [])) == 1
    give(project, [], TEST[45:50])
    found = record(project, config)
    assert (found["test"]["pending"], found["test"]["tnr"]["n"], found["validated"]) == (5, 20, False)

    for stored in project.local.glob("*.sqlite*"):
        stored.unlink()
    server.respond = lambda call: verdict("Pass")
    measure_judges(project, config, [])
    found = record(project, config)
    assert (found["test"]["tnr"]["k"], found["test"]["tnr"]["n"], len(found["uses"])) == (20, 25, 2)
    assert (found["validated"], len(server.calls)) == (True, 50)


def test_changing_a_measured_label_takes_the_validation_away(project):
    config = load_config(project)
    give(project, TEST[:30], TEST[30:60])
    measure_judges(project, config, [])
    give(project, TEST[60:62], [])
    assert record(project, config)["validated"]
    book_of(project).add([entry(trace(TEST[0]), "fail")], ONE)
    assert not record(project, config)["validated"]


def test_errors_are_in_neither_rate_and_are_retried(project, config, server):
    give(project, TEST[:25], TEST[25:50])
    usual = server.respond
    server.respond = lambda call: "Hmm." if trace(TEST[0]).question in call.user else usual(call)
    assert exit_status(measure_judges(project, config, [])) == 2
    found = record(project, config)
    assert (found["test"]["errors"], found["test"]["tpr"]["n"], found["validated"]) == (1, 24, False)
    server.respond = usual
    assert exit_status(measure_judges(project, config, [])) == 0


def test_a_models_labels_never_validate_a_judge(project):
    give(project, TEST[:30], TEST[30:60], MODEL)
    done = ragaudit("final", "judges", "--json", cwd=project.root, expect=1)
    found = json.loads(done.stdout)["judges"][NAME]
    assert (found["standing"], found["test"]["tnr"]["value"]) == ("checked against a model's labels only", 1)
    give(project, TEST[:1], [])
    found = record(project, load_config(project))
    assert (found["standing"], found["test"]) == (
        "too few labels: needs 24 more passes and 25 more fails",
        None,
    )


def reworded(number):
    """The offline rule cannot tell."""
    return trace(number, answer=f"Ships find plenty of water alongside berth {number}, they say.")


def test_undecided_verdicts_are_neither_right_nor_wrong_and_too_many_keep_a_judge_unvalidated(project):
    config = load_config(project)
    give(project, TEST[:25], TEST[25:50])
    book_of(project).add([entry(reworded(n), "pass") for n in TEST[50:60]], ONE)
    found = measure_judges(project, config, [])[NAME]
    assert (found.validated, found.test.tpr.n, found.test.decided.k, found.test.decided.n) == (
        True,
        25,
        50,
        60,
    )
    book_of(project).add([entry(reworded(n), "pass") for n in TEST[60:110]], ONE)
    found = measure_judges(project, config, [])[NAME]
    assert found.standing == "below the required rates: share decided under 0.5"


def test_the_labelling_page_and_validation_count_the_same_labels(project):
    config = load_config(project)
    give(project, TEST[:25] + DEV[:60], TEST[25:49] + DEV[60:100])
    refusals = [trace(n, answer="NO_RELEVANT_CONTEXT") for n in TEST[60:70]]
    book_of(project).add([entry(each, "fail") for each in [*map(reworded, TEST[50:60]), *refusals]], ONE)
    queue = queue_of(project)
    assert (
        too_few(LabellingProgress(project, config, queue).for_validation(queue.labels()), config.validation)
        == record(project, config)["standing"]
        == measure_judges(project, config, [])[NAME].standing
        == "too few labels: needs 1 more fail"
    )


def test_a_use_on_a_deleted_branch_is_counted_and_cannot_be_drawn_again(project, config, server):
    def git(*arguments):
        identity = ("-c", "user.name=tester", "-c", "user.email=tester@example.com")
        subprocess.run(["git", *identity, *arguments], cwd=project.root, check=True, capture_output=True)

    give(project, TEST[:25], TEST[25:50])
    git("add", "-A")
    git("commit", "-m", "Label")
    git("switch", "-c", "trial")
    measure_judges(project, config, [])
    git("add", "-A")
    git("commit", "-m", "Measure")
    git("switch", "-")
    git("branch", "-D", "trial")
    assert len(record(project, config)["uses"]) == 1
    server.respond = lambda call: verdict("Pass")
    for stored in project.local.glob("*.sqlite*"):
        stored.unlink()
    assert (measure_judges(project, config, [])[NAME].validated, len(server.calls)) == (True, 50)


def test_a_renamed_judge_keeps_its_labels_and_its_validation(project, config, server):
    path = save_judge(project, load_judges(project)[NAME].model_copy(update={"name": "depth"}))
    entries = [entry(trace(n, n in TEST[:25]), "pass" if n in TEST[:25] else "fail") for n in TEST[:50]]
    open_books(project, load_judges(project))["depth"].add(entries, ONE)
    measure_judges(project, config, ["depth"])
    path.rename(path.with_name("depths.yaml"))
    Events(project, JudgeRename).append(JudgeRename(author=ONE, old="depth", new="depths"))
    found = measure_judges(project, config, ["depths"])["depths"]
    assert (found.validated, found.new, len(server.calls)) == (True, False, 50)


def test_with_no_labels_there_is_nothing_to_use(project):
    assert "no labels" in ragaudit("final", "judges", cwd=project.root, expect=2).stderr
    assert Events(project, JudgeTestEvent).read() == []
