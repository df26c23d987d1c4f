"""The question, the answer and the earlier turns in what a span was given or returned."""

import ast
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from ragaudit.core.files import Json
from ragaudit.tables.columns import squash
from ragaudit.tables.spans.span import first_of, payload
from ragaudit.tables.turns import as_history, role_of

# In order of trust. A graph may rewrite `question` and keep the user's under another name.
_QUESTION = (
    *("originalquestion", "originalquery", "question", "userquestion", "userquery", "userinput"),
    *("usermessage", "query", "querystr", "q", "input", "message", "messages", "querybundle", "usermsg"),
    *("inputs", "kwargs", "args", "request", "body", "state", "text", "prompt", "contents"),
)
_ANSWER = (
    *("finalanswer", "finalresponse", "finaloutput", "answer", "generation", "response", "reply"),
    *("output", "outputs", "outputtext", "result", "completion", "generations", "choices", "candidates"),
    *("messages", "message", "replies", "content", "text", "update", "returnvalues"),
)
_HISTORY = ("history", "chathistory", "conversationhistory", "messagehistory")
_WRAPPED = ("input", "inputs", "kwargs", "args", "request", "body", "state", "output", "outputs")
# Settings and bookkeeping, which are never all that a user asked or was told.
_ASIDE = re.compile(r"(?:id|model|name|type|status|role|context|documents?|score|grade|error|language)$")
_TEXT_BLOCKS = (None, "text", "input_text", "output_text", "refusal")
_TOOL_CALLS = ("tool_call", "tool_use", "function_call")
_PRINTED_MESSAGE = re.compile(r"""content=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*") (?=\w+=)""", re.DOTALL)
_PRINTED_OBJECT = re.compile(r"<[\w.]+(?: object\b.*|\(.*\))?>|\w*Response\(\w+=.*", re.DOTALL)
_VERDICT = re.compile(
    r"\W*(?:(?:\w+ )?(?:score|verdict|grade|rating)\W+)?"
    r"(?:yes|no|true|false|pass|fail|(?:not |un|ir|in)?(?:grounded|relevant|safe|correct|supported|useful)"
    r"|[01]\.\d+|\d|10)\W*",
    re.IGNORECASE,
)


class Message(NamedTuple):
    # Empty for a system's or a tool's message.
    role: str
    text: str
    calls_tool: bool = False


def _printed_message(text: str) -> Message | None:
    """A LangChain message as Python prints it, which does not say whose it is."""
    if not (found := _PRINTED_MESSAGE.match(text)):
        return None
    rest = text[found.end() :]
    by_model = re.search(r"response_metadata=\{'|usage_metadata=|tool_calls=|id='(?:lc_)?run-", rest)
    role = "" if "tool_call_id=" in rest else "assistant" if by_model else "user"
    return Message(role, ast.literal_eval(found[1].replace("\n", "\\n")), "tool_calls=[{" in rest)


def _message(item: Any) -> Message | None:
    if isinstance(item, str):
        return _printed_message(item)
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    if "lc" in item and isinstance(item.get("kwargs"), dict):
        item = item["kwargs"] | {"role": re.sub("Message(Chunk)?", "", item["id"][-1])}
    elif item.get("type") == "AIMessageChunk":
        item = item | {"role": "assistant"}
    if (role := role_of(item)) is None:
        return None
    inner = item["data"] if isinstance(item.get("data"), dict) else item
    content = first_of(inner, "content", "parts", "blocks", "text")
    blocks = [
        block if isinstance(block, dict) else {"text": block}
        for block in (content if isinstance(content, list) else [content])
    ]
    kinds = [block.get("type", block.get("block_type")) for block in blocks]
    texts = (
        first_of(block, "text", "content", "refusal")
        for block, kind in zip(blocks, kinds, strict=True)
        if kind in _TEXT_BLOCKS and not block.get("thought")
    )
    text = "\n".join(each for each in texts if isinstance(each, str))
    # Anthropic sends a tool's result as the user's message.
    role = "" if role == "user" and not text else role
    return Message(role, text, bool(inner.get("tool_calls")) or any(kind in _TOOL_CALLS for kind in kinds))


