"""A user's own rule: a Python function from a trace to a verdict."""

import runpy
import traceback
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.records import Trace, Verdict
from ragaudit.evaluators.function_identity import identity_of
from ragaudit.evaluators.judges import Judge
from ragaudit.evaluators.protocol import Job, Judged


def _locate(judge: Judge) -> tuple[Path, str]:
    file, _, function = (judge.rule or "").rpartition(":")
    path = (judge.folder or Path()) / file
    if not path.is_file():
        raise RagauditError(f"The judge {judge.name} names the rule {judge.rule}, but there is no {path}.")
    return path, function


def _explain(error: BaseException, path: Path) -> str:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    return f"{path.name}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"


class UserRule:
    """`function` stands in for the one that the judge's file names."""

    def __init__(self, judge: Judge, function: Callable[[Trace], object] | None = None) -> None:
        self._judge = judge
        self._given = function

    def identity(self, judge: str) -> object:
        """With the rule's whole file, whatever its line ends."""
        if self._given:
            return identity_of(self._given)
        return [self._judge.rule, b"\n".join(_locate(self._judge)[0].read_bytes().splitlines()).hex()]

    @cached_property
    def _function(self) -> Callable[[Trace], object]:
        if self._given:
            return self._given
        path, name = _locate(self._judge)
        try:
            functions: dict[str, Callable[[Trace], object]] = {
                key: value for key, value in runpy.run_path(str(path)).items() if callable(value)
            }
        except (Exception, SystemExit) as error:
            raise RagauditError(
                f"The rule of {self._judge.name} cannot be loaded. {_explain(error, path)}"
            ) from None
        if name not in functions:
            raise RagauditError(f"{path} has no function '{name}'. {suggest(name, functions)}")
        return functions[name]

    def evaluate(self, jobs: Sequence[Job]) -> list[Judged]:
        return [Judged({name: self._verdict(trace) for name in names}) for trace, names in jobs]

    def _verdict(self, trace: Trace) -> Verdict:
        function, rule = self._function, self._judge.name if self._given else self._judge.rule
        try:
            outcome = function(trace)
        except (Exception, SystemExit) as error:
            path = Path(getattr(getattr(function, "__code__", None), "co_filename", self._judge.name))
            return Verdict(result="error", reason=_explain(error, path), by="rule")
        match outcome:
            case None:
                return Verdict(result="skip", reason=f"{rule} does not apply.", by="rule")
            case bool(passed):
                reason = f"{rule} returned {passed}."
            case (bool(passed), str(reason)):
                pass
            case _:
                reason = f"{rule} returned {outcome!r:.80}. Return True, False, (bool, reason) or None."
                return Verdict(result="error", reason=reason, by="rule")
        return Verdict(result="pass" if passed else "fail", reason=reason, by="rule")
