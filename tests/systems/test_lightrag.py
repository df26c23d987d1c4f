"""A real LightRAG server, evaluated through the settings that docs/systems/http.md gives for it."""

import os
import re
import subprocess
import time
import zlib
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from ragaudit.config.parsing import parse_yaml
from ragaudit.core.bundle import BUNDLE
from ragaudit.core.records import Case, Evidence
from ragaudit.evaluators.retrieval import score_retrieval
from ragaudit.evaluators.rules.words import terms
from ragaudit.models.prices import in_litellm
from tests.support.application import DOCUMENTS, Application, run_system
from tests.support.commands import free_port
from tests.support.model_server import ModelServer

SERVER = os.environ.get("RAGAUDIT_TEST_LIGHTRAG")
KEY = "lightrag-test-key"
DIMENSIONS = 512
QUOTE = "The ferry struck the north pier at 6 knots."

pytestmark = pytest.mark.skipif(
    not SERVER, reason="set RAGAUDIT_TEST_LIGHTRAG to what .ci/lightrag.sh prints"
)


def bag_of_words(request):
    data = []
    for index, text in enumerate(request.body["input"]):
        places = {zlib.crc32(term.encode()) % DIMENSIONS for term in terms(text)}
        data.append({"index": index, "embedding": [float(at in places) for at in range(DIMENSIONS)]})
    return {"data": data, "model": "bag", "usage": {"prompt_tokens": 1, "total_tokens": 1}}


def complete(call):
    if "<|COMPLETE|>" in call.system + call.user:
        return "<|COMPLETE|>"
    return "At 6 knots." if QUOTE in call.system + call.user else "I cannot say."


def wait_for(ready, server, log):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if ready():
                return
        time.sleep(0.2)
    pytest.fail(log.read_text())


@pytest.fixture
def lightrag(tmp_path):
    port, folder = free_port(), tmp_path / "lightrag"
    folder.mkdir()
    with ModelServer(complete) as model, Application() as embedder, (folder / "out.log").open("w") as out:
        embedder.respond = bag_of_words
        settings = {
            "HOST": "127.0.0.1",
            "PORT": port,
            "LIGHTRAG_API_KEY": KEY,
            "LLM_BINDING": "openai",
            "LLM_BINDING_HOST": model.url,
            "LLM_BINDING_API_KEY": "none",
            "LLM_MODEL": "stand-in",
            "EMBEDDING_BINDING": "openai",
            "EMBEDDING_BINDING_HOST": embedder.origin,
            "EMBEDDING_BINDING_API_KEY": "none",
            "EMBEDDING_MODEL": "bag",
            "EMBEDDING_DIM": DIMENSIONS,
            "RERANK_BINDING": "null",
            "ENABLE_LLM_CACHE": "false",
        }
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        # It would otherwise download the tokenizer's vocabulary, of which litellm carries a copy.
        vocabulary = in_litellm("litellm_core_utils/tokenizers")
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TIKTOKEN_CACHE_DIR": str(vocabulary)}
        server = subprocess.Popen(
            [SERVER], cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        )
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"X-API-Key": KEY}) as api:

                def processed():
                    counts = api.get("/documents/status_counts").json()["status_counts"]
                    return counts.get("processed") == len(DOCUMENTS)

                wait_for(lambda: api.get("/health").is_success, server, Path(out.name))
                for name, text in DOCUMENTS.items():
                    api.post("/documents/text", json={"text": text, "file_source": name}).raise_for_status()
                wait_for(processed, server, Path(out.name))
            yield port, model
        finally:
            server.kill()
            server.wait()


@pytest.mark.slow
def test_lightrag_through_http(bare, lightrag, monkeypatch):
    port, model = lightrag
    monkeypatch.setenv("LIGHTRAG_API_KEY", KEY)
    manual = (BUNDLE / "docs/systems/http.md").read_text()
    recipe = re.search(r"## LightRAG.*?```yaml\n(.*?)```", manual, re.DOTALL)[1]
    system = parse_yaml(recipe.replace("9621", str(port)), "http.md")["system"]
    evidence = [Evidence(doc_id="ferry.md", quote=QUOTE)]
    cases = [
        Case(
            id="speed", question="At how many knots had the ferry struck the north pier?", evidence=evidence
        ),
        Case(id="moons", question="Which moon of Saturn has lakes?", answerable=False),
    ]

    run = run_system(bare, system, cases)
    speed, moons = run.traces
    assert (speed.answer, speed.retrieved[0].doc_id) == ("At 6 knots.", "ferry.md")
    assert (score_retrieval(speed).hit, score_retrieval(speed).reciprocal_rank) == (True, None)
    assert not moons.ranked
    assert (moons.retrieved, moons.answer) == ([], system["generation"]["refusal_response"])
    assert "1.5.7" in run.manifest.components["app"]["url"]

    calls = len(model.calls)
    run_system(bare, system, cases)
    assert len(model.calls) == calls

    both = ["Did the ferry strike the north pier, or glassblowers anneal violet bottles inside kilns?"]
    found = [run_system(bare, system | {"retrieval": {"top_n": n}}, both).traces[0].retrieved for n in (1, 2)]
    assert [len(passages) for passages in found] == [1, 2]

    httpx.delete(f"http://127.0.0.1:{port}/documents", headers={"X-API-Key": KEY}).raise_for_status()
    assert run_system(bare, system, cases).traces[0].retrieved == []
