"""The kind `python`: a function that params.yaml names, and the files that it reads."""

import asyncio
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from ragaudit.calls.event_loop import run_async
from ragaudit.calls.faults import Failed, Retry
from ragaudit.calls.sharing import ANSWERS, note_used
from ragaudit.config.systems import PythonSettings
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, digest, file_digest
from ragaudit.core.records import Trace, Turn
from ragaudit.core.secrets import given_keys, redact
from ragaudit.core.stored import Record
from ragaudit.core.watch import Watch, forget_modules, is_library, modules_from
from ragaudit.corpus.documents import Corpus
from ragaudit.storage.contents import content_digest
from ragaudit.storage.files_read import FilesRead, UserFiles, keys_in
from ragaudit.storage.project import Project
from ragaudit.storage.store import Store
from ragaudit.systems.function import FunctionSystem, describe_error
from ragaudit.systems.paths import find_path
from ragaudit.systems.sessions import new_session
from ragaudit.systems.sources import Target, imported_libraries, installed_version, parse_target
from ragaudit.systems.system import Question, TimedAnswer
from ragaudit.systems.version import read_version

# The store cannot be searched, so the editions of one function are kept under this many known keys.
_SLOTS = 256


class Edition(Record):
    """One state of the function's files, which grows as questions lead it to more of them."""

    # What its answers are stored under.
    key: Json
    files: FilesRead
    libraries: dict[str, str]
    takes_answers_of_0_1_0: bool = False


class _AnswerOf010(Exception):
    """A stored answer to this question does not say which files were read for it."""


class _Loaded:
    """The function, imported once for all the variants that share it."""

    last: "_Loaded | None" = None

    def __init__(self, target: Target, files: UserFiles) -> None:
        self.target, self.files, self.watch = (
            target,
            files,
            Watch(target.top / target.module.partition(".")[0]),
        )
        forget_modules()
        # One of that name from another project would answer in its place.
        if (file := getattr(sys.modules.get(target.module), "__file__", None)) and not is_library(Path(file)):
            del sys.modules[target.module]
        with self.watch.on():
            self.module = import_module(target.module)
        self.watch.note_read(target.file)
        self.modules = modules_from(self.watch.read)
        self._size = -1
        self.at_import = self.record()

    def record(self) -> FilesRead:
        if (size := self.watch.size) != self._size:
            self._size, self._record = size, self.files.record(self.watch)
        return self._record

    def look_again(self) -> None:
        """A file may have been edited since it was read."""
        self._size = -1

    def can_serve(self, target: Target) -> bool:
        same = sys.modules.get(target.module) is self.module and target.file == self.target.file
        return same and self.files.are_unchanged(self.record())


def libraries_are_installed(versions: dict[str, str]) -> bool:
    return all(installed_version(name) == version for name, version in versions.items())


def files_of(project: Project, settings: PythonSettings) -> UserFiles:
    app = None
    with suppress(RagauditError):  # Its files then count as missing.
        app = parse_target(project, settings.function).top
    return UserFiles(project, app, settings.version.ignore)


