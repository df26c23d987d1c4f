"""Conversations and their relevance labels, from import to scores, under real DVC."""

import json

from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Case, Score
from ragaudit.storage.project import DEV, HELDOUT, scores_file
from tests.support.application import Application
from tests.support.chat import Memory, conversation
from tests.support.commands import dvc, ragaudit

SHIPS = ("Avocet", "Bittern", "Curlew", "Dotterel", "Egret", "Fulmar", "Gadwall", "Heron", "Ibis", "Jackdaw")


def test_a_stateless_application_and_one_that_keeps_sessions(project, tmp_path):
    cases = [case for ship in SHIPS for case in conversation(ship, f"Who built {ship}?", "When?", "Where?")]
    write_jsonl(tmp_path / "turns.jsonl", [case.to_json() for case in cases])
    (tmp_path / "qrels.txt").write_text("".join(f"{case.id} 0 passage-{case.id} 1\n" for case in cases))
    ragaudit("import", tmp_path / "turns.jsonl", "--qrels", tmp_path / "qrels.txt", cwd=project.root)
    memory = Memory()

    def respond(request):
        """Only the whole conversation leads to the right passage, which comes second."""
        if "messages" in request.body:
            asked = [each["content"] for each in request.body["messages"] if each["role"] == "user"]
        else:
            memory(request)
            asked = memory.sessions[request.body["session"]]
        right = f"passage-{asked[0].split()[-1][:-1]}{len(asked)}"
        return {"answer": "Yes.", "sources": [{"text": name, "doc": name} for name in ("other", right)]}

    with Application() as app:
        app.respond = respond
        system = app.system(request={}, response={"passages": "sources", "text": "text", "doc_id": "doc"})
        variants = {
            "baseline": {"request": {"messages": "{{ messages }}"}},
            "sessions": {"request": app.system()["request"]},
        }
        (project.root / "params.yaml").write_text(json.dumps({"system": system, "variants": variants}))
        dvc("repro", cwd=project.root)
    dev, heldout = (Case.load_lines(project.root / name) for name in (DEV, HELDOUT))
    assert len(dev) + len(heldout) == len(cases) and heldout
    assert not {case.conversation_id for case in dev} & {case.conversation_id for case in heldout}
    assert len(app.asked) == 2 * len(dev)
    for variant in variants:
        scores = Score.load_lines(project.root / scores_file(variant))
        assert [score.retrieval.reciprocal_rank for score in scores] == [0.5] * len(dev)
