"""A loopback stand-in for a user's RAG application, and a short way to run a system."""

import json
import sqlite3
import threading
from contextlib import closing
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ragaudit.calls.sharing import ANSWERS
from ragaudit.config.systems import parse_system
from ragaudit.core.records import Case
from ragaudit.corpus.documents import Document
from ragaudit.storage.store import Store
from ragaudit.systems.run import run_cases

DOCUMENTS = {
    "ferry.md": "# The ferry Marlowe\n\nThe ferry struck the north pier at 6 knots. Nobody was hurt.\n\n"
    "| Item | Detail |\n|---|---|\n| Shipyard | Dunmarrow, est. 1920. Closed. |\n| Length | 87 m |\n",
    "glass.md": "# Glass from Tarnwick\n\nGlassblowers anneal violet bottles overnight inside peat kilns.\n",
}


def corpus_of(texts):
    return {name: Document(name, text, text) for name, text in texts.items()}


def cases_of(questions):
    """From a list of questions, or a number of them."""
    if isinstance(questions, int):
        questions = [f"Question {number}?" for number in range(questions)]
    return [q if isinstance(q, Case) else Case(id=f"q{at}", question=q) for at, q in enumerate(questions)]


def run_system(project, system, questions=1, documents=DOCUMENTS, **options):
    return run_cases(project, parse_system(system), cases_of(questions), corpus_of(documents), "v", **options)


def replace_stored_reply(project, reply):
    """Put `reply` in place of the only one that is stored."""
    with Store(project.local, ANSWERS) as store, closing(sqlite3.connect(store.path)) as database:
        [(key,)] = database.execute("SELECT key FROM items")
        store.put(key, json.dumps({"value": reply}).encode())


@dataclass
class Received:
    path: str
    headers: object
    body: object


@dataclass
class Raw:
    """Any reply but JSON with status 200. With `length`, fewer bytes come than were promised."""

    text: str | bytes = ""
    status: int = 200
    kind: str = "application/json"
    headers: dict = field(default_factory=dict)
    length: int | None = None


def answer(request):
    source = {"text": "The ferry struck the north pier at 6 knots.", "doc": "/srv/ferry.md", "score": 0.8}
    return {"answer": f"About {request.body['question']}", "sources": [source]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.reply_to(Received(self.path, self.headers, json.loads(body or "null")))
        if reply is None:
            return
        reply = reply if isinstance(reply, Raw) else Raw(json.dumps(reply))
        content = reply.text.encode() if isinstance(reply.text, str) else reply.text
        self.send_response(reply.status)
        headers = {"Content-Type": reply.kind, "Content-Length": reply.length or len(content)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Application(ThreadingHTTPServer):
    """`respond` maps a request to JSON, to a Raw, or to None, which drops the connection."""

    request_queue_size = 128

    def __init__(self, tls=None, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.respond = answer
        self.build = "1"
        self.asked = []
        self.version_requests = []
        self.closing = threading.Event()

    def reply_to(self, request):
        if request.path.endswith("/version"):
            self.version_requests.append(request)
            return self.build if isinstance(self.build, Raw) else {"build": self.build}
        self.asked.append(request)
        return self.respond(request)

    def hang(self, _request):
        self.closing.wait()

    def system(self, **overrides):
        return {
            "kind": "http",
            "url": f"{self.origin}/ask",
            "request": {"question": "{{ question }}", "session": "{{ session_id }}"},
            "response": {
                "answer": "answer",
                "passages": "sources",
                "text": "text",
                "doc_id": "doc",
                "score": "score",
            },
            "version": {"url": f"{self.origin}/version", "path": "build"},
            "retries": 0,
            **overrides,
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
