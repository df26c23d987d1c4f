import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, read_json, read_jsonl, write_json, write_jsonl
from ragaudit.storage.events import PROGRAM, Events
from ragaudit.storage.store import Store
from ragaudit.tables.writing import write_csv
from tests.support.commands import git, ragaudit
from tests.support.events import Remark


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def records():
        yield {"id": 2}
        raise OSError("No space left on device")

    path = tmp_path / "rows.jsonl"
    write_jsonl(path, [{"id": 1}])
    with pytest.raises(OSError):
        write_jsonl(path, records())
    assert list(read_jsonl(path)) == [{"id": 1}]
    assert list(tmp_path.iterdir()) == [path]


def test_half_a_character_or_a_nul_stops_no_writer(tmp_path):
    given = {"caf\udce9": ["\ud83d\ude00 \ud83d\0"]}
    whole = {"caf\ufffd": ["😀 \ufffd\0"]}
    write_json(tmp_path / "a.json", given)
    write_jsonl(tmp_path / "a.jsonl", [given])
    assert [read_json(tmp_path / "a.json")] == list(read_jsonl(tmp_path / "a.jsonl")) == [whole]
    assert digest(given) == digest(whole)
    write_csv(tmp_path / "a.csv", [{"text": "\ud83d\0"}])
    assert "\ufffd\0" in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    ("content", "expected"), [('{"a": ', "damaged"), ('{"format_version": 2}', "Upgrade")]
)
def test_a_cut_or_newer_file_is_not_read(tmp_path, content, expected):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(RagauditError, match=expected):
        read_json(tmp_path / "a.json")


def test_stores_opened_at_once_lose_nothing(tmp_path):
    def fill(worker):
        with Store(tmp_path, "answers") as store:
            for number in range(200):
                store.put(f"{worker}-{number}", b"x")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(4)))
    with Store(tmp_path, "answers") as store:
        assert len(store.get_many(f"{worker}-{n}" for worker in range(4) for n in range(200))) == 800


def test_a_damaged_value_is_a_miss(tmp_path):
    with Store(tmp_path, "answers") as store:
        store.put_many({"a": b"Pass", "b": b"Pass"})
    with sqlite3.connect(store.path) as database:
        database.execute("UPDATE items SET value = ? WHERE key = 'a'", [b"Fail"])
    database.close()
    with Store(tmp_path, "answers") as store:
        assert store.get_many("ab") == {"b": b"Pass"}


@pytest.mark.parametrize(("damage", "at_least"), [("page", 1900), ("tail", 800), ("header", 0)])
def test_a_damaged_store_keeps_what_can_be_read(tmp_path, damage, at_least):
    items = {f"key {number}": f"reply {number}".encode() * 20 for number in range(2000)}
    with Store(tmp_path, "answers") as store:
        store.put_many(items)
    content = bytearray(store.path.read_bytes())
    middle = len(content) // 8192 * 4096
    place = {"page": slice(middle, middle + 8192), "tail": slice(middle, None), "header": slice(0, 100)}[
        damage
    ]
    content[place] = b"" if damage == "tail" else b"x" * len(content[place])
    store.path.write_bytes(content)

    with Store(tmp_path, "answers") as store:
        found = store.get_many(items)
        store.put("new", b"x")
        assert store.get("new") == b"x"
    assert at_least <= len(found) < len(items)
    assert found.items() <= items.items()
    assert list(tmp_path.glob("answers.damaged-*"))


def test_events_outlive_git_clean_and_the_next_run_puts_their_files_back(project):
    log = Events(project, Remark)
    written = [log.append(Remark(author=PROGRAM, text=text)) for text in "abc"]
    log.undo(written.pop(1).id, PROGRAM)
    git("clean", "-fdxq", cwd=project.root)
    assert Events(project, Remark).read() == written
    (project.root / "params.yaml").write_text(
        "system: {kind: recorded, path: data/cases.jsonl}\nvariants: {baseline: {}}"
    )
    ragaudit("stage", "pins", cwd=project.root)
    assert sorted(path.stem for path in log.folder.iterdir()) == log.ids()
    assert len(log.ids()) == 4


@pytest.mark.parametrize("content", ['{"id": ', "[]", '{"author": {"name": "a", "kind": "cat"}, "text": ""}'])
def test_a_damaged_event_is_named(project, content):
    log = Events(project, Remark)
    path = log.folder / f"{log.append(Remark(author=PROGRAM, text='a')).id}.json"
    path.write_text(content)
    with pytest.raises(RagauditError, match=f"{path.name} is damaged"):
        Events(project, Remark).read()
