"""Timing whole processes."""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.support.commands import environment, run_until_exit


class Took(NamedTuple):
    seconds: float
    peak_mb: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def run_timed(*command: object, cwd: Path | None = None, allowed: tuple[int, ...] = (0,)) -> Took:
    """From start to exit, with the peak memory of its largest process."""
    with tempfile.NamedTemporaryFile("w+") as peak:
        # GNU time, because a child that Python forks starts with Python's own peak.
        timed = ["/usr/bin/time", "--quiet", "-f", "%M", "-o", peak.name, *command]
        start = time.perf_counter()
        done = run_until_exit(timed, cwd=cwd, env=environment())
        seconds = time.perf_counter() - start
        if done.returncode not in allowed:
            sys.exit(f"{command} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return Took(seconds, int(peak.read()) / 1024, done.stdout)


def row(what: str, figure: object) -> None:
    print(f"| {what} | {figure} |", flush=True)
