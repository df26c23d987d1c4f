"""Calling the user's own function, sync or async, and reading what it returns."""

import asyncio
import inspect
import threading
import traceback
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from copy import deepcopy
from functools import cached_property, partial, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import orjson
from pydantic_core import to_json

from ragaudit.calls.faults import Busy, Failed, Retry
from ragaudit.config.systems import ALWAYS, PythonSettings, overlap, parse_system
from ragaudit.core.bundle import PACKAGE
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Trace, Turn
from ragaudit.core.secrets import environment_keys, excerpt, redact
from ragaudit.models.replies import split_reasoning
from ragaudit.storage.project import Project
from ragaudit.systems.application import Application

_NOT_THEIRS = ("site-packages", "<frozen", str(PACKAGE), str(Path(traceback.__file__).parent))
_SHAPE = 'Return the answer, or {"answer": ..., "retrieved": [{"text": ..., "doc_id": ..., "score": ...}]}.'


def _in_thread(call: Callable[[], Any]) -> "asyncio.Future[Any]":
    """Unlike a pool's thread, this one lets the process end while a call hangs."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result = call()
            future.set_result(list(result) if isinstance(result, Iterator) else result)
        except BaseException as error:  # Not even sys.exit() in the user's code may end the run.
            future.set_exception(_fault(error))

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    return asyncio.wrap_future(future)


def describe_error(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    theirs = [each for each in frames if not any(part in each.filename for part in _NOT_THEIRS)]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {excerpt(str(error))}{place}"


def _fault(error: BaseException) -> Exception:
    message = f"The function raised {describe_error(error)}"
    status = getattr(error, "status_code", None)
    if status in (429, 503):
        return Busy(message)
    passing = isinstance(error, ConnectionError | TimeoutError) or status in (500, 502, 504)
    return Retry(message) if passing else Failed(message)


def _plain(value: Any) -> Any:
    """For what JSON has no form of: numpy's numbers, and plain objects."""
    return value.tolist() if hasattr(value, "tolist") else getattr(value, "__dict__", str(value))


def _parameter_for(key: str) -> str:
    section, name, *_ = key.split(".")
    return section if section == "embedder" else name


