"""The form in which a case is written or edited."""

import streamlit as st

from dashboard.dataset.state import State
from dashboard.parts.fields import Fields
from dashboard.parts.text import show
from ragaudit.core.records import Evidence, Expectation
from ragaudit.corpus.labels import place_in_words
from ragaudit.dataset.plan import BOUNDARY
from ragaudit.views.traces import earlier_turns

_MEASURED = ("evidence_location", BOUNDARY)


class CaseForm:
    """Making one draws its fields. `typed` reads them once the form has been sent."""

    def __init__(self, state: State, case: Expectation, fields: Fields) -> None:
        self._case, self._fields = case, fields
        self._answers = [*(case.accepted_answers or [""]), ""]
        spare = [Evidence()] * (1 if case.evidence else 2)
        self._quotes = [*(each for each in case.evidence if each.quote), *spare]
        self._labels = [each for each in case.evidence if not each.quote]
        targets = state.config.dataset.targets
        self._dimensions = {name: list(shares) for name, shares in targets.items() if name not in _MEASURED}
        left, right = st.columns(2, gap="large")
        with left:
            self._draw_question()
        with right:
            self._draw_evidence(sorted(state.dataset.locator.corpus))

    def _text(self, label: str, name: str, text: str) -> None:
        st.text_area(
            label, text, height="content", key=self._fields.key(name, text, focus=name == "question")
        )

    def _choice(self, label: str, name: str, chosen: str, options: list[str], nothing: str) -> None:
        st.selectbox(
            label,
            dict.fromkeys([chosen, "", *options]),
            format_func=lambda value: value or nothing,
            key=self._fields.key(name, chosen),
        )

    def _draw_question(self) -> None:
        case = self._case
        if case.history:
            show(earlier_turns(case.history))
        self._text("Question", "question", case.question)
        if case.history:
            self._text("As one would ask it alone", "alone", case.standalone_question or "")
        key = self._fields.key("answerable", case.answerable)
        st.checkbox("The documents answer it", case.answerable, key=key)
        for index, answer in enumerate(self._answers):
            self._text("Another accepted answer" if index else "Expected answer", f"answer {index}", answer)
        with st.container(horizontal=True):
            for name, values in self._dimensions.items():
                # A label is read as Markdown, so it keeps only the letters and digits of the name.
                label = "".join(letter if letter.isalnum() else " " for letter in name).capitalize()
                self._choice(label, f"dimension {name}", case.dimensions.get(name, ""), values, "Not stated")

    def _draw_evidence(self, documents: list[str]) -> None:
        for number, each in enumerate(self._quotes, 1):
            self._text(f"Quote {number}", f"quote {number}", each.quote)
            label, anywhere = f"Document of quote {number}", "Whichever has the quote"
            self._choice(label, f"document {number}", each.doc_id or "", documents, anywhere)
        if places := list(range(len(self._labels))):
            st.multiselect(
                "Relevant documents, pages and passages",
                places,
                places,
                format_func=lambda index: place_in_words(self._labels[index]),
                key=self._fields.key("labels", places),
            )

    def _typed_answers(self) -> str | list[str] | None:
        typed = (self._fields[f"answer {index}"] for index in range(len(self._answers)))
        answers = [answer for answer in typed if answer.strip()]
        if answers == self._case.accepted_answers:
            return self._case.expected_answer
        return answers if len(answers) > 1 else next(iter(answers), None)

    def _typed_evidence(self) -> list[Evidence]:
        fields, before = self._fields, self._case.evidence
        evidence = [
            each.model_copy(update={"doc_id": fields[f"document {number}"] or None, "quote": quote})
            for number, each in enumerate(self._quotes, 1)
            if (quote := fields[f"quote {number}"]).strip()
        ]
        evidence += [self._labels[index] for index in fields["labels"]] if self._labels else []
        # Another order would make it another case.
        is_same = len(evidence) == len(before) and all(each in evidence for each in before)
        return before if is_same else evidence

    def typed(self) -> Expectation:
        case, fields = self._case, self._fields
        dimensions = case.dimensions | {name: fields[f"dimension {name}"] for name in self._dimensions}
        return Expectation(
            question=fields["question"].strip(),
            history=case.history,
            conversation_id=case.conversation_id,
            standalone_question=(fields["alone"].strip() or None)
            if case.history
            else case.standalone_question,
            answerable=fields["answerable"],
            expected_answer=self._typed_answers(),
            evidence=self._typed_evidence(),
            dimensions={name: value for name, value in dimensions.items() if value},
        )
