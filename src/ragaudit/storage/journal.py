"""Where the files of one kind of event are: under data/, in a journal inside the git directory, and in git.

An event counts in the worktree where it was made even if `git clean`, `git stash` or `dvc exp apply` took its
file. The exception is one that was committed only outside the history of HEAD: it belongs to another branch.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from ragaudit.core.files import write_bytes
from ragaudit.storage.git import Repository, ask_history, known_repository, read_blobs, worktrees
from ragaudit.storage.project import Project

# Within a journal, the copies that do not count there by themselves.
_ELSEWHERE = "elsewhere"


def event_files(folder: Path) -> set[str]:
    if not folder.is_dir():
        return set()
    return {name for name in os.listdir(folder) if name.endswith(".json") and name[0] != "."}  # noqa: PTH208


def _journal(git_dir: Path, repo: Repository) -> Path:
    """One repository may hold several projects."""
    return git_dir / "ragaudit" / repo.prefix / "journal"


def _journals(repo: Repository) -> list[Path]:
    return [_journal(git_dir, repo) for git_dir in (repo.common, *repo.common.glob("worktrees/*"))]


def _committed(
    home: Path, kinds: Sequence[str], commits: Sequence[str], *refs: str
) -> dict[tuple[str, str], str]:
    """By kind and name, the blob of each file in those commits or before them. `refs` are like --branches."""
    arguments = ["--objects", "--full-history", *refs, "--stdin", "--", *(f"data/{kind}" for kind in kinds)]
    listing = ask_history(home, "rev-list", *arguments, stdin="\n".join(commits).encode()) or ""
    objects = (line.partition(" ") for line in listing.splitlines())
    files = ((blob, *path.split("/")[-2:]) for blob, _, path in objects if path.endswith(".json"))
    return {(kind, name): blob for blob, kind, name in files}


def _visited(home: Path, *refs: str) -> list[str]:
    """Only the reflog tells a file that went with a deleted branch from one that `git clean` took."""
    return (ask_history(home, "rev-list", "--walk-reflogs", "--ignore-missing", *refs, "--") or "").split()


class EventFiles:
    def __init__(self, project: Project, kind: str) -> None:
        self.folder = project.home / "data" / kind
        self._home, self.kind = project.home, kind
        self._repo = repo = known_repository(project.home)
        self._journal = _journal(repo.own, repo) / kind if repo else self.folder
        # `git worktree remove` deletes a worktree's own journal, but not this.
        self._lasting = _journal(repo.common, repo) / kind / _ELSEWHERE if repo else self.folder
        self._asked: tuple[object, set[str]] = None, set()

    def write(self, name: str, content: bytes) -> None:
        linked = self._repo is not None and self._repo.own != self._repo.common
        for folder in dict.fromkeys([*[self._lasting] * linked, self._journal, self.folder]):
            write_bytes(folder / name, content)

    def read(self, name: str) -> tuple[bytes, Path]:
        try:
            return (path := self.folder / name).read_bytes(), path
        except FileNotFoundError:
            return (path := self._journal / name).read_bytes(), path

    def _of_other_branches(self, missing: set[str]) -> set[str]:
        if not (missing and self._repo):
            return set()
        # Asked on each key press, so git is run again only after it has changed the workspace.
        index = self._repo.own / "index"
        state = missing, index.exists() and index.stat().st_mtime_ns
        if state != self._asked[0]:
            home, kinds = self._home, [self.kind]
            anywhere = _committed(home, kinds, _visited(home, "HEAD"), "--branches")
            elsewhere = anywhere.keys() - _committed(home, kinds, ["HEAD"]).keys()
            self._asked = state, missing & {name for _, name in elsewhere}
        return self._asked[1]

    def counted(self) -> set[str]:
        present = event_files(self.folder)
        missing = event_files(self._journal) - present
        return present | (missing - self._of_other_branches(missing))

    def in_other(self, trees: Sequence[Path]) -> dict[Path, Path]:
        """This folder in each of the other worktrees."""
        within = self._repo.prefix / "data" / self.kind if self._repo else Path()
        return {tree: tree / within for tree in trees if tree / within != self.folder}

    def copies(self, trees: Sequence[Path]) -> list[Path]:
        """The folders that may hold these events, in every worktree and journal."""
        journals = [each / self.kind for each in _journals(self._repo)] if self._repo else []
        return [
            self.folder,
            *self.in_other(trees).values(),
            *journals,
            *(each / _ELSEWHERE for each in journals),
        ]

    def tidy(self) -> None:
        """Put back the files that count but are missing, so that they can be committed."""
        if self._repo is None:
            return
        present, copies = event_files(self.folder), event_files(self._journal)
        foreign = self._of_other_branches(copies - present)
        for name in copies - present - foreign:
            write_bytes(self.folder / name, (self._journal / name).read_bytes())
        # Git forgets a deleted branch in time, and its events would then pass for uncommitted.
        for name in foreign:
            write_bytes(self._lasting / name, (self._journal / name).read_bytes())
            (self._journal / name).unlink()
        for name in (event_files(self._lasting) & present) - copies:
            write_bytes(self._journal / name, (self._lasting / name).read_bytes())
        # Version 0.1.0 kept no lasting copy of what was made in a linked worktree.
        for journal in _journals(self._repo)[1:]:
            for folder in (journal / self.kind, journal / self.kind / _ELSEWHERE):
                for name in event_files(folder) - event_files(self._lasting):
                    write_bytes(self._lasting / name, (folder / name).read_bytes())


def others(project: Project, kinds: Sequence[str], *, fetched: bool = False) -> dict[str, dict[str, bytes]]:
    """By kind and name, each file in the repository that does not count here. `fetched` includes remotes."""
    home, found = project.home, {kind: dict[str, bytes]() for kind in kinds}
    if known_repository(home) is None:
        return found
    trees, known = worktrees(home), set[tuple[str, str]]()
    for kind in kinds:
        files = EventFiles(project, kind)
        counted = files.counted()
        paths = {
            name: folder / name
            for folder in files.copies(trees)[1:]
            for name in event_files(folder) - counted
        }
        found[kind] = {name: path.read_bytes() for name, path in paths.items()}
        known.update((kind, name) for name in (*counted, *paths))
    refs = ["--branches", *["--remotes"] * fetched]
    in_git = _committed(home, kinds, _visited(home, "HEAD", "refs/stash"), *refs)
    rest = [(kind, name) for kind, name in in_git.keys() - known if kind in found]
    for (kind, name), content in zip(rest, read_blobs(home, [in_git[each] for each in rest]), strict=True):
        if content:
            found[kind][name] = content
    return found


def everywhere(project: Project, kinds: Sequence[str]) -> dict[str, list[bytes]]:
    """By kind, the content of every file that anyone made on this machine, or committed on a local branch."""
    found = {}
    for kind, absent in others(project, kinds).items():
        files = EventFiles(project, kind)
        found[kind] = [*(files.read(name)[0] for name in files.counted()), *absent.values()]
    return found


def restore_events(project: Project) -> None:
    """Put back events of every kind. An experiment that runs in a copy leaves the workspace alone."""
    if (repo := known_repository(project.home)) and project.root == project.home:
        for kind in {folder.name for journal in _journals(repo) for folder in journal.glob("*/")}:
            EventFiles(project, kind).tidy()
