import time

import pytest

import ragaudit
from ragaudit.config.systems import parse_system
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Evidence, Trace
from ragaudit.sabotage.breakages import run_broken
from tests.support.application import Raw, run_system
from tests.support.chat import Memory, conversation, turns

TWO = conversation("a", "Ferry?", "When?", "Why?") + conversation("b", "Glass?", "When?")
ANSWERS = ["Ferry?", "Ferry? When?", "Ferry? When? Why?", "Glass?", "Glass? When?"]


def answers(run):
    return [trace.answer for trace in run.traces]


@pytest.fixture
def memory(app):
    app.respond = Memory()
    return app.respond


def test_history_and_messages_are_sent_as_lists(bare, app):
    request = {
        "question": "{{ question }}",
        "h": "{{ history }}",
        "m": "{{ messages }}",
        "s": "{{ session_id }}",
    }
    run = run_system(bare, app.system(request=request, concurrency=1), TWO)
    history = [{"role": "user", "content": "Glass?"}, {"role": "assistant", "content": "Expected for Glass?"}]
    assert len(app.asked) == len({each.body["s"] for each in app.asked}) == 5
    assert app.asked[0].body["h"] == []
    assert app.asked[4].body["h"] == history
    assert app.asked[4].body["m"] == [*history, {"role": "user", "content": "When?"}]
    assert run.traces[4].history_seen == TWO[4].history


@pytest.mark.parametrize("sent", ["{{ question }}", "{{ messages[-1].content }}"])
def test_a_system_that_takes_no_history_is_not_asked(bare, app, sent):
    with pytest.raises(RagauditError, match=r"(?s)a2.*Nothing was asked.*session_id"):
        run_system(bare, app.system(request={"question": sent}), TWO)
    assert not app.asked


def test_history_may_not_stand_in_the_address(bare, app):
    with pytest.raises(RagauditError, match="could change where"):
        run_system(bare, app.system(url=app.origin + "/{{ history[0].content }}"), TWO)


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_conversation_takes_one_session_and_one_call_a_turn(bare, app, memory, concurrency):
    system = app.system(concurrency=concurrency, repeats=2)
    run = run_system(bare, system, TWO[::-1])
    assert answers(run)[::-2] == ANSWERS
    assert (len(app.asked), len(memory.sessions)) == (10, 4)
    last = run.traces[4]
    assert last.history_seen == turns("Ferry?", "Ferry?", "When?", "Ferry? When?")
    assert last.case_hash == TWO[2].case_hash
    again = run_system(bare, system, TWO[::-1])
    assert len(app.asked) == 10 and again.traces[4].history_seen == last.history_seen


def test_conversations_that_part_do_not_share_a_session(bare, app, memory):
    cases = conversation("a", "Ferry?", "When?", "Why?") + conversation("b", "Ferry?", "Who?", "Why?")
    assert answers(run_system(bare, app.system(), cases))[3:] == ["Ferry?", "Ferry? Who?", "Ferry? Who? Why?"]


def test_a_stored_turn_is_played_again_for_a_new_follow_up(bare, app, memory):
    run_system(bare, app.system(), TWO[:2])
    assert answers(run_system(bare, app.system(), TWO[:3])) == ANSWERS[:3]
    assert list(memory.sessions.values()) == [["Ferry?", "When?"], ["Ferry?", "When?", "Why?"]]


@pytest.mark.slow
def test_only_the_last_turn_is_timed(bare, app, memory):
    app.respond = lambda request: time.sleep(0.7 * (request.body["question"] != "Why?")) or memory(request)
    (trace,) = run_system(bare, app.system(timeout_s=1.35), TWO[2:3]).traces
    assert trace.answer == ANSWERS[2] and trace.latency_s < 0.7


def test_a_retry_starts_a_fresh_session(bare, app, memory):
    app.respond = lambda request: (
        Raw(status=500) if memory(request) and len(app.asked) == 2 else {"answer": "A"}
    )
    system = app.system(retries=1, response={"answer": "answer"})
    assert answers(run_system(bare, system, TWO[2:3])) == ["A"]
    assert list(memory.sessions.values()) == [["Ferry?", "When?"], ["Ferry?", "When?", "Why?"]]


@pytest.mark.parametrize("bad", [Raw(status=400), {"other": 1}])
def test_a_failure_in_an_earlier_turn_is_the_cases_error(bare, app, memory, bad):
    app.respond = lambda request: bad if request.body["question"] == "When?" else memory(request)
    first, third = run_system(bare, app.system(max_error_rate=1), [TWO[0], TWO[2]]).traces
    assert not first.error and third.error.startswith("In earlier turn 2 of 2: ")
    assert all(each.body["question"] != "Why?" for each in app.asked)


