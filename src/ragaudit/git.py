"""The few things that we ask of git."""

import subprocess
from pathlib import Path

from ragaudit.errors import RagauditError


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, check=False)
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()
        raise RagauditError(f"`git {' '.join(arguments)}` failed in {folder}: {message}")
    return done.stdout


def ask_git(folder: Path, *arguments: str) -> str | None:
    """Git's answer, or None where it has none: no repository, no commit, no such setting."""
    try:
        return git(folder, *arguments).decode(errors="replace").strip() or None
    except RagauditError:
        return None
