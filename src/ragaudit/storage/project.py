"""Where an evaluation project keeps things."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ragaudit.core.errors import RagauditError
from ragaudit.storage.git import repository
from ragaudit.storage.store import merge_stores

# Stage outputs, relative to the project, as dvc.yaml names them.
PINS = "results/pins"
CORPUS_TEXT = "results/corpus.jsonl"
DEV = "results/dataset/dev.jsonl"
HELDOUT = "results/dataset/heldout.jsonl"
CHECKS = "results/dataset/checks.json"
DRAFT = "results/draft.json"
CLOSED_BOOK = "results/closed_book.json"
VALIDATION = "results/validation.json"
INPUTS = "results/inputs.json"
METRICS = "results/metrics"
# The stored replies behind the results: the system's in DVC's cache, and the small rest in git.
ANSWERS_FOLDER = "results/answers"
REPLIES_FOLDER = "results/replies"


def pin_file(stage: str, variant: str | None = None) -> str:
    return f"{PINS}/{stage}/{variant}.json" if variant else f"{PINS}/{stage}.json"


def traces_file(variant: str) -> str:
    return f"results/runs/{variant}/traces.jsonl"


def answers_file(variant: str) -> str:
    return f"{ANSWERS_FOLDER}/{variant}.jsonl"


def replies_file(stage: str, variant: str | None = None) -> str:
    return f"{REPLIES_FOLDER}/{stage}/{variant}.jsonl" if variant else f"{REPLIES_FOLDER}/{stage}.jsonl"


def manifest_file(variant: str) -> str:
    return f"results/runs/{variant}/manifest.json"


def scores_file(variant: str) -> str:
    return f"results/scores/{variant}/scores.jsonl"


def scoring_file(variant: str) -> str:
    """Which judges scored the run, and what that cost."""
    return f"results/scores/{variant}/scoring.json"


def metrics_file(variant: str) -> str:
    return f"{METRICS}/{variant}.json"


@cache
def _local_folder(home: Path) -> Path:
    """A linked worktree uses the folder of the main one."""
    own = home / ".ragaudit"
    # Only there is .git a file, so that most projects need not ask git.
    if not any((folder / ".git").is_file() for folder in (home, *home.parents)):
        return own
    repo = repository(home)
    if repo is None or repo.own == repo.common:
        return own
    shared = repo.main_worktree() / repo.prefix / ".ragaudit"
    # The branch that is checked out there may not have this project, nor its .gitignore.
    if not (shared / ".gitignore").exists():
        shared.mkdir(parents=True, exist_ok=True)
        (shared / ".gitignore").write_text("*\n")
    if own.is_dir():
        merge_stores(own, shared)
    return shared


@dataclass(frozen=True)
class Project:
    """`root` holds the files being evaluated; `home` holds what outlives an experiment.

    They differ only in temporary and queued experiments, which DVC runs in a copy.
    """

    root: Path
    home: Path

    @classmethod
    def at(cls, root: Path) -> "Project":
        root = root.resolve()
        home = Path(os.environ.get("DVC_ROOT") or root).resolve()
        return cls(root, home if root.is_relative_to(home / ".dvc" / "tmp") else root)

    @classmethod
    def nearest(cls) -> "Project | None":
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                return cls.at(folder)
        return None

    @classmethod
    def find(cls) -> "Project":
        if project := cls.nearest():
            return project
        raise RagauditError(
            f"{Path.cwd()} is not in a project: no folder from here up has params.yaml and dvc.yaml. "
            "Go to your project, or make one with `ragaudit init DIR`."
        )

    @property
    def corpus(self) -> Path:
        return self.root / "corpus"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def cases(self) -> Path:
        return self.data / "cases.jsonl"

    @property
    def local(self) -> Path:
        """Ignored by git and DVC, and shared by every experiment and worktree on this machine."""
        return _local_folder(self.home)

    @property
    def kept_runs(self) -> Path:
        return self.local / "runs"