def test_an_application_may_issue_the_sessions_id(bare, app, memory):
    def respond(request):
        request.body["session"] = request.body["session"] or f"own-{len(memory.sessions)}"
        return memory(request) | {"chat": request.body["session"]}

    app.respond = respond
    system = app.system(response={"answer": "answer", "session_id": "chat"}, concurrency=1)
    assert answers(run_system(bare, system, TWO)) == ANSWERS
    assert list(memory.sessions) == ["own-0", "own-1"]
    with pytest.raises(RagauditError, match=r"response\.session_id is `chats`, which finds no id"):
        run_system(bare, system | {"response": {"answer": "answer", "session_id": "chats"}}, TWO)


@pytest.mark.parametrize(
    "code",
    [
        "def ask(q, history):\n"
        "    said = [turn['content'] for turn in history if turn['role'] == 'user']\n"
        "    return {'answer': ' '.join([*said, q]), 'chat_history': [1]}",
        "said = {}\ndef ask(q, session_id):\n"
        "    said.setdefault(session_id, []).append(q)\n    return ' '.join(said[session_id])",
    ],
)
def test_both_kinds_of_function(bare, code):
    (bare.root / "chatting.py").write_text(code)
    assert answers(run_system(bare, {"kind": "python", "function": "chatting.py:ask"}, TWO)) == ANSWERS


def test_sabotage_drops_the_history_for_the_system_and_not_for_the_judges(bare, app, memory):
    traces = run_broken(bare, parse_system(app.system()), "no_history", TWO, {})
    assert [(trace.answer, trace.case_hash, trace.history_seen) for trace in traces] == [
        (case.question, case.case_hash, case.history) for case in TWO if case.history
    ]


def test_a_function_without_history_is_refused():
    with pytest.raises(RagauditError, match="a parameter `history`"):
        ragaudit.evaluate(TWO, lambda question: pytest.fail(question))


def test_passages_beside_an_answer_under_an_unknown_name_are_no_retrievers():
    with pytest.raises(RagauditError, match="no answer, but spoken"):
        ragaudit.evaluate(TWO[:1], lambda question: {"spoken": "Yes.", "contexts": ["Text."]})


def test_the_built_in_system_searches_with_the_earlier_questions(bare):
    subjects = ("What happened to the ferry Marlowe?", "Who makes the violet glass bottles?")
    cases = [
        conversation(name, first, "Tell me more.")[1] for name, first in zip("ab", subjects, strict=True)
    ]
    traces = run_system(bare, {"kind": "builtin"}, cases).traces
    assert [trace.retrieved[0].doc_id for trace in traces] == ["ferry.md", "glass.md"]


def test_lost_the_thread_is_a_follow_up_that_passes_alone():
    fact = "The ferry struck the north pier at 6 knots."

    def case(name, alone):
        return Case(
            id=name,
            question="How fast did it go?",
            history=turns(name, "It struck a pier."),
            standalone_question=alone,
            expected_answer="6 knots",
            evidence=[Evidence(quote=fact)],
        )

    def ask(question, history):
        if "ferry" in question or (history and history[0]["content"] == "fine"):
            return fact, [fact]
        return "NO_RELEVANT_CONTEXT", []

    good, bad = "How fast did the ferry go?", "How fast did the boat go?"
    run = ragaudit.evaluate([case("lost", good), case("hard", bad), case("fine", bad), case("no", None)], ask)
    assert [score.failure for score in run.scores] == [
        "lost_thread",
        "evidence_missed",
        None,
        "evidence_missed",
    ]
    assert (run.metrics["correctness"].k, run.metrics["correctness"].n) == (1, 4)


def test_the_answer_given_alone_is_stored_inside_the_follow_up(bare, app, memory):
    case = TWO[1].model_copy(update={"standalone_question": "When was the ferry?"})
    (trace,) = run_system(bare, app.system(), [case]).traces
    assert (trace.answer, trace.alone.answer) == ("Ferry? When?", "When was the ferry?")
    assert Trace.parse(trace.to_line(), "here") == trace
    assert trace.with_case(case.model_copy(update={"expected_answer": "May"})).alone.expected_answer == "May"
    assert trace.with_case(case.model_copy(update={"standalone_question": "When was it?"})).alone is None
