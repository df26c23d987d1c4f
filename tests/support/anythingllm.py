"""A stateful loopback stand-in for AnythingLLM 1.16, with its traps, and with faults that a test can add.

`/ask` serves the same retrieval and model as a plain JSON API, for the kind `http`.
"""

import itertools
import json
import math
import random
import re
import threading
import time
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler

from ragaudit.corpus.chunking import chunk_spans
from tests.support.application import Application

KEY, PASSWORD, TOKEN = "STANDIN-KEY-0123456", "pw-7", "standin-login-token"
SIZE, OVERLAP = "text_splitter_chunk_size", "text_splitter_chunk_overlap"
DEFAULTS = {
    "openAiTemp": None,
    "openAiHistory": 20,
    "openAiPrompt": "Reply to the question. It is {datetime}.",
    "similarityThreshold": 0.25,
    "chatProvider": None,
    "chatModel": None,
    "topN": 4,
    "chatMode": "automatic",
    "queryRefusalResponse": None,
    "vectorSearchMode": "default",
}
COERCE = {
    "topN": lambda n: max(n, 1),
    "similarityThreshold": lambda x: min(max(x, 0), 1),
    "openAiTemp": lambda x: None if x is None or x < 0 else x,
    "chatMode": lambda mode: mode if mode in ("query", "chat") else "automatic",
    "openAiPrompt": lambda text: text or None,
    "queryRefusalResponse": lambda text: text or None,
}
_COMMON = {"what", "which", "does", "have", "that", "with", "from", "also", "about", "many"}
_DRAW = random.Random(0)


def words(text):
    return set(re.findall(r"[^\W\d]{4,}", text.lower())) - _COMMON


def distance(question, text):
    asked = words(question)
    return 0.95 - 0.85 * math.sqrt(len(asked & words(text)) / max(len(asked), 1))


def model(prompt, question, temperature):
    """Copies the closest sentence, obeys and remembers simple things, and guesses without context."""
    sentences = re.findall(r"[^.\n]+\.", prompt.partition("Context:")[2])
    answer = min(sentences, key=lambda each: distance(question, each), default="It was in 1412.").strip()
    if "what is my code word" in question and (told := re.search(r"My code word is (\w+)", prompt)):
        answer += f" Your code word is {told[1]}."
    if mark := re.search(r"End every answer with the word (\w+)", prompt):
        answer += f" {mark[1]}"
    return f"{answer} That is wording {_DRAW.randrange(10**6)}." if temperature else answer


