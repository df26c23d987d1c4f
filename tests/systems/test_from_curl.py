"""A curl command becomes a system block that runs, holds no key, and guesses nothing."""

import json
import os
import pty
import subprocess
from base64 import b64encode

import pytest
import yaml

from ragaudit.core.errors import RagauditError
from ragaudit.systems.curl.choices import Choices
from ragaudit.systems.curl.connect import connect
from tests.support.application import Raw, run_system
from tests.support.commands import BIN, environment, git, ragaudit
from tests.support.products import BEST, FOUND, OTHER, PIECES, dify, open_webui, ragflow, sse

KEY = "Zq81xWv3Lm7Tb29Kd"
ASK = """-d '{"question": "How fast?"}'"""
CHAT = '"messages": [{"role": "user", "content": "How fast?"}]'
ANSWER = "At 6 knots."
SOURCES = [{"text": text, "file": name, "score": score} for text, name, score in FOUND]


@pytest.fixture
def curl(app):
    app.respond = lambda _: {"answer": ANSWER, "sources": SOURCES}
    return lambda rest, **flags: connect(f"curl {app.origin}/ask{rest}", Choices(flags))


def events(*named):
    return Raw("".join(f"event: {name}\ndata: {data}\n\n" for name, data in named), kind="text/event-stream")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rest", "value"),
    [
        (f" -H 'Authorization: Bearer {KEY}' {ASK}", KEY),
        (f" -H 'apikey: plainwords' {ASK}", "plainwords"),
        (f" -H 'X-Tenant-Access: {KEY}' {ASK}", KEY),
        (f" -b 'theme=dark; sid={KEY}' {ASK}", f"theme=dark; sid={KEY}"),
        (f" --oauth2-bearer {KEY} {ASK}", KEY),
        (f"?code={KEY} {ASK}", KEY),
        (f"/{KEY}/chat {ASK}", KEY),
        (f"""?key={KEY} -d '{{"question": "How fast?", "note": "sent with {KEY}"}}'""", KEY),
        (""" -d '{"question": "How fast?", "auth": {"pass": "two words"}}'""", "two words"),
        (""" -d '{"question": "How fast?", "password": 73914628}'""", "73914628"),
        (f" -u 'me:p@ss/word' {ASK}", "p@ss/word"),
        (f" -u {KEY}: {ASK}", KEY),
    ],
)
def test_a_key_moves_to_a_variable_and_the_same_request_is_sent(bare, app, curl, monkeypatch, rest, value):
    made = curl(rest)
    assert value not in repr(made)
    [variable] = made.to_export
    monkeypatch.setenv(variable, value)
    assert run_system(bare, made.system, ["How fast?"]).traces[0].answer == ANSWER
    first, second = (f"{each.path} {each.headers} {each.body}" for each in app.asked)
    assert first == second
    assert any(
        form in first
        for form in (value, *(b64encode(f.encode()).decode() for f in (f"me:{value}", f"{value}:")))
    )


@pytest.mark.parametrize("how", [f"-H 'Authorization: Bearer {KEY}'", f"-u me:{KEY}", f"-b 'a=b; sid={KEY}'"])
def test_a_key_that_the_server_echoes_is_in_no_message(app, curl, how):
    app.respond = lambda request: Raw(f"{KEY} {request.headers['Authorization']}", 401)
    with pytest.raises(RagauditError, match="answered 401") as error:
        curl(f" {how} {ASK}")
    assert KEY not in str(error.value)
    assert b64encode(f"me:{KEY}".encode()).decode() not in str(error.value)


def test_a_browsers_command(app, curl):
    made = curl(
        " \\\r\n  -H 'accept-encoding: br' \\\n  -H 'sec-fetch-mode: cors' -H 'content-length: 3' \\\n"
        r"""  --data-raw $'{"text":"What\'s the \u00e9t\u00e9 rate, $5\u0021","lang":"\u65e5 """
        """{{ x }} $HOME"}'"""
        " \\\n --compressed | jq .answer"
    )
    assert app.asked[0].body == {"text": "What's the été rate, $5!", "lang": "日 {{ x }} $HOME"}
    assert made.system["request"]["text"] == "{{ question }}"
    assert "headers" not in made.system


