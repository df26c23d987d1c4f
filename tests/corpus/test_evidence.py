import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragaudit.core.folding import skeleton, skeleton_lengths
from ragaudit.core.records import Evidence, Passage
from ragaudit.corpus.evidence import Searchable, fold, found_at, highlights


def rank(quote, *texts):
    return found_at(Evidence(quote=quote), [Passage(text=text) for text in texts])


@pytest.mark.parametrize(
    ("quote", "written"),
    [
        ("the pilot was on board.", "The  pilot\nwas on\u00a0board."),
        ("the chief officer", "the chief oﬃcer"),
        ("recommended checks", "recom-\nmended che\u00adcks"),
        ('the master\'s "order"', "the master’s “order"),
        ("Agência Nacional", "Ageˆncia Nacional"),
        ("the café", unicodedata.normalize("NFD", "the café")),
        ("GROSSE STRASSE", "große Straße"),
        ("fell to -5 degrees", "fell to −5 degrees"),
        ("pages 10-12", "pages 10–12"),
        ("Speed 6 knots", "Speed** | 6 knots"),
        ("船速为1.5节", "船速为 １．５ 节"),
        ("6 knots", "6 knots"),
        ("जहाज़ डूब गया", "जहाज़ डूब गया"),
    ],
)
def test_a_quote_is_found_however_it_was_typed(quote, written):
    text = f"At 16 knots, ﬁrst: {written}। Then more."
    span = Searchable(text).find(quote)
    assert text[span.start : span.end] == written


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("6 knots", "16 knots"),
        ("5 knots", "1.5 knots"),
        ("1.5", "15"),
        ("a depth of 1", "a depth of 1.5"),
        ("a depth of 1.", "a depth of 12."),
        ("it was 1 5 m", "it was 15 m"),
        ("it was 1,500 m", "it was 1.500 m"),
        ("it was .5 m", "it was 5 m"),
        ("-5", "5"),
        ("it was -5 degrees", "it was 5 degrees"),
        ("温度为-5度", "温度为5度"),
        ("a result of -$5", "a result of $5"),
        ("cost $5 each", "cost €5 each"),
        ("a rise of 5% a year", "a rise of 5 a year"),
        ("a depth < 5 m", "a depth > 5 m"),
        ("about 10² cells", "about 102 cells"),
        ("it was seaworthy", "it was not seaworthy"),
        ("safe", "unsafe"),
        (
            "able to stop the vessel before it reached the berth",
            "unable to stop the vessel before it reached the berth",
        ),
        (
            "in such a strong ebb tide the harbour tugs can",
            "in such a strong ebb tide the harbour tugs cannot",
        ),
    ],
)
def test_a_different_number_or_a_negation_is_not_found(one, other):
    assert Searchable(f"So: {other} here").find(one) is None
    assert Searchable(f"So: {one} here").find(other) is None
    assert rank(one, f"So: {other} here", f"And {other}") is None
    assert fold(one) != fold(other)


def test_a_long_quote_may_be_copied_from_the_middle_of_a_word():
    assert Searchable("The vessel left the berth an hour before high water.").find(
        "ssel left the berth an hour before high wat"
    ) == (6, 49)


@pytest.mark.parametrize("quote", ["", " ", "..."])
def test_a_quote_without_words_is_nowhere(quote):
    assert Searchable("Well ... then").find(quote) is None
    assert rank(quote, "Well ... then", "...") is None
    assert highlights([quote], "Well ... then") == []


def test_nearest_shows_what_the_document_says_instead():
    document = Searchable("It was calm. The ferry was making 16 knots in fog. Nobody was hurt.")
    assert (
        "ferry was making 16 knots in fog"
        in document.text[slice(*document.nearest("The ferry was making 6 knots in fog"))]
    )
    assert document.nearest("Quarterly dividends exceeded expectations") is None


@pytest.mark.parametrize(
    ("passages", "expected"),
    [
        (["Then. The draught was 1.", "Other text.", "5 metres aft. So"], 3),
        (["5 metres aft. So", "Then. The draught was 1."], 2),
        (["ught was 1.5 me", "tres aft.", "The dra", "The draught was 1.5 metres aft."], 3),
        (["Then. The draught was 1.5 metres af", "t. So"], 2),
        (["Then. The draught was 1.5 metres af", "the tide turned"], None),
        (["he draught was 1.5 metres aft.", "she hit the port"], None),
        (["Then. The draught was 1", "5 metres aft."], None),
        (["The draught was 2.5 metres aft.", "The trim was 1.5 metres aft."], None),
        (["The draught was not 1.5 metres aft.", "So. The draught was not 1.5 metres aft."], None),
    ],
)
def test_pieces_count_only_where_a_chunk_boundary_cut_the_quote(passages, expected):
    assert rank("The draught was 1.5 metres aft.", *passages) == expected


def test_cells_of_different_rows_do_not_make_a_row():
    assert (
        rank(
            "Speed at impact | 6 knots through water",
            "Speed at impact | 8 knots",
            "Tide | 6 knots through water",
        )
        is None
    )


def test_a_passage_is_used_once():
    assert rank("very very very slow", "very ", "slow") is None
    assert rank("very very very slow", "very ", "slow", "very ", "very ") == 4


def test_single_characters_add_up():
    quote = "The engine was set at 1.5 in the eleventh test"
    assert rank(quote.replace("1.5", "15"), *quote.replace("1.5", "15")) == len(quote) - 1


def test_highlights_show_whole_and_cut_quotes_without_overlap():
    text = "ran aground at dawn. The tide was falling fast. Nobody on board was"
    quotes = [
        "She ran aground at dawn.",
        "the tide was falling",
        "falling fast.",
        "Nobody on board was hurt.",
    ]
    assert [text[start:end] for start, end in highlights(quotes, text)] == [
        "ran aground at dawn",
        "The tide was falling fast.",
        "Nobody on board was",
    ]
    assert highlights(["Nobody on board was hurt."], "Nobody on board was sober, he said. No") == []
    assert (
        highlights(["The dredger's radar failed to show the yacht in the rain."], "Seen from the dredger")
        == []
    )


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(), st.text())
def test_skeletons_of_chunks_add_up(first, second):
    assert skeleton(first) + skeleton(second) == skeleton(first + second)
    assert skeleton_lengths(first + second)[len(first)] == len(skeleton(first))


@pytest.mark.parametrize("start", [0, 0xC0, 0x1E00, 0x2000, 0x4DC0, 0x9F00, 0xF900, 0xFF00])
def test_a_text_of_many_different_characters_folds_as_they_do_alone(start):
    text = "a ".join(map(chr, range(start, start + 300))) * 2
    assert skeleton(text) == "".join(map(skeleton, text))
    assert len(skeleton(text)) == skeleton_lengths(text)[-1]


def test_common_chinese_characters_fold_to_themselves():
    text = "".join(map(chr, range(0x4E00, 0xA000)))
    assert skeleton(text) == text == unicodedata.normalize("NFKD", text)
    assert list(skeleton_lengths(text)) == list(range(len(text) + 1))


@pytest.mark.slow
@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text() | st.text("ab1.,-<$ \n½é\u0301"), st.integers(0, 20))
def test_any_text_is_found_on_a_line_of_its_own(quote, cut):
    text = f"Before.\n\n{quote}\n\nAfter."
    assert (Searchable(text).find(quote) is not None) == bool(skeleton(quote))
    assert rank(quote, quote[:cut], quote[cut:], quote) in ((1, 2, 3) if skeleton(quote) else (None,))
    assert all(0 <= start < end <= len(text) for start, end in highlights([quote], text))
