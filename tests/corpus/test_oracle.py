"""Retrieval metrics from passage text agree with an oracle that knows every chunk's offsets."""

import random
from itertools import accumulate

import pytest

from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.evaluators.retrieval import score_retrieval

WRAPPERS = [
    "{text}",
    "<document_metadata>\nsourceDocument: {name}\n</document_metadata>\n\n{text}",
    "[{rank}] {text} (from {name})",
    "Extract follows {text} extract ends",
]


def latin_word(chance):
    if chance.random() < 0.2:
        return chance.choice(["{}", "{}.5", "-{}", "{},250", "{}%", "12:{}"]).format(chance.randint(10, 99))
    return "".join(chance.choices("abcdefghijklmnopqrstuvwxyzéß", k=chance.randint(3, 9)))


def latin_sentence(chance):
    words = [
        latin_word(chance) + chance.choice([" ", " ", " ", ", ", "\n"]) for _ in range(chance.randint(3, 9))
    ]
    return "".join(words).rstrip(", \n").capitalize() + ". "


def chinese_sentence(chance):
    letters = [chr(chance.randint(0x4E00, 0x5E00)) for _ in range(chance.randint(8, 30))]
    letters.insert(4, chance.choice(["", "，", "1.5", "2031"]))
    return "".join(letters) + "。"


def any_chunks(chance, length):
    size = chance.choice([4, 7, 15, 40, 120, 400])
    start, chunks = 0, []
    while start < length:
        end = start + chance.randint(size, 2 * size)
        chunks.append((start, min(end, length)))
        start = end - chance.choice([0, 0, chance.randint(0, size // 2)])
    return chunks


def oracle(text, quote, ranking):
    """The rank at which every letter, digit, sign and decimal point of the quote has been retrieved."""
    missing = {
        at
        for at in range(*quote)
        if text[at].isalnum() or text[at] == "%" or (text[at] in "-.,:" and text[at + 1 : at + 2].isdigit())
    }
    for rank, (name, start, end) in enumerate(ranking, 1):
        if name == "right.txt":
            missing -= set(range(start, end))
        if not missing:
            return rank
    return None


def scenario(chance, sentence, wrapper):
    sentences = [sentence(chance) for _ in range(8)]
    text, starts = "".join(sentences), [0, *accumulate(map(len, sentences))]
    quotes = [
        (starts[n], starts[n + chance.randint(1, 2)]) for n in chance.sample(range(7), chance.randint(1, 3))
    ]
    keep = chance.choice([0.6, 0.9, 1])
    ranking = [("right.txt", *chunk) for chunk in any_chunks(chance, len(text)) if chance.random() < keep]
    # A twin with the very same text must not help.
    ranking += [("twin.txt", *chunk) for chunk in any_chunks(chance, len(text))[:3]]
    chance.shuffle(ranking)
    trace = Trace(
        question="?",
        answer="",
        evidence=[Evidence(doc_id="right.txt", quote=text[start:end]) for start, end in quotes],
        retrieved=[
            Passage(doc_id=name, text=wrapper.format(text=text[start:end], name=name, rank=rank))
            for rank, (name, start, end) in enumerate(ranking, 1)
        ],
    )
    return trace, [oracle(text, quote, ranking) for quote in quotes]


@pytest.mark.slow
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("sentence", [latin_sentence, chinese_sentence])
def test_metrics_agree_with_offsets(sentence, wrapper):
    hits = 0
    for seed in range(400):
        trace, ranks = scenario(random.Random(seed), sentence, wrapper)
        found = [rank for rank in ranks if rank]
        result = score_retrieval(trace)
        expected = bool(found), len(found) / len(ranks), 1 / min(found) if found else 0
        assert (result.hit, result.recall, result.reciprocal_rank) == expected, f"seed {seed}"
        hits += result.hit
    assert 200 < hits < 390