def _chat(value: Any) -> list[Message]:
    if one := _message(value):
        return [one]
    if not isinstance(value, list):
        return []
    return [message for item in value for message in _chat(item)]


@lru_cache(maxsize=1024)
def _keys_named(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    spelt = {squash(str(key)): key for key in keys}
    return [spelt[name] for name in names if name in spelt]


def named(value: Any, names: tuple[str, ...]) -> list[Any]:
    """What an object holds under these names, however it spells them."""
    return [value[key] for key in _keys_named(tuple(value), names)] if isinstance(value, dict) else []


def _only_text(value: Json, other_side: tuple[str, ...]) -> str | None:
    texts = [
        text
        for key, text in value.items()
        if isinstance(text, str) and " " in text and not _ASIDE.search(name := squash(key))
        if name not in other_side and name not in _HISTORY
    ]
    return texts[0] if len(texts) == 1 else None


def _plain(text: str) -> str | None:
    return text if text.strip() and not _PRINTED_OBJECT.fullmatch(text) else None


def question_in(value: Any, by_name_only: bool = False) -> str | None:
    if chat := _chat(value):
        return next((message.text for message in reversed(chat) if message.role == "user"), None)
    if isinstance(value, list):
        return next(filter(None, map(question_in, value)), None)
    if not isinstance(value, dict):
        return _plain(value) if isinstance(value, str) and not by_name_only else None
    if by_name_only:
        return next(
            filter(None, map(question_in, named(value, _QUESTION[: _QUESTION.index("inputs")]))), None
        )
    return next(filter(None, map(question_in, named(value, _QUESTION))), None) or _only_text(value, _ANSWER)


def is_verdict(reply: str) -> bool:
    """Whether a model's reply reads as a grade or a decision, meant for the program."""
    if len(reply) < 40 and _VERDICT.fullmatch(reply):
        return True
    parsed = payload(re.sub(r"\A```\w*\s*|\s*```\Z", "", reply.strip()))
    return isinstance(parsed, dict | list) and not named(parsed, _ANSWER)


def _last_reply(chat: list[Message]) -> str | None:
    replies: list[str] = []
    for message in chat:
        if message.role == "user":
            replies.clear()
        elif message.role and message.text.strip() and not message.calls_tool:
            replies.append(message.text)
    return next(reversed([text for text in replies if not is_verdict(text)] or replies), None)


def answer_in(value: Any) -> str | None:
    if chat := _chat(value):
        return _last_reply(chat)
    if isinstance(value, list):
        # Several texts are passages, or the pieces of a stream.
        items = [item for item in value if len(value) == 1 or not isinstance(item, str)]
        wrappers = (item for item in items if not named(item, ("pagecontent", "score", "metadata")))
        return next(filter(None, map(answer_in, wrappers)), None)
    if not isinstance(value, dict):
        return _plain(value) if isinstance(value, str) else None
    inner = named(value, _ANSWER)
    answer = next(filter(None, map(answer_in, inner)), None)
    return answer or ("" if "" in inner and not value.get("message") else None)


def sole_answer(value: Any) -> str | None:
    """The one text of an output whose names say nothing."""
    return _only_text(value, _QUESTION) if isinstance(value, dict) else None


def holds_answer(given: Any) -> bool:
    """Whether a chain was given an answer, as a grader is."""
    answers = named(given, _ANSWER[: _ANSWER.index("reply")])
    return any(isinstance(each, str) and each.strip() for each in answers)


def history_in(value: Any) -> list[Json]:
    """The turns before the last question."""
    if chat := _chat(value):
        last = max((at for at, message in enumerate(chat) if message.role == "user"), default=0)
        said = (each for each in chat[:last] if each.role and each.text.strip() and not each.calls_tool)
        return [{"role": message.role, "content": message.text} for message in said]
    for earlier in named(value, _HISTORY):
        if turns := history_in([earlier, {"role": "user", "content": "?"}]):
            return turns
        with suppress(ValueError):
            return as_history(earlier)
    return next(filter(None, map(history_in, named(value, ("messages", "contents", *_WRAPPED)))), [])
