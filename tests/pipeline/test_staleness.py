"""Results are out of date when something behind them changed, and only then: here, and in a bare clone."""

import json
import shutil
import unicodedata

import pytest

from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.versions import VERSIONS
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.staleness import require_fresh, staleness
from ragaudit.storage.project import Project
from tests.support.application import Application
from tests.support.commands import commit_all, dvc, git, ragaudit, stages_run

APP = """
import sys
from pathlib import Path
HERE = Path(__file__).parent
sys.path.insert(0, str(HERE / "lib"))
from units import UNIT
KEYS = (HERE / ".env").read_text()

def ask(question, prompt):
    with (HERE / "calls.log").open("a") as log:
        log.write(".")
    return f"{(HERE / prompt).read_text()} 10 {UNIT}"
"""
RULE = """
from pathlib import Path
def polite(trace):
    return Path(__file__).parents[2].joinpath("words.txt").read_text() not in trace.answer
"""
CASES = "".join(
    json.dumps({"question": f"How deep is berth {n}?", "expected_answer": "10 metres", "split": "dev"}) + "\n"
    for n in range(3)
)
NFD = unicodedata.normalize("NFD", "é.md")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def params(system, variants=None, **more):
    return {"params.yaml": json.dumps({"system": system, "variants": variants or {"baseline": {}}, **more})}


def evaluated(root, files, **env):
    ragaudit("init", root)
    ignored = (root / ".gitignore").read_text() + "*.log\nThumbs.db\n.ipynb_checkpoints/\n*.bin\n"
    write(root, {".gitignore": ignored, "data/cases.jsonl": CASES, **files})
    dvc("repro", cwd=root, env=env)
    commit_all(root)
    return root


def clone(root, folder):
    git("clone", "-q", root, folder)
    return folder


def check(root, variant="baseline"):
    project = Project.at(root)
    return require_fresh(project, load_config(project), variant)


def accept_unchecked(root):
    content = json.loads((root / "params.yaml").read_text()) | {"gate": {"accept_unchecked_version": True}}
    (root / "params.yaml").write_text(json.dumps(content))


def function(prompt):
    return params({"kind": "python", "function": "app.py:ask", "options": {"prompt": prompt}})


@pytest.fixture(scope="module")
def python_project(tmp_path_factory):
    files = {
        "app.py": APP,
        "lib/units.py": "UNIT = 'metres'\n",
        "a.txt": "It is",
        "b.txt": "About",
        ".env": "DB_PASSWORD=hunter2",
        "words.txt": "stupid",
        "data/judges/polite.yaml": "question: Polite?\nrule: checks.py:polite",
        "data/judges/checks.py": RULE,
        "data/judges/debug.log": "",
        **{f"corpus/{name}": "Berths are deep." for name in ("B.md", "a.md", "a/b.md", NFD, "Thumbs.db")},
        "corpus/.ipynb_checkpoints/a-checkpoint.md": "Old.",
    }
    return evaluated(tmp_path_factory.mktemp("python") / "project", files | function("a.txt"))


