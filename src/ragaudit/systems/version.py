"""What a live application is right now, so that its stored answers are never stale."""

import os
import subprocess
import unicodedata
from collections.abc import Callable
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from ragaudit.calls.faults import Failed, Retry
from ragaudit.config.systems import SECRET_NAME, SystemSettings, Version
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.secrets import environment_keys, excerpt, redact
from ragaudit.core.stored import Record
from ragaudit.core.terminal import plain
from ragaudit.storage.contents import content_digest, is_clutter, not_in_git
from ragaudit.storage.project import Project
from ragaudit.systems.paths import named_file

if TYPE_CHECKING:
    from ragaudit.systems.web import Web

_SECONDS = 30
_LONGEST_SHOWN = 200

NO_VERSION = (
    "params.yaml: system.version is missing, so ragaudit could not tell when stored answers go stale. "
    "Add one of:\n"
    '  version: {url: "http://127.0.0.1:8000/version", path: build}\n'
    '  version: {command: "docker inspect --format {{.Image}} my-app"}\n'
    "  version: {env: APP_VERSION}\n"
    "  version: v1       # a label that you raise yourself\n"
    "  version: always   # ask again on every run"
)


def command_output(command: str, folder: Path, key: str) -> str:
    try:
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise RagauditError(f"{key} did not end within {_SECONDS} s. Try it in a terminal.") from None
    if done.returncode or not done.stdout.strip():
        ending = f"ended with status {done.returncode}" if done.returncode else "printed nothing"
        said = excerpt(done.stderr)
        raise RagauditError(
            f"{key} {ending}{f': {said}' if said else ''}. Try it in a terminal, in {folder}."
        )
    return done.stdout.strip()


def _reply(web: "Web", url: str, headers: dict[str, str], may_be_text: bool) -> object:
    import asyncio

    async def fetch() -> object:
        async with web, asyncio.timeout(_SECONDS):
            response, text = await web.exchange("GET", url, headers=headers)
        if response.is_success and may_be_text and text.strip()[:1] not in "<{[":
            return text.strip()
        return web.parse(url, response, text)

    try:
        return asyncio.run(fetch())
    except TimeoutError:
        raise RagauditError(
            f"version.url: {web.name(url)} gave no reply within {_SECONDS} s. Check that the system is up."
        ) from None
    except Retry as fault:
        raise RagauditError(f"version.url: {fault} Check that the system is up, and its address.") from None


def _has_gap(found: object) -> bool:
    return any(map(_has_gap, found)) if isinstance(found, list) else found is None


def fetch_version(
    web: "Web", url: object, path: str | None, headers: Callable[[str], dict[str, str]] = lambda _: {}
) -> object:
    """What `path` finds in the reply, or else the whole reply. Several addresses give a list of replies."""
    from ragaudit.systems.mapping import JsonPath

    def ask(address: object) -> object:
        return _reply(web, str(address), headers(str(address)), may_be_text=not path)

    try:
        reply = list(map(ask, url)) if isinstance(url, list) else ask(url)
        within = JsonPath(path or "@", "version.path")
        found = within.find(reply)
        if found in (None, "", [], {}) or (path and _has_gap(found)):
            raise within.misfit("finds nothing, or nothing for one of its parts,", reply)
    except Failed as fault:
        raise RagauditError(f"version.url: {fault}") from None
    return found


def _variable(name: str) -> str:
    if SECRET_NAME.search(name):
        raise RagauditError(f"version.env is recorded with the results, and {name} is a key. Name another.")
    if not (value := os.environ.get(name, "").strip()):
        raise RagauditError(f"version.env names {name}, which is not set. Export it, then run again.")
    return value


class Differs(RagauditError):
    """The live system holds something other than what params.yaml says."""


class NamedFiles(Record):
    """The files under version.files: a digest of all, and one of those that a clone has."""

    all: str
    in_git: str | None
    others: int
    unmatched: list[str]


def _matches(project: Project, pattern: str) -> set[str]:
    names: set[str] = set()
    for spelt in {pattern, unicodedata.normalize("NFC", pattern), unicodedata.normalize("NFD", pattern)}:
        inside = f"{spelt}/**" if (project.home / spelt).is_dir() else spelt
        # Path.glob refuses absolute patterns, and takes hidden files.
        for name in glob(inside, root_dir=project.home, recursive=True):  # noqa: PTH207
            found = Path(*(part for part in Path(name).parts if part not in Path(spelt).parts))
            if (project.home / name).is_file() and not is_clutter(found):
                names.add(name)
    return names


def named_files(project: Project, patterns: list[str]) -> NamedFiles:
    found = {pattern: _matches(project, pattern) for pattern in patterns}
    names = set[str]().union(*found.values())
    others = not_in_git(project, names)

    def digest_of(chosen: set[str]) -> str:
        paths = {name.replace(os.sep, "/"): named_file(project, name, "version.files") for name in chosen}
        return digest(
            {
                unicodedata.normalize("NFC", name): content_digest(project, path)
                for name, path in paths.items()
            }
        )

    return NamedFiles(
        all=digest_of(names),
        in_git=digest_of(names - others) if names - others else None,
        others=len(others),
        unmatched=[pattern for pattern in patterns if not found[pattern]],
    )


def _files(project: Project, patterns: list[str]) -> str:
    files = named_files(project, patterns)
    if files.unmatched:
        raise RagauditError(
            f"version.files: no file matches {files.unmatched[0]}. Paths start in {project.home}."
        )
    return files.all


def version_of(settings: SystemSettings) -> Version:
    return getattr(settings, "version", Version())


def _shown(value: object) -> str:
    """As it is recorded: the text itself, unless it is long or holds a key."""
    text = value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    if len(text) > _LONGEST_SHOWN or redact(text, environment_keys()) != text:
        return digest(text)
    return " ".join(plain(text).split())


def read_version(
    project: Project, version: Version, fetch: Callable[[], object], source: str | None = None
) -> Json:
    """Each configured source's value. `fetch` reads version.url, and `source` is a digest of the code."""
    values = {
        "label": version.label,
        "files": _files(project, version.files) if version.files else None,
        "url": fetch() if version.url else None,
        "command": version.command and command_output(version.command, project.home, "version.command"),
        "env": version.env and _variable(version.env),
        "source": source,
    }
    found = {name: _shown(value) for name, value in values.items() if value is not None}
    if not found:
        raise RagauditError(NO_VERSION)
    if version.expect and version.expect not in found.values():
        raise RagauditError(
            f"version.expect pins the system to {version.expect}, but it is {' / '.join(found.values())}. "
            "Restore that version, or accept this one by changing version.expect in params.yaml."
        )
    return found
