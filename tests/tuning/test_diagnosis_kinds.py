import re

import pytest
import yaml

from ragaudit.storage.project import Project
from ragaudit.tuning.diagnosis import reference
from ragaudit.tuning.diagnosis.diagnose import diagnose
from tests.support.anythingllm import KEY, AnythingLLM
from tests.support.commands import dvc
from tests.support.model_server import ModelServer
from tests.support.planted import invented, new_project


@pytest.fixture(autouse=True)
def _keywords_only(monkeypatch):
    monkeypatch.setattr(reference, "MOST_TO_EMBED", 0)


def evaluated(root, system):
    (root / "params.yaml").write_text(yaml.safe_dump({"system": system, "variants": {"baseline": {}}}))
    dvc("repro", cwd=root)
    return Project.at(root)


@pytest.mark.slow
def test_anythingllm_is_asked_only_with_spend_and_keeps_its_chunking(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYTHINGLLM_API_KEY", KEY)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    documents, cases = invented(count=6)
    # Each report has a draft that fits its questions as well, and comes first.
    documents |= {f"0 {name}": re.sub(r"\d", "?", text) for name, text in documents.items()}
    root = new_project(tmp_path / "project", documents, cases)
    with AnythingLLM() as server:
        project = evaluated(root, server.system(retrieval={"top_n": 1}))
        server.requests.clear()
        estimate = diagnose(project).estimate
        assert (server.chats, server.writes) == ([], [])
        found = diagnose(project, spend=True)
        assert 0 < len(server.chats) <= estimate.system_calls
        assert not [path for path in server.writes if "preferences" in path]
    measured = {each.name: each for each in found.remedies + found.others}
    assert measured["top_n"].measured_on == "system"
    # Its model copies from the draft however many passages it has.
    assert not measured["top_n"].answers.recovered
    assert measured["reranker"].command == "dvc exp run -S ++system.retrieval.search=rerank"
    assert "cannot be given passages" in " ".join(each.reason for each in found.not_tried)
    assert not any(each.failed for each in found.not_tried)


@pytest.mark.slow
def test_the_builtin_systems_search_is_free_and_its_model_is_not(tmp_path):
    root = new_project(tmp_path / "project", *invented(count=6))
    with ModelServer(lambda call: "It weighed 7 tonnes.") as model:
        llm = {"model": "m", "base_url": model.url, "price": {"input": 1, "output": 1}}
        project = evaluated(root, {"llm": llm, "retrieval": {"search": "keyword"}})
        model.calls.clear()
        free = diagnose(project)
        assert not model.calls
        assert [each.measured_on for each in free.remedies + free.others if each.name == "titles"] == [
            "system"
        ]
        paid = diagnose(project, spend=True)
        assert 0 < len(model.calls) <= free.estimate.models[0].calls
        assert not free.estimate.system_calls
    assert paid.remedies[0].name == "model"
    assert paid.by_passages["The evidence alone"].k == 0


@pytest.mark.slow
def test_a_function_that_gives_only_answers_is_told_what_would_allow_more(tmp_path):
    root = new_project(
        tmp_path / "project",
        {},
        [{"question": f"Depth {n}?", "expected_answer": f"{n + 10} metres"} for n in range(30)],
    )
    (root / "app.py").write_text(
        "def ask(question, k):\n    return f'{int(question[6:-1]) + 10} metres' if k > 1 else '999 metres'\n"
    )
    found = diagnose(
        evaluated(root, {"kind": "python", "function": "app.py:ask", "options": {"k": 1}}), spend=True
    )
    assert [each.command for each in found.remedies] == ["dvc exp run -S system.options.k=3"]
    advice = {each.topic: each.reason for each in found.not_tried}
    assert "does not report its passages" in advice["retriever"]
    assert "`passages=None`" in advice["model"]
