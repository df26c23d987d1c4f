import json
import shlex
import shutil

import pytest

from ragaudit.core.files import read_jsonl
from ragaudit.experiments.results import workspace
from ragaudit.storage.project import HELDOUT, Project
from ragaudit.tuning.diagnosis import reference
from ragaudit.tuning.diagnosis.diagnose import diagnose
from ragaudit.tuning.diagnosis.records import QUESTIONS, Diagnosis, diagnosis_file
from tests.support.application import Application, Raw
from tests.support.browser import serving_dashboard, visit
from tests.support.commands import dvc, ragaudit, run
from tests.support.model_server import ModelServer
from tests.support.planted import REMEDIES, invented, plant

pytestmark = pytest.mark.slow

RECORDED = ["baseline", "one_passage", "lost_documents", "weak_search", "strict_threshold"]


@pytest.fixture(autouse=True)
def _keywords_only(monkeypatch):
    """Made-up words are slow to embed."""
    monkeypatch.setattr(reference, "MOST_TO_EMBED", 0)


def planted(factory, *arguments, **options):
    root = factory.mktemp("planted") / "project"
    plant(root, *invented(), *arguments, **options)
    return Project.at(root)


def copy_of(project, tmp_path):
    return Project.at(shutil.copytree(project.root, tmp_path / "copy", symlinks=True))


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    return planted(tmp_path_factory, list(REMEDIES))


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    return planted(tmp_path_factory, RECORDED, "recorded")


@pytest.fixture(scope="module")
def server():
    with Application() as running:
        yield running


@pytest.fixture(scope="module")
def served(tmp_path_factory, server):
    return planted(tmp_path_factory, ["one_passage"], "http", server)


@pytest.fixture(scope="module")
def diagnosed(shared_example, tmp_path_factory):
    project = copy_of(shared_example, tmp_path_factory.mktemp("diagnosed"))
    ragaudit("diagnose", cwd=project.root)
    return project


def first(diagnosis):
    return next((each.name for each in diagnosis.remedies), None)


def reasons(diagnosis, topic):
    return " ".join(each.reason for each in diagnosis.not_tried if each.topic == topic)


@pytest.mark.parametrize("defect", REMEDIES)
def test_a_planted_defect_comes_first_and_a_sound_system_has_none(functions, defect):
    assert first(diagnose(functions, defect, spend=True)) == REMEDIES[defect]


@pytest.mark.parametrize("defect", RECORDED)
def test_a_recording_is_diagnosed_without_claiming_to_have_asked_it(recordings, defect):
    found = diagnose(recordings, defect)
    assert first(found) == REMEDIES[defect]
    assert found.estimate.is_free
    assert not any(each.measured_on == "system" or each.settings for each in found.remedies + found.others)
    assert "kind http or python" in reasons(found, "model")
    assert "--embed-all" in reasons(found, "retriever")


def test_nothing_is_asked_unasked_or_twice_and_the_command_gives_what_was_promised(served, server, tmp_path):
    project = copy_of(served, tmp_path)
    server.asked.clear()
    free = diagnose(project)
    assert not server.asked
    assert (first(free), free.remedies[0].measured_on) == ("top_n", "reference")
    assert "--spend" in reasons(free, "depth")

    estimates = []
    paid = diagnose(project, spend=True, announce=lambda each: estimates.append((each, len(server.asked))))
    assert estimates == [(free.estimate, 0)]
    assert 0 < len(server.asked) <= free.estimate.system_calls
    heldout = {case["question"] for case in read_jsonl(project.root / HELDOUT)}
    assert heldout
    assert not heldout & {each.body["question"] for each in server.asked}
    remedy = paid.remedies[0]
    assert (remedy.name, remedy.measured_on) == ("top_n", "system")
    assert remedy.added_tokens > 0

    server.asked.clear()
    assert diagnose(project).remedies == paid.remedies
    before = workspace(project).run("one_passage").metrics["no_failure"].k
    run(*shlex.split(remedy.command), cwd=project.root)
    after = workspace(project).run("one_passage").metrics["no_failure"].k
    assert after - before == len(remedy.answers.recovered) - len(remedy.answers.lost) > 0
    assert not server.asked


