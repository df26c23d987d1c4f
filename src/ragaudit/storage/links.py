"""Private links to the dashboard. Only their hashes are kept, on this machine and out of git."""

import os
import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from unicodedata import normalize

from ragaudit.core.errors import RagauditError, quoted, suggest
from ragaudit.core.files import digest
from ragaudit.core.stored import Record
from ragaudit.storage.events import current_person
from ragaudit.storage.project import Project

# The query parameter that carries a link's key.
KEY = "key"
# How the server tells a session whose link opened it. A client's own is removed.
GUEST_HEADER = "x-ragaudit-guest"
MAX_NAME = 80


class Invitation(Record):
    name: str
    at: str


def new_key() -> str:
    """256 random bits, so that a quick hash is enough. In hex, which no mail or chat program alters."""
    return secrets.token_hex(32)


def key_hash(key: str) -> str:
    return digest(key)


def _same_person(name: str, other: str) -> bool:
    first, second = (normalize("NFKC", each).casefold().split() for each in (name, other))
    return first == second


class Invitations:
    """One file for each invitation, named by the hash of its key. Revoking it deletes the file."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.local / "links"

    def are_required(self) -> bool:
        """Also after the last is revoked: a tunnel may still be open, and its guest must not be the owner."""
        return self._folder.exists()

    def require(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / ".gitignore").write_text("*\n")

    def _file(self, key: str) -> Path:
        return self._folder / f"{key_hash(key)}.json"

    def find(self, key: str) -> Invitation | None:
        try:
            return Invitation.load(self._file(key))
        except (OSError, RagauditError):
            return None

    def _stored(self) -> dict[Path, Invitation]:
        found = {}
        for path in self._folder.glob("*.json"):
            with suppress(FileNotFoundError, RagauditError):  # just revoked, or damaged and so opens nothing
                found[path] = Invitation.load(path)
        return found

    def invitations(self) -> list[Invitation]:
        return sorted(self._stored().values(), key=lambda each: (each.at, each.name))

    def guest_name(self, typed: str) -> str:
        """As their work is filed: one spelling for each person, and never the owner's."""
        name = " ".join(typed.split())
        if not (any(map(str.isalnum, name)) and name.isprintable() and len(name) <= MAX_NAME):
            raise RagauditError(
                f"--invite takes a person's name of up to {MAX_NAME} characters, not {typed[:100]!r}."
            )
        if _same_person(name, current_person(self._project).name):
            raise RagauditError(
                f"{quoted(name)} is your own name, so each of you could undo the other's work. Invite them "
                "under another."
            )
        return next((each.name for each in self.invitations() if _same_person(each.name, name)), name)

    def invite(self, name: str) -> str:
        """The key of a new link, which cannot be had again. The person's earlier links go on working."""
        invitation = Invitation(
            name=self.guest_name(name), at=datetime.now(UTC).isoformat(timespec="seconds")
        )
        self.require()
        invitation.save(self._file(key := new_key()))
        return key

    def revoke(self, names: Sequence[str]) -> Counter[str]:
        """Every link of these people, counted by name."""
        stored = self._stored()
        invited = {each.name for each in stored.values()}
        for name in names:
            if not any(_same_person(name, each) for each in invited):
                advice = suggest(name, invited) if invited else "Nobody has one."
                raise RagauditError(f"{quoted(name)} has no link, so nothing was revoked. {advice}")
        theirs = [path for path in stored if any(_same_person(stored[path].name, name) for name in names)]
        for path in theirs:
            path.unlink(missing_ok=True)
        return Counter(stored[path].name for path in theirs)


class Serving(Record):
    """A dashboard that is running. `url` is where a tunnel or proxy offers it."""

    root: str
    host: str
    port: int
    url: str | None
    pid: int
    started: float

    @classmethod
    def begin(cls, project: Project, host: str, port: int, url: str | None) -> "Serving":
        from psutil import Process

        serving = cls(
            root=str(project.root),
            host=host,
            port=port,
            url=url,
            pid=os.getpid(),
            started=Process().create_time(),
        )
        with suppress(OSError):  # a read-only project can still be looked at
            serving.save(project.local / "dashboards" / f"{serving.pid}.json")
        return serving

    @classmethod
    def running(cls, project: Project) -> list["Serving"]:
        """The latest first. The records of those that have ended are removed."""
        from psutil import STATUS_ZOMBIE, Error, Process

        found = []
        for path in (project.local / "dashboards").glob("*.json"):
            with suppress(FileNotFoundError, RagauditError, Error):
                process = Process((serving := cls.load(path)).pid)
                if abs(process.create_time() - serving.started) < 2 and process.status() != STATUS_ZOMBIE:
                    found += [serving] * (serving.root == str(project.root))
                    continue
            path.unlink(missing_ok=True)
        return sorted(found, key=lambda each: -each.started)
