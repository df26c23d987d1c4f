"""Making a project, and keeping its dvc.yaml in step with the installed ragaudit."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from ragaudit import __version__
from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, write_bytes
from ragaudit.pipeline.workflow import Workflow, create_workflow
from ragaudit.storage.git import ask_git, git
from ragaudit.storage.project import Project

_STAMP = re.compile(rb"# ragaudit pipeline (\d+)")


def _project_files(example: bool) -> dict[str, Path]:
    """Where each file goes in the project, and where it comes from."""
    files = {"dvc.yaml": BUNDLE / "dvc.yaml"}
    files["params.yaml"] = BUNDLE / ("params.yaml" if example else "template/params.yaml")
    for folder in ("corpus", "data") if example else ("data/judges",):
        found = (path for path in (BUNDLE / folder).rglob("*") if path.is_file())
        files |= {path.relative_to(BUNDLE).as_posix(): path for path in found}
    return files


def _add_lines(path: Path, wanted: list[bytes]) -> bool:
    """Append those that the file lacks, and say whether there were any."""
    lines = path.read_bytes().splitlines() if path.exists() else []
    if missing := [line for line in wanted if line not in lines]:
        write_bytes(path, b"\n".join([*lines, *missing, b""]))
    return bool(missing)


def add_git_rules(root: Path) -> list[str]:
    """Returns the names of the files that lacked some."""
    return [
        f".{name}"
        for name in ("gitignore", "gitattributes")
        if _add_lines(root / f".{name}", (BUNDLE / "template" / name).read_bytes().splitlines())
    ]


def define_merge_driver(project: Project) -> None:
    """Tell this clone how to merge results and cases: a clone does not get git's settings."""
    home = project.home
    if not (answer := ask_git(home, "rev-parse", "--git-path", "info/attributes", "--show-prefix")):
        return
    python = shlex.quote(Path(sys.executable).as_posix()).replace("%", "%%")
    drivers = {
        "ragaudit": "true",  # leaves our side as it is
        "ragaudit-cases": f"{python} -P -m ragaudit.dataset.merging %O %A %B "
        "|| git merge-file -L ours -L base -L theirs %A %O %B",
    }
    for name, command in drivers.items():
        if ask_git(home, "config", f"merge.{name}.driver") != command:
            ask_git(home, "config", f"merge.{name}.driver", command)
    # Not in .gitattributes, whose `union` must still merge two imports where the driver is not defined.
    attributes, *prefix = answer.splitlines()
    pattern = re.sub(r"[*?[]", r"[\g<0>]", f"/{''.join(prefix)}data/cases.jsonl")
    _add_lines(
        home / attributes, [f"{json.dumps(pattern, ensure_ascii=False)} merge=ragaudit-cases".encode()]
    )


def _start_dvc(root: Path, in_subfolder: bool) -> None:
    command = [sys.executable, "-m", "dvc", "init", "--quiet", *(["--subdir"] if in_subfolder else [])]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RagauditError(
            f"`dvc init` failed in {root}: {done.stderr.strip() or 'is the folder ignored by git?'}"
        )
    write_bytes(root / ".dvc/config", b"[core]\n    analytics = false\n    check_update = false\n")


def require_room(root: Path, *, example: bool) -> None:
    if shutil.which("git") is None:
        raise RagauditError("git is not on PATH, and a project needs it. Install git.")
    if taken := [name for name in _project_files(example) if (root / name).exists()]:
        raise RagauditError(f"{root / taken[0]} exists, and init overwrites nothing. Choose another folder.")


def _with_system(params: str, system: Json) -> str:
    """The template's params.yaml, with this block in place of all that stands before the variants."""
    import yaml

    block = yaml.safe_dump({"system": system}, sort_keys=False, allow_unicode=True, width=1000)
    rest = params[params.index("# Each variant") :].replace("  # one_passage: {retrieval: {top_n: 1}}\n", "")
    return f"# The system under test. See docs/systems/http.md in ragaudit's repository.\n{block}\n{rest}"


def create_project(root: Path, *, example: bool, system: Json | None = None) -> tuple[bool, Workflow]:
    """Fill `root`, overwriting nothing. True if it is a new repository, which then has its first commit."""
    require_room(root, example=example)
    files = _project_files(example)
    for folder in ("corpus", "data"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    # Inside an application's repository the project joins it, so that the gate sees the same commits.
    is_within = ask_git(root, "rev-parse", "--show-prefix") or ask_git(root, "rev-parse", "HEAD")
    is_new = not is_within or ask_git(root, "check-ignore", ".") is not None
    if is_new:
        git(root, "init", "--quiet")
    if not (root / ".dvc").is_dir():
        _start_dvc(root, in_subfolder=ask_git(root, "rev-parse", "--show-prefix") is not None)
    for name, source in files.items():
        write_bytes(root / name, source.read_bytes())
    if system:
        write_bytes(
            root / "params.yaml", _with_system(files["params.yaml"].read_text("utf-8"), system).encode()
        )
    empty = [] if example else ["corpus/.gitkeep", "data/cases.jsonl"]
    for name in empty:
        (root / name).touch()
    add_git_rules(root)
    define_merge_driver(Project.at(root))
    workflow = create_workflow(root)
    if is_new:
        # `dvc exp run` needs a commit to start from.
        git(
            root,
            "add",
            "--",
            *files,
            *empty,
            str(workflow.path),
            ".dvc",
            ".dvcignore",
            ".gitignore",
            ".gitattributes",
        )
        has_identity = ask_git(root, "var", "GIT_AUTHOR_IDENT") is not None
        identity = [] if has_identity else ["-c", "user.name=ragaudit", "-c", "user.email=ragaudit@localhost"]
        git(root, *identity, "commit", "--quiet", "-m", "Start a ragaudit project")
    return is_new, workflow


def _pipeline_version(path: Path) -> int | None:
    stamp = _STAMP.search(path.read_bytes())
    return int(stamp[1]) if stamp else None


def require_current_pipeline(project: Project) -> None:
    found, needed = _pipeline_version(project.root / "dvc.yaml"), _pipeline_version(BUNDLE / "dvc.yaml")
    if found != needed:
        raise RagauditError(
            f"dvc.yaml came from another version of ragaudit: it is pipeline {found or 'unknown'}, and "
            f"ragaudit {__version__} runs pipeline {needed}. Run `ragaudit upgrade` to rewrite it, or "
            "install the version that your team uses."
        )


def upgrade_pipeline(project: Project) -> Path | None:
    """Rewrite dvc.yaml. Returns where the old one was kept, if it differed."""
    path, current = project.root / "dvc.yaml", (BUNDLE / "dvc.yaml").read_bytes()
    if path.read_bytes() == current:
        return None
    kept = next(
        candidate for number in range(1, 10_000) if not (candidate := Path(f"{path}.old{number}")).exists()
    )
    write_bytes(kept, path.read_bytes())
    write_bytes(path, current)
    return kept
