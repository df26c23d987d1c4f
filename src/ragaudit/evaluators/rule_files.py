"""The files that a Python rule is known to read. They are part of its fingerprint."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path

import orjson
from platformdirs import user_cache_path

from ragaudit.core.files import digest
from ragaudit.core.watch import Watch
from ragaudit.storage.files_read import FilesRead, UserFiles
from ragaudit.storage.project import Project, scoring_file
from ragaudit.storage.store import Store


class RuleFiles:
    """Learnt by watching the rule, here or wherever the project's results were made."""

    def __init__(self, judge: str, folder: Path, file: Path, source: object) -> None:
        in_project = folder.parts[-2:] == ("data", "judges")
        self._project = Project.at(folder.parents[1] if in_project else folder)
        self._local = self._project.local if in_project else user_cache_path("ragaudit")
        self._files = UserFiles(self._project, local=self._local)
        self._judge, self._key = judge, digest(["rule", source])
        self.own_name = next(iter(self._files.names([file])), file.name)

    def _in_results(self) -> Iterator[FilesRead]:
        for path in sorted(self._project.root.glob(scoring_file("*"))):
            with suppress(OSError, KeyError, ValueError):
                pin = orjson.loads(path.read_bytes())["judges"][self._judge]
                files = FilesRead.model_validate(pin["files"])
                # What an earlier text of the rule read says nothing of this one.
                if files.digests[self.own_name] == self._files.now(self.own_name):
                    yield files

    def _known(self, store: Store) -> list[FilesRead]:
        stored = store.get(self._key)
        return [*self._in_results(), *([FilesRead.parse(stored, store.path)] if stored else [])]

    def are_known(self) -> bool:
        """False once a file has changed, since it may now lead to others."""
        with Store(self._local, "files") as store:
            return any(map(self._files.are_unchanged, self._known(store)))

    def with_those_of(self, watch: Watch) -> FilesRead:
        with Store(self._local, "files") as store:
            known = reduce(FilesRead.then, self._known(store), FilesRead())
            now = FilesRead(
                in_git={name: self._files.now(name) for name in known.in_git},
                elsewhere={name: self._files.now(name, in_git=False) for name in known.elsewhere},
            )
            # A fingerprint is the same on every machine, so nothing private is in it.
            files = now.then(self._files.record(watch)).model_copy(update={"private": {}})
            if store.get(self._key) != files.to_line():
                store.put(self._key, files.to_line())
        return files
