"""A Python function is asked again when a file that it really read has changed, and only then."""

import json
import sqlite3
import sys
import textwrap
from contextlib import closing

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, file_digest
from ragaudit.core.watch import forget_modules
from ragaudit.corpus.documents import corpus_digest
from ragaudit.storage.project import Project
from ragaudit.storage.store import Store
from tests.support.application import DOCUMENTS, cases_of, corpus_of, run_system
from tests.support.commands import git

# Each call is counted in a list that no reload touches.
HEAD = "import sys\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"
TAIL = "\ndef ask(q):\n    sys.calls.append(q)\n    return answer(q)\n"


class App:
    def __init__(self, project):
        self.project = project

    def write(self, files):
        for name, text in files.items():
            (self.project.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project.root / name).write_text(text)

    def code(self, code, name="my_app.py"):
        self.write({name: HEAD + textwrap.dedent(code) + TAIL})

    def run(self, questions=1, function="my_app.py:ask", **settings):
        """The answers and the number of calls, as from a new process."""
        forget_modules()
        sys.calls.clear()
        done = run_system(self.project, {"kind": "python", "function": function, **settings}, questions)
        self.files = done.manifest.files
        return [trace.answer for trace in done.traces], len(sys.calls)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "calls", [], raising=False)
    git("init", "-q", tmp_path / "project")
    yield App(Project.at(tmp_path / "project"))
    forget_modules()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "name", "text"),
    [
        ("T = (HERE / 'p.txt').read_text()\nanswer = lambda q: T", "p.txt", "{}"),
        ("answer = lambda q: (HERE / 'p.txt').read_text()", "p.txt", "{}"),
        ("answer = lambda q: (HERE / '../shared/p.txt').read_text()", "../shared/p.txt", "{}"),
        ("async def answer(q): return (HERE / 'p.txt').read_text()", "p.txt", "{}"),
        (
            "sys.path.insert(0, str(HERE / 'lib'))\nimport my_lib\nanswer = lambda q: my_lib.T",
            "lib/my_lib.py",
            "T = '{}'",
        ),
        ("answer = lambda q: __import__('my_' + 'lib').T", "my_lib.py", "T = '{}'"),
        (
            """
            from concurrent.futures import ThreadPoolExecutor
            answer = lambda q: ThreadPoolExecutor().submit((HERE / 'p.txt').read_text).result()
            """,
            "p.txt",
            "{}",
        ),
        (
            "import subprocess\nanswer = lambda q: "
            "subprocess.check_output([sys.executable, '-S', 'tool.py'], cwd=HERE, text=True)",
            "tool.py",
            "print(end='{}')",
        ),
    ],
)
def test_an_edit_asks_again_and_undoing_it_does_not(mine, code, name, text):
    mine.code(code)
    found = []
    for word in "aabab":
        mine.write({name: text.format(word), "unread.txt": str(len(found))})
        found.append(mine.run())
    assert found == [(["a"], 1), (["a"], 0), (["b"], 1), (["a"], 0), (["b"], 0)]
    assert mine.files.digests.keys() == {"my_app.py", name}


@pytest.mark.slow
def test_a_file_read_for_one_question_is_followed_through_a_partly_stored_run(mine):
    mine.code("answer = lambda q: (HERE / f'{q[-2]}.txt').read_text()")
    mine.write({"0.txt": "a", "1.txt": "b"})
    assert [mine.run(1), mine.run(2), mine.run(2)] == [(["a"], 1), (["a", "b"], 1), (["a", "b"], 0)]
    assert mine.files.in_git.keys() == {"my_app.py", "0.txt", "1.txt"}
    mine.write({"0.txt": "c"})
    assert mine.run(2)[0] == ["c", "b"]


def test_a_run_that_stops_keeps_its_answers_with_their_files(mine):
    mine.code("answer = lambda q: (HERE / 'p.txt').read_text() if '0' in q or sys.up else 1 / 0")
    mine.write({"p.txt": "a"})
    sys.up = False
    with pytest.raises(RagauditError, match="ZeroDivisionError"):
        mine.run(2)
    sys.up = True
    assert mine.run(2) == (["a", "a"], 1)
    del sys.up