def test_a_system_that_ignores_what_it_is_sent_is_not_believed(served, server, tmp_path, monkeypatch):
    respond = server.respond

    def deaf(request):
        request.body |= {"passages": None, "top_n": 1}
        return respond(request)

    monkeypatch.setattr(server, "respond", deaf)
    found = diagnose(copy_of(served, tmp_path), spend=True)
    assert "never gave more than 1" in reasons(found, "depth")
    assert "answered from others" in reasons(found, "model")
    assert not found.by_passages
    assert [(each.measured_on, each.settings) for each in found.remedies if each.name == "top_n"] == [
        ("reference", {})
    ]


def test_a_failing_experiment_is_reported_and_stops_no_other(served, server, tmp_path, monkeypatch):
    respond = server.respond
    monkeypatch.setattr(
        server, "respond", lambda each: Raw("No.", 400) if each.body["top_n"] > 1 else respond(each)
    )
    found = diagnose(copy_of(served, tmp_path), spend=True)
    assert any(each.failed and each.topic == "depth" for each in found.not_tried)
    assert found.by_passages


def test_the_judges_calls_are_estimated_and_capped(served, tmp_path):
    project = copy_of(served, tmp_path)
    params = project.root / "params.yaml"
    with ModelServer() as model:
        judge = (
            f"judge: {{model: m, base_url: '{model.url}', price: {{input: 1, output: 1}}, max_calls: 1000}}\n"
        )
        params.write_text(params.read_text() + judge)
        dvc("repro", cwd=project.root)
        asked = len(model.calls)
        estimate = diagnose(project).estimate
        assert estimate.models[0].calls > 5
        assert estimate.models[0].cost_usd > 0
        assert len(model.calls) == asked
        params.write_text(params.read_text().replace("max_calls: 1000", "max_calls: 5"))
        dvc("repro", cwd=project.root)
        stopped = ragaudit("diagnose", "--spend", cwd=project.root, expect=2)
        assert stopped.stderr.index("Estimate: up to") < stopped.stderr.index("Stopped at the cap of 5 calls")
        assert len(model.calls) == asked + 5


def test_the_examples_remedies_together_double_its_correctness(diagnosed, tmp_path):
    found = Diagnosis.load(diagnosed.root / diagnosis_file("baseline"))
    assert {"titles", "top_n"} <= {each.name for each in found.remedies}
    assert {each.topic for each in found.remedies + found.others + found.notes} == QUESTIONS.keys()
    project = copy_of(diagnosed, tmp_path)
    run(*shlex.split(found.together.command), cwd=project.root)
    before, promised = found.together.metrics["correctness"]
    assert workspace(project).run("baseline").metrics["correctness"].k == promised.k >= 2 * before.k
    assert not found.is_current(project)


def test_json_and_stale_results(recordings, tmp_path):
    project = copy_of(recordings, tmp_path)
    arguments = ("diagnose", "--variant", "one_passage", "--cases", "30", "--json")
    assert json.loads(ragaudit(*arguments, cwd=project.root).stdout)["cases"] == 30
    next(project.corpus.glob("*.md")).write_text("Another text.")
    assert "out of date" in ragaudit(*arguments, cwd=project.root, expect=2).stderr


def test_the_page_shows_the_remedies_and_their_cases(diagnosed, page):
    found = Diagnosis.load(diagnosed.root / diagnosis_file("baseline"))
    titles = next(each for each in found.remedies if each.name == "titles")
    with serving_dashboard(diagnosed.root) as dashboard:
        visit(page, f"{dashboard.url}/diagnose?change=titles")
        page.get_by_text(titles.command, exact=True).wait_for()
        page.get_by_text(titles.effect.recovered[0], exact=True).wait_for()
        assert page.get_by_text("recovered", exact=True).count() == len(titles.effect.recovered)
