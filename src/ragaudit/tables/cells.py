"""One cell as text, a truth value, a number or a list. A ValueError says what is wrong with it."""

import ast
import json
import math
import re
import unicodedata
import warnings
from typing import Any

from ragaudit.core.text import without_surrogates
from ragaudit.tables.columns import squash
from ragaudit.tables.limits import PYTHON_LITERAL

_YES = "true t yes y 1 pass passed correct wahr ja vrai oui verdadero sí si vero sim waar ✓ ✔ ✅"
_NO = "false f no n 0 fail failed incorrect falsch nein faux non falso não onwaar nee ✗ ✘ ❌"
_TRUTH = dict.fromkeys([*_YES.split(), "1.0", "1,0"], True) | dict.fromkeys(
    [*_NO.split(), "0.0", "0,0"], False
)
_NO_ERROR = {"false", "falsch", "faux", "falso", "no", "0", "0.0", "ok", "[]", "{}"}
_NOTHING = {"", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "-", "–", "—"}
# Past this, a float no longer holds every whole number.
_EXACT_BELOW = 2**53
_NUMBER_SIGNS = str.maketrans("−－．，", "--.,")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,.'\s]\d{3})+")
_STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_STRINGS = re.compile(rf"\[\s*+(?:(?:{_STRING})[\s,]*+)*+\]", re.DOTALL)
_JSON = json.JSONDecoder(strict=False)
_SURROGATE = re.compile(r"\\(?:u|U0000)[dD][89a-fA-F]")
_OPENS_STRUCTURE = re.compile(
    r"""\[\s*(?:[\[(]\s*['"{]|['"{“‘]|Document\(|[\w.]*\((?:['"]|\w+=))|\{\s*['"]|array\(\["""
    rf"|\((?:(?:{_STRING}),\s*+)++(?:{_STRING})?\)\Z",
    re.DOTALL,
)
# What PowerShell and JavaScript write in place of a list or object.
NOT_WRITTEN_OUT = re.compile(
    r"System\.(?:\w+\[\]|Collections\.[\w.]+(?:`.*| System\..*)?)|@\{\w+=.*\}|(?:\[object Object\],?)+",
    re.DOTALL,
)


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def is_nothing(value: object) -> bool:
    """Whether this says "no value". Never asked of a question or an answer, where "None" is text."""
    if isinstance(value, str):
        return len(value) < 20 and value.strip().lower() in _NOTHING
    return value is None or value != value


def is_empty(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else is_nothing(value)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, int | float | None):
        raise ValueError(f"{shown(value)} is not text. Give one piece of text")
    if is_nothing(value):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_BELOW:
        return str(int(value))
    return str(value)


def as_name(value: object) -> str | None:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip()) or None
    if type(value) is float and abs(value) >= _EXACT_BELOW:
        raise ValueError(f"{value} is a number too long to keep all its digits. Put it in double quotes")
    return None if value is None else as_text(value) or None


def as_remark(value: object) -> str | None:
    if is_nothing(value) or value is False:
        return None
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else as_name(value)


def as_feedback(value: object) -> str | None:
    """Here "no" is something that a user said."""
    return str(value).lower() if isinstance(value, bool) else as_remark(value)


def as_error(value: object) -> str | None:
    """A column of errors often says "no", in one way or another, where there was none."""
    remark = as_remark(value or None)
    return None if remark and remark.lower() in _NO_ERROR else remark


def as_truth(value: object) -> bool | None:
    if type(value) is bool:
        return value
    if is_nothing(value):
        return None
    truth = _TRUTH.get(as_text(value).strip().rstrip(".\ufe0f").lower())
    if truth is None:
        raise ValueError(
            f"{shown(value)} is neither yes nor no. Write pass or fail, true or false, or 1 or 0"
        )
    return truth


def as_number(value: object) -> float | None:
    if type(value) is float and math.isfinite(value):
        return value
    if is_nothing(value):
        return None
    text = as_text(value).strip().translate(_NUMBER_SIGNS)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"{text} could be {readings}. Write it as one of those")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{shown(value)} is not a number. Write it like 1.5, with no unit")
    return number


def as_count(value: object) -> int | None:
    if isinstance(value, str) and _THOUSANDS.fullmatch(value.strip()):
        value = squash(value)
    number = as_number(value)
    if number is not None and not (number.is_integer() and 0 <= number < _EXACT_BELOW):
        raise ValueError(f"{shown(value)} is not a count. Write it like 12")
    return None if number is None else int(number)


def whole_characters(value: Any, source: str) -> Any:
    """`value` was parsed from `source`, where only an escape can have made half a character."""
    return without_surrogates(value) if _SURROGATE.search(source) else value


class _Plain(ast.NodeTransformer):
    """Makes literals of what NumPy and pandas print: array([...]), np.float64(0.5), nan, and tuples."""

    def visit_Call(self, node: ast.Call) -> Any:
        of_numpy = node.args and re.fullmatch(r"array|np\.\w+", ast.unparse(node.func))
        return self.visit(node.args[0]) if of_numpy else node

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Constant(None) if node.id == "nan" else node

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        return self.visit(ast.List(node.elts))


def _parse(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except ValueError:
        pass
    with warnings.catch_warnings(action="ignore"):
        if _STRINGS.fullmatch(text):
            # One by one, because NumPy prints ['a' 'b'], which Python would read as ['ab'].
            strings = re.findall(_STRING, text, re.DOTALL)
            return [ast.literal_eval(string.replace("\n", "\\n")) for string in strings]
        if len(text) > PYTHON_LITERAL:
            raise OverflowError
        return ast.literal_eval(_Plain().visit(ast.parse(text, mode="eval")))


def as_structure(value: Any) -> Any:
    """The list or object that a cell spells in JSON or Python. Other text, like "[1] says so", stays text."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text == "()":
        return []
    if text == "{}" or (text[:1] == "[" and text[1:].lstrip() == "]"):
        return _parse(text)
    if not _OPENS_STRUCTURE.match(text):
        return value
    try:
        parsed = whole_characters(_parse(text), text)
    except OverflowError:
        raise ValueError(
            f"it is not JSON, and too long for a Python literal ({PYTHON_LITERAL:,} characters). "
            "Write it as JSON"
        ) from None
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        parsed = None
    if not isinstance(parsed, list | dict):
        raise ValueError(
            f"{shown(text)} starts as a list or object but is not one; a spreadsheet cuts a cell at 32,767 "
            'characters. Write it as JSON, like ["first", "second"]'
        )
    return parsed
