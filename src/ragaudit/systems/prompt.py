"""What the built-in system's model is shown."""

import re
from collections.abc import Sequence

from ragaudit.config.systems import BuiltinSettings, Generation
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Passage
from ragaudit.systems.system import Question

_PROMPTS = {
    "query": "Answer the question briefly, from the passages alone. If they do not hold the answer, reply "
    "with exactly: {refusal}",
    "chat": "Answer the question briefly. Use the passages where they help, and otherwise what you know.",
}
# Fewer than real text has, so that a prompt which seems to fit does.
_BYTES_A_TOKEN = 3
_OUR_TAG = re.compile(r"<(?=/?passage\b)", re.IGNORECASE)


def _inert(text: str) -> str:
    return _OUR_TAG.sub("&lt;", text)


def prompt(question: str, passages: Sequence[Passage], generation: Generation) -> tuple[str, str]:
    """The system message and the user's."""
    system = generation.system_prompt
    if system is None:
        system = _PROMPTS[generation.mode].format(refusal=generation.refusal_response)
    shown = (f"<passage>\n{_inert(f'[{each.doc_id}]')}\n{_inert(each.text)}\n</passage>" for each in passages)
    return system, "\n\n".join([*shown, f"Question: {_inert(question)}"])


def fitting(question: Question, passages: list[Passage], settings: BuiltinSettings) -> list[Passage]:
    """The closest passages that the context window holds whole, leaving room for the answer."""
    window = settings.llm.context_window
    if window is None:
        return passages
    room = (window - min(settings.llm.max_tokens or window, window // 4)) * _BYTES_A_TOKEN

    def size(count: int) -> int:
        parts = prompt(question.text, passages[:count], settings.generation)
        return sum(len(part.encode()) for part in (*parts, *(turn.content for turn in question.history)))

    count = len(passages)
    while size(count) > room:
        if count <= 1:
            raise RagauditError(
                f"params.yaml: llm.context_window ({window} tokens) cannot hold a question, its history "
                "and even one passage. Raise it, or lower chunking.size."
            )
        count -= 1
    return passages[:count]
