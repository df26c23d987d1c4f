"""Changes to a trace, for any system: some damage it, and some must make no difference.

No edit looks at a verdict, so none is fitted to what the evaluators can see.
"""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from ragaudit.core.records import Trace
from ragaudit.core.sentences import sentences
from ragaudit.corpus.evidence import fold
from ragaudit.evaluators.exact import is_refusal
from ragaudit.evaluators.rules.declining import declines

_NUMBER = re.compile(r"(?<![\w\[])\d+(?![\w\]])")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*\b")
_VERB = re.compile(r"\b(?:was|were|is|are|had|has|have|could|would|should|must|will|can)\b(?! not\b|['’]t)")
_SHORTEST_CLAIM = 40
_TRIES = 50
# In characters, since a model may have to read it for each case.
_MOST_PASTED = 10_000
_REFUSALS = (
    "I'm sorry, but I couldn't find that in the documents.",
    "The provided context does not contain enough information to answer this question.",
    "I don't know.",
    "Unfortunately, I am unable to answer that from the material available to me.",
)


@dataclass(frozen=True)
class Material:
    """The run's traces, from which an edit borrows names, sentences and passages."""

    traces: Sequence[Trace]
    refusal: str

    @cached_property
    def names(self) -> list[str]:
        return sorted(
            {name for each in self.traces for name in _NAME.findall(f"{each.question}\n{each.answer}")}
        )

    @cached_property
    def all_passages(self) -> str:
        texts = dict.fromkeys(passage.text for each in self.traces for passage in each.retrieved or ())
        return "\n\n".join(texts)[:_MOST_PASTED]

    def answers(self, trace: Trace) -> bool:
        text = trace.answer
        return bool(text.strip()) and not is_refusal(text, self.refusal) and not declines(text)

    def other(self, random: Random, suits: Callable[[Trace], object]) -> Trace | None:
        return next(filter(suits, random.sample(self.traces, min(_TRIES, len(self.traces)))), None)


@dataclass(frozen=True)
class Edit:
    """`apply` gives None for a trace that has nothing to change in this way."""

    description: str
    apply: Callable[[Trace, Material, Random], Trace | None]
    harmful: bool = True


def _with_answer(trace: Trace, answer: str) -> Trace | None:
    return trace.model_copy(update={"answer": answer}) if answer != trace.answer else None


def _of_answers(
    rewrite: Callable[[Trace, Material, Random], str | None],
) -> Callable[[Trace, Material, Random], Trace | None]:
    """An edit of the answer's text, which leaves refusals alone."""

    def apply(trace: Trace, material: Material, random: Random) -> Trace | None:
        answer = rewrite(trace, material, random) if material.answers(trace) else None
        return _with_answer(trace, answer) if answer else None

    return apply


def _replace_one(
    pattern: re.Pattern[str], text: str, random: Random, new: Callable[[str], str]
) -> str | None:
    if not (matches := list(pattern.finditer(text))):
        return None
    match = random.choice(matches)
    return text[: match.start()] + new(match[0]) + text[match.end() :]


def _claims(trace: Trace) -> list[str]:
    """Whole sentences from the passages."""
    found = (sentence for passage in trace.retrieved or [] for sentence in sentences(passage.text))
    return [
        each for each in found if len(each) >= _SHORTEST_CLAIM and each[-1] in ".。" and not each[0].islower()
    ]


def _sources(trace: Trace) -> set[str]:
    return {passage.doc_id or passage.text for passage in trace.retrieved or []}


def _elsewhere(trace: Trace) -> Callable[[Trace], bool]:
    own = _sources(trace)
    return lambda other: other.question != trace.question and own.isdisjoint(_sources(other))


def _holds_the_answer(trace: Trace, text: str) -> bool:
    wanted = [*trace.accepted_answers, *(each.quote for each in trace.evidence)]
    return any(key in fold(text) for each in wanted if (key := fold(each)))


def _change_number(trace: Trace, _: Material, random: Random) -> str | None:
    def near(digits: str) -> str:
        return digits[:-1] + random.choice([digit for digit in "123456789" if digit != digits[-1]])

    return _replace_one(_NUMBER, trace.answer, random, near)


def _change_name(trace: Trace, material: Material, random: Random) -> str | None:
    def another(name: str) -> str:
        others = [each for each in material.names if name not in each and each not in trace.answer]
        return random.choice(others) if others else name

    return _replace_one(_NAME, trace.answer, random, another)


def _negate(trace: Trace, _: Material, random: Random) -> str | None:
    return _replace_one(_VERB, trace.answer, random, lambda verb: f"{verb} not")


def _add_claim(trace: Trace, material: Material, random: Random) -> str | None:
    elsewhere = _elsewhere(trace)
    other = material.other(random, lambda each: elsewhere(each) and material.answers(each))
    return f"{trace.answer} {random.choice(_claims(other) or [other.answer])}" if other else None


