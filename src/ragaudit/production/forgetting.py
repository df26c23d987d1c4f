"""Removing a user's or a period's traces from all that a project stores."""

import shutil
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Trace
from ragaudit.production.checks import user_number
from ragaudit.production.copies import Copies, mentioned_ids
from ragaudit.production.masking import masked
from ragaudit.production.state import Forgotten
from ragaudit.production.store import Logs, read_columns, rewrite
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import Project


@dataclass(frozen=True, kw_only=True)
class Removed:
    traces: int
    # Traces that name no user, and so cannot be found by one.
    without_user: int
    cases: list[str]
    # Of the project, changed or deleted: labels, notes, reviews, imports, results.
    files: list[str]
    # By file, the commits that hold a version from before.
    still_in_git: dict[str, list[str]]
    still_in_judges: list[str]
    # What the logs were read from. These are the user's own.
    log_files: list[str]


def what_to_forget(logs: Logs, user: str | None, since: date | None, until: date | None) -> Forgotten:
    """Both days are included. What happens from now on is not forgotten."""
    if not (user or since or until):
        raise RagauditError("Say whose traces, or which days: --user ID, --since DAY, --until DAY.")
    if since and until and since > until:
        raise RagauditError(f"--since {since} is after --until {until}. Swap them.")
    start, end = (day and datetime.combine(day, time(), logs.settings.zone) for day in (since, until))
    # A server's clock may be ahead of this one.
    stored = read_columns(logs.folder.parts(), ["time"])["time"].to_pandas().max()
    now = max(datetime.now(UTC), stored.to_pydatetime()) if stored == stored else datetime.now(UTC)
    end = min(end + timedelta(days=1), now + timedelta(seconds=1)) if end else now + timedelta(seconds=1)
    return Forgotten(user=user_number(user) if user else None, since=start, until=end)


def count(logs: Logs, which: Forgotten) -> int:
    return int(which.among(read_columns(logs.folder.parts(), ["time", "user"])).sum())


def _from_scores(logs: Logs, ids: np.ndarray) -> None:
    for path in logs.folder.scores.glob("*.parquet"):
        with pq.ParquetFile(path) as file:
            kept = ~np.isin(file.read(["id"])["id"].to_numpy(), ids)
        rewrite(path, kept)


def _in_git(project: Project, paths: list[Path]) -> dict[str, list[str]]:
    """On any branch, stash or experiment, and `staged` for the index."""
    names = {path.relative_to(project.home).as_posix() for path in paths if path.is_relative_to(project.home)}
    found: defaultdict[str, list[str]] = defaultdict(list)
    options = ["--all", "--reflog", "--relative", "--name-only", "--diff-filter=AM", "--format=commit %h"]
    commit = ""
    for line in (ask_git(project.home, "-c", "core.quotePath=off", "log", *options) or "").splitlines():
        if line.startswith("commit "):
            commit = line.split()[1]
        elif line in names:
            found[line].append(commit)
    for name in (
        names.intersection((ask_git(project.home, "ls-files", "-z") or "").split("\0")) - found.keys()
    ):
        found[name].append("staged")
    return dict(sorted(found.items()))


def forget(project: Project, logs: Logs, which: Forgotten) -> Removed:
    """The logs go last, so that after a kill the same command still finds the copies."""
    with logs.changing():
        parts, state = logs.folder.parts(), logs.folder.state()
        table = read_columns(parts, ["id", "trace_id", "time", "user"])
        gone = which.among(table)
        rows = table.filter(gone).select(["id", "trace_id"]).to_pandas()
        copied: defaultdict[str, list[Trace]] = defaultdict(list)
        for _, trace in logs.unmasked(rows.id[rows.trace_id.isin(mentioned_ids(project))]):
            copy = masked(trace)
            copied[copy.trace_id or ""].append(copy)
        copies = Copies(project, copied)
        changed = copies.remove()

        state.forgotten.append(which)
        for file in state.files.values():
            # Nobody knows whose a bad row was, so what its message quotes goes too.
            file.bad_rows = [problem.partition(": ")[0] for problem in file.bad_rows]
        logs.folder.save(state)
        if gone.any():
            _from_scores(logs, rows.id.to_numpy())
            # All else is worked out from the traces, and is made again when it is needed.
            for path in set(logs.folder.path.glob("*/")) - {logs.folder.traces, logs.folder.scores}:
                shutil.rmtree(path)
            for path in logs.folder.path.glob("*/*.partial"):
                path.unlink()
            bounds = np.searchsorted(table["part"].to_numpy(), range(len(parts) + 1))
            for index, part in enumerate(parts):
                rewrite(part, ~gone[bounds[index] : bounds[index + 1]])
    sources = [project.home / name for name in state.files] if gone.any() else []
    shown = [path for path in changed if path.is_relative_to(project.home) and ".git" not in path.parts]
    return Removed(
        traces=len(rows),
        without_user=table["user"].null_count if which.user is not None else 0,
        cases=sorted(copies.cases),
        files=[path.relative_to(project.home).as_posix() for path in shown],
        still_in_git=_in_git(project, [*changed, *sources]),
        still_in_judges=copies.in_judges(),
        log_files=[str(path) for path in sources if path.exists()],
    )
