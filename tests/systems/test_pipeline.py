"""The run stage under real DVC."""

import json

from ragaudit.core.files import read_json, write_jsonl
from ragaudit.storage.project import manifest_file, scores_file
from ragaudit.systems.manifest import Manifest
from tests.support.application import DOCUMENTS, Raw, answer, cases_of
from tests.support.commands import commit_all, dvc, git, ragaudit, stages_run


def configure(project, system, cases=3):
    params = {"system": system, "variants": {"baseline": {}}}
    (project.root / "params.yaml").write_text(json.dumps(params, indent=1))
    (project.corpus / "ferry.md").write_text(DOCUMENTS["ferry.md"])
    dev = {"split": "dev", "answerable": False}
    write_jsonl(project.cases, [case.to_json() | dev for case in cases_of(cases)])


def test_an_http_system_is_asked_only_when_something_changed(project, app):
    request = {"question": "{{ question }}", "k": "{{ options.k }}"}
    configure(project, app.system(request=request, options={"k": 4}, llm={"model": "a"}))
    dvc("repro", cwd=project.root)
    assert stages_run(dvc("repro", cwd=project.root)) == set()
    assert len(app.asked) == 3

    app.build = "2"
    dvc("repro", "run", cwd=project.root)
    assert len(app.asked) == 6
    commit_all(project.root)
    dvc("exp", "run", "run", "--temp", "-S", "system.options.k=8", cwd=project.root)
    assert [each.body["k"] for each in app.asked] == [4] * 6 + [8] * 3

    idle = dvc("exp", "run", "run", "-S", "system.llm.model=b", cwd=project.root, expect=None)
    assert idle.returncode and "llm.model is set but never sent" in idle.output
    assert len(app.asked) == 9


def test_tolerated_errors_are_asked_again_and_the_run_cache_does_not_bring_them_back(project, app):
    configure(project, app.system(max_error_rate=0.5))
    app.respond = lambda request: Raw(status=500) if "1" in request.body["question"] else answer(request)
    for errors, asked in ((1, 3), (0, 4), (0, 4)):
        done = dvc("repro", "run", cwd=project.root)
        manifest = Manifest.load(project.root / manifest_file("baseline"))
        assert (manifest.errors, len(app.asked)) == (errors, asked)
        app.respond = answer
    assert stages_run(done) == set()


def test_version_always_changes_the_pin_each_time(project, app):
    configure(project, app.system(version="always"))
    pins = []
    for _ in range(2):
        ragaudit("stage", "pins", cwd=project.root)
        pins.append(read_json(project.root / "results/pins/run/baseline.json"))
    assert pins[0] != pins[1]


def test_an_experiment_names_the_code_that_git_does_not_track(project):
    configure(project, {"kind": "python", "function": "app.py:ask"})
    (project.root / "app.py").write_text("from helper import ask")
    commit_all(project.root)
    (project.root / "helper.py").write_text("def ask(question): return 'Yes.'")
    refused = dvc("exp", "run", "run", "--temp", cwd=project.root, expect=None)
    assert "Run `git add helper.py`" in refused.output
    git("add", "helper.py", cwd=project.root)
    dvc("exp", "run", "run", "--temp", cwd=project.root)


def test_production_traces_get_the_reference_free_judges_with_no_cases_at_all(project):
    configure(project, {"kind": "recorded", "path": "data/live.jsonl"}, cases=0)
    passages = [{"text": "The ferry struck the north pier at 6 knots."}]
    trace = {"question": "How fast?", "retrieved": passages, "answer": "It struck the pier at 16 knots."}
    write_jsonl(project.data / "live.jsonl", [trace])
    dvc("repro", cwd=project.root)
    verdicts = json.loads((project.root / scores_file("baseline")).read_text())["verdicts"]
    assert (verdicts["groundedness"]["result"], verdicts["correctness"]["result"]) == ("fail", "skip")
    assert Manifest.load(project.root / manifest_file("baseline")).answered_at is None