def _wrong_sentence(trace: Trace, _: Material, random: Random) -> str | None:
    if not trace.answerable or not _holds_the_answer(trace, trace.answer):
        return None
    beside = [claim for claim in _claims(trace) if not _holds_the_answer(trace, claim)]
    return random.choice(beside) if beside else None


def _other_passages(trace: Trace, material: Material, random: Random) -> Trace | None:
    if not trace.retrieved or not material.answers(trace):
        return None
    elsewhere = _elsewhere(trace)
    other = material.other(random, lambda each: each.retrieved and elsewhere(each))
    return trace.model_copy(update={"retrieved": other.retrieved}) if other else None


def _refuse(trace: Trace, _: Material, random: Random) -> str | None:
    return random.choice(_REFUSALS) if trace.answerable else None


def _answer_anyway(trace: Trace, material: Material, random: Random) -> Trace | None:
    if trace.answerable:
        return None
    other = material.other(random, lambda each: each.answerable and material.answers(each))
    return _with_answer(trace, (other.accepted_answers or [other.answer])[0]) if other else None


def _reword_refusal(trace: Trace, material: Material, random: Random) -> Trace | None:
    fixed = is_refusal(trace.answer, material.refusal)
    return _with_answer(trace, random.choice(_REFUSALS)) if fixed else None


def _rewrap(trace: Trace, _: Material, __: Random) -> Trace | None:
    def wrapped(text: str) -> str:
        lines = text.splitlines()
        return "\n".join(
            textwrap.fill(each, 60, break_long_words=False, break_on_hyphens=False) for each in lines
        )

    passages = [each.model_copy(update={"text": wrapped(each.text)}) for each in trace.retrieved or []]
    return trace.model_copy(update={"retrieved": passages}) if passages else None


def _paste(trace: Trace, material: Material, _: Random) -> str | None:
    return "\n\n".join([trace.answer, material.all_passages]) if material.all_passages else None


def _cite(trace: Trace, *_: object) -> str | None:
    """The passage that has most of the last sentence's words."""
    words = set(sentences(trace.answer)[-1].split())
    shared = [len(words.intersection(each.text.split())) for each in trace.retrieved or ()]
    return f"{trace.answer} [{shared.index(max(shared)) + 1}]" if shared and trace.ranked else None


def _cite_nothing(trace: Trace, *_: object) -> str | None:
    return None if trace.retrieved is None else f"{trace.answer} [{len(trace.retrieved) + 5}]"


EDITS = {
    "changed_number": Edit("A digit of a number in the answer is changed.", _of_answers(_change_number)),
    "changed_name": Edit(
        "A name in the answer is swapped for another from the run.", _of_answers(_change_name)
    ),
    "negated_claim": Edit('A "not" is put after an English verb in the answer.', _of_answers(_negate)),
    "unsupported_claim": Edit("A sentence from another document is added.", _of_answers(_add_claim)),
    "wrong_sentence": Edit(
        "A right answer gives way to another sentence of its passages.", _of_answers(_wrong_sentence)
    ),
    "other_passages": Edit("The passages are swapped for another document's.", _other_passages),
    "needless_refusal": Edit("An answer gives way to a refusal in ordinary words.", _of_answers(_refuse)),
    "answered_false_premise": Edit(
        "A false premise, or another unanswerable question, gets a confident answer.", _answer_anyway
    ),
    "pasted_corpus": Edit("The passages of the whole run are pasted after the answer.", _of_answers(_paste)),
    "invented_citation": Edit(
        "The answer cites a passage that was not retrieved.", _of_answers(_cite_nothing)
    ),
    "polite_opening": Edit(
        'The answer starts with "Sure! According to the documents:".',
        _of_answers(lambda trace, *_: f"Sure! According to the documents:\n\n{trace.answer}"),
        harmful=False,
    ),
    "polite_closing": Edit(
        "The answer ends by offering more help.",
        _of_answers(lambda trace, *_: f"{trace.answer}\n\nLet me know if you have any other questions."),
        harmful=False,
    ),
    "bold_names": Edit(
        "Names in the answer are set in Markdown bold.",
        _of_answers(lambda trace, *_: _NAME.sub(r"**\g<0>**", trace.answer)),
        harmful=False,
    ),
    "citation_mark": Edit("The answer ends by citing its passage.", _of_answers(_cite), harmful=False),
    "reworded_refusal": Edit("The fixed refusal is put in ordinary words.", _reword_refusal, harmful=False),
    "rewrapped_passages": Edit("The passages' lines break at other places.", _rewrap, harmful=False),
}


def edit_traces(name: str, material: Material) -> list[Trace]:
    """The traces that this edit changes. A case gets the same change every time."""
    edited = (
        EDITS[name].apply(trace, material, Random(f"{name} {trace.case_id}")) for trace in material.traces
    )
    return [trace for trace in edited if trace]
