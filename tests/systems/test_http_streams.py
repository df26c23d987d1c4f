"""A reply that fails half-way is an error, never an answer."""

import json

import pytest

from tests.support.application import Raw, replace_stored_reply, run_system


def sse(*events):
    text = "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n" for each in events)
    return Raw(text, kind="text/event-stream")


def ndjson(*lines):
    return Raw("".join(json.dumps(each) + "\n" for each in lines), kind="application/x-ndjson")


def stop(reason):
    return {"choices": [{"delta": {}, "finish_reason": reason}]}


HALF = "The ferry was"
DIFY = {"event": "message", "task_id": "t", "answer": HALF}
FLOWISE = {"event": "token", "data": HALF}
OPENAI = {"choices": [{"delta": {"content": HALF}, "finish_reason": None}]}
ANTHROPIC = {"type": "content_block_delta", "delta": {"text": HALF}}
OLLAMA = {"response": HALF, "done": False}
RAGFLOW = {"code": 0, "message": "", "data": {"answer": HALF}}
END = {"event": "end", "data": "[DONE]"}
LAST = {"code": 0, "message": "", "data": True}

# The answer's path, a whole reply, and replies that failed, by what their error says.
PROTOCOLS = {
    "dify": (
        "[].data.answer",
        sse(DIFY, {"event": "message_end"}),
        {
            "quota": sse(DIFY, {"event": "error", "status": 400, "message": "quota"}),
            "node": sse(DIFY, {"event": "workflow_finished", "data": {"status": "failed", "error": "node"}}),
            "before message_end": sse(DIFY),
        },
    ),
    "flowise": (
        "[?data.event=='token'].data.data",
        sse(FLOWISE, END),
        {
            "quota": sse(FLOWISE, {"event": "error", "data": "quota"}, END),
            "abort": sse(FLOWISE, {"event": "abort", "data": "[DONE]"}, END),
            "before the event `end`": sse(FLOWISE),
        },
    ),
    "openai": (
        "[].data.choices[0].delta.content",
        sse(OPENAI, "[DONE]"),
        {
            "quota": sse(OPENAI, {"error": {"message": "quota"}}, "[DONE]"),
            "length limit": sse(OPENAI, stop("length"), "[DONE]"),
            "content filter": sse(OPENAI, stop("content_filter"), "[DONE]"),
            "before a finish_reason": sse(OPENAI),
        },
    ),
    "anthropic": (
        "[].data.delta.text",
        sse(ANTHROPIC, {"type": "message_stop"}),
        {
            "length limit": sse(
                ANTHROPIC, {"delta": {"stop_reason": "max_tokens"}}, {"type": "message_stop"}
            ),
            "before message_stop": sse(ANTHROPIC),
        },
    ),
    "ollama": (
        "[].response",
        ndjson(OLLAMA, {"done": True, "done_reason": "stop"}),
        {
            "memory": ndjson(OLLAMA, {"error": "out of memory"}),
            "length limit": ndjson(OLLAMA, {"done": True, "done_reason": "length"}),
            "before done: true": ndjson(OLLAMA),
        },
    ),
    "ragflow": (
        "[].data.data.answer",
        sse(RAGFLOW, LAST),
        {"quota": sse(RAGFLOW, {"code": 500, "message": "quota"}, LAST), "before data: true": sse(RAGFLOW)},
    ),
    "its own": (
        "[].data.piece",
        sse({"piece": HALF, "error": None}),
        {
            "no reason": Raw(sse({"piece": HALF}).text + "event: error\n\n", kind="text/event-stream"),
            "rest of its last event": Raw(sse({"piece": HALF}).text + 'data: {"pi', kind="text/event-stream"),
            "connection": Raw(sse({"piece": HALF}).text, kind="text/event-stream", length=999),
        },
    ),
    "no stream": (
        "choices[0].message.content",
        {"choices": [{"message": {"content": HALF}, "finish_reason": "stop"}]},
        {
            "length limit": {"choices": [{"message": {"content": HALF}, "finish_reason": "length"}]},
            "quota": {"choices": [{"message": {"content": HALF}}], "error": "quota"},
        },
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("path", "whole", "failed"), PROTOCOLS.values(), ids=PROTOCOLS)
def test_half_an_answer_is_an_error_and_is_asked_again(bare, app, path, whole, failed):
    system = app.system(response={"answer": path}, max_error_rate=1)
    for error, reply in failed.items():
        app.respond = lambda _, reply=reply: reply
        [trace] = run_system(bare, system).traces
        assert trace.answer == "" and error in trace.error
    app.respond = lambda _: whole
    assert [run_system(bare, system).traces[0].answer for _ in range(2)] == [HALF, HALF]
    assert len(app.asked) == len(failed) + 1


def test_a_stream_without_the_closing_event_of_the_others_is_an_error(bare, app):
    system = app.system(response={"answer": "[].data"}, max_error_rate=1)
    app.respond = lambda r: sse(HALF) if "1" in r.body["question"] else sse(HALF, " late.", "[DONE]")
    whole, cut = run_system(bare, system, 2).traces
    assert (whole.answer, cut.answer) == ("The ferry was late.", "") and "broke off" in cut.error
    app.respond = lambda _: sse(HALF, " early.", "[DONE]")
    assert [each.answer[14:] for each in run_system(bare, system, 2).traces] == ["late.", "early."]


@pytest.mark.parametrize(
    ("stored", "asked"), [([OPENAI, stop("stop")], 0), ([OPENAI, {"error": "quota"}], 1), ([OPENAI], 1)]
)
def test_a_stream_stored_by_0_1_0_is_reused_only_if_it_was_whole(bare, app, stored, asked):
    system = app.system(response={"answer": PROTOCOLS["openai"][0]})
    app.respond = lambda _: sse(OPENAI, "[DONE]")
    run_system(bare, system)
    replace_stored_reply(bare, {"body": [{"event": "message", "data": each} for each in stored]})
    run_system(bare, system)
    assert len(app.asked) == 1 + asked


def test_a_reply_is_read_in_its_charset_and_a_bad_byte_is_an_error(bare, app):
    system = app.system(response={}, max_error_rate=1)
    content = '{"answer": "groß"}'.encode("latin-1")
    app.respond = lambda _: Raw(content)
    assert "Byte 15 of the reply" in run_system(bare, system).traces[0].error
    app.respond = lambda _: Raw(content, kind="application/json; charset=iso-8859-1")
    assert run_system(bare, system).traces[0].answer == "groß"
