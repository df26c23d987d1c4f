"""One request's spans as one trace."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ragaudit.core.files import Json
from ragaudit.tables.spans.passages import Prompt, documents_in, found_by, letters, searched
from ragaudit.tables.spans.payloads import (
    answer_in,
    history_in,
    holds_answer,
    is_verdict,
    question_in,
    sole_answer,
)
from ragaudit.tables.spans.span import Kind, TraceSpan, is_hidden, texts_in

NO_QUESTION = "hold no user's question"
HIDDEN_QUESTION = "have a hidden (redacted) question"
HIDDEN_ANSWER = "have a hidden (redacted) answer"
UNCLEAR_ANSWER = "do not say which of several replies of a model was the answer"
NO_ANSWER = "No answer was recorded."

# A model that is called inside one of these does not speak to the user.
_BACKSTAGE: tuple[Kind, ...] = ("grader", "retriever", "reranker")
_SEARCH_NAME = re.compile("retriev|search|rerank", re.IGNORECASE)
_ENDS_WITH_QUESTION = re.compile(
    r".*\b(?:question|query):\s*(?P<question>(?:(?!answer:)[^\n])+?)\s*(?:(?:helpful )?answer:\s*)?",
    re.IGNORECASE | re.DOTALL,
)
_PROMPT_WORDS = re.compile(
    r"\n|\b(?:context|documents?|passages?|question|answer)\s*:|<context", re.IGNORECASE
)
_LONGEST_BARE_QUESTION = 500
# A prompt with less than this beside the question was not recorded whole.
_SHORTEST_INSTRUCTIONS = 100
# A shorter text is in a prompt by chance.
_TELLING = 15


@dataclass(slots=True)
class ExtractedTrace:
    """A trace, and what is needed to weigh it against the others of its export."""

    row: Json
    start: float
    # It is a model's call or a search, with no application round it.
    alone: bool = False
    # The question is only what a model was sent.
    from_prompt: bool = False
    passages_lost: bool = False
    # Why the answer that the application gave is not known.
    answer_lost: str | None = None
    prompts: list[Prompt] = field(default_factory=list)
    # The turns that the model was sent before the question, which may be examples.
    sent_turns: list[Json] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class _Call:
    span: TraceSpan
    prompt: Prompt
    reply: str


class Tree:
    def __init__(self, spans: list[TraceSpan]) -> None:
        # Exports that overlap hold a span twice.
        unique = {span.span_id or id(span): span for span in spans}
        self._above = {span: self._ancestors(span, unique) for span in unique.values()}
        self.spans = sorted(unique.values(), key=lambda span: (span.start or 0, len(self._above[span])))
        self.models = self._of("model")
        self.calls = [
            _Call(span, Prompt("\n".join(texts_in(span.given))), answer_in(span.returned) or "")
            for span in self._of("model", outside=_BACKSTAGE)
        ]
        self.searches = self._of("retriever", "reranker", outside=_BACKSTAGE)
        # One that recorded nothing only groups the others.
        telling = [
            span
            for span in self._of("chain", outside=(*_BACKSTAGE, "model", "tool"))
            if span.given or span.returned or span.error
        ]
        self.chains = [span for span in telling if not any(each in telling for each in self._above[span])]

    @staticmethod
    def _ancestors(span: TraceSpan, by_id: dict[str | int, TraceSpan]) -> list[TraceSpan]:
        above: list[TraceSpan] = []
        while (parent := by_id.get(span.parent_id or "")) and parent not in above:
            above.append(span := parent)
        return above

    def _of(self, *kinds: Kind, outside: tuple[Kind, ...] = ()) -> list[TraceSpan]:
        return [
            span
            for span in self.spans
            if span.kind in kinds and not any(each.kind in outside for each in self._above[span])
        ]

    def _within(self, top: TraceSpan) -> list[TraceSpan]:
        return [span for span in self.spans if span is top or top in self._above[span]]

    def requests(self) -> list["Tree"]:
        """A script may ask many questions under one span."""
        if len(self.chains) < 2:
            return [self]
        parts = [Tree(self._within(chain)) for chain in self.chains]
        whole = all(part.searches and part.calls for part in parts)
        return parts if whole and sum(len(part.calls) for part in parts) == len(self.calls) else [self]

    def _top(self) -> TraceSpan | None:
        """The chain whose output is the application's."""
        if len(self.chains) == 1 and all(self.chains[0] in self._above[call.span] for call in self.calls):
            return self.chains[0]
        return None if self.calls or not self.chains else self.chains[-1]

    def _found(self, top: TraceSpan | None, before: float | None) -> tuple[list[Json] | None, bool]:
        """The passages, and whether there were some that the spans do not give."""
        searches = [span for span in self.searches if not (before and span.start and span.start > before)]
        if searches:
            found = searched(searches)
            return found, found is None
        for state in (top.returned, top.given) if top else ():
            if (found := documents_in(state)) is not None:
                hidden = any(is_hidden(passage["text"]) for passage in found)
                return None if hidden else found, hidden
        steps = [
            span
            for span in self._of("chain", "tool", outside=_BACKSTAGE)
            if span is not top and _SEARCH_NAME.search(span.name) and span.returned is not None
            if not any(span in self._above[model] for model in self.models) and found_by(span) is not None
        ]
        tools = [span for span in steps if span.kind == "tool"]
        return searched(tools or steps[-1:]) if steps else None, False

    def _stated_questions(self) -> Iterator[str | None]:
        for chain in self.chains[:1]:
            yield question_in(chain.given)
            yield question_in(chain.returned, by_name_only=True)
        # After a model's call, a query may be the model's wording.
        for span in self.spans:
            yield question_in(span.variables, by_name_only=True)
            if span.kind == "model":
                return
            if span.kind in ("retriever", "chain"):
                yield question_in(span.given, by_name_only=span.kind == "chain")

    def _question(self, found: list[Json]) -> tuple[str | None, bool]:
        """The question, and whether only a prompt says so."""

        def holds_passage(text: str) -> bool:
            passages = (passage["text"].strip() for passage in found)
            return any(_TELLING < len(each) < len(text) - _TELLING and each in text for each in passages)

        for question in filter(None, self._stated_questions()):
            labelled = "\n" in question and _ENDS_WITH_QUESTION.fullmatch(question)
            if not (holds_passage(question) or labelled):
                return question, False
        sent = question_in(self.calls[0].span.given) if self.calls else None
        if sent and (labelled := _ENDS_WITH_QUESTION.fullmatch(sent)):
            return labelled["question"], True
        if (
            not sent
            or len(sent) > _LONGEST_BARE_QUESTION
            or _PROMPT_WORDS.search(sent)
            or holds_passage(sent)
        ):
            return None, True
        return sent, True

    def _possible_answers(self, found: list[Json]) -> list[_Call]:
        """The calls that may have answered the user, one for each reply."""
        calls = [call for call in self.calls if call.reply]
        searched_at = max((span.start or 0 for span in self.searches), default=0)
        informed = [call for call in calls if any(call.prompt.holds(passage["text"]) for passage in found)]
        late = [call for call in calls if (call.span.start or 0) >= searched_at]
        prose = [call for call in calls if not is_verdict(call.reply)]
        # One that reworded the question goes first, as the answer itself may be a bare "No".
        for likelier in (informed + late, prose, informed, late):
            calls = [call for call in calls if call in likelier] or calls
        return list({call.reply: call for call in calls}.values())

    def _answer(
        self, top: TraceSpan | None, found: list[Json]
    ) -> tuple[str | None, _Call | None, str | None]:
        """The answer, the call that wrote it, and why there is none."""
        possible = self._possible_answers(found)
        only = possible[0] if len(possible) == 1 else None
        returned = top.returned if top else None
        answer = answer_in(returned)
        if answer is None:
            texts = set(texts_in(returned))
            passed_on = [call.reply for call in possible if call.reply in texts]
            answer = passed_on[0] if len(passed_on) == 1 else sole_answer(returned)
        if answer is None and only is None:
            return None, None, UNCLEAR_ANSWER if possible else NO_ANSWER
        if answer is None and only:
            answer = only.reply
        if is_hidden(answer):
            return None, None, HIDDEN_ANSWER
        # Of a framework's call and the client's call inside it, the inner one has the prompt as sent.
        return answer, next((call for call in reversed(self.calls) if call.reply == answer), only), None

    def _prompt(self, writer: _Call, question: str, found: list[Json]) -> Prompt | None:
        """What the writer was sent, and the calls whose replies it was sent, as when an answer is refined."""
        if writer.span.incomplete or any(map(is_hidden, texts_in(writer.span.given))):
            return None
        prompt = writer.prompt
        for call in reversed(self.calls[: self.calls.index(writer)]):
            if len(call.reply) > _TELLING and not is_verdict(call.reply) and prompt.holds(call.reply):
                prompt = Prompt(f"{call.prompt.text}\n{prompt.text}")
        recorded = len(prompt.text) > len(question) + _SHORTEST_INSTRUCTIONS
        return prompt if recorded or any(prompt.holds(passage["text"]) for passage in found) else None

    def _total(self, name: str, top: TraceSpan | None) -> float | None:
        """A framework and the client that it calls may both count one call."""
        counted = [span for span in self.models if getattr(span, name) is not None]
        outer = [span for span in counted if not any(each in counted for each in self._above[span])]
        return sum(getattr(span, name) for span in outer) if outer else getattr(top, name, None)

    def read(self) -> ExtractedTrace | str:
        """The trace, or why these spans are none."""
        top = self._top()
        found, lost = self._found(top, None)
        question, from_prompt = self._question(found or [])
        if not question or (top and holds_answer(top.given) and not self.searches):
            return NO_QUESTION
        if is_hidden(question):
            return HIDDEN_QUESTION
        answer, writer, problem = self._answer(top, found or [])
        if from_prompt and not (top or self.searches) and answer and is_verdict(answer):
            return NO_QUESTION
        cut = False
        if writer and found:
            # A search that began after the answer was written checked it, and did not feed it.
            if writer.span.end and any((span.start or 0) > writer.span.end for span in self.searches):
                found = self._found(top, writer.span.end)[0]
            if found and (prompt := self._prompt(writer, question, found)):
                found, cut = prompt.shown(found)
        # Only a search, or a chain that returns what it found.
        retrieval_only = problem == NO_ANSWER and bool(self.searches) and not self.models
        retrieval_only &= top is None or documents_in(top.returned, anywhere=True) is not None
        root = top or self.spans[0]
        failed = root.error or next((span.error for span in self.spans if span.error and not answer), None)
        timed = [root] if top and top.end else self.spans
        end = max(span.end or 0 for span in timed)
        first_token = (writer and writer.span.first_token) or root.first_token
        speaker = writer.span if writer else self.models[-1] if self.models else root
        history = history_in(root.given) if root.kind == "chain" else []
        if top and not history and letters(question_in(top.returned) or "") == letters(question):
            # A graph that remembers is given one message, and returns them all.
            history = history_in(top.returned)
        row = {
            "question": question,
            "history": history,
            "conversation_id": next((span.session for span in self.spans if span.session), None),
            "answer": answer or "",
            "retrieved": found and [{k: v for k, v in each.items() if k != "metadata"} for each in found],
            "context_cut": cut,
            "retrieval_only": retrieval_only,
            "model": speaker.model,
            "tokens": self._total("tokens", top),
            "cost_usd": self._total("cost_usd", top),
            "latency_s": round(end - root.start, 3) if root.start and end else None,
            "first_token_s": round(first_token - root.start, 3) if root.start and first_token else None,
            "answered_at": root.start and datetime.fromtimestamp(root.start, UTC).isoformat("T", "seconds"),
            "error": failed or (NO_ANSWER if problem == NO_ANSWER and not retrieval_only else None),
        }
        for column, name in (("user_id", "user"), ("app_version", "version"), ("feedback", "feedback")):
            if given := [value for span in self.spans if (value := getattr(span, name)) is not None]:
                row[column] = given[0]
        return ExtractedTrace(
            row,
            start=root.start or 0,
            alone=retrieval_only or (root.kind == "model" and not (self.chains or self.searches)),
            from_prompt=from_prompt,
            passages_lost=lost,
            answer_lost=None if failed or problem == NO_ANSWER else problem,
            prompts=[call.prompt for call in self.calls if call.prompt.text],
            sent_turns=history_in(writer.span.given) if writer else [],
        )