def test_variables_stay_variables_and_one_that_holds_the_key_is_used(app, curl, monkeypatch):
    for name, value in {"BASE": app.origin, "MY_TOKEN": KEY, "K": "4", "Q": "How fast?"}.items():
        monkeypatch.setenv(name, value)
    command = r'''curl -sSX POST "$BASE/ask" -H "Authorization: Bearer ${MY_TOKEN}" \
        -d "{\"q\": \"$Q\", \"k\": $K}"'''
    made = connect(command, Choices({}))
    assert (made.system["url"], made.to_export) == ("{{ env.BASE }}/ask", {})
    assert made.system["request"] == {"q": "{{ question }}", "k": 4}
    assert app.asked[0].body == {"q": "How fast?", "k": 4}
    written = curl(f" -H 'Authorization: Bearer {KEY}' {ASK}")
    assert (
        made.system["headers"] == written.system["headers"] == {"Authorization": "Bearer {{ env.MY_TOKEN }}"}
    )


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (f' -H "X: $(touch made)" {ASK}', "needs a shell"),
        (f' -H "X: $NOT_SET_HERE" {ASK}', "NOT_SET_HERE"),
        (f" -d 'q=How&key={KEY}'", "form or plain text"),
        (f" -H 'Authorization: {KEY}", "open quote"),
        (f" -H Authorization: {KEY} {ASK}", "2 addresses"),
        (f" --aws-sigv4={KEY} {ASK}", "aws-sigv4"),
        ("", "no question"),
        (""" -d '{"a": "one thing", "b": "another"}'""", "--question request.a .*\n  --question request.b"),
        (""" -d '{"question": "Q?", "chatId": "7"}'""", "--session request.chatId"),
        (f"/threads/t1/messages {ASK}", "--session url.3"),
    ],
)
def test_what_cannot_be_read_is_not_sent(app, curl, rest, message):
    with pytest.raises(RagauditError, match=message) as error:
        curl(rest)
    assert KEY not in str(error.value)
    assert not app.asked


def test_a_question_in_the_query(curl):
    made = curl("?k=4 -G --data-urlencode 'q=How fast & far?'")
    assert made.system["query"] == {"k": "4", "q": "{{ question }}"}


def test_a_chat_keeps_its_instructions_and_loses_its_turns_and_session(bare, app, curl):
    turns = [("system", "Be brief."), ("user", "Old?"), ("assistant", "Yes."), ("user", "How fast?")]
    body = {"messages": [{"role": role, "content": text} for role, text in turns], "session_id": "s-1"}
    run_system(bare, curl(f" --json '{json.dumps(body)}'").system, ["New?"])
    assert [each["content"] for each in app.asked[1].body["messages"]] == ["Be brief.", "New?"]
    assert len({"s-1", *(each.body["session_id"] for each in app.asked)}) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("respond", "body"),
    [
        (open_webui, f'"model": "m", {CHAT}, "files": [{{"type": "collection", "id": "k"}}]'),
        (dify, '"query": "How fast?", "inputs": {}, "conversation_id": "", "user": "u"'),
        (ragflow, f'{CHAT}, "chat_id": "d90fd732646f11f1803d2fb3c77f9b00", "session_id": ""'),
        ({"result": {"text": ANSWER, "context": SOURCES}, "question": "How fast?", "status": "ok"}, CHAT),
        ({"choices": [{"message": {"role": "assistant", "content": ANSWER}}], "citations": SOURCES}, CHAT),
        (sse(*({"answer": "".join(PIECES[:n]), "docs": SOURCES} for n in (1, 2, 3))), CHAT),
        (
            sse(
                *({"type": "token", "content": each} for each in PIECES),
                {"type": "status", "content": "All done now"},
                {"type": "sources", "content": SOURCES},
            ),
            CHAT,
        ),
        (events(*(("source", json.dumps(each)) for each in SOURCES), *(("token", p) for p in PIECES)), CHAT),
        (
            Raw(
                "\n".join(
                    map(json.dumps, [{"top_documents": SOURCES}, *({"answer_piece": p} for p in PIECES)])
                ),
                kind="text/event-stream",
            ),
            CHAT,
        ),
    ],
)
def test_the_answer_and_the_passages_are_found(bare, app, curl, respond, body):
    app.respond = respond if callable(respond) else lambda _: respond
    made = curl(f" -d '{{{body}}}'")
    assert len(app.asked) == 1
    assert ("session_id" in made.system["response"]) == (respond is dify)
    [trace] = run_system(bare, made.system).traces
    assert trace.answer == ANSWER
    assert [(each.text, each.doc_id, each.score) for each in trace.retrieved] == FOUND


