"""What a function object is, as far as that can be seen from outside."""

import inspect
import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from ragaudit.core.files import file_digest

_THIS_PROCESS = os.urandom(8).hex()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return (module or "").partition(".")[0] in (*sys.stdlib_module_names, "ragaudit") or "-packages" in file


def _used_by(function: FunctionType) -> dict[str, object]:
    """The values that it takes from outside its body."""
    names = set(_names(function.__code__))
    used = {name: value for name, value in function.__globals__.items() if name in names}
    used |= inspect.getclosurevars(function).nonlocals
    for name, value in list(used.items()):
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            used[name] = {key: part for key, part in vars(value).items() if key in names}
    return used | {"(defaults)": [function.__defaults__, function.__kwdefaults__]}


def identity_of(value: object, within: tuple[int, ...] = ()) -> object:
    """As JSON. What cannot be seen into is equal to nothing but itself, in this process."""
    if id(value) in within:
        return "itself"
    inner = partial(identity_of, within=(*within, id(value)))
    match value:
        case None | bool() | int() | float() | str() | bytes():
            return repr(value)
        case re.Pattern():
            return [repr(value.pattern), value.flags]
        case Path() if value.is_file():
            return file_digest(value)
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(inner, value), key=repr)
        case Mapping():
            return sorted(map(inner, value.items()), key=repr)
        case partial():
            return inner([value.func, value.args, value.keywords])
        case ModuleType() if _is_library(value.__name__):
            return value.__name__
        case FunctionType() if not _is_library(value.__module__):
            try:
                return [inspect.getsource(value).strip().splitlines(), inner(_used_by(value))]
            except (OSError, ValueError):
                pass
        case _ if inspect.isfunction(value) or inspect.isclass(value):
            if _is_library(value.__module__):
                return [value.__module__, value.__qualname__]
    return [_THIS_PROCESS, id(value)]