class Down(Exception):
    """The model or the embedder failed."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        status, reply = self.server.route(self.command, self.path, bearer, body)
        kind = (
            "application/json"
            if not isinstance(reply, str)
            else "text/html"
            if "<" in reply
            else "text/plain"
        )
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass


def _aborted(status, error, **more):
    return status, {
        "id": "x",
        "type": "abort",
        "textResponse": None,
        "sources": [],
        "close": True,
        "error": error,
    } | more


class AnythingLLM(Application):
    """`faults` may hold: leaks_history, hides_passages, guesses, caches, varies, ignores:NAME, drops:NAME."""

    def __init__(self, *faults):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.faults = set(faults)
        self.version = "1.16.0"
        self.env = {
            "LLMProvider": "generic-openai",
            "LLMModel": "small",
            "EmbeddingEngine": "generic-openai",
            "EmbeddingModelPref": "embed",
            "VectorDB": "lancedb",
            "RequiresAuth": False,
            "MultiUserMode": False,
            "MemoryEnabled": False,
        }
        self.preferences = {}
        self.workspaces, self.uploads, self.vector_cache, self.answers = {}, {}, {}, {}
        self.history = defaultdict(list)
        self.model, self.distance = model, distance
        self.embeds = lambda text: True
        self.before = lambda method, path, body: None
        self.latency_s = 0
        self.requests = []
        self._ids = itertools.count(1)
        self._lock = threading.RLock()

    def system(self, **overrides):
        return {"kind": "anythingllm", "url": self.origin, "retries": 0, **overrides}

    @property
    def chats(self):
        return [body for _, path, body in self.requests if path.endswith("/chat")]

    @property
    def writes(self):
        return [path for method, path, _ in self.requests if method != "GET" and not path.endswith("/chat")]

    def route(self, method, path, bearer, body):
        self.before(method, path, body)
        with self._lock:
            self.requests.append((method, path, body))
            path = path.partition("?")[0].removeprefix("/api")
            if path.startswith("/v1/") and bearer != KEY:
                return 403, {"error": f"Bad key {bearer}."}
            if path.startswith("/admin/") and self.env["RequiresAuth"] and bearer != TOKEN:
                return 401, {"error": "Log in."}
            return self._serve(method, path.split("/")[1:], body)

    def _serve(self, method, path, body):
        match method, *path:
            case "POST", "ask":
                return self._chat(self.workspaces["app"] | body, body)
            case "GET", "utils", "metrics":
                return 200, {"version": "--", "appVersion": self.version}
            case "GET", "v1", "system":
                return 200, {"settings": self.env}
            case "GET", "v1", "system", "vector-count":
                return 200, {"vectorCount": sum(len(self.chunks(slug)) for slug in self.workspaces)}
            case "POST", "v1", "system", "update-env":
                return self._update_env(body)
            case "POST", "request-token":
                several = self.env["MultiUserMode"]
                valid = body["password"] == PASSWORD and (not several or body.get("username") == "admin")
                return 200 if valid or several else 401, {"valid": valid, "token": TOKEN if valid else None}
            case "GET", "admin", "system-preferences-for":
                return 200, {
                    "settings": {SIZE: self.cap, OVERLAP: None, "max_embed_chunk_size": self.cap}
                    | self.preferences
                }
            case "POST", "v1", "admin", "preferences" if not self.env["MultiUserMode"]:
                return 401, "Unauthorized"
            case ("POST", "admin", "system-preferences") | ("POST", "v1", "admin", "preferences"):
                for name, value in body.items():
                    self.preferences[name] = str(
                        value if value >= (name == SIZE) else 1000 if name == SIZE else 20
                    )
                self.vector_cache.clear()
                return 200, {"success": True, "error": None}
        return self._serve_content(method, path, body)

    def _serve_content(self, method, path, body):
        match method, *path:
            case "POST", "v1", "document", "raw-text":
                return self.upload(body["textContent"], body["metadata"])
            case "GET", "v1", "documents", "folder", folder:
                listed = [
                    {"name": location.partition("/")[2]}
                    | {k: v for k, v in each.items() if k != "pageContent"}
                    for location, each in self.uploads.items()
                    if location.startswith(f"{folder}/")
                ]
                return 200 if listed else 404, {"documents": listed}
            case "DELETE", "v1", "system", "remove-documents":
                for location in body["names"]:
                    self.uploads.pop(location, None)
                    for each in self.workspaces.values():
                        each["documents"] = [d for d in each["documents"] if d["docpath"] != location]
                return 200, {"success": True}
            case "GET", "v1", "workspaces":
                return 200, {"workspaces": [self._shown(each, False) for each in self.workspaces.values()]}
            case "POST", "v1", "workspace", "new":
                return self.create(body)
            case _, "v1", "workspace", slug, *rest:
                return self._workspace(method, slug, "".join(rest), body)
        return (200, "<!DOCTYPE html>") if method == "GET" else (404, "Not Found")

    @property
    def cap(self):
        return int(self.env.get("EmbeddingModelMaxChunkLength", 1000))

    def chunks(self, slug):
        return [chunk for each in self.workspaces[slug]["documents"] for chunk in each["chunks"]]

    def _update_env(self, body):
        applied = {}
        for name, value in body.items():
            if not isinstance(value, str):
                return 500, "Internal Server Error"
            if name == "EmbeddingEngine" and value not in ("native", "ollama", "generic-openai"):
                return 200, {"newValues": applied, "error": "Not an embedding engine."}
            if name in ("EmbeddingEngine", "EmbeddingModelPref") and value != self.env[name]:
                self.vector_cache.clear()
                for each in self.workspaces.values():
                    each["documents"] = []
            self.env[name] = applied[name] = value
        return 200, {"newValues": applied, "error": False}

    def upload(self, text, metadata):
        if not metadata.get("title"):
            return 422, {"success": False, "error": "No title."}
        title = re.sub(r"[ .]", "-", metadata["title"].rsplit(".", 1)[0].lower())
        location = f"custom-documents/raw-{title}-{uuid.uuid4()}.json"
        self.uploads[location] = {
            "title": f"{title}.txt",
            "docSource": metadata.get("docSource", "no source set"),
            "description": metadata.get("description", "no description found"),
            "published": time.strftime(
                "%-m/%-d/%Y, %I:%M:%S %p", time.gmtime(metadata.get("published", 0) / 1000)
            ),
            "pageContent": text,
        }
        return 200, {
            "success": True,
            "error": None,
            "documents": [self.uploads[location] | {"location": location}],
        }

    def create(self, body):
        if not body.get("name"):
            return 400, {"workspace": None, "message": "No name."}
        slug = re.sub(r"[()]", "", body["name"].lower()).replace(".", "-dot-").replace(" ", "-")
        slug += f"-{_DRAW.randrange(10**7, 10**8)}" * (slug in self.workspaces)
        made = {"id": next(self._ids), "slug": slug, "createdAt": "2030-01-01T00:00:00Z", "documents": []}
        self.workspaces[slug] = DEFAULTS | made
        return self._workspace("POST", slug, "update", body)

    def _shown(self, workspace, documents=True):
        listed = [{k: v for k, v in each.items() if k != "chunks"} for each in workspace["documents"]]
        return {k: v for k, v in workspace.items() if k != "documents"} | (
            {"documents": listed} if documents else {}
        )

    def _workspace(self, method, slug, action, body):
        workspace = self.workspaces.get(slug)
        if method == "GET":
            return 200, {"workspace": [self._shown(workspace)] if workspace else []}
        if not workspace:
            return _aborted(400, "No such workspace.") if action == "chat" else (400, "Bad Request")
        match action:
            case "":
                del self.workspaces[slug]
                return 200, "OK"
            case "update" if not body.keys() & {"name", *DEFAULTS}:
                return 200, {"workspace": {"id": workspace["id"]}}
            case "update":
                for name in body.keys() & {"name", *DEFAULTS}:
                    if f"drops:{name}" not in self.faults:
                        workspace[name] = COERCE.get(name, lambda value: value)(body[name])
                return 200, {"workspace": self._shown(workspace, False)}
            case "update-pin":
                next(d for d in workspace["documents"] if d["docpath"] == body["docPath"])["pinned"] = True
                return 200, {}
            case "update-embeddings":
                for location in body.get("deletes", []):
                    workspace["documents"].remove(
                        next(d for d in workspace["documents"] if d["docpath"] == location)
                    )
                for location in body.get("adds", []):
                    self.embed(slug, location)
                return 200, {"workspace": self._shown(workspace)}
        return self._chat(workspace, body)

    def embed(self, slug, location):
        size, overlap = (
            min(int(self.preferences.get(SIZE, self.cap)), self.cap),
            int(self.preferences.get(OVERLAP, 20)),
        )
        metadata = dict(self.uploads.get(location, {}))
        text = metadata.pop("pageContent", None)
        if not text or overlap >= size or not self.embeds(text):
            return
        header = (
            f"{self.env.get('GenericOpenAiEmbeddingPassagePrefix', '')}<document_metadata>\n"
            f"sourceDocument: {metadata['title']}\npublished: "
            f"{metadata['published']}\n</document_metadata>\n\n"
        )
        cut = [
            metadata | {"text": header + text[each.start : each.end]}
            for each in chunk_spans(text, size, overlap)
        ]
        document = {
            "id": next(self._ids),
            "docpath": location,
            "pinned": False,
            "metadata": json.dumps(metadata),
        }
        self.workspaces[slug]["documents"].append(
            document | {"chunks": self.vector_cache.setdefault(location, cut)}
        )

    def _search(self, workspace, question):
        sources, found = [], []
        for document in workspace["documents"]:
            if document["pinned"]:
                sources.append({"text": self.uploads[document["docpath"]]["pageContent"][:1000] + "..."})
                continue
            for chunk in document["chunks"]:
                far = self.distance(question, chunk["text"])
                found.append(chunk | {"_distance": far, "score": 1 if far >= 1 else 1 - far})
        closest = sorted(found, key=lambda each: each["_distance"])[: workspace["topN"]]
        return sources + [each for each in closest if each["score"] >= workspace["similarityThreshold"]]

    def _chat(self, workspace, body):
        question, mode = body["message"], body.get("mode", workspace["chatMode"])
        if not question or mode not in ("query", "chat", "automatic"):
            return _aborted(400, "Bad message or mode.")
        if "caches" not in self.faults or question not in self.answers:
            ignored = {name: DEFAULTS[name] for name in DEFAULTS if f"ignores:{name}" in self.faults}
            session = None if "leaks_history" in self.faults else body.get("sessionId")
            try:
                self.answers[question] = self._answer(workspace | ignored, question, mode, session)
            except Down as error:
                return _aborted(500, str(error))
        return self.answers[question]

    def _answer(self, workspace, question, mode, session):
        reply = {
            "id": "x",
            "type": "textResponse",
            "close": True,
            "error": None,
            "sources": [],
            "metrics": {},
        }
        if mode == "automatic" or question.startswith("@agent"):
            return 200, reply | {"textResponse": self.model("", question, 1), "thoughts": [], "outputs": []}
        history, sources = self.history[workspace["slug"], session], self._search(workspace, question)
        # Earlier passages top up a short retrieval, unlisted.
        earlier = [each for turn in history for each in turn["sources"] if each not in sources]
        context = [each["text"] for each in sources + earlier[: max(workspace["topN"] - len(sources), 0)]]
        if not context and mode == "query" and "guesses" not in self.faults:
            return 200, reply | {"textResponse": workspace["queryRefusalResponse"] or "Nothing here."}
        said = "\n".join(turn["said"] for turn in history[-20:])
        prompt = f"{workspace['openAiPrompt']}\n{said}\nContext:\n" + "\n".join(context)
        window = int(self.env.get("GenericOpenAiTokenLimit", 4096))
        if len(prompt + question) // 4 + 600 >= window:
            prompt = prompt[: window // 4] + prompt[-window // 4 :]
        time.sleep(self.latency_s)
        temperature = (
            0.7 if workspace["openAiTemp"] is None or "varies" in self.faults else workspace["openAiTemp"]
        )
        text = self.model(prompt, question, temperature)
        metrics = {"prompt_tokens": len(prompt + question) // 4, "completion_tokens": len(text) // 4}
        metrics["total_tokens"] = sum(metrics.values())
        metrics["model"] = workspace["chatModel"] or self.env["LLMModel"]
        if not text:
            return _aborted(200, "No completion.", metrics=metrics)
        history.append({"said": f"{question}\n{text}", "sources": sources})
        listed = [] if "hides_passages" in self.faults else sources
        return 200, reply | {
            "chatId": len(history),
            "textResponse": text,
            "sources": listed,
            "metrics": metrics,
        }

    def add_workspace(self, name, texts):
        """As somebody using its UI would."""
        slug = self.create({"name": name})[1]["workspace"]["slug"]
        for title, text in texts.items():
            self.embed(slug, self.upload(text, {"title": title})[1]["documents"][0]["location"])
        return slug