class FunctionSystem(Application[PythonSettings]):
    @cached_property
    @abstractmethod
    def _function(self) -> Callable[..., Any]: ...

    @property
    def _name(self) -> str:
        return self.settings.function

    @cached_property
    def _wanted(self) -> dict[str, str]:
        """For each parameter after the question that we can fill, the dotted name of what fills it."""
        sections = self._sections
        offered = {
            name: name for name in ("session_id", "history", "options", *filter(sections.get, sections))
        }
        for section in ("chunking", "generation", "retrieval", "llm", "options"):
            offered |= {name: f"{section}.{name}" for name in sections[section]}
        try:
            parameters = list(inspect.signature(self._function).parameters.values())
        except ValueError:  # written in C, with no signature to read
            return {}
        if not parameters:
            raise RagauditError(f"{self._name} must take the question as its first parameter.")
        wanted: dict[str, str] = {}
        for parameter in parameters[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                wanted |= {name: f"options.{name}" for name in sections["options"]}
            elif parameter.name in offered:
                wanted[parameter.name] = offered[parameter.name]
            elif parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
                raise RagauditError(
                    f"{self._name} takes `{parameter.name}`, which has no value in params.yaml. "
                    f"Add options: {{{parameter.name}: ...}} under system, or give the parameter a default."
                )
        return wanted

    def _arguments(self, **of_the_call: object) -> Json:
        values: Any = self._sections | of_the_call
        return {
            name: deepcopy(reduce(getitem, key.split(".", 1), values))
            for name, key in self._wanted.items()
            if key != "history" or key in values
        }

    @property
    def keeps_session(self) -> bool:
        return "session_id" in self._wanted.values() and "history" not in self._wanted.values()

    def why_no_history(self) -> str | None:
        if self.keeps_session or "history" in self._wanted.values():
            return None
        return (
            f'Give {self._name} a parameter `history`, which gets a list of {{"role", "content"}}. If it '
            "remembers the conversation itself, give it a parameter `session_id`."
        )

    @cached_property
    def _sections(self) -> Json:
        return self.settings.sections()

    def unreached(self) -> dict[str, str]:
        wanted = self._wanted.values()
        return {
            key: f"Give {self._name} a parameter named `{_parameter_for(key)}`, or remove it."
            for key in self.settings.given()
            if not any(overlap(key, name) for name in wanted)
        }

    def why_no_passages(self) -> str | None:
        with suppress(ValueError):
            taken = inspect.signature(self._function).parameters.get("passages")
            if taken and taken.default is None and "passages" not in self._wanted:
                return None
        return f"Give {self._name} a parameter `passages=None`, and answer from them when they are given."

    def _passages(self, question: str) -> Json:
        return {"passages": self.given_as_json(question)} if question in self.given else {}

    def cache_key_request(self, question: str, history: Sequence[Turn] = ()) -> object:
        return [self._name, self._arguments(session_id="") | self._passages(question)]

    async def send(self, question: str, session_id: str, history: Sequence[Turn] = ()) -> Json:
        arguments = self._arguments(session_id=session_id, history=[turn.to_json() for turn in history])
        result = await _in_thread(partial(self._function, question, **arguments, **self._passages(question)))
        try:
            if inspect.isawaitable(result):
                result = await result
            elif inspect.isasyncgen(result):
                result = [piece async for piece in result]
        except (Exception, SystemExit) as error:
            raise _fault(error) from error
        try:
            text = to_json(result, fallback=_plain, inf_nan_mode="null", bytes_mode="base64").decode()
        except ValueError as error:
            raise Failed(
                f"What the function returned is not plain data: {excerpt(str(error))}. {_SHAPE}"
            ) from error
        return {"result": orjson.loads(redact(text, environment_keys()))}

    def read(self, question: str, reply: Json) -> Trace:
        from ragaudit.tables.columns import find_columns
        from ragaudit.tables.rows import Row
        from ragaudit.tables.traces import trace_from

        match reply["result"]:
            case dict(fields):
                pass
            case str(answer):
                fields = {"answer": answer}
            case [str(answer), list(passages)]:
                fields = {"answer": answer, "retrieved": passages}
            case [*pieces] if pieces and all(isinstance(piece, str) for piece in pieces):
                fields = {"answer": "".join(pieces)}
            case other:
                raise Failed(f"The function returned {excerpt(repr(other))}. {_SHAPE}")
        # `result` is the answer's name in LangChain's RetrievalQA.
        if "result" in fields and "answer" not in find_columns(tuple(fields)).fields:
            fields = fields | {"answer": fields["result"]}
        # LangChain hands the history back, as objects of its own.
        while echoed := find_columns(tuple(fields)).fields.get("history"):
            fields = {name: value for name, value in fields.items() if name != echoed}
        fields = fields | {"question": question}
        try:
            row = Row(Path(self._name), "its result", fields, find_columns(tuple(fields)))
            trace = trace_from(row)
        except RagauditError as error:
            raise Failed(f"{error} {_SHAPE}") from error
        if trace.retrieval_only and row.columns.unused:
            raise Failed(f"The function returned no answer, but {', '.join(row.columns.unused)}. {_SHAPE}")
        if trace.error:
            raise Failed(f"The function reported an error: {excerpt(trace.error)}")
        answer, reasoning = split_reasoning(trace.answer)
        return trace.model_copy(update={"answer": answer, "reasoning": trace.reasoning or reasoning})


class GivenFunction(FunctionSystem):
    """A function object, outside any project. Its version is unknown, so no answer is stored."""

    def __init__(self, function: Callable[..., Any], **settings: object) -> None:
        content = {"kind": "python", "function": "given:function", "version": ALWAYS, **settings}
        parsed = parse_system(content)
        assert isinstance(parsed, PythonSettings)
        super().__init__(Project.at(Path.cwd()), parsed)
        self._given = function

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self._given

    @property
    def _name(self) -> str:
        return getattr(self._given, "__name__", type(self._given).__name__)

    def identify(self) -> Json:
        return {}