class PythonSystem(FunctionSystem):
    _edition: Edition | None = None
    _answering: Store | None = None
    _saved: FilesRead | None = None

    def _fetch_version(self) -> object:
        from ragaudit.systems.version import fetch_version
        from ragaudit.systems.web import Web

        return fetch_version(Web(), self.settings.version.url, self.settings.version.path)

    @cached_property
    def _target(self) -> Target:
        return parse_target(self.project, self.settings.function)

    @cached_property
    def _source(self) -> str:
        return digest({self._target.module: content_digest(self.project, self._target.file)})[:16]

    def identify(self) -> Json:
        """Of the function's files this knows only its own. The others show once it runs."""
        app = read_version(self.project, self.settings.version, self._fetch_version, self._source)
        return self._stored_under({"app": app}) if self._answering else {"app": app}

    def _stored_under(self, identity: Json) -> Json:
        assert self._edition
        return self._edition.key | {"app": identity["app"] | self._edition.key["app"]}

    def files_read(self) -> FilesRead:
        return (self._edition.files if self._edition else FilesRead()).then(self._loaded.record())

    def components(self, identity: Json) -> Json:
        source = digest(self.files_read().digests)[:16]
        return {"app": identity["app"] | {"source": source}, "libraries": self._libraries()}

    def _libraries(self) -> dict[str, str]:
        sources = modules_from(self._loaded.watch.read.copy()) | {self._target.module: self._target.file}
        return (self._edition.libraries if self._edition else {}) | imported_libraries(sources)

    @cached_property
    def _loaded(self) -> _Loaded:
        target, roots = self._target, dict.fromkeys((self.project.root, self.project.home))
        if _Loaded.last and _Loaded.last.can_serve(target):
            return _Loaded.last
        sys.path[:0] = [os.path.normpath(root / each) for root in roots for each in (target.folder, "")]
        try:
            _Loaded.last = _Loaded(target, files_of(self.project, self.settings))
        except (Exception, SystemExit) as error:
            install = f" Install what it needs into {sys.prefix}." if isinstance(error, ImportError) else ""
            raise RagauditError(
                f"params.yaml: function {self._name} could not be imported: {describe_error(error)}.{install}"
            ) from None
        return _Loaded.last

    @cached_property
    def _function(self) -> Callable[..., Any]:
        module, attribute = self._loaded.module, self._target.attribute
        try:
            function: object = reduce(getattr, attribute.split("."), module)
        except AttributeError:
            function = None
        if not callable(function):
            names = [name for name, value in vars(module).items() if callable(value)] or ["ask"]
            raise RagauditError(
                f"params.yaml: function {self._name}: {module.__file__} has no such function. "
                f"{suggest(attribute, names)}"
            )
        return function

    def _slot(self, number: int) -> str:
        return digest(["edition", self._source, self.cache_key_request(""), number])

    def _is_current(self, edition: Edition) -> bool:
        return self._loaded.files.are_unchanged(edition.files) and libraries_are_installed(edition.libraries)

    def _choose_edition(self, store: Store) -> None:
        loaded, slots = self._loaded, [self._slot(number) for number in range(_SLOTS)]
        known = {slot: Edition.parse(each, store.path) for slot, each in store.get_many(slots).items()}
        for self._key in filter(known.get, slots):
            self._edition = known[self._key]
            names = self._edition.files.digests.keys() | self._edition.files.private.keys()
            if loaded.at_import.digests.keys() <= names and self._is_current(self._edition):
                return
        # The first key is the one that 0.1.0 used.
        source = digest({name: file_digest(path) for name, path in loaded.modules.items()})[:16]
        key: Json = {
            "app": {"source": source},
            "libraries": imported_libraries(loaded.modules, by_any_name=False),
        }
        if any(each.key == key for each in known.values()):
            key["edition"] = os.urandom(8).hex()
        self._edition = Edition(key=key, files=FilesRead(), libraries={})
        start = int(digest(key), 16) % _SLOTS
        self._key = next((slot for slot in slots[start:] + slots if slot not in known), slots[start])

    def _save(self, store: Store) -> None:
        """Before each answer is stored, so that a run that is killed loses none."""
        assert self._edition
        if self._saved is (files := self._loaded.record()):
            return
        self._saved = files
        if self.project.root != self.project.home:
            for name in files.in_git:
                find_path(self.project, name)  # It refuses a file that the experiment's copy lacks.
        update = {"files": self.files_read(), "libraries": self._libraries()}
        self._edition = self._edition.model_copy(update=update)
        this_run = self._edition.model_copy(update={"files": files})
        store.put_many({self._key: self._edition.to_line(), self._run: this_run.to_line()})

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[TimedAnswer]:
        if self.settings.asks_always:
            return super().answer(questions, corpus, identity)
        self._run, self._saved = digest(new_session()), None
        self._runs = {self._run: True}
        self._probed = False
        with Store(self.project.local, ANSWERS) as store:
            self._choose_edition(store)
            self._save(store)  # So that the first call's latency does not include it.
            self._answering = store
            try:
                try:
                    return super().answer(questions, corpus, self._stored_under(identity))
                except _AnswerOf010 as old:
                    self._probe(*old.args)
                    return super().answer(questions, corpus, self._stored_under(identity))
            finally:
                self._answering, self._saved = None, None
                self._loaded.look_again()
                self._save(store)
                note_used(store, [self._key])

    def _probe(self, question: str) -> None:
        """0.1.0 followed only modules. One question shows whether that was all."""
        assert self._edition
        self._probed = True
        with suppress(Failed, Retry, TimeoutError):
            run_async(asyncio.wait_for(self.send(question, new_session()), self.settings.timeout_s))
            modules = self._loaded.files.names(self._loaded.modules.values())
            only_modules = self._loaded.record().digests.keys() <= modules
            self._edition = self._edition.model_copy(update={"takes_answers_of_0_1_0": only_modules})

    async def send(self, question: str, session_id: str, history: Sequence[Turn] = ()) -> Json:
        try:
            with self._loaded.watch.on():
                reply = await super().send(question, session_id, history)
        except (Failed, Retry) as fault:
            fault.args = (redact(str(fault), given_keys(*keys_in(self._loaded.watch))),)
            raise
        if not self._answering:
            return reply
        self._save(self._answering)
        note_used(self._answering, [self._run])
        return reply | {"run": self._run}

    def _run_is_current(self, store: Store, run: str) -> bool:
        """A teammate's run under the same key may have read a file that ours never did."""
        assert self._edition
        if run not in self._runs:
            then = Edition.parse(stored, store.path) if (stored := store.get(run)) else None
            self._runs[run] = bool(then and self._is_current(then))
            if then and self._runs[run]:
                note_used(store, [run])
                self._edition = self._edition.model_copy(
                    update={"files": then.files.then(self._edition.files)}
                )
        return self._runs[run]

    def read(self, question: str, reply: Json) -> Trace:
        if self._answering and self._edition:
            if "run" in reply:
                current = self._run_is_current(self._answering, reply["run"])
            elif not (current := self._edition.takes_answers_of_0_1_0) and not self._probed:
                raise _AnswerOf010(question)
            if not current:
                raise Failed("A file that was read for the stored answer has changed.")
        return super().read(question, reply)
