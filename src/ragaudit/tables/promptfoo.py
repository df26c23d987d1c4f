"""promptfoo's tests, assertions and results."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import as_text
from ragaudit.tables.columns import ASSERTION, find_columns

# These compare with a whole answer.
_WHOLE = "equals|(?:model-graded-)?factuality|similar|context-recall|levenshtein|rouge-[nls]|[bg]leu|meteor"
_OTHER = (
    "answer-relevance|classifier|context-[a-z]+|conversation-relevance|cost|finish-reason|g-eval|guardrails|"
    "i?contains(?:-[a-z]+)?|is-[a-z-]+|javascript|latency|llm-rubric|model-graded-[a-z]+|moderation|"
    "perplexity(?:-score)?|python|regex|ruby|select-best|starts-with|webhook|word-count|trace-[a-z-]+"
)
_TYPED = re.compile(
    rf"((?:not-)?(?:{_WHOLE}|{_OTHER})|(?:grade|fn|eval|file|pi|[a-z]+(?:-[a-z0-9]+)+)(?=[:(]))"
    r"(?:(?<=similar):(?:cosine|dot|euclidean))?(?:\([\d.]+\))?(?::(.*))?",
    re.DOTALL,
)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def _is_loaded(value: object) -> bool:
    """promptfoo puts a file's text, or a script's result, in its place."""
    return isinstance(value, str) and value.startswith(("file://", "package:"))


def _assertions(listed: Any) -> Iterator[Json]:
    for assertion in listed or ():
        if "assert" in assertion:
            yield from _assertions(assertion["assert"])
        else:
            yield assertion


def _run_name(result: Json) -> str | None:
    provider = result.get("provider")
    name = provider.get("label") or provider.get("id") if isinstance(provider, dict) else provider
    prompt = result.get("prompt")
    if "promptIdx" in result:
        prompt = f"prompt {result['promptIdx'] + 1}"
    elif isinstance(prompt, dict):
        prompt = prompt.get("label") or prompt.get("display")
    return " ".join(filter(None, (name, prompt))) or None


def row_of(test: Json) -> Json:
    """A test, or its result. `error` is left out: promptfoo puts failed assertions there."""
    row = {name: value for name, value in test["vars"].items() if not _is_loaded(value)}
    if "response" in test or "success" in test:
        response = test.get("response") or {}
        row = {name: value for name, value in row.items() if "answer" not in find_columns((name,)).fields}
        row |= {
            "answer": response.get("output"),
            "latency_ms": test.get("latencyMs"),
            "promptfoo_run": _run_name(test),
        }
    listed = _assertions((test.get("testCase") or test).get("assert"))
    return row | {f"__expected{number}": assertion for number, assertion in enumerate(listed, 1)}


def with_defaults(config: Json) -> list[Json]:
    """The tests of a promptfooconfig.yaml."""
    default = config["defaultTest"]
    return [
        {
            "vars": default.get("vars", {}) | test["vars"],
            "assert": [*test.get("assert", ()), *default.get("assert", ())],
        }
        for test in config["tests"]
    ]


def _parsed(cell: Any, row: Json) -> tuple[str, Any]:
    """An assertion's type and value. With no type, a cell means `equals`."""
    if isinstance(cell, dict):
        kind, value = str(cell.get("type")).removesuffix(":cosine"), cell.get("value")
    elif typed := _TYPED.fullmatch(as_text(cell).strip()):
        kind, value = typed[1], typed[2]
    else:
        kind, value = "equals", cell
    if isinstance(value, str):
        value = _VARIABLE.sub(lambda name: str(row.get(name[1], name[0])), value).strip()
        if "{{" in value or _is_loaded(value):
            return kind, None
        if kind.endswith(("-all", "-any")):
            value = value.split(",")
    if isinstance(value, dict):
        return kind, None
    values = (as_text(each).strip() for each in (value if isinstance(value, list) else [value]))
    return kind, list(filter(None, values))


def with_expected_answer(row: Json, has_one: bool, unread: Counter[str]) -> Json:
    """The row with the answer that its assertions state. Those that are not used are counted."""
    cells = [row[key] for key in row if ASSERTION.fullmatch(key) and row[key] not in (None, "")]
    assertions = [_parsed(cell, row) for cell in cells]
    row = {key: value for key, value in row.items() if not ASSERTION.fullmatch(key)}
    whole, needed, either = (
        [(kind, values) for kind, values in assertions if values and re.fullmatch(kinds, kind)]
        for kinds in (_WHOLE, "i?contains(?:-all)?", "i?contains-any")
    )
    used = whole[:1] or needed or either[:1]
    answers = [value for _, values in used for value in values]
    stated = ", ".join(answers) if used is needed or len(answers) < 2 else answers
    if not has_one:
        row["expected_answer"] = stated or None
    unread.update(each[0] for each in assertions if has_one or each not in used)
    return row
