from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragaudit.corpus.chunking import chunk_spans


def chunks(text, size, overlap=0):
    return [text[start:end] for start, end in chunk_spans(text, size, overlap)]


@pytest.mark.slow
@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("ab.。 \n", max_size=200), st.integers(1, 40), st.integers(0, 39))
def test_chunks_fit_advance_and_leave_out_only_white_space(text, size, overlap):
    overlap %= size
    spans = chunk_spans(text, size, overlap)
    covered = {at for span in spans for at in range(*span)}
    assert all(at in covered for at, character in enumerate(text) if not character.isspace())
    assert all(0 < end - start <= size and text[start:end] == text[start:end].strip() for start, end in spans)
    for first, second in pairwise(spans):
        assert first.start < second.start and first.end < second.end
        assert first.end - second.start <= overlap


def test_cuts_prefer_paragraphs_then_sentences():
    assert chunks("One two three four.\n\nFive. Six seven.", 30) == [
        "One two three four.",
        "Five. Six seven.",
    ]
    assert chunks("She made 1.5 knots. Then she stopped.", 30) == ["She made 1.5 knots.", "Then she stopped."]
    assert chunks("船在雾中航行。随后搁浅了。", 10) == ["船在雾中航行。", "随后搁浅了。"]


def test_overlap_repeats_whole_words():
    assert chunks("alpha bravo charlie delta echo", 20, 9) == ["alpha bravo charlie", "charlie delta echo"]


def test_an_overlap_as_large_as_the_chunk_is_refused():
    with pytest.raises(ValueError, match="overlap"):
        chunk_spans("text", 5, 5)