@pytest.mark.parametrize(
    "reply", [Raw(ANSWER, kind="text/plain"), {"answer": ANSWER, "sources": ["The ferry report.pdf"]}]
)
def test_names_of_files_and_plain_text_have_no_passages(app, curl, reply):
    app.respond = lambda _: reply
    trace = curl(f" {ASK}").trace
    assert (trace.answer, trace.retrieved) == (ANSWER, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "flag", "value"),
    [
        ({"draft_answer": "At 5 knots.", "answer": ANSWER, "sources": SOURCES}, "answer", "answer"),
        ({"message": "Done", "said": ANSWER, "sources": SOURCES}, "answer", "said"),
        ({"answer": ANSWER, "citations": SOURCES[1:], "retrieved": SOURCES}, "passages", "retrieved"),
        ({"answer": ANSWER, "docs": [{"snippet": BEST[:20], "content": BEST}]}, "text", "content"),
        ({"answer": ANSWER, "sources": SOURCES[::-1]}, "scores", "worst-first"),
    ],
)
def test_two_readings_are_put_to_the_user(app, curl, reply, flag, value):
    app.respond = lambda _: reply
    with pytest.raises(RagauditError, match=f"--{flag} {value} "):
        curl(f" {ASK}")
    trace = curl(f" {ASK}", **{flag: value}).trace
    assert (trace.answer, trace.retrieved[0].text) == (ANSWER, BEST)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"answer": ANSWER, "sources": []}, "sources is empty"),
        ({"code": 109, "message": "That key is not valid."}, "error 109"),
        (sse({"data": {"answer": "Hm.", "start_to_think": True}}, {"data": {"answer": ANSWER}}), "reasoning"),
    ],
)
def test_a_reply_that_shows_too_little_writes_no_block(app, curl, reply, message):
    app.respond = lambda _: reply
    with pytest.raises(RagauditError, match=message):
        curl(f" {ASK}")


def test_init_asks_on_a_terminal_only_and_commits_no_key(app, tmp_path):
    app.respond = lambda _: {"output": OTHER, "text": ANSWER}
    command = f"curl {app.origin}/ask -H 'X-Api-Key: {KEY}' {ASK}"
    root = tmp_path / "project"
    refused = ragaudit("init", root, "--from-curl", command, expect=2)
    assert "--answer text" in refused.output
    assert not root.exists()
    (tmp_path / "request.txt").write_text(command)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\n")
    arguments = [BIN / "ragaudit", "init", root, "--from-curl", tmp_path / "request.txt"]
    said = subprocess.check_output(arguments, stdin=terminal, env=environment(), text=True, timeout=300)
    os.close(keyboard)
    os.close(terminal)
    assert "export RAG_API_KEY=" in said
    assert KEY not in said + refused.output + git("log", "-p", cwd=root).output
    system = yaml.safe_load(git("show", "HEAD:params.yaml", cwd=root).stdout)["system"]
    assert (system["response"], system["version"]) == ({"answer": "text"}, "always")
    assert "exists" in ragaudit("init", root, "--from-curl", command, expect=2).output
    assert len(app.asked) == 2
