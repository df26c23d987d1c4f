"""Fictional production logs."""

import gzip
import json
from contextlib import contextmanager

from ragaudit.config.production import ProductionSettings
from ragaudit.pipeline.panels import open_panel
from ragaudit.production.opening import read_logs
from ragaudit.production.state import Folder
from ragaudit.production.store import Logs

GOOD, WRONG = "The ferry leaves at 9:15.", "The ferry leaves at 11:40."


def row(number, day=1, **more):
    return {
        "trace_id": f"req-{day}-{number}",
        "timestamp": f"2026-03-{day:02}T{number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}Z",
        "question": f"When does ferry {number} leave on day {day}?",
        "answer": GOOD,
        "contexts": ["The ferry leaves at 9:15 from the north pier."],
    } | more


def write(path, rows):
    content = "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in rows).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def empty_logs(folder, **settings):
    return Logs(Folder(folder / "production"), ProductionSettings(**settings))


@contextmanager
def judged_logs(path, **settings):
    panel = open_panel(None, None, path.parent / "cache")
    with read_logs([path], panel, ProductionSettings(**settings)) as (logs, _):
        yield logs
