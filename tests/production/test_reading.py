import csv
import gzip
import json
import random

import pandas as pd
import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.production import pieces
from ragaudit.production.columns import as_time
from ragaudit.production.forgetting import count, what_to_forget
from ragaudit.production.table import trace_table
from tests.support.logs import GOOD, empty_logs, row, write


def read(tmp_path, rows, name="log.jsonl", **settings):
    logs = empty_logs(tmp_path, **settings)
    added = logs.add([write(tmp_path / name, rows)])
    return trace_table(logs), added


def test_keeps_ids_time_conversation_feedback_version_and_dimensions(tmp_path):
    first = {"request_id": "req-360", "created_at": "2026-03-01T23:30:00-02:00", "session_id": "s1"}
    first |= {"query": "Open?", "response": "Yes.", "thumbs": "down", "latency_ms": 1500, "cost": 0.01}
    first |= {"metadata": {"release": "1.4", "plan": "free"}, "ip": "x"}
    table, added = read(tmp_path, [first], columns={"dimensions.plan": "metadata.plan"})
    names = ["trace_id", "conversation", "feedback", "version", "dimensions.plan", "latency_s", "cost_usd"]
    assert table.loc[0, names].tolist() == ["req-360", "s1", "down", "1.4", "free", 1.5, 0.01]
    assert table.time[0] == pd.Timestamp("2026-03-02T01:30Z")
    assert "ip" in added.unused_columns and "thumbs" not in added.unused_columns


def test_exact_checks(tmp_path):
    rows = [
        row(0),
        row(1, answer=None, error="timeout"),
        row(2, answer="NO_RELEVANT_CONTEXT", contexts=[]),
        row(3, answer="I could not find that in the documents."),
        row(4, answer="It leaves at 9:15 [3]."),
        row(5, answer="It leaves at 9:15 [1].", contexts=None),
    ]
    table, _ = read(tmp_path, rows)
    found = table[["error", "refusal", "empty_retrieval", "broken_citation"]].astype(object)
    assert found.where(found.notna(), None).values.tolist() == [
        [False, False, False, None],
        [True, None, None, None],
        [False, True, True, None],
        [False, True, False, None],
        [False, False, False, True],
        [False, False, None, None],
    ]


def test_a_failed_request_is_an_error_however_it_is_logged(tmp_path):
    asked = {key: row(0)[key] for key in ("question", "timestamp")}
    rows = [asked | {"status": 503}, row(1, status="TIMEOUT"), row(2, error=None, error_message="No index")]
    table, _ = read(tmp_path, [*rows, row(3, status=200, error_message=""), row(4, status="ok")])
    assert table.error.tolist() == [True, True, True, False, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "given", "meant"),
    [
        (
            "feedback",
            ["up", "Thumbs_Down", "👍", "👎🏽", "", "so slow"],
            ["up", "down", "up", "down", "", ""],
        ),
        ("feedback", [True, False, None], ["up", "down", ""]),
        ("feedback", [1, 0], ["up", "down"]),
        ("feedback", [1, -1, 0], ["up", "down", ""]),
        ("feedback", [1, 2, 3, 4, "5"], ["down", "down", "neutral", "up", "up"]),
        ("stars", [1, 1, 0], ["down", "down", ""]),
        ("rating", ["1 star", "4/5", "9/10"], ["down", "up", "up"]),
        ("feedback", [{"score": 0, "comment": "no"}, {"thumbs": "up"}], ["down", "up"]),
    ],
)
def test_feedback(tmp_path, column, given, meant):
    table, _ = read(tmp_path, [row(n, **{column: each}) for n, each in enumerate(given)])
    assert table.feedback.astype(object).fillna("").tolist() == meant


def test_time_zones(tmp_path):
    times = ["2026-03-01 00:30:00", "2026-03-01T23:30:00Z", 1772407800, 1772407800000]
    times += ["Sun, 01 Mar 2026 23:30:00 GMT", "03/01/2026 10:00", None, 0]
    table, added = read(
        tmp_path, [row(n, timestamp=at) for n, at in enumerate(times)], timezone="Europe/Berlin"
    )
    assert table.time.dt.strftime("%d %H:%M").tolist() == ["01 00:30", *["02 00:30"] * 4]
    assert table.day.dt.day.tolist() == [1, 2, 2, 2, 2]
    assert added.set_aside == 3 and "read as Europe/Berlin: 1." in " ".join(added.notes)
    logs = empty_logs(tmp_path)
    logs.check_again()
    assert trace_table(logs).time.dt.strftime("%d %H:%M").tolist() == ["01 00:30", *["01 23:30"] * 4]


