"""Addresses and requests as people type them."""

from datetime import date
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.config.systems import parse_system
from ragaudit.core.errors import RagauditError
from ragaudit.systems.templates import Template
from tests.support.application import run_system


def test_values_keep_their_types(bare, app):
    options = {"k": 3, "rerank": False, "code": "007", "items": ["a"], "none": None}
    request = {"question": "{{ question }}", "n": "{{ retrieval.top_n }}", "note": "k={{ options.k }}"}
    request |= {name: f"{{{{ options.{name} }}}}" for name in options}
    run_system(bare, app.system(request=request, options=options, retrieval={"top_n": 8}), ["42"])
    assert app.asked[0].body == {"question": "42", "n": 8, "note": "k=3", **options}


@given(st.text() | st.sampled_from(["{{ 7 * 7 }}", "[1]", '", "admin": true', "{% raw %}", "None"]))
def test_a_question_stays_data(question):
    template = Template({"whole": "{{ question }}", "part": ["Q: {{ question }}\n"]}, "request")
    assert template.render({"question": question}) == {"whole": question, "part": [f"Q: {question}\n"]}


@pytest.mark.slow
def test_a_question_in_the_query_is_encoded(bare, app):
    app.respond = lambda request: {"answer": "Yes."}
    system = app.system(url=f"{app.origin}/ask?v=2", request=None, query={"q": "{{ question }}"}, response={})
    [trace] = run_system(bare, system, ["a&v=3 #ü?"]).traces
    assert parse_qs(urlsplit(app.asked[0].path).query) == {"v": ["2"], "q": ["a&v=3 #ü?"]}
    assert trace.retrieved is None


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"request": {"q": "{{ question.__class__.__mro__ }}"}}, "request.q cannot be filled in"),
        ({"request": {"q": "{{ question }}", "s": "{{ sesion_id }}"}}, "Did you mean 'session_id'"),
        ({"request": {"q": "{{ question }}", "k": "{{ retrieval.top_n }}"}}, "retrieval.top_n, which has no"),
        ({"request": {"q": "{{ question"}}, "request.q is not a valid template"),
        ({"request": {"q": "fixed"}}, "question is never sent"),
        ({"url": "http://127.0.0.1/{{ question }}"}, "Put it under `query`"),
        ({"url": "127.0.0.1/ask"}, "is no address"),
        ({"headers": {"X-Key": "{{ env.NOT_SET_KEY }}"}}, "NOT_SET_KEY, which is not set"),
        ({"token_command": "echo x"}, "go together"),
        ({"response": {"answer": "a b["}}, "response.answer is not valid JMESPath"),
        ({"retrieval": {"top_n": 8}}, "retrieval.top_n is set but never sent"),
        ({"options": {"deep": {"k": 1}}}, "options.deep.k is set but never sent"),
        ({"version": None}, "version: always"),
        ({"version": "http://127.0.0.1/version"}, "would never change"),
        ({"version": ["prompts"]}, "would never change"),
        ({"version": 1.10}, "put quotes around"),
        ({"ca_bundle": "params.yaml"}, "holds no certificates"),
    ],
)
def test_a_mistake_is_named_before_anything_is_asked(bare, app, overrides, message):
    with pytest.raises(RagauditError, match=message):
        run_system(bare, app.system(**overrides))
    assert not app.asked


def test_a_description_may_reach_nothing_unless_it_is_the_override(bare, app):
    described = app.system(llm={"model": "a"}, chunking={"size": 500})
    assert run_system(bare, described, overridden=[parse_system(described)]).traces
    with pytest.raises(RagauditError, match=r"llm\.model is set but never sent"):
        run_system(bare, described | {"llm": {"model": "b"}}, overridden=[parse_system(described)])
    with pytest.raises(RagauditError, match=r"chunking\.size is set but never sent"):
        run_system(bare, app.system(chunking={"size": 500}), overridden=[parse_system(app.system())])


def test_a_date_and_a_filtered_list_are_sent_as_json(bare, app):
    words = "{{ question.split() | map('upper') }}"
    run_system(bare, app.system(request={"question": words, "since": date(2031, 4, 1)}))
    assert app.asked[0].body == {"question": ["QUESTION", "0?"], "since": "2031-04-01"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"url": "http://127.0.0.1:80000/ask"}, "is no address"),
        ({"url": "http://127.0.0.1:80000/ask", "version": "v1"}, "is no address"),
        ({"url": "http://[::1/ask"}, "is no address"),
        ({"request": {"question": "{{ question.strip }}"}}, "request.question cannot be filled in"),
    ],
)
def test_a_slip_is_named(bare, app, overrides, message):
    with pytest.raises(RagauditError, match=message):
        run_system(bare, app.system(**overrides))
