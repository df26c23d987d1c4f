"""Small cases, a small corpus, and a project that holds them."""

import json

import yaml

from ragaudit.config.params import load_config
from ragaudit.core.records import Case
from ragaudit.corpus.documents import Document
from ragaudit.corpus.extract import read_corpus
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.locating import Locator
from ragaudit.storage.events import Author

STRUCK = "At 14:32 the ferry struck the north pier while making about 6 knots."
PILOT = "No pilot was aboard, and the master had been awake for nineteen hours."
COVER = "The policy covers fire damage and flood damage."
REPORT = f"""# Contact with the pier

{STRUCK} {PILOT} {COVER}

| Item | Detail |
|---|---|
| Length overall | 87.4 m |

## Conclusions

### Steering

The rudder had jammed to port.

## Appendix

The contract was signed after first contact.
"""
PERSON = Author(name="a tester", kind="person")


def corpus_of(**texts):
    return {f"{name}.md": Document(f"{name}.md", text, sha256=name) for name, text in texts.items()}


def case(case_id, question, answer=None, quote=None, doc_id="report.md", **more):
    evidence = [{"doc_id": doc_id, "quote": quote}] if quote else []
    return Case(id=case_id, question=question, expected_answer=answer, evidence=evidence, **more)


def write_cases(project, cases):
    project.cases.write_text("".join(json.dumps(each.to_json()) + "\n" for each in cases))


def write_report(project, text=REPORT):
    (project.corpus / "report.md").write_text(text)


def configure(project, **sections):
    params = {"system": {"kind": "builtin"}, "variants": {"baseline": {}}, **sections}
    (project.root / "params.yaml").write_text(yaml.safe_dump(params))
    return load_config(project)


def dataset_of(project):
    return load_dataset(project, Locator(read_corpus(project.corpus)), load_config(project).dataset)


def use_own_application(project, **sections):
    """A system that answers "6 knots" and notes each question. Returns a function that takes the notes."""
    (project.root / "app.py").write_text(
        "def ask(question):\n"
        "    with open('asked.txt', 'a') as asked:\n"
        "        print(question, file=asked)\n"
        "    return 'About 6 knots.'\n"
    )
    configure(project, system={"kind": "python", "function": "app:ask", "version": "1"}, **sections)
    notes = project.root / "asked.txt"

    def asked():
        questions = notes.read_text().splitlines() if notes.exists() else []
        notes.unlink(missing_ok=True)
        return sorted(questions)

    return asked
