"""A user's own rule: a Python function from a trace to a verdict."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import file_digest
from ragaudit.core.records import Passage, Trace, Verdict
from ragaudit.core.secrets import excerpt, redact, secrets
from ragaudit.core.watch import Watch, absolute, forget_modules, is_library
from ragaudit.evaluators.function_identity import identity_of
from ragaudit.evaluators.judges import Judge
from ragaudit.evaluators.protocol import Job, Judged
from ragaudit.evaluators.rule_files import RuleFiles
from ragaudit.storage.files_read import MISSING, FilesRead, keys_in, plain_files

_SAMPLE = "The office opens at 9."


class UserRule:
    """`function` stands in for the one that the judge's file names."""

    _last_to_run: "UserRule | None" = None

    def __init__(self, judge: Judge, function: Callable[[Trace], object] | None = None) -> None:
        self._judge = judge
        self._given = function
        self._watch = Watch()
        self._name = judge.name if function else judge.rule

    @cached_property
    def _path(self) -> Path:
        path = (self._judge.folder or Path()) / str(self._name).rpartition(":")[0]
        if not path.is_file():
            raise RagauditError(
                f"The judge {self._judge.name} names the rule {self._name}, but there is no {path}."
            )
        return absolute(path)

    @cached_property
    def _source(self) -> list[object]:
        """The rule's whole file, whatever its line ends."""
        return [self._name, b"\n".join(self._path.read_bytes().splitlines()).hex()]

    @cached_property
    def _files(self) -> RuleFiles:
        return RuleFiles(
            self._judge.name, (self._judge.folder or Path()).absolute(), self._path, self._source
        )

    def files_read(self) -> FilesRead | None:
        if self._given:
            return None
        if not self._watch.read and not self._files.are_known():
            # A fingerprint is needed before there is a trace, and many rules open their files on first use.
            sample = Trace(
                question="When does the office open?",
                answer=_SAMPLE,
                expected_answer="At 9.",
                retrieved=[Passage(text=_SAMPLE, doc_id="office.md")],
            )
            with suppress(RagauditError):  # Judging reports a rule that cannot be loaded.
                self.evaluate([Job(sample, [self._judge.name])])
        return self._files.with_those_of(self._watch)

    def identity(self, judge: str) -> object:
        if (files := self.files_read()) is None:
            return [identity_of(self._given), sorted(map(file_digest, plain_files(self._watch)))]
        there = {name: each for name, each in files.digests.items() if each != MISSING}
        others = {name: each for name, each in there.items() if name != self._files.own_name}
        return [*self._source, others] if others else self._source

    @contextmanager
    def _watched(self) -> Iterator[None]:
        if not self._given and UserRule._last_to_run is not self:
            UserRule._last_to_run = self
            forget_modules()
        with self._watch.on():
            yield

    @cached_property
    def _function(self) -> Callable[[Trace], object]:
        if self._given:
            return self._given
        if (folder := str(self._path.parent)) not in sys.path:
            sys.path.append(folder)
        try:
            with self._watched():
                names = runpy.run_path(str(self._path))
        except (Exception, SystemExit) as error:
            raise RagauditError(
                f"The rule of {self._judge.name} cannot be loaded. {self._explain(error, self._path)}"
            ) from None
        # In a notebook, a helper may have been imported before we watched.
        for module in map(inspect.getmodule, filter(_is_code, names.values())):
            if (file := getattr(module, "__file__", None)) and not is_library(Path(file)):
                self._watch.note_read(absolute(file))
        functions: dict[str, Callable[[Trace], object]] = {
            name: value for name, value in names.items() if callable(value)
        }
        if (name := str(self._name).rpartition(":")[2]) not in functions:
            raise RagauditError(f"{self._path} has no function '{name}'. {suggest(name, functions)}")
        return functions[name]

    def _explain(self, error: BaseException, path: Path) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        said = excerpt(str(error), *keys_in(self._watch))
        return f"{path.name}{''.join(lines[-1:])}: {type(error).__name__}: {said}"

    def evaluate(self, jobs: Sequence[Job]) -> list[Judged]:
        if not any(names for _, names in jobs):
            return [Judged({})] * len(jobs)
        function, seen = self._function, self._watch.size
        with self._watched():
            verdicts = [{name: self._verdict(function, trace) for name in names} for trace, names in jobs]
        if not self._given and self._watch.size != seen:
            self._files.with_those_of(self._watch)
        hidden = secrets(*keys_in(self._watch))
        return [Judged({name: _without(hidden, each) for name, each in row.items()}) for row in verdicts]

    def _verdict(self, function: Callable[[Trace], object], trace: Trace) -> Verdict:
        try:
            outcome = _awaited(function(trace))
        except (Exception, SystemExit) as error:
            path = Path(getattr(getattr(function, "__code__", None), "co_filename", self._judge.name))
            return Verdict(result="error", reason=self._explain(error, path), by="rule")
        match tuple(map(_as_bool, outcome)) if isinstance(outcome, tuple | list) else _as_bool(outcome):
            case None:
                return Verdict(result="skip", reason=f"{self._name} does not apply.", by="rule")
            case bool(passed):
                reason = f"{self._name} returned {passed}."
            case (bool(passed), str(reason)):
                pass
            case _:
                shown = excerpt(repr(outcome), *keys_in(self._watch))[:80]
                reason = f"{self._name} returned {shown}. Return True, False, (bool, reason) or None."
                return Verdict(result="error", reason=reason, by="rule")
        return Verdict(result="pass" if passed else "fail", reason=reason, by="rule")


def _awaited(outcome: object) -> object:
    if not inspect.iscoroutine(outcome):
        return outcome
    from ragaudit.calls.event_loop import run_async

    return run_async(outcome)


def _as_bool(value: object) -> object:
    """Comparing numpy's numbers gives its own kind of bool. Whoever has one has imported numpy."""
    numpy = sys.modules.get("numpy")
    return bool(value) if numpy and isinstance(value, numpy.bool_) else value


def _is_code(value: object) -> bool:
    return inspect.ismodule(value) or inspect.isfunction(value) or inspect.isclass(value)


def _without(keys: list[str], verdict: Verdict) -> Verdict:
    reason = redact(verdict.reason, keys)
    return verdict if reason == verdict.reason else verdict.model_copy(update={"reason": reason})
