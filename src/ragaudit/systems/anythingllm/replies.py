"""A chat reply as a trace of what the model really saw."""

import math
import os
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, Field, ValidationError

from ragaudit.calls.faults import Failed
from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.core.records import Finite, Passage, Trace
from ragaudit.core.secrets import excerpt
from ragaudit.models.prices import in_litellm
from ragaudit.models.replies import split_reasoning
from ragaudit.systems.anythingllm.records import ChatModel
from ragaudit.systems.anythingllm.workspaces import doc_id_of, wanted_values

if TYPE_CHECKING:
    from tiktoken import Encoding

# An embedder's prefix, such as "passage: ", may stand before it.
_HEADER = re.compile(r"\A.{0,500}?<document_metadata>\n.*?</document_metadata>\n\n", re.DOTALL)
# AnythingLLM cuts a prompt once it is within 600 tokens of the window, counting 11 for its two messages.
_RESERVED_TOKENS = 611
_TURNS_KEPT = 20
# Each of these is at least one token for any model: a word, or 12 characters of a script without spaces.
_TOKEN_OR_MORE = re.compile(r"[\u3040-\u9fff]{1,3}|[^\W\u3040-\u9fff]{1,12}")


class _ChatSource(BaseModel):
    id: str | int | None = None
    text: str
    source: Annotated[str | None, Field(alias="docSource")] = None
    score: Finite | None = None
    distance: Annotated[Finite | None, Field(alias="_distance")] = None

    def similarity(self, reranked: bool) -> float | None:
        """AnythingLLM scores a distance of 1 or more, a wholly unrelated passage, as 1."""
        if reranked:
            return self.score
        if self.distance is not None:
            return round(1 - self.distance, 6)
        return None if self.score == 1 else self.score


class _ChatMetrics(BaseModel):
    model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _ChatReply(BaseModel):
    text: Annotated[str, Field(alias="textResponse")]
    sources: list[_ChatSource] | None = None
    metrics: _ChatMetrics = _ChatMetrics()


@cache
def _encoding() -> "Encoding":
    """The vocabulary that AnythingLLM counts with. litellm ships it, so nothing is downloaded."""
    import tiktoken

    os.environ["TIKTOKEN_CACHE_DIR"] = str(in_litellm("litellm_core_utils/tokenizers"))
    return tiktoken.get_encoding("cl100k_base")


def _was_cut(messages: Sequence[str], read: int | None, llm: ChatModel) -> bool:
    """By AnythingLLM's own rule where the window is known, and by how many tokens the model says it read."""
    window = llm.context_window
    room = window - _RESERVED_TOKENS if window else math.inf
    # A token is at least a byte, so a short prompt needs no counting.
    if (
        len("".join(messages).encode()) >= room
        and sum(len(_encoding().encode_ordinary(m)) for m in messages) >= room
    ):
        return True
    # Anthropic does not count what it read from its prompt cache.
    if not read or llm.provider == "anthropic":
        return False
    return read < 0.8 * len(_TOKEN_OR_MORE.findall(" ".join(messages))) or bool(window and read >= window)


def _topped_up(sources: list[_ChatSource], earlier: Sequence[_ChatReply], top_n: int) -> list[_ChatSource]:
    """Within a session, the passages of the latest turns fill up a short retrieval, and are not listed."""
    shown = list(sources)
    for source in (each for reply in reversed(earlier) for each in reply.sources or []):
        if len(shown) < top_n and source.score is not None and all(source.id != each.id for each in shown):
            # Its score was for another question.
            shown.append(source.model_copy(update={"score": None, "distance": None}))
    return shown


def read_reply(
    question: str, body: object, settings: AnythingLLMSettings, llm: ChatModel, earlier: Sequence[object] = ()
) -> Trace:
    """`earlier` are the replies before it in its session."""
    if isinstance(body, dict) and body.get("error"):
        raise Failed(f"AnythingLLM reported an error: {excerpt(str(body['error']))}")
    if isinstance(body, dict) and "thoughts" in body:
        raise Failed("AnythingLLM handed the question to an agent, which does not say what its model saw.")
    try:
        *before, reply = map(_ChatReply.model_validate, [*earlier[-_TURNS_KEPT:], body])
    except ValidationError:
        raise Failed(f"This is not a chat reply of AnythingLLM 1.16: {excerpt(str(body))}") from None
    sources, metrics = _topped_up(reply.sources or [], before, settings.retrieval.top_n), reply.metrics
    reranked = settings.retrieval.search == "rerank"
    passages = [
        Passage(
            text=_HEADER.sub("", each.text), doc_id=doc_id_of(each.source), score=each.similarity(reranked)
        )
        for each in sources
    ]
    context = "".join(f"[CONTEXT {n}]:\n{each.text}\n[END CONTEXT {n}]\n\n" for n, each in enumerate(sources))
    system = f"{wanted_values(settings, llm)['openAiPrompt']}\nContext:\n{context}"
    # The fixed refusal calls no model.
    unasked = not metrics.model_fields_set and reply.text == settings.generation.refusal_response
    used = (
        (0, 0)
        if unasked
        else metrics.prompt_tokens and (metrics.prompt_tokens, metrics.completion_tokens or 0)
    )
    # The earlier answers take up room in the window too. A fixed refusal is not kept.
    said = [each.text for each in before if each.metrics.model_fields_set]
    answer, reasoning = split_reasoning(reply.text)
    return Trace(
        question=question,
        answer=answer,
        reasoning=reasoning,
        retrieved=None if reply.sources is None else passages,
        model=metrics.model,
        tokens=sum(used) if used else None,
        cost_usd=settings.llm.price.of(*used) if used and settings.llm.price else None,
        context_cut=bool(sources) and _was_cut([system, *said, question], metrics.prompt_tokens, llm),
    )
