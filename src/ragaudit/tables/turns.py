"""The turns of a conversation, as chat APIs and other tools write them."""

import re
from typing import Any

from ragaudit.core.files import Json
from ragaudit.tables.cells import as_structure, as_text, is_nothing, shown

_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "bot", "chatbot", "gpt", "model"), "assistant"),
    # Neither side of the conversation said these.
    **dict.fromkeys(("system", "developer", "tool", "function"), ""),
}
_ROLE_KEYS = ("role", "speaker", "from", "sender", "type")
_TEXT_KEYS = ("content", "text", "value", "message", "parts")
_SPEAKER = re.compile(rf"^\W{{0,2}}({'|'.join(_ROLES)})\W{{0,2}}:\**", re.IGNORECASE | re.MULTILINE)
_EXCHANGES = (("user", "assistant"), ("human", "ai"), ("question", "answer"), ("input", "output"))


def role_of(message: object) -> str | None:
    """ "user" or "assistant"; empty for a system's or tool's message; None for what is no message."""
    if not isinstance(message, dict):
        return None
    role = next((message[key] for key in _ROLE_KEYS if message.get(key)), None)
    return _ROLES.get(role.strip().lower()) if isinstance(role, str) else None


def text_of(message: Json) -> str:
    # LangChain stores a message as {"type": "human", "data": {"content": ...}}.
    inner = message["data"] if isinstance(message.get("data"), dict) else message
    content = next((inner[key] for key in _TEXT_KEYS if inner.get(key) is not None), "")
    if not isinstance(content, list):
        return as_text(content)
    blocks = (block.get("text") if isinstance(block, dict) else block for block in content)
    return "\n".join(block for block in blocks if isinstance(block, str))


def _said(item: Any) -> list[tuple[str, str]]:
    if (role := role_of(item)) is not None:
        return [(role, text_of(item))]
    if isinstance(item, str) and _SPEAKER.match(item.strip()):
        parts = _SPEAKER.split(item.strip())
        return [
            (_ROLES[who.lower()], text.strip()) for who, text in zip(parts[1::2], parts[2::2], strict=True)
        ]
    if isinstance(item, list) and len(item) == 2:
        first, second = map(as_text, item)
        if first in _ROLES:
            return [(_ROLES[first], second)]
        return [("user", first), ("assistant", second)]
    for asked, answered in _EXCHANGES if isinstance(item, dict) else ():
        if asked in item:
            return [("user", as_text(item[asked])), ("assistant", as_text(item.get(answered)))]
    raise ValueError(
        f'{shown(item)} does not say who spoke. Write the turns like [{{"role": "user", "content": "..."}}, '
        '{"role": "assistant", "content": "..."}]'
    )


def as_history(value: Any) -> list[Json]:
    """From messages, (role, text) pairs, pairs of a question and its answer, or lines like "User: ..."."""
    value = as_structure(value)
    if is_nothing(value):
        return []
    said = (each for item in (value if isinstance(value, list) else [value]) for each in _said(item))
    return [{"role": role, "content": text} for role, text in said if role and text.strip()]
