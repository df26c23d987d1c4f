"""Broken and unchanged systems, through `ragaudit`, `dvc` and `git` alone, with the default settings."""

import json
import shutil
import unicodedata

import pytest

from tests.support.commands import commit_all, dvc, git, ragaudit

pytestmark = pytest.mark.slow

APP = """
import json
import sys

sys.path.insert(0, "lib")
from wording import REFUSAL


def ask(question, fault):
    with open("facts.json", encoding="utf-8") as file:
        number, document, text = json.load(file).get(question, (None, "Zeta.md", "Ferries sail daily."))
    answer = REFUSAL if number is None else text
    if fault == "invents" and number is None:
        answer = "The captain was Orla Venn, who joined in 1987."
    if fault == "one_document":
        document = "Zeta.md"
    if fault == "spread":  # four failures each of three kinds, too few for any one judge to show a drop
        if number in range(4):
            answer = REFUSAL
        elif number in range(4, 8):
            answer += " She was built in 1987 by Orla Venn."
        elif question.endswith(("T0?", "T1?", "T2?", "T3?")):
            answer = text
    return {"answer": answer, "retrieved": [{"text": text, "doc_id": document}]}
"""
PARAMS = """
system:
  kind: python
  function: app.py:ask
  options: {fault: none}
  version: {files: [../prompts]}
variants:
  baseline: {}
  invents: {options: {fault: invents}}
  spread: {options: {fault: spread}}
  one_document: {options: {fault: one_document}}
  pinned: {version: {files: [], env: APP_BUILD, expect: build-1}}
judge: {model: null}
"""
DOCUMENTS = ["Zeta.md", "alpha.md", "café.md", "north/b.md", "north-a.md"]


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def make_project(root):
    """28 answerable questions and 7 unanswerable ones. The application has files outside the project."""
    cases, facts, texts = [], {}, dict.fromkeys(DOCUMENTS, "")
    for number in range(28):
        document, count = DOCUMENTS[number % 5], f"{100 + 13 * number} passengers"
        question, quote = (
            f"How many people does ferry F{number} carry?",
            f"Hull {number} is rated for {count}.",
        )
        texts[document] += f"{quote}\n"
        facts[question] = (number, document, f"Ferry F{number} carries {count}.")
        evidence = [{"doc_id": document, "quote": quote}]
        cases.append({"question": question, "expected_answer": count, "evidence": evidence})
    cases += [{"question": f"Who was the captain of tug T{n}?", "answerable": False} for n in range(7)]
    lines = [json.dumps({"id": f"q{n}", "split": "dev"} | case) for n, case in enumerate(cases)]
    files = {f"corpus/{name}": text for name, text in texts.items()} | {
        "data/cases.jsonl": "\n".join([*lines, ""]),
        "facts.json": json.dumps(facts, indent=1),
        "app.py": APP,
        "lib/wording.py": 'REFUSAL = "I do not know."\n',
        "params.yaml": PARAMS,
        "../prompts/Main.txt": "Be brief.\nBe right.\n",
        "../prompts/extra.txt": "Be kind.\n",
        "../.gitignore": "Thumbs.db\n.ipynb_checkpoints/\n__pycache__/\n",
    }
    for name, text in files.items():
        _write(root / name, text)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Evaluated on a machine with clutter that git ignores."""
    root = tmp_path_factory.mktemp("gate")
    git("init", "-q", cwd=root)
    commit_all(root, "Start")
    ragaudit("init", root / "evals")
    make_project(root / "evals")
    for folder in ("evals/corpus", "prompts"):
        _write(root / folder / "Thumbs.db", "\0")
        _write(root / folder / ".ipynb_checkpoints/alpha-checkpoint.md", "An old draft.")
    dvc("repro", cwd=root / "evals", env={"APP_BUILD": "build-1"})
    commit_all(root)
    return root


def _clone(repository, folder, *options):
    git("clone", "-q", *options, repository, folder)
    return folder / "evals"


def _failed(project, variant):
    done = ragaudit(
        "gate", "--against", "HEAD:baseline", "--variant", variant, "--json", cwd=project, expect=1
    )
    return {check["name"] for check in json.loads(done.stdout)["checks"] if check["status"] == "fail"}


@pytest.mark.parametrize(
    ("variant", "metric"),
    [("invents", "abstention"), ("spread", "no_failure"), ("one_document", "document_hit_rate")],
)
def test_a_broken_system_fails(repository, variant, metric):
    assert metric in _failed(repository / "evals", variant)


@pytest.mark.parametrize(("build", "status"), [("build-1", 0), ("build-2", 2), ("", 2)])
def test_only_the_expected_version_passes(repository, build, status):
    arguments = ["gate", "--against", "HEAD", "--variant", "pinned"]
    ragaudit(*arguments, cwd=repository / "evals", env={"APP_BUILD": build}, expect=status)


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_an_unchanged_system_passes_in_a_clone(repository, tmp_path, autocrlf):
    project = _clone(repository, tmp_path, "-c", f"core.autocrlf={autocrlf}")
    ragaudit("gate", "--against", "HEAD", cwd=project)


def test_an_unchanged_system_passes_where_accents_are_stored_apart(repository, tmp_path):
    project = _clone(repository, tmp_path)
    shutil.move(project / "corpus/café.md", project / unicodedata.normalize("NFD", "corpus/café.md"))
    ragaudit("gate", "--against", "HEAD", cwd=project)


@pytest.mark.parametrize("name", ["facts.json", "lib/wording.py"])
def test_an_edit_to_what_the_application_reads_stops_a_pass(repository, tmp_path, name):
    project = shutil.copytree(repository, tmp_path / "copy") / "evals"
    _write(project / name, (project / name).read_text().replace("o", "0"))
    assert name in ragaudit("gate", "--against", "HEAD", cwd=project, expect=2).output
