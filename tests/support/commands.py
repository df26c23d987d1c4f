"""Running ragaudit, dvc and git as a user does."""

import os
import socket
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).parents[2]


def environment(**extra):
    return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "DVC_NO_ANALYTICS": "1", **extra}


def run(*command, cwd=None, expect=0, env=None):
    """The finished process, with `.output` holding both streams. `expect=None` allows any exit status."""
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=environment(**(env or {})),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    done.output = done.stdout + done.stderr
    assert "Traceback (most recent call last)" not in done.output, done.output
    assert expect is None or done.returncode == expect, done.output
    return done


def ragaudit(*arguments, **options):
    return run("ragaudit", *arguments, **options)


def dvc(*arguments, **options):
    return run("dvc", *arguments, **options)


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