@pytest.mark.slow
def test_a_clone_without_the_clutter_or_the_keys_is_up_to_date(python_project, tmp_path):
    root = clone(python_project, tmp_path / "clone")
    (root / "corpus" / NFD).rename(root / "corpus/é.md")
    for path in (root / "app.py", root / "lib/units.py", root / "data/judges/checks.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert check(root) == []
    for text in ("hunter2", str(python_project)):
        git("grep", "-qF", text, "HEAD", cwd=root, expect=1)


@pytest.mark.parametrize("name", ["a.txt", "lib/units.py", "words.txt"])
def test_an_edit_to_a_file_that_was_read_shows_in_a_clone(python_project, tmp_path, name):
    root = clone(python_project, tmp_path / "clone")
    write(root, {name: "UNIT = 'feet'", "b.txt": "Unread"})
    assert f"({name})" in staleness(workspace(Project.at(root)))
    with pytest.raises(RagauditError, match="are out of date"):
        check(root)


def test_a_new_version_of_a_rule_puts_the_scores_out_of_date(python_project, monkeypatch):
    monkeypatch.setitem(VERSIONS, "exact", VERSIONS["exact"] + 1)
    assert "ragaudit has a new version of its rule" in staleness(workspace(Project.at(python_project)))


def test_dvc_runs_again_what_an_edit_touches_and_never_restores_an_old_run(python_project, tmp_path):
    root = shutil.copytree(python_project, tmp_path / "copy")

    def repro(files, *targets):
        write(root, files | {"calls.log": ""})
        ran = stages_run(dvc("repro", *targets, cwd=root))
        answer = json.loads((root / "results/runs/baseline/traces.jsonl").read_text().splitlines()[0])[
            "answer"
        ]
        return ran, len((root / "calls.log").read_text()), answer

    assert repro({}) == (set(), 0, "It is 10 metres")
    assert repro(function("b.txt"), "run")[1:] == (3, "About 10 metres")
    assert repro(function("a.txt") | {"a.txt": "Say"}, "run")[1:] == (3, "Say 10 metres")
    assert repro({"a.txt": "It is", "words.txt": "It"})[1:] == (0, "It is 10 metres")
    assert json.loads((root / "results/metrics/baseline.json").read_text())["polite"]["k"] == 0
    assert check(root) == []


@pytest.fixture(scope="module")
def live_project(tmp_path_factory):
    versions = {
        "baseline": {"env": "APP_BUILD", "command": "cat index.bin", "expect": "build-1"},
        "with_files": {"env": "APP_BUILD", "files": ["app"]},
        "with_index": {"files": ["app", "index.bin"]},
        "label": "v1",
        "always": "always",
    }
    variants = {name: {"version": version} for name, version in versions.items()}
    files = dict.fromkeys(("app/main.js", f"app/{NFD}", "app/Thumbs.db", "app/debug.log", "index.bin"), "1\n")
    with Application() as app:
        system = {key: value for key, value in app.system(response={}).items() if key != "version"}
        root = tmp_path_factory.mktemp("live") / "project"
        return evaluated(root, files | params(system, variants), APP_BUILD="build-1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "passes"),
    [("baseline", False), ("with_files", True), ("with_index", False), ("label", True), ("always", False)],
)
def test_a_version_that_cannot_be_checked_needs_files_or_the_users_word(
    live_project, tmp_path, variant, passes
):
    root = clone(live_project, tmp_path / "clone")
    (root / "app" / NFD).rename(root / "app/é.md")
    (root / "app/main.js").write_bytes(b"1\r\n")
    if not passes:
        with pytest.raises(RagauditError, match=r"may be out of date.*accept_unchecked_version"):
            check(root, variant)
        accept_unchecked(root)
    assert check(root, variant)


def test_a_version_that_is_known_to_differ_is_never_accepted(live_project, tmp_path, monkeypatch):
    root = clone(live_project, tmp_path / "clone")
    accept_unchecked(root)
    monkeypatch.setenv("APP_BUILD", "build-1")
    assert ["version.command" in note for note in check(root)] == [True]
    monkeypatch.setenv("APP_BUILD", "build-2")
    assert "was build-1 and is build-2" in ragaudit("gate", "--against", "HEAD", cwd=root, expect=2).output
    write(root, {"app/new.js": ""})
    with pytest.raises(RagauditError, match=r"with_index \(version.files\)"):
        check(root, "with_index")


def test_what_only_the_authors_machine_has_is_never_passed_over(tmp_path):
    write(tmp_path, {"app/app.py": "def ask(question): return 'Yes.'"})
    files = params({"kind": "python", "function": "../app/app.py:ask"})
    root = evaluated(tmp_path / "project", files | {"corpus/a.md": "Kept.", "corpus/.gitignore": "b.md"})
    assert check(clone(root, tmp_path / "beside")) == []
    with pytest.raises(RagauditError, match=r"neither in git nor on this machine: \(app\)/app.py"):
        check(clone(root, tmp_path / "far/away"))
    write(root, {"corpus/b.md": "Evaluated, but not in git."})
    dvc("repro", cwd=root)
    commit_all(root)
    with pytest.raises(RagauditError, match=r"corpus/b.md was evaluated, but git ignores it"):
        check(clone(root, tmp_path / "later"))
