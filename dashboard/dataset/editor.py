"""The form in which a case is written or edited."""

from itertools import zip_longest

import streamlit as st

from dashboard.dataset.state import State
from dashboard.parts.text import show
from ragaudit.core.records import Evidence, Expectation
from ragaudit.corpus.labels import place_in_words
from ragaudit.dataset.plan import BOUNDARY
from ragaudit.views.traces import earlier_turns

_MEASURED = ("evidence_location", BOUNDARY)
# Streamlit has no autofocus, and without it editing would need the mouse.
_FOCUS = """<div></div><script>
(function focus(tries) {
  const question = document.querySelector("[data-testid=stForm] textarea");
  if (question) question.focus();
  else if (tries) setTimeout(focus, 50, tries - 1);
})(100);
</script>"""


def _answers(case: Expectation, key: str) -> str | list[str] | None:
    first, *others = case.accepted_answers or [""]
    labels = ["Expected answer"]
    typed = [
        st.text_area(
            label or "Another accepted answer", answer, height="content", key=f"{key}-answer-{index}"
        )
        for index, (label, answer) in enumerate(zip_longest(labels, [first, *others, ""]))
    ]
    answers = [answer for answer in typed if answer.strip()]
    if answers == case.accepted_answers:
        return case.expected_answer
    return answers if len(answers) > 1 else next(iter(answers), None)


def _evidence(case: Expectation, documents: list[str], key: str) -> list[Evidence]:
    evidence = []
    quotes = [each for each in case.evidence if each.quote]
    for index, each in enumerate([*quotes, *[Evidence()] * (1 if case.evidence else 2)]):
        quote = st.text_area(f"Quote {index + 1}", each.quote, height="content", key=f"{key}-quote-{index}")
        doc_id = st.selectbox(
            f"Document of quote {index + 1}",
            dict.fromkeys([each.doc_id, None, *documents]),
            format_func=lambda name: name or "Whichever has the quote",
            key=f"{key}-document-{index}",
        )
        if quote.strip():
            evidence.append(each.model_copy(update={"doc_id": doc_id, "quote": quote}))
    if labels := [each for each in case.evidence if not each.quote]:
        kept = st.multiselect(
            "Relevant documents, pages and passages",
            range(len(labels)),
            range(len(labels)),
            format_func=lambda index: place_in_words(labels[index]),
            key=f"{key}-labels",
        )
        evidence += [labels[index] for index in kept]
    # Another order would make it another case.
    is_same = len(evidence) == len(case.evidence) and all(each in evidence for each in case.evidence)
    return case.evidence if is_same else evidence


def _dimensions(state: State, case: Expectation, key: str) -> dict[str, str]:
    chosen = dict(case.dimensions)
    with st.container(horizontal=True):
        for index, (name, shares) in enumerate(state.config.dataset.targets.items()):
            if name not in _MEASURED:
                chosen[name] = st.selectbox(
                    # A label is read as Markdown, so it keeps only the letters and digits of the name.
                    "".join(letter if letter.isalnum() else " " for letter in name).capitalize(),
                    dict.fromkeys([chosen.get(name, ""), "", *shares]),
                    format_func=lambda value: value or "Not stated",
                    key=f"{key}-dimension-{index}",
                )
    return {name: value for name, value in chosen.items() if value}


def case_form(state: State, case: Expectation, key: str) -> Expectation | None:
    """The case as typed, once it is saved."""
    with st.form(key, enter_to_submit=False):
        left, right = st.columns(2, gap="large")
        with left:
            if case.history:
                show(earlier_turns(case.history))
            question = st.text_area("Question", case.question, height="content", key=f"{key}-question")
            alone = ""
            if case.history:
                alone = st.text_area(
                    "As one would ask it alone",
                    case.standalone_question or "",
                    height="content",
                    key=f"{key}-alone",
                )
            answerable = st.checkbox("The documents answer it", case.answerable, key=f"{key}-answerable")
            answers = _answers(case, key)
            dimensions = _dimensions(state, case, key)
        with right:
            evidence = _evidence(case, sorted(state.dataset.locator.corpus), key)
        saved = st.form_submit_button("Save", type="primary", shortcut="Ctrl+Enter")
    st.html(_FOCUS, unsafe_allow_javascript=True)
    typed = Expectation(
        question=question.strip(),
        history=case.history,
        conversation_id=case.conversation_id,
        standalone_question=(alone.strip() or None) if case.history else case.standalone_question,
        answerable=answerable,
        expected_answer=answers,
        evidence=evidence,
        dimensions=dimensions,
    )
    return typed if saved else None
