"""Request templates: sandboxed Jinja in which values keep their types, and a question is only ever data."""

import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from typing import Any

import orjson
from jinja2 import StrictUndefined, TemplateError, Undefined, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ragaudit.config.systems import overlap
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, flatten

_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # An option named `items` or `values` is that option, not the method of a dict.
        return self.getitem(obj, attribute)


_JINJA = _Sandbox(undefined=StrictUndefined, keep_trailing_newline=True)
_JINJA.filters["b64encode"] = lambda text: b64encode(str(text).encode()).decode()


def _chain(node: nodes.Node) -> str | None:
    match node:
        case nodes.Name(name=name):
            return name
        case nodes.Getattr(attr=step) | nodes.Getitem(arg=nodes.Const(value=step)):
            start = _chain(node.node)
            return start and f"{start}.{step}"
    return None


def _names(node: nodes.Node) -> Iterator[str]:
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
        yield from _names(node.node.node)
    if chain := _chain(node):
        yield chain
    else:
        for child in node.iter_child_nodes():
            yield from _names(child)


class Template:
    """A JSON value whose strings are templates. One that is a single `{{ }}` gives that value itself."""

    def __init__(self, content: Any, key: str) -> None:
        # The dotted names that it uses, each with the headers or fields that it fills.
        self.names: dict[str, set[str]] = {}
        self.render = self._compile(content, key)

    def _compile(self, content: Any, key: str) -> Callable[[Json], Any]:
        if isinstance(content, dict):
            fields = {name: self._compile(value, f"{key}.{name}") for name, value in content.items()}
            return lambda variables: {str(name): field(variables) for name, field in fields.items()}
        if isinstance(content, list):
            items = [self._compile(value, f"{key}.{at}") for at, value in enumerate(content)]
            return lambda variables: [item(variables) for item in items]
        if isinstance(content, str) and ("{{" in content or "{%" in content):
            return self._compile_text(content, key)
        return lambda _: content

    def _compile_text(self, text: str, key: str) -> Callable[[Json], Any]:
        whole = _ONE_EXPRESSION.fullmatch(text)
        fill: Callable[[Json], Any]
        try:
            names = set(_names(_JINJA.parse(text)))
            fill = _JINJA.compile_expression(whole[1], False) if whole else _JINJA.from_string(text).render
        except TemplateError as error:
            raise RagauditError(f"params.yaml: {key} is not a valid template: {error}. Correct it.") from None
        for name in names:
            self.names.setdefault(name, set()).add(key.rpartition(".")[2])

        def render(variables: Json) -> Any:
            try:
                value = fill(variables)
                if isinstance(value, str | Undefined):
                    return str(value)
                # Filters such as `map` give generators.
                return orjson.loads(orjson.dumps(value, default=list))
            except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
                raise _explain(error, key, names, variables) from None

        return render


def _explain(error: Exception, key: str, names: set[str], variables: Json) -> RagauditError:
    where = f"params.yaml: {key}"
    known = list(flatten(variables))
    for name in sorted(names):
        if any(overlap(name, each) for each in known):
            continue
        if name.startswith("env."):
            return RagauditError(
                f"{where} uses the environment variable {name[4:]}, which is not set. Export it."
            )
        return RagauditError(f"{where} uses {name}, which has no value there. {suggest(name, known)}")
    used = ", ".join(sorted(names))
    return RagauditError(f"{where} cannot be filled in ({type(error).__name__}). Check its use of {used}.")


def environment(names: set[str]) -> dict[str, str]:
    """The variables that templates name as `env.NAME`. They can see no others."""
    wanted = (name.split(".")[1] for name in names if name.startswith("env."))
    return {name: value for name in wanted if (value := os.environ.get(name, "").strip())}
