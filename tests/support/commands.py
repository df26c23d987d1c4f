"""Running ragaudit, dvc and git as a user does."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).parents[2]


def environment(**extra):
    return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "DVC_NO_ANALYTICS": "1", **extra}


def run_until_exit(command, **options):
    """Its output goes to files. A pipe stays open for as long as any process that it left behind."""
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        done = subprocess.run(
            [str(part) for part in command], stdout=stdout, stderr=stderr, check=False, **options
        )
        stdout.seek(0)
        stderr.seek(0)
        done.stdout, done.stderr = stdout.read(), stderr.read()
    return done


def run(*command, cwd=None, expect=0, env=None):
    """The finished process, with `.output` holding both streams. `expect=None` allows any exit status."""
    done = run_until_exit(
        command, cwd=cwd, env=environment(**(env or {})), stdin=subprocess.DEVNULL, timeout=900
    )
    done.output = done.stdout + done.stderr
    assert "Traceback (most recent call last)" not in done.output, done.output
    assert expect is None or done.returncode == expect, done.output
    return done


def ragaudit(*arguments, **options):
    return run("ragaudit", *arguments, **options)


def dvc(*arguments, **options):
    return run("dvc", *arguments, **options)


@contextmanager
def ending_queue_workers(root):
    """DVC's workers outlive `exp run --run-all`, and one that misses the message to stop never ends."""
    try:
        yield
    finally:
        for path in (root / ".dvc/tmp/exps/celery").glob("dvc-exp-worker-*.json"):
            worker = json.loads(path.read_text())
            if worker["returncode"] is None:
                with suppress(ProcessLookupError):
                    os.kill(worker["pid"], signal.SIGKILL)


def git(*arguments, **options):
    return run("git", "-c", "user.name=tester", "-c", "user.email=tester@localhost", *arguments, **options)


def commit_all(root, message="Evaluate"):
    git("add", "-A", cwd=root)
    git("commit", "-q", "--allow-empty", "-m", message, cwd=root)


def stages_run(done):
    """The stages that a `dvc repro` really ran, but for the two that always run."""
    lines = done.stdout.splitlines()
    return {line.split("'")[1] for line in lines if line.startswith("Running stage")} - {"pins", "report"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