@pytest.mark.slow
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "suffix", [".jsonl", ".json", ".csv", ".tsv", ".parquet", ".xlsx", ".yaml", ".log.1"]
)
def test_every_format_in_a_folder(tmp_path, suffix, packed):
    rows = [row(n, feedback="down" if n == 2 else "up") for n in range(3)]
    path = tmp_path / "logs" / "march" / f"a{suffix}"
    flat = pd.DataFrame(rows).assign(contexts=lambda frame: frame.contexts.map(json.dumps))
    write(path, rows)
    {
        ".json": lambda: path.write_text(json.dumps(rows, indent=2)),
        ".yaml": lambda: path.write_text(json.dumps(rows)),
        ".csv": lambda: flat.to_csv(path, index=False),
        ".tsv": lambda: flat.to_csv(path, index=False, sep="\t"),
        ".xlsx": lambda: flat.to_excel(path, index=False),
        ".parquet": lambda: pd.DataFrame(rows).astype({"timestamp": "datetime64[ns, UTC]"}).to_parquet(path),
    }.get(suffix, str)()
    if packed:
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    (path.parent / "README.md").write_text("Not a log.")
    logs = empty_logs(tmp_path)
    assert logs.add([tmp_path / "logs"]).set_aside == 0
    table = trace_table(logs)
    assert table.trace_id.tolist() == ["req-1-0", "req-1-1", "req-1-2"]
    assert table.feedback.tolist() == ["up", "up", "down"]
    assert logs.traces(table.id)[table.id[0]].retrieved[0].text == rows[0]["contexts"][0]


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
def test_overlapping_unordered_exports_add_each_trace_once(tmp_path, named, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 1)
    monkeypatch.setattr("ragaudit.core.parallel._WORTH_PROCESSES", 1000)
    every = [row(n, day) | ({} if named else {"trace_id": None}) for day in (1, 2, 3) for n in range(300)]
    chance, logs = random.Random(1), empty_logs(tmp_path)
    files = [write(tmp_path / f"{n}.jsonl", chance.sample(every[n : n + 500], 500)) for n in (400, 0, 200)]
    assert [logs.add(some).added for some in (files[:1], files[1:], files)] == [500, 400, 0]
    assert trace_table(logs).day.value_counts().tolist() == [300, 300, 300]


@pytest.mark.slow
def test_pieces_that_go_to_other_processes_keep_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 1)
    table, added = read(tmp_path, ["{" if n == 1900 else row(n) for n in range(2000)])
    assert len(table) == 1999 and "line 1901," in added.bad_rows[0]


def test_every_occurrence_counts(tmp_path):
    same, logs = row(0, trace_id=None), empty_logs(tmp_path)
    assert logs.add([write(tmp_path / "a.jsonl", [same] * 3)]).added == 3
    assert logs.add([write(tmp_path / "b.jsonl", [same] * 4)]).added == 1
    numbered = [
        write(tmp_path / f"{day}.jsonl", [row(0, day, trace_id=None, id=1, question="Hi?")]) for day in (2, 3)
    ]
    assert logs.add(numbered).added == 2
    assert trace_table(logs).trace_id.tolist()[2:] == ["a.jsonl, line 3", "b.jsonl, line 4", "1", "1"]


def test_a_short_id_may_come_again_on_another_day(tmp_path):
    rows = [row(0, day, trace_id="req-1", question="Hi?") for day in (1, 1, 2)]
    rows += [row(0, trace_id=None, id=name) for name in ("a", "b", "b")]
    assert sorted(read(tmp_path, rows)[0].trace_id) == ["a", "b", "req-1", "req-1"]


def test_spans_keep_their_user_release_and_feedback(tmp_path):
    export = {
        "id": "t1",
        "timestamp": "2026-03-01T10:00:00Z",
        "name": "ask",
        "input": "Open?",
        "output": "Yes.",
    }
    export |= {"sessionId": "s", "userId": "ann", "release": "2.0"}
    export["scores"] = [{"name": "toxicity", "value": 1}, {"name": "user-feedback", "value": 0}]
    table, _ = read(tmp_path, [export], "langfuse.jsonl.gz")
    assert table.loc[0, ["trace_id", "conversation", "version", "feedback"]].tolist() == [
        "t1",
        "s",
        "2.0",
        "down",
    ]
    logs = empty_logs(tmp_path)
    assert count(logs, what_to_forget(logs, "ann", None, None)) == 1


def test_feedback_that_comes_later_is_kept_in_either_order(tmp_path):
    logs = empty_logs(tmp_path)
    early, late = (
        write(tmp_path / "a.jsonl", [row(0)]),
        write(tmp_path / "b.jsonl", [row(0, feedback="down")]),
    )
    assert [(each.added, each.updated) for each in map(logs.add, ([early], [late], [early]))] == [
        (1, 0),
        (0, 1),
        (0, 0),
    ]
    assert trace_table(logs).feedback.tolist() == ["down"]


