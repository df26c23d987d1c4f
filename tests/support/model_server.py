"""A loopback stand-in for a model server, in OpenAI's and Anthropic's protocols or with a given body.

with ModelServer(lambda call: verdict("Fail" if "16 knots" in call.user else "Pass")) as server:
    settings = {"model": "stand-in", "base_url": server.url}
"""

import asyncio
import json
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web


def verdict(result, reason="Because."):
    return json.dumps({"reason": reason, "result": result})


@dataclass
class Call:
    body: dict
    headers: dict
    at: float = field(default_factory=time.monotonic)

    def _text(self, role):
        contents = [each["content"] for each in self.body["messages"] if each["role"] == role]
        return "\n".join(c if isinstance(c, str) else "".join(part["text"] for part in c) for c in contents)

    @property
    def system(self):
        return self._text("system")

    @property
    def user(self):
        return self._text("user")


@dataclass
class Answer:
    """Anything other than a plain reply. With an error `status`, `text` is the server's message."""

    text: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    finish_reason: str = "stop"
    model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int = 20
    # What the reply says that it cost.
    cost_usd: float | None = None
    drop: bool = False
    # The whole reply, for a shape of one provider's own.
    body: dict | None = None


class ModelServer:
    """`respond` maps a Call to the reply's text or to an Answer. `calls` holds every request received.

    `bears`: answer 429 above this many in flight. `serial`: work on one request at a time.
    `ollama`: {name: digest}, to answer /api/tags and /api/ps as Ollama does.
    """

    def __init__(
        self, respond=None, *, latency_s=0.0, bears=None, serial=False, ollama=None, window=4096, port=0
    ):
        self.respond = respond or (lambda call: verdict("Pass"))
        self.latency_s = latency_s
        self.bears = bears
        self.ollama = ollama
        self.window = window
        self.port = port
        self.calls = []
        self.answered = []
        self.paths = []
        self.in_flight = self.peak = 0
        self._slots = asyncio.Semaphore(1 if serial else 1 << 30)

    async def _answer(self, request):
        call = Call(await request.json(), dict(request.headers))
        self.calls.append(call)
        if self.bears is not None and self.in_flight >= self.bears:
            return call, Answer("Too many requests.", 429, {"Retry-After": "0.05"})
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            async with self._slots:
                await asyncio.sleep(self.latency_s)
            answer = self.respond(call)
        finally:
            self.in_flight -= 1
        answer = Answer(answer) if isinstance(answer, str) else answer
        if answer.status == 200:
            self.answered.append(call)
        return call, answer

    async def _chat(self, request):
        call, answer = await self._answer(request)
        if answer.drop:
            request.transport.abort()
        if answer.body is not None:
            return web.json_response(answer.body, status=answer.status, headers=answer.headers)
        if answer.status != 200:
            error = {"error": {"message": answer.text}}
            return web.json_response(error, status=answer.status, headers=answer.headers)
        read = len(call.system + call.user) // 4 + 1 if answer.prompt_tokens is None else answer.prompt_tokens
        written = answer.completion_tokens
        reply = {"id": "stand-in", "model": answer.model or call.body.get("model")}
        if request.path.endswith("/messages"):
            reply |= {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": answer.text}],
                "stop_reason": "max_tokens" if answer.finish_reason == "length" else "end_turn",
                "usage": {"input_tokens": read, "output_tokens": written},
            }
        else:
            message = {"role": "assistant", "content": answer.text}
            reply |= {
                "object": "chat.completion",
                "created": 0,
                "choices": [{"index": 0, "message": message, "finish_reason": answer.finish_reason}],
                "usage": {
                    "prompt_tokens": read,
                    "completion_tokens": written,
                    "total_tokens": read + written,
                },
            }
        if answer.cost_usd is not None:
            reply["usage"]["cost"] = answer.cost_usd
        return web.json_response(reply)

    async def _models(self, request):
        if self.ollama is None:
            raise web.HTTPNotFound
        listed = [{"name": n, "digest": d, "context_length": self.window} for n, d in self.ollama.items()]
        return web.json_response({"models": listed})

    async def _note(self, request, response):
        self.paths.append(request.path_qs)

    async def _start(self):
        app = web.Application(client_max_size=1 << 26)
        app.on_response_prepare.append(self._note)
        app.router.add_post("/{prefix:.*}chat/completions", self._chat)
        app.router.add_post("/{path:v1/messages|api/chat|.*:generateContent|.*/converse}", self._chat)
        app.router.add_get("/api/{route:tags|ps}", self._models)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
