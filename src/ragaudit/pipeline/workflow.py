"""The GitHub Actions workflow that runs the gate, and where it gets ragaudit from.

ragaudit is in no package index, so its bare name would install somebody else's code.
"""

import json
import os
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.files import digest, write_bytes
from ragaudit.storage.git import ask_git

_FOLDER = ".github/workflows"
_SOURCE_LINE = re.compile(r"(?m)^( +RAGAUDIT_SOURCE:)[^\r\n]*")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


class Workflow(NamedTuple):
    """`advice` is what the user must still do for it to run."""

    path: Path
    advice: str | None


class _Source(NamedTuple):
    """What pip should install, which is empty if CI cannot get it."""

    requirement: str = ""
    advice: str | None = None


def _remote(url: str, suffix: str = "", vcs: str = "") -> _Source:
    if scp_style := re.fullmatch(r"(?:[^/@]+@)?([^/:]{2,}):(?!//)/?(.+)", url):
        url = f"ssh://{scp_style[1]}/{scp_style[2]}"
    parts = urlsplit(url)
    if parts.scheme not in ("https", "http", "ssh") or parts.hostname in _THIS_MACHINE:
        return _Source()
    by_ssh = parts.scheme == "ssh"
    address = f"https://{parts.hostname}" if by_ssh else f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    needed_login = by_ssh or "@" in parts.netloc or parts.query
    advice = "has no credentials. If that address needs a login, give the job one." if needed_login else None
    return _Source(f"{vcs}{'+' * bool(vcs)}{address}{parts.path}{suffix}", advice)


def _local(path: Path, root: Path, top: Path, commit: str | None) -> _Source:
    if not commit and path.is_relative_to(top) and ask_git(top, "ls-files", "--", f":(literal){path}"):
        return _Source(f"./{Path(os.path.relpath(path, root)).as_posix()}")
    # A clone of ragaudit's own repository: CI gets the same commit from where that came from.
    if not (path / ".git").exists() or not (origin := ask_git(path, "config", "remote.origin.url")):
        return _Source()
    commit = commit or ask_git(path, "rev-parse", "HEAD") or "HEAD"
    source = _remote(origin, f"@{commit}", "git")
    if source.requirement and not ask_git(path, "branch", "--remotes", "--contains", commit):
        return source._replace(advice="names a commit that is only on this machine. Push it.")
    return source


def _source(root: Path, top: Path) -> _Source:
    """Where this ragaudit was installed from, as pip recorded it."""
    recorded = json.loads(distribution("ragaudit").read_text("direct_url.json") or "{}")
    url, vcs = recorded.get("url", ""), recorded.get("vcs_info", {})
    if url.startswith("file:"):
        from urllib.request import url2pathname

        return _local(Path(url2pathname(urlsplit(url).path)).resolve(), root, top, vcs.get("commit_id"))
    commit = f"@{vcs['commit_id']}" if vcs else ""
    folder = f"#subdirectory={recorded['subdirectory']}" if "subdirectory" in recorded else ""
    return _remote(url, commit + folder, vcs.get("vcs", ""))


def _place(root: Path) -> tuple[Path, str, Path]:
    """The repository's root, the project's folder in it, and its workflow. GitHub looks nowhere else."""
    top = Path(ask_git(root, "rev-parse", "--show-toplevel") or root).resolve()
    folder = root.relative_to(top).as_posix()
    name = re.sub(r"[^\w-]+", "-", folder, flags=re.ASCII)
    name = "" if folder == "." else f"-{name}" if name == folder else f"-{name}-{digest(folder)[:6]}"
    return top, folder, top / _FOLDER / f"ragaudit{name}.yml"


def _advice(path: Path, source: _Source) -> str | None:
    if source.requirement:
        return source.advice and f"RAGAUDIT_SOURCE in {path} {source.advice}"
    return (
        f"CI cannot get ragaudit from where you installed it. In {path}, set RAGAUDIT_SOURCE to its git URL "
        "(git+https://HOST/OWNER/ragaudit@COMMIT), or to the path of a wheel that you commit."
    )


def _write(path: Path, text: str, source: _Source) -> Workflow:
    write_bytes(
        path, _SOURCE_LINE.sub(lambda line: f"{line[1]} {json.dumps(source.requirement)}", text).encode()
    )
    return Workflow(path, _advice(path, source))


def create_workflow(root: Path) -> Workflow:
    """For the project in `root`, which is in a git repository already. It overwrites nothing."""
    root = root.resolve()
    top, folder, path = _place(root)
    if path.exists():
        return Workflow(path, f"{path} exists, and was left as it is.")
    text = (BUNDLE / "template/gate-workflow.yml").read_text(encoding="utf-8")
    if folder != ".":
        text = text.replace(
            "\nname: ragaudit\n", f"\nname: {json.dumps(f'ragaudit {folder}', ensure_ascii=False)}\n"
        )
        text = text.replace(
            "working-directory: .", f"working-directory: {json.dumps(folder, ensure_ascii=False)}"
        )
    return _write(path, text, _source(root, top))


def upgrade_workflow(root: Path) -> Workflow | None:
    """Have the project's workflow install this ragaudit, and keep the user's edits. None if it does."""
    root = root.resolve()
    top, folder, path = _place(root)
    moved = top / _FOLDER / "ragaudit.yml"
    runs_here = rf"(?m)working-directory: [\"']?(\./)?{re.escape(folder)}/?[\"']?\s*$"
    if not path.exists() and moved.exists() and re.search(runs_here, moved.read_text(encoding="utf-8")):
        path = moved
    if not path.exists():
        # One inside a subfolder never ran. A project with none has chosen another CI.
        return create_workflow(root) if (root / _FOLDER / "ragaudit.yml").exists() else None
    text, source = path.read_bytes().decode(), _source(root, top)
    if not source.requirement:
        return Workflow(path, _advice(path, source)) if "vars.RAGAUDIT_SOURCE" in text else None
    is_current = json.dumps(source.requirement) in text or not _SOURCE_LINE.search(text)
    return None if is_current else _write(path, text, source)
