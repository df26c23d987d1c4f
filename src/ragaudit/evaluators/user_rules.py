"""A user's own rule: a Python function from a trace to a verdict."""

import runpy
import traceback
from collections.abc import Callable
from pathlib import Path

from ragaudit.errors import RagauditError, suggest
from ragaudit.evaluators.judges import Judge
from ragaudit.records import Trace, Verdict

Rule = Callable[[Trace], Verdict]


def _locate(judge: Judge) -> tuple[Path, str]:
    file, _, function = (judge.rule or "").rpartition(":")
    path = (judge.folder or Path()) / file
    if not path.is_file():
        raise RagauditError(f"The judge {judge.name} names the rule {judge.rule}, but there is no {path}.")
    return path, function


def rule_source(judge: Judge) -> str:
    """The rule's whole file, whatever its line ends."""
    return b"\n".join(_locate(judge)[0].read_bytes().splitlines()).hex()


def _explain(error: BaseException, path: Path) -> str:
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    return f"{path.name}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"


def load_rule(judge: Judge) -> Rule:
    path, name = _locate(judge)
    try:
        functions = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    except (Exception, SystemExit) as error:
        raise RagauditError(f"The rule of {judge.name} cannot be loaded. {_explain(error, path)}") from error
    if name not in functions:
        raise RagauditError(f"{path} has no function '{name}'. {suggest(name, functions)}")

    def rule(trace: Trace) -> Verdict:
        try:
            outcome = functions[name](trace)
        except (Exception, SystemExit) as error:
            return Verdict(result="error", reason=_explain(error, path), by="rule")
        match outcome:
            case None:
                return Verdict(result="skip", reason=f"{judge.rule} does not apply.", by="rule")
            case bool(passed):
                reason = f"{judge.rule} returned {passed}."
            case (bool(passed), str(reason)):
                pass
            case _:
                reason = f"{judge.rule} returned {outcome!r:.80}. Return True, False, (bool, reason) or None."
                return Verdict(result="error", reason=reason, by="rule")
        return Verdict(result="pass" if passed else "fail", reason=reason, by="rule")

    return rule