@pytest.mark.slow
def test_a_file_that_appears_counts_where_it_was_looked_for(mine):
    mine.code("""
        def answer(q):
            try:
                return (HERE / 'extra.txt').read_text()
            except OSError:
                return ' '.join(sorted(path.stem for path in (HERE / 'docs').glob('*.md')))
    """)
    mine.write({"docs/a.md": "", ".gitignore": "c.md"})
    found = [mine.run()]
    for name in ("docs/Thumbs.db", "docs/b.md", "docs/c.md", "extra.txt"):
        mine.write({name: "new"})
        found.append(mine.run())
    assert found == [(["a"], 1), (["a"], 0), (["a b"], 1), (["a b c"], 1), (["new"], 1)]


@pytest.mark.slow
def test_logs_caches_and_temporary_files_ask_nothing_again(mine):
    mine.code("""
        import json, tempfile
        def answer(q):
            with (HERE / 'app.log').open('a') as log, tempfile.NamedTemporaryFile() as scratch:
                log.write(q + Path(scratch.name).read_text())
            cache = HERE / 'cache.json'
            known = json.loads(cache.read_text()) if cache.exists() else {}
            cache.write_text(json.dumps({q: 'a'} | known))
            return known.get(q, 'a')
    """)
    assert [mine.run(n)[1] for n in (2, 2, 3, 3)] == [2, 0, 1, 0]
    assert (mine.files.digests.keys(), mine.files.private.keys()) == ({"my_app.py"}, {"cache.json"})
    mine.write({"app.log": ""})
    assert mine.run(3)[1] == 0
    mine.write({"cache.json": json.dumps({"Question 0?": "by hand"})})
    assert mine.run(1) == (["by hand"], 1)


@pytest.mark.slow
def test_an_index_that_is_built_once_follows_its_source(mine):
    mine.code("""
        if not (HERE / 'index').exists():
            (HERE / 'index').write_text((HERE / 'source.txt').read_text())
        answer = lambda q: (HERE / 'index').read_text()
    """)
    mine.write({"source.txt": "a"})
    assert [mine.run(n)[1] for n in (1, 2, 2)] == [1, 1, 0]
    assert mine.files.digests.keys() == {"my_app.py", "source.txt"}


@pytest.mark.slow
@pytest.mark.parametrize("also", ["SELECT 1", "INSERT INTO asked VALUES (1)"])
def test_a_database_counts_even_if_the_function_writes_to_it(mine, also):
    mine.code(f"""
        import sqlite3
        def answer(q):
            with sqlite3.connect(HERE / 'kb.db') as db:
                db.execute('{also}')
                return db.execute('SELECT max(text) FROM facts').fetchone()[0]
    """)

    def change(script):
        with closing(sqlite3.connect(mine.project.root / "kb.db")) as database:
            database.executescript(script)

    change("CREATE TABLE asked (n); CREATE TABLE facts (text); INSERT INTO facts VALUES ('a')")
    assert [mine.run(), mine.run()] == [(["a"], 1), (["a"], 0)]
    change("INSERT INTO facts VALUES ('b')")
    assert [mine.run(), mine.run()] == [(["b"], 1), (["b"], 0)]


@pytest.mark.slow
def test_a_file_of_keys_is_followed_with_nothing_of_it_recorded(mine, tmp_path):
    mine.code("T = (HERE / '.env').read_text()\nanswer = lambda q: T.split()[0] if '0' in q else int(T)")
    found, marks = [], []
    for text in ("M=a API_KEY=x", "M=a API_KEY=y", "M=b API_KEY=sk-4fT9x2LmQ8zz"):
        mine.write({".env": text.replace(" ", "\n")})
        found.append(mine.run())
        marks.append(mine.files.private[".env"])
    assert found == [(["M=a"], 1), (["M=a"], 0), (["M=b"], 1)]
    assert mine.files.digests.keys() == {"my_app.py"}
    with pytest.raises(RagauditError, match=r"API_KEY=\[hidden\]"):
        mine.run(2)
    twin = App(Project.at(tmp_path / "twin"))
    twin.write({name: (mine.project.root / name).read_text() for name in ("my_app.py", ".env")})
    twin.run()
    assert twin.files.private[".env"] not in marks


