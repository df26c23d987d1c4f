"""Reading what users type in YAML files, and refusing mistakes with the nearest valid name."""

import re
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json
from ragaudit.core.text import decode_utf8, without_surrogates

# The taxonomy, with a line for each note, is the largest.
MAX_YAML_BYTES = 1_000_000
MAX_YAML_DEPTH = 40

_NOT_TEXT = [f"tag:yaml.org,2002:{kind}" for kind in ("int", "float", "bool", "timestamp")]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, such as MY_API_KEY, and not the key.")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]
S = TypeVar("S", bound=BaseModel)


def _yaml_advice(error: Exception, text: str) -> str:
    if isinstance(error, ValueError):
        return "Put quotes around text that looks like a date or a number."
    if "duplicate key" in str(error):
        return "Keep one of the two."
    if pasted := re.search(r"(?:^ *|:)\xa0", text, re.MULTILINE):
        line = text.count("\n", 0, pasted.end()) + 1
        return f"Line {line} has a no-break space, as text copied from a web page does. Type a plain one."
    return "Indent with spaces, and put quotes around text that holds a colon or starts with a brace."


def parse_yaml(text: str, where: object, as_typed: bool = False) -> Json:
    """A YAML 1.2 mapping, read as DVC reads it: `no` is text and `1e-3` a number.

    `as_typed` is for files that hold only text, in which 007 and 1.10 must stay as they are.
    """
    return deepcopy(_parse_yaml(text, str(where), as_typed))


# The dashboard reads the same few files at every click.
@lru_cache(maxsize=32)
def _parse_yaml(text: str, where: str, as_typed: bool) -> Json:
    from ruamel.yaml import YAML, AliasEvent
    from ruamel.yaml.composer import Composer
    from ruamel.yaml.error import YAMLError

    class Checking(Composer):
        def compose_node(self, parent: Any, index: Any) -> Any:
            event = self.parser.peek_event()
            place = f"{where}, line {event.start_mark.line + 1}"
            if self.depth > MAX_YAML_DEPTH:
                raise RagauditError(f"{place}: nested more than {MAX_YAML_DEPTH} deep. Flatten it.")
            if isinstance(event, AliasEvent):
                raise RagauditError(
                    f"{place}: YAML aliases (*{event.anchor}) are refused, because `dvc exp run -S` does "
                    "not reach their copies. Write the value out."
                )
            return super().compose_node(parent, index)

    # The C parser, where it is installed, would not use our composer.
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = Checking
    if as_typed:
        made = yaml.constructor.yaml_constructors
        yaml.constructor.yaml_constructors = made | dict.fromkeys(_NOT_TEXT, made["tag:yaml.org,2002:str"])
    try:
        content = without_surrogates(yaml.load(text))
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{where}, line {mark.line + 1}" if mark else where
        problem = getattr(error, "problem", error)
        raise RagauditError(f"{place}: not valid YAML: {problem}. {_yaml_advice(error, text)}") from error
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise RagauditError(f"{where}: expected lines of `key: value`, not a list or bare text.")
    return content


def yaml_text(path: Path, max_bytes: int = MAX_YAML_BYTES) -> str:
    if path.stat().st_size > max_bytes:
        raise RagauditError(f"{path} is over the limit of {max_bytes:,} bytes. Shorten it.")
    return decode_utf8(path.read_bytes(), path)


def read_yaml(path: Path, as_typed: bool = False) -> Json:
    return parse_yaml(yaml_text(path), path, as_typed)


def parse_settings(model: type[S], content: object, where: object, key: str = "") -> S:
    """Validate `content`, which stands at the dotted `key` of the file `where`."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        lines = (f"{where}: {_describe(model, problem, key)}" for problem in error.errors())
        raise RagauditError("\n".join(dict.fromkeys(lines))) from error


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _valid_keys(model: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    models = [model]
    for step in path:
        fields = [each.model_fields[str(step)] for each in models if step in each.model_fields]
        # A step that is no field is a list index or a key that the user chose.
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def _describe(model: type[BaseModel], problem: ErrorDetails, key: str) -> str:
    path = problem["loc"]
    name = ".".join(filter(None, (key, *map(str, path))))
    given = problem["input"]
    match problem["type"]:
        case "string_type" if path[-1:] == ("[key]",):
            return f"{name.removesuffix('.[key]')}: the name {given} does not read as text. Put it in quotes."
        case "extra_forbidden":
            return f"{name} is not a setting. {suggest(str(path[-1]), _valid_keys(model, path[:-1]))}"
        case "missing":
            return f"{name} is missing. Add it."
        case "literal_error":
            choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
            return f"{name} cannot be {given!r}. {suggest(str(given), choices)}"
        case "value_error":
            return ": ".join(filter(None, (name, str(problem["ctx"]["error"]))))
        case "model_type" | "dict_type":
            return f"{name} must hold `key: value` settings, not {given!r}."
        case _:
            return f"{name} cannot be {given!r}. {problem['msg']}."
