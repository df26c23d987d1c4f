import sys
import textwrap

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Passage
from tests.support.application import run_system


@pytest.fixture
def run_code(bare, monkeypatch):
    """Write files and run my_app.py:ask, importing it anew as a new process would."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(code, questions=1, files=None, **settings):
        for name, text in {"my_app.py": code, **(files or {})}.items():
            (bare.root / name).parent.mkdir(parents=True, exist_ok=True)
            (bare.root / name).write_text(textwrap.dedent(text))
        try:
            return run_system(bare, {"kind": "python", "function": "my_app.py:ask", **settings}, questions)
        finally:
            for name in [name for name in sys.modules if name.startswith("my_")]:
                del sys.modules[name]

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "retrieved"),
    [
        ("def ask(q): return 'Yes.'", None),
        ("async def ask(q): return {'answer': 'Yes.', 'retrieved': []}", []),
        ("def ask(q): return {'response': 'Yes.', 'result': 'ok'}", None),
        ("def ask(q): yield 'Ye'; yield 's.'", None),
        ("async def ask(q): yield 'Ye'; yield 's.'", None),
        ("def ask(q): return 'Yes.', ['T']", [Passage(text="T")]),
        ("import asyncio\ndef ask(q): return asyncio.run(asyncio.sleep(0, 'Yes.'))", None),
        (
            """
            from types import SimpleNamespace as Document
            def ask(q):
                found = Document(page_content='It hit the pier.', metadata={'source': 'docs/ferry.md'})
                return {'query': q, 'result': 'Yes.', 'source_documents': [found]}
            """,
            [Passage(text="It hit the pier.", doc_id="ferry.md")],
        ),
        (
            "import numpy\ndef ask(q): return 'Yes.', [dict(text='T', score=numpy.float32(.5))]",
            [Passage(text="T", score=0.5)],
        ),
    ],
)
def test_what_a_function_may_return(run_code, code, retrieved):
    [trace] = run_code(code).traces
    assert (trace.answer, trace.retrieved) == ("Yes.", retrieved)


def test_a_function_with_no_signature_gets_only_the_question(run_code):
    assert run_code("ask = str").traces[0].answer == "Question 0?"


def test_parameters_are_filled_by_name_with_their_types(run_code):
    code = """
        def ask(q, top_n, llm, session_id, embedder='mine', **rest):
            return repr([top_n, llm, len(session_id), embedder, rest])
    """
    run = run_code(code, retrieval={"top_n": 8}, llm={"model": "m"}, options={"code": "007", "on": False})
    assert run.traces[0].answer == repr([8, {"model": "m"}, 36, "mine", {"code": "007", "on": False}])


@pytest.mark.slow
def test_an_edit_to_imported_code_asks_again_and_no_other_does(run_code, bare):
    code = """
        from my_package.parts import WORD
        def ask(q):
            open(__file__ + '.calls', 'a').write('.')
            return WORD
    """
    files = {"my_package/__init__.py": "", "my_package/parts.py": "from .words import WORD"}

    def run_with(word, unrelated):
        run = run_code(
            code, files=files | {"my_package/words.py": f"WORD = '{word}'", "my_notes.py": unrelated}
        )
        return run.traces[0].answer, len((bare.root / "my_app.py.calls").read_text())

    assert [run_with("a", ""), run_with("a", "x = 1"), run_with("b", "x = 1")] == [
        ("a", 1),
        ("a", 1),
        ("b", 2),
    ]


@pytest.mark.parametrize("function", ["src/my_package/rag.py:bot.ask", "my_app:bot.ask"])
def test_a_function_in_a_package_and_its_libraries(run_code, function):
    code = "import jmespath\nclass bot:\n ask = staticmethod(str.upper)"
    files = {"src/my_package/__init__.py": "", "src/my_package/rag.py": "from .inner import bot"}
    run = run_code(code, files=files | {"src/my_package/inner.py": code}, function=function)
    assert run.traces[0].answer == "QUESTION 0?"
    assert list(run.manifest.components["libraries"]) == ["jmespath"]


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        ("def ask(q):\n return {}['x']", {}, r"raised KeyError: 'x' \(my_app.py, line 2\)"),
        ("async def ask(q):\n raise SystemExit(3)", {}, "raised SystemExit: 3"),
        ("def ask(q): pass", {}, "returned None. Return the answer"),
        ("def ask(q): return {'text': 'A'}", {}, "there is no answer"),
        ("import threading\ndef ask(q): threading.Event().wait(3)", {"timeout_s": 0.1}, "No reply within"),
        ("import not_installed", {}, r"No module named 'not_installed' \(my_app.py, line 1\). Install"),
        ("def ask(q) return", {}, "SyntaxError.*my_app.py, line 1"),
        ("def asks(q): pass", {}, "Did you mean 'asks'"),
        ("def ask(q, k): pass", {}, "takes `k`"),
        ("def ask(q, k=1): pass", {"options": {"kk": 2}}, "options.kk is set but never sent"),
        ("", {"function": "other.py:ask"}, "other.py, which is not a file"),
        ("", {"function": "no_such_module:ask"}, "neither in"),
        ("", {"function": "my_app.ask"}, "as in app.py:ask"),
    ],
)
def test_a_fault_is_named(run_code, code, settings, message):
    with pytest.raises(RagauditError, match=message):
        run_code(code, retries=0, **settings)


def test_a_key_in_an_answer_or_an_exception_is_hidden(run_code, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "s3cr3t-0123456789")
    code = "import os\ndef ask(q): return (str if '0' in q else int)(os.environ['MY_API_KEY'])"
    first, second = run_code(code, 2, max_error_rate=1).traces
    assert first.answer == "[hidden]"
    assert "'[hidden]'" in second.error
