"""Replies that are not what they are labelled, scores that contradict the order, and the first token."""

import json
import time
from http.server import BaseHTTPRequestHandler

import pytest

from ragaudit.core.errors import RagauditError
from tests.support.application import Raw, replace_stored_reply, run_system

LINES = '{"piece": "Six"}\n{"piece": " knots."}\n'
EVENTS = 'data: {"piece": "Six"}\r\n\r\ndata: {"piece": " knots."}\r\n\r\n'


@pytest.mark.parametrize(
    ("text", "kind", "path", "answer"),
    [
        (LINES, "text/event-stream", "[].piece", "Six knots."),
        (LINES, "application/json", "[].piece", "Six knots."),
        (EVENTS, "text/plain", "[].data.piece", "Six knots."),
        ("Six knots.", "text/plain; charset=utf-8", "@", "Six knots."),
        ("Six knots.", "text/html", "@", "Six knots."),
        ("Six\n\nknots.", "text/event-stream", "@", "Six\n\nknots."),
        ("1.50", "text/plain", "@", "1.50"),
        ("[1]", "text/plain", "@", "[1]"),
        ('{"answer": "Six"}', "text/plain", "answer", "Six"),
    ],
)
def test_a_reply_is_read_by_what_it_holds(bare, app, text, kind, path, answer):
    app.respond = lambda _: Raw(text, kind=kind)
    assert run_system(bare, app.system(response={"answer": path})).traces[0].answer == answer


@pytest.mark.parametrize(
    ("reply", "path", "message"),
    [
        (Raw("Down for maintenance", kind="text/plain"), "answer", "plain text is"),
        (Raw("<!doctype html><p>Sign in", kind="text/html"), "@", "not JSON"),
        (Raw("", kind="text/plain"), "@", "empty"),
        (Raw(LINES[:-5], kind="text/event-stream"), "[].piece", "not JSON"),
        (Raw(LINES + '{"error": "quota"}', kind="text/event-stream"), "[].piece", "quota"),
    ],
)
def test_other_text_is_no_answer(bare, app, reply, path, message):
    app.respond = lambda _: reply
    with pytest.raises(RagauditError, match=message):
        run_system(bare, app.system(response={"answer": path}))


def test_similarities_taken_for_distances_stop_the_run_and_the_fix_costs_no_call(bare, app):
    app.respond = lambda _: {"answer": "A", "sources": [{"texts": ["a", "b"], "distances": [0.9, 0.4]}]}
    response = {"passages": "sources", "text": "texts"}
    with pytest.raises(RagauditError, match="write `score:` in place of `distance:`"):
        run_system(bare, app.system(response=response | {"distance": "distances"}))
    [trace] = run_system(bare, app.system(response=response | {"score": "distances"})).traces
    assert ([each.text for each in trace.retrieved], len(app.asked)) == (["a", "b"], 1)


def test_a_list_that_comes_worst_first_has_to_be_reversed(bare, app):
    app.respond = lambda _: {"answer": "A", "sources": [{"text": "t", "n": n} for n in (1, 2, 3)]}
    response = {"passages": "sources", "text": "text", "score": "n", "id": "n"}
    with pytest.raises(RagauditError, match="worst first"):
        run_system(bare, app.system(response=response), 3)
    run = run_system(bare, app.system(response=response | {"passages": "reverse(sources)"}), 3)
    assert [each.id for each in run.traces[0].retrieved] == ["3", "2", "1"]


def test_a_rerankers_order_stands_beside_the_old_scores(bare, app):
    orders = iter([(1, 2, 3), (2, 3, 1), (3, 1, 2), (1, 2, 3), (1, 2, 3)])
    app.respond = lambda _: {"answer": "A", "sources": [{"text": "t", "score": n} for n in next(orders)]}
    run = run_system(bare, app.system(response={"passages": "sources", "text": "text", "score": "score"}), 5)
    assert all(trace.ranked for trace in run.traces)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "form", "path"),
    [("text/event-stream", "data: {}\n\n", "[].data.piece"), ("application/x-ndjson", "{}\n", "[].piece")],
)
def test_the_first_token_is_the_first_of_the_answer_and_is_stored(bare, app, kind, form, path):
    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
            for event, pause in ({"piece": ""}, 0.2), ({"piece": "Six"}, 0.6), ({"piece": " knots."}, 0):
                self.wfile.write(form.format(json.dumps(event)).encode())
                time.sleep(pause)

    app.RequestHandlerClass = Slow
    system = app.system(response={"answer": path}, version="1")
    [trace] = run_system(bare, system).traces
    assert 0.2 <= trace.first_token_s < trace.latency_s - 0.2
    assert run_system(bare, system).traces[0].first_token_s == trace.first_token_s
    replace_stored_reply(bare, {"body": [{"piece": "Old", "data": {"piece": "Old"}}]})
    [old] = run_system(bare, system).traces
    assert (old.answer, old.first_token_s) == ("Old", None)


def test_a_reply_that_comes_whole_has_no_first_token(bare, app):
    assert run_system(bare, app.system()).traces[0].first_token_s is None
