"""A stand-in model for the judging benchmark: a fixed delay, and as little CPU as possible.

It fails an answer that holds the marker, in OpenAI's or Anthropic's protocol and in any client's JSON shape.
Usage: python judging_server.py LATENCY_S. Prints its port. GET /calls gives the count so far.
"""

import asyncio
import sys

import orjson

MARKER = b"UNSUPPORTED-CLAIM"


class Connection(asyncio.Protocol):
    calls = 0

    def connection_made(self, transport):
        self.transport = transport
        self.buffer = b""

    def data_received(self, data):
        self.buffer += data
        head, blank, body = self.buffer.partition(b"\r\n\r\n")
        length = int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0] or 0)
        if not blank or len(body) < length:
            return
        self.buffer = b""
        if head.startswith(b"POST"):
            Connection.calls += 1
            shape = message if head.startswith(b"POST /v1/messages") else completion
            reply = orjson.dumps({"id": "x", "model": "stand-in"} | shape(verdict(body), len(body) // 4))
            asyncio.get_running_loop().call_later(float(sys.argv[1]), self.send, 200, reply)
        else:
            self.send(200 if b" /calls " in head else 404, b"%d" % Connection.calls)

    def send(self, status, body):
        head = b"HTTP/1.1 %d -\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        self.transport.write(head % (status, len(body)) + body)


def verdict(body):
    label = "fail" if MARKER in body else "pass"
    # ragaudit reads `result`, Phoenix `label` and Ragas `value`.
    fields = {"reason": "As marked.", "explanation": "As marked."}
    fields |= {"result": label.capitalize(), "label": label, "value": label}
    return orjson.dumps(fields).decode()


def completion(text, read):
    choices = [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]
    usage = {"prompt_tokens": read, "completion_tokens": 30, "total_tokens": read + 30}
    return {"object": "chat.completion", "created": 0, "choices": choices, "usage": usage}


def message(text, read):
    reply = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}]}
    return reply | {"stop_reason": "end_turn", "usage": {"input_tokens": read, "output_tokens": 30}}


async def main():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
