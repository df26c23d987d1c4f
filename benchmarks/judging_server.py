"""A stand-in model for the judging benchmark: a fixed delay, and as little CPU as possible.

It fails an answer that holds the marker, in whichever JSON shape the client asks for.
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
            asyncio.get_running_loop().call_later(float(sys.argv[1]), self.send, 200, completion(body))
        else:
            self.send(200 if b" /calls " in head else 404, b"%d" % Connection.calls)

    def send(self, status, body):
        head = b"HTTP/1.1 %d -\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        self.transport.write(head % (status, len(body)) + body)


def completion(body):
    label = "fail" if MARKER in body else "pass"
    # ragaudit reads `result`, Phoenix `label` and Ragas `value`.
    fields = {"reason": "As marked.", "explanation": "As marked."}
    fields |= {"result": label.capitalize(), "label": label, "value": label}
    message = {"role": "assistant", "content": orjson.dumps(fields).decode()}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 30, "total_tokens": len(body) // 4 + 30}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    reply = {"id": "x", "object": "chat.completion", "created": 0, "model": "stand-in"}
    return orjson.dumps(reply | {"choices": choices, "usage": usage})


async def main():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
