"""What `dvc exp apply` replaced in the workspace."""

import re
from collections.abc import Iterator

from ragaudit.core.files import write_bytes
from ragaudit.storage.git import ask_git, git
from ragaudit.storage.project import Project

# Here DVC keeps the commit that the last apply started from, and then a stash of the changes, if any.
_BEFORE_APPLY = "refs/exps/apply"


def _dropped_stashes(project: Project) -> list[str]:
    """Oldest first. Each apply drops the last one's stash, whose commit stays until git collects garbage."""
    dangling = ask_git(project.home, "fsck", "--connectivity-only", "--no-reflogs", "--no-progress") or ""
    commits = "\n".join(re.findall(r"commit ([0-9a-f]+)$", dangling, re.MULTILINE))
    selection = ["--no-walk", "--reverse", "--grep=dvc-exp-apply:", "--stdin"]
    return git(project.home, "rev-list", *selection, stdin=commits.encode()).decode().split()


def replaced_versions(project: Project, path: str) -> Iterator[tuple[str, bytes]]:
    """The id and content of the file before each apply since the last call."""
    last = (ask_git(project.home, "for-each-ref", "--format=%(objectname)", _BEFORE_APPLY) or "").split()
    record = project.local / "applied"
    seen = record.read_text().split() if record.exists() else []
    if not last or last[-1] in seen:
        return
    fresh = [commit for commit in (*_dropped_stashes(project), last[-1]) if commit not in seen]
    for commit in fresh:
        if blob := ask_git(project.home, "rev-parse", "--verify", "--quiet", f"{commit}:./{path}"):
            yield blob, git(project.home, "cat-file", "blob", blob)
    write_bytes(record, "\n".join(seen + fresh).encode())