def test_bad_lines_are_set_aside_with_their_place(tmp_path):
    rows = ['{"cut', row(1), "7", row(2, latency_s="ann@example.org"), {"answer": "x"}, "[" * 5000, row(3)]
    table, added = read(tmp_path, rows, "log.jsonl.gz")
    assert table.trace_id.tolist() == ["req-1-1", "req-1-3"] and added.set_aside == 5
    for number, problem in zip((1, 3, 4, 5, 6), added.bad_rows, strict=True):
        assert "log.jsonl.gz" in problem and f"line {number}" in problem and "ann@" not in problem


def test_bad_csv_rows_cost_only_themselves(tmp_path):
    path = tmp_path / "log.csv"
    with path.open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["trace_id", "timestamp", "question", "answer"])
        for number, bad in enumerate(['x,2026-03-01,"cut\n', "a,b,c,d,e\n", "x,2026-03-01,Short?\n", ""]):
            out.writerow([number, "2026-03-01", "When, then?", "Two\nlines"])
            file.write(bad)
    logs = empty_logs(tmp_path)
    added = logs.add([path])
    assert sorted(trace_table(logs).trace_id) == ["0", "1", "2", "3"]
    assert [each.split(", ")[1][:5] for each in added.bad_rows] == ["row 3", "row 5", "row 7"]


@pytest.mark.slow
def test_an_archive_that_is_cut_short_gives_what_it_has(tmp_path):
    path = write(tmp_path / "log.jsonl.gz", map(row, range(3000)))
    path.write_bytes(path.read_bytes()[:-2000])
    added = empty_logs(tmp_path).add([path])
    assert added.added > 2000 and "could not be read to its end" in added.bad_rows[-1]


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        ([row(0, timestamp=None)], {}, "has no time"),
        ([{"frage": "Wann?", "answer": GOOD}], {}, "there is no question"),
        ([row(0, plan="free")], {"dimensions.plan": "plam"}, "Did you mean 'plan'"),
    ],
)
def test_a_log_that_cannot_be_read_stores_nothing(tmp_path, rows, columns, message):
    with pytest.raises(RagauditError, match=message):
        read(tmp_path, rows, columns=columns)
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_conversation_is_one_cluster(tmp_path):
    history = [{"role": "user", "content": row(2)["question"]}, {"role": "assistant", "content": GOOD}]
    rows = [row(0, session_id="s"), row(1, session_id="s"), row(2), row(3, history=history)]
    table, _ = read(tmp_path, [*rows, row(4, question="Same?"), row(5, question="Same?")])
    assert table.cluster.factorize()[0].tolist() == [0, 0, 1, 1, 2, 3]


@pytest.mark.parametrize("text", ["04.03.2026 17:30", "4 Mar 2026 17:30:00", "2026/03/04 17:30"])
def test_a_time_as_a_spreadsheet_writes_it(text):
    assert as_time(text).isoformat() == "2026-03-04T17:30:00"


def test_a_date_that_may_be_two_days_is_refused():
    with pytest.raises(ValueError, match="the day or the month first"):
        as_time("03/04/2026 17:30")


@pytest.mark.parametrize(
    ("encoding", "stray"), [("cp1252", b""), ("utf-16", b""), ("utf-8-sig", b""), ("utf-8", b"\xe9")]
)
def test_a_csv_log_keeps_accents_that_come_late(tmp_path, encoding, stray):
    asked = "Où est le café près de l'écluse, et à quelle heure ferme-t-il en été ?"
    lines = [f"{n},2026-03-01,When?,{'Soon. ' * 9000}STRAY\n" for n in range(20)]
    text = "".join(["trace_id,timestamp,question,answer\n", *lines, f'last,2026-03-01,"{asked}",Là.\n'])
    (tmp_path / "log.csv").write_bytes(text.encode(encoding).replace(b"STRAY", stray, 1))
    logs = empty_logs(tmp_path)
    assert logs.add([tmp_path / "log.csv"]).added == 21
    assert list(logs.questions(logs.with_trace_id("last")).values()) == [asked]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_long_csv_log_in_a_wide_encoding(tmp_path, encoding):
    lines = [f"{n},2026-03-01,Wo liegt München?,In Bayern.\n" for n in range(2500)]
    (tmp_path / "log.csv").write_text("".join(["trace_id,timestamp,question,answer\n", *lines]), encoding)
    logs = empty_logs(tmp_path)
    assert logs.add([tmp_path / "log.csv"]).added == 2500
    assert list(logs.questions(logs.with_trace_id("2499")).values()) == ["Wo liegt München?"]