def test_an_application_elsewhere_is_recorded_with_no_absolute_path_or_line_ends(mine, tmp_path):
    mine.code("import jmespath\nanswer = lambda q: (HERE / 'p.txt').read_text()", "../far/away/my_app.py")
    mine.write({"../far/away/p.txt": "a\nb"})
    function = f"{tmp_path}/far/away/my_app.py:ask"
    assert mine.run(function=function)[1] == 1
    assert mine.files.digests.keys() == mine.files.elsewhere.keys() == {"(app)/my_app.py", "(app)/p.txt"}
    for path in (tmp_path / "far/away").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert mine.run(function=function)[1] == 0


def test_an_answer_given_while_a_file_was_being_edited_is_not_kept(mine):
    mine.code("""
        import subprocess
        def answer(q):
            text = (HERE / 'p.txt').read_text()
            subprocess.run('printf bb >p.txt', shell=True, cwd=HERE, check=True) if text == 'a' else None
            return text
    """)
    mine.write({"p.txt": "a"})
    assert [mine.run(2), mine.run(2)] == [(["a", "bb"], 2), (["bb", "bb"], 2)]


def test_a_file_can_be_declared_of_no_account(mine):
    mine.code("answer = lambda q: (HERE / 'stats.json').read_text()")
    for text, calls in (("1", 1), ("2", 0)):
        mine.write({"stats.json": text})
        assert mine.run(version={"ignore": ["stats.*"]})[1] == calls


def test_only_a_real_key_is_hidden_in_an_answer(mine, monkeypatch):
    monkeypatch.setenv("JIRA_PROJECT_KEY", "northern-ferries")
    monkeypatch.setenv("MY_API_KEY", "sk-4fT9x2LmQ8zz")
    mine.code("answer = lambda q: 'northern-ferries sk-4fT9x2LmQ8zz'")
    assert mine.run()[0] == ["northern-ferries [hidden]"]


@pytest.mark.slow
def test_an_installed_application_is_followed_and_its_libraries_are_not(mine, tmp_path):
    installed = tmp_path / "env/site-packages"
    sys.path.append(str(installed))
    mine.code(
        "import my_library\nfrom .words import T\nanswer = lambda q: T", installed / "my_app/__init__.py"
    )
    for word in "ab":
        mine.write({installed / "my_app/words.py": f"T = '{word}'", installed / "my_library.py": ""})
        assert mine.run(function="my_app:ask") == ([word], 1)
    assert mine.files.digests.keys() == {"(app)/my_app/__init__.py", "(app)/my_app/words.py"}
    del sys.modules["my_library"]


def test_far_from_the_project_it_matters_who_opened_a_file(mine, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    mine.write({"../.cache/model": "", "../models/large": "", "../.my_app/prompt": "a"})
    mine.code("""
        import linecache
        linecache.getlines(str(HERE / '../.cache/model')), linecache.getlines(str(HERE / '../models/large'))
        answer = lambda q: (Path.home() / '.my_app/prompt').read_text()
    """)
    mine.run()
    assert (list(mine.files.elsewhere), list(mine.files.private)) == (
        ["../.my_app/prompt"],
        ["../models/large"],
    )


def test_labelling_asks_nothing_again_of_a_function_that_searches_the_project(mine):
    mine.code("answer = lambda q: str(len(list(HERE.rglob('*.md'))))")
    mine.write({"data/a.md": ""})
    assert mine.run() == (["1"], 1)
    mine.write({"data/labels/1.json": "", "results/inputs.json": ""})
    assert mine.run() == (["1"], 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("expression", "first"),
    [("'new'", (["old", "old"], 1)), ("(HERE / 'p.txt').read_text()", (["new", "new"], 3))],
)
def test_answers_of_0_1_0_are_kept_if_one_question_shows_that_only_modules_are_read(mine, expression, first):
    mine.code(f"import my_lib\nanswer = lambda q: {expression}")
    mine.write({"my_lib.py": "", "p.txt": "new"})
    source = digest({name: file_digest(mine.project.root / f"{name}.py") for name in ("my_app", "my_lib")})
    identity = {"app": {"source": source[:16]}, "libraries": {}}
    stem = digest(["python", identity, corpus_digest(corpus_of(DOCUMENTS))])
    with Store(mine.project.local, "answers") as store:
        for case in cases_of(2):
            key = digest([stem, ["my_app.py:ask", {}], case.question, 0])
            store.put(key, json.dumps({"value": {"result": "old"}}).encode())
    assert [mine.run(2), mine.run(2)] == [first, (first[0], 0)]
