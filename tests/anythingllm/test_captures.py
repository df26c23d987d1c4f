"""The stand-in must answer a real AnythingLLM's recorded requests as that did."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.anythingllm import DEFAULTS, KEY, PASSWORD, TOKEN, Down

FOLDER = os.environ.get("RAGAUDIT_TEST_CAPTURES")
pytestmark = pytest.mark.skipif(
    not FOLDER, reason="set RAGAUDIT_TEST_CAPTURES to the folder of anythingllm.jsonl to check the stand-in"
)

NEVER_CALLED = re.compile(
    r"/(ping|auth|generate-api-key|stream-chat|vector-search|documents/folder/.*|document/.*\.json)$"
)


def rehearse(server, reply):
    """The model and the embedder are not AnythingLLM: they do what they did in the recording."""
    sources = {each["text"]: each.get("_distance", 0) for each in reply.get("sources") or []}

    def model(*_):
        if reply["type"] == "abort" and "metrics" not in reply:
            raise Down(reply["error"])
        return reply["textResponse"] or ""

    def distance(_question, text):
        # Of a long document, the stand-in's chunks are not the same to the letter.
        if text not in sources and len(sources) > 2:
            return 0.5
        return sources.get(text, 0.5 if reply["type"] == "abort" else 0.999)

    server.model, server.distance = model, distance


def gist(path, reply, asked):
    """What the adapter reads of a reply, without ids, times and wording."""
    if isinstance(reply, str):
        return "page" if "<" in reply else reply
    if path.endswith("/chat"):
        sources, read = reply["sources"], reply.get("metrics", {}).get("prompt_tokens")
        listed = sum(len(each["text"]) for each in sources)
        return {
            "keys": sorted(reply),
            "type": reply["type"],
            "text": reply["textResponse"],
            "sources": len(sources),
            "short": sorted(
                (each["text"], each["docSource"], round(each["score"], 4), each["_distance"])
                for each in sources
                if len(each["text"]) < 300 and len(sources) <= 2
            ),
            "model": reply.get("metrics", {}).get("model") if read else None,
            "cut": bool(read) and read < listed / 8,
        }
    if workspace := reply.get("workspace"):
        shown = workspace[0] if isinstance(workspace, list) else workspace
        if "slug" not in shown:
            return list(shown)
        documents = shown.get("documents")
        return {
            "shape": type(workspace),
            "slug": re.sub(r"-\d{8}$", "-suffix", shown["slug"]),
            "settings": {name: shown[name] for name in DEFAULTS if name != "openAiPrompt" or name in asked},
            "documents": documents
            and sorted((json.loads(each["metadata"])["docSource"], each["pinned"]) for each in documents),
        }
    if path.endswith("/raw-text") and reply["success"]:
        return [reply["documents"][0][name] for name in ("title", "docSource", "published", "pageContent")]
    if path.endswith("/v1/system"):
        return [reply["settings"][name] for name in ("LLMProvider", "LLMModel", "RequiresAuth", "VectorDB")]
    exact = {name: reply.get(name) for name in ("workspace", "settings", "success", "valid", "newValues")}
    return exact | {"error": bool(reply.get("error")), "version": reply.get("appVersion")}


def test_the_stand_in_answers_as_anythingllm_did(server):
    lines = Path(FOLDER, "anythingllm.jsonl").read_text().splitlines()
    pairs = [json.loads(line) for line in lines]
    first = next(
        each["response"]["settings"] for each in pairs if each["request"]["path"].endswith("/v1/system")
    )
    assert server.env.keys() <= first.keys()
    server.env |= {name: first[name] for name in ("LLMModel", "EmbeddingModelPref")}
    initial, locations, compared = dict(server.env), {}, 0
    for number, pair in enumerate(pairs, 1):
        request, real, status = pair["request"], pair["response"], pair["status"]
        path, body = request["path"], request["json"]
        # What was done to the real one from outside its API.
        if path.endswith("/generate-api-key"):
            server.env, server.preferences, server.workspaces = dict(initial), {}, {}
        if status == 401 and "preferences-for" in path:
            server.env["RequiresAuth"] = True
        if path.endswith("/enable-multi-user"):
            server.env["MultiUserMode"] = True
            continue
        if NEVER_CALLED.search(path) or (status == 500 and "/document/" in path):
            continue
        if request["multipart"]:
            (document,) = real["documents"]
            uploaded = server.upload(
                document["pageContent"], {k: document[k] for k in ("title", "docSource")}
            )
            locations[document["location"]] = uploaded[1]["documents"][0]["location"]
            continue
        if path.endswith("/chat"):
            rehearse(server, real)
        if path.endswith("/update-embeddings"):
            kept = {locations[each["docpath"]] for each in real["workspace"]["documents"]}
            short = [server.uploads.get(locations.get(each)) for each in body.get("adds", [])]
            lost = {each["pageContent"] for each in short if each and len(each["pageContent"]) < 300}
            lost -= {server.uploads[each]["pageContent"] for each in kept}
            server.embeds = lambda text, lost=lost: text not in lost
        if path.endswith("/request-token"):
            body |= {"password": PASSWORD if real["valid"] else "wrong"}
        sent = json.dumps(body)
        for theirs, ours in locations.items():
            sent = sent.replace(theirs, ours)
        bearer = {"api-key": KEY, "other": TOKEN}.get(request["auth"], "")
        our_status, ours = server.route(request["method"], path, bearer, json.loads(sent))
        where = f"line {number}: {pair['label']}"
        assert our_status == status, where
        if path.endswith("/vector-count"):
            assert ours["vectorCount"] == pytest.approx(real["vectorCount"], rel=0.06), where
        assert gist(path, ours, body or {}) == gist(path, real, body or {}), where
        if path.endswith("/raw-text") and status == 200:
            locations[real["documents"][0]["location"]] = ours["documents"][0]["location"]
        compared += 1
    print(f"Compared {compared} of {len(pairs)} pairs.")
    assert compared > 0.85 * len(pairs)
