"""Reading what a model wrote. A parser raises ValueError on a reply that it cannot be sure of."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from ragaudit.core.files import Json

_TAG = r"(?:think|thinking|thought|reasoning|seed:think)"
_THINKING_STARTS = re.compile(rf"\s*(?:<{_TAG}>|\[think\]|◁think▷|<\|channel\|>analysis<\|message\|>)", re.I)
_THINKING_ENDS = re.compile(rf"</{_TAG}>|\[/think\]|◁/think▷|<\|channel\|>final<\|message\|>", re.I)
# What stands before a tag that is only mentioned, as in: the </think> tag.
_BEFORE_A_MENTION = re.compile(r"""(?:\w |[`"'(])\Z""")
_OBJECT_STARTS = re.compile(r'\{\s*"')


def _fields(pairs: list[tuple[str, object]]) -> Json:
    fields: Json = {}
    for name, value in pairs:
        if fields.setdefault(name.strip().lower(), value) != value:
            raise ValueError(f'it gives "{name}" twice')
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields, strict=False)


def _squeezed(text: str) -> str:
    return re.sub(r"[\s\\]", "", text)


def _objects(text: str) -> Iterator[tuple[Json, int, int]]:
    """Each outermost JSON object, with its start and end."""
    position = broken = 0
    while start := _OBJECT_STARTS.search(text, position):
        # An object inside a broken one is a quotation that the model forgot to escape.
        between = text[position : start.start()]
        broken = max(0, broken + between.count("{") - between.count("}")) if broken else 0
        try:
            found, position = _DECODER.raw_decode(text, start.start())
        except (json.JSONDecodeError, RecursionError):
            position = start.start() + 1
            broken += 1
            continue
        if not broken:
            yield found, start.start(), position


def _thinking_ends(text: str) -> list[re.Match[str]]:
    """The tags that close reasoning, but for those quoted inside JSON."""
    tags = list(_THINKING_ENDS.finditer(text))
    with suppress(ValueError):
        for _, start, end in _objects(text) if tags else ():
            tags = [tag for tag in tags if not start < tag.start() < end]
    return tags


def _split_at(text: str, end: re.Match[str] | None) -> tuple[str, str | None]:
    start = _THINKING_STARTS.match(text)
    if end:
        return text[end.end() :].strip(), text[start.end() if start else 0 : end.start()].strip()
    return ("", text[start.end() :].strip()) if start else (text.strip(), None)


def split_reasoning(text: str) -> tuple[str, str | None]:
    """An answer in free text, and the reasoning that a model put in front of it."""
    ends = _thinking_ends(text)
    # Some chat templates supply the opening tag themselves, so a closing one may stand alone.
    if not _THINKING_STARTS.match(text):
        ends = [
            end
            for end in ends
            if "think" in end[0].lower()
            and not _BEFORE_A_MENTION.search(text[max(0, end.start() - 2) : end.start()])
        ]
    return _split_at(text, ends[0] if ends else None)


def split_structured(text: str, reasoning: str | None, schema: Json, prompt: str) -> tuple[str, str | None]:
    """A reply that was asked for as JSON, and the reasoning. A draft in the reasoning never counts."""
    if not text and reasoning:
        # LM Studio applies the schema from the first token, and then files the whole reply as reasoning.
        with suppress(ValueError, RecursionError):
            if isinstance(_DECODER.decode(reasoning), dict):
                return reasoning.strip(), None
    ends = _thinking_ends(text)
    if ends and _THINKING_ENDS.search(prompt):
        # The model may be quoting the tag, and with it a verdict that the graded text proposes.
        ends = ends[:1] if _THINKING_STARTS.match(text) or text[: ends[0].start()].endswith("\n") else []
    text, tagged = _split_at(text, ends[-1] if ends else None)
    reasoning = tagged or reasoning
    # A model that has reasoned may end with just its choice, such as "Fail".
    for name, field in schema.get("properties", {}).items() if reasoning else ():
        if (choice := text.strip("*\"'. ").capitalize()) in field.get("enum", ()):
            return json.dumps({name: choice}), reasoning
    return text, reasoning


def last_object(text: str, key: str, material: str = "") -> Json:
    """The last JSON object in `text` that has the field `key`, with its field names in lower case.

    Code fences, prose and earlier drafts are passed over, and so is an object quoted from `material`.
    """
    found: Json | None = None
    found_end = 0
    for candidate, start, end in _objects(text):
        if key not in candidate:
            continue
        if end - start == len(text) or _squeezed(text[start:end]) not in _squeezed(material):
            found, found_end = candidate, end
        elif found and not _mentions(text[found_end:start], key):
            found_end = end
    if found is None:
        raise ValueError(f'it holds no JSON object with "{key}"')
    if _mentions(text[found_end:], key):
        raise ValueError(f'its last "{key}" is not in a valid JSON object')
    return found


def _mentions(text: str, key: str) -> bool:
    """Whether `text` takes back what came before: by naming the field, or by showing that to be reasoning."""
    named = rf"""\b{re.escape(key)}["'*]*\s*:"""
    return bool(text and (re.search(named, text, re.I) or _THINKING_ENDS.search(text)))
