"""Evidence that is longer than a chunk, or that another extractor read."""

import random
import textwrap

import pytest

from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.evidence import Searchable, found_at, highlights
from ragaudit.evaluators.retrieval import score_retrieval

SENTENCES = [
    "The lighthouse trust looked after eleven towers along the northern coast last year.",
    "Two of them were given new lamps, which burn a third of the power of the old ones.",
    "Repairs to the sea wall at the outer station cost 1.5 million and took 14 weeks.",
    "The keeper's cottage there is safe to let to visitors from the coming spring.",
    "A survey of the remaining fog signals has been put off until more money is found.",
    "Its members voted by a wide margin to keep the yearly fee at the level of 2029.",
]
LONG = " ".join(SENTENCES)
OTHER = (
    "Gulls nest on the ledges below the gallery, and ringing them is left to a local club of bird watchers. "
)


def scored(quote, *texts):
    passages = [Passage(text=text) for text in texts]
    return score_retrieval(
        Trace(question="?", answer="", evidence=[Evidence(quote=quote)], retrieved=passages)
    )


def share(part, whole=LONG):
    return sum(map(str.isalnum, part)) / sum(map(str.isalnum, whole))


def test_a_real_part_is_a_hit_with_its_share_as_recall():
    part = " ".join(SENTENCES[1:5])
    found = scored(LONG, OTHER, OTHER + part)
    assert (found.hit, found.reciprocal_rank, found.recall) == (True, 0.5, pytest.approx(share(part)))
    assert [(OTHER + part)[slice(*span)] for span in highlights([LONG], OTHER + part)] == [part[:-1]]
    # What asks for all of the evidence still does.
    assert found_at(Evidence(quote=LONG), [Passage(text=part)]) is None


def test_the_overlap_of_the_next_chunk_is_no_hit():
    found = scored(LONG, f"{SENTENCES[-1]} {OTHER * 4}")
    assert (found.hit, found.recall, found.precision) == (False, 0, 0)


@pytest.mark.parametrize("size", [150, 300, 2000])
def test_any_size_of_chunk_that_brings_the_evidence_scores_alike(size):
    found = scored(LONG, *(LONG[slice(*span)] for span in chunk_spans(LONG, size, 20)))
    assert (found.recall, found.reciprocal_rank, found.ndcg, found.precision) == (1, 1, 1, 1)


@pytest.mark.parametrize(
    "sentences",
    [SENTENCES, ["".join(chr(0x4E00 + 40 * n + at) for at in range(25)) + "。" for n in range(6)]],
)
def test_coverage_agrees_with_offsets(sentences):
    quote, chance = " ".join(sentences), random.Random(0)
    for _ in range(100):
        start = chance.randrange(len(quote) // 3)
        part = quote[start : start + chance.randint(len(quote) * 3 // 5, len(quote))]
        assert scored(quote, part).recall == pytest.approx(share(part, quote), abs=0.01)


def altered():
    for old, new in [
        ("1.5", "15"),
        ("1.5", "2.5"),
        ("14", "-14"),
        ("14", "114"),
        ("2029", "2028"),
        (" safe", " unsafe"),
    ]:
        yield LONG.replace(old, new)
    for at in (at for at, character in enumerate(LONG) if character == " "):
        yield f"{LONG[:at]} not{LONG[at:]}"


def test_another_number_or_an_added_not_never_matches():
    for text in altered():
        assert not scored(LONG, f"{OTHER}{text} {OTHER}").hit, text
        assert not scored(text, f"{OTHER}{LONG} {OTHER}").hit, text


def columns(left, right):
    lines = zip(textwrap.wrap(left, 45), textwrap.wrap(right, 45), strict=False)
    return "\n".join(map(" ".join, lines))


@pytest.mark.parametrize("quote", [LONG, *SENTENCES])
def test_a_page_read_across_its_columns_holds_its_text(quote):
    assert scored(quote, columns(LONG, OTHER * 9)).recall == 1
    assert scored(quote, columns(OTHER * 9, LONG)).recall == 1


def test_columns_do_not_hide_an_alteration():
    for text in altered():
        for page in (columns(text, OTHER * 9), columns(OTHER * 9, text)):
            changed = [each for each in SENTENCES if each not in text]
            assert not any(scored(each, page).hit for each in changed), page


def test_a_page_with_its_heading_elsewhere_is_whole():
    assert (
        scored(f"Towers 3\n{LONG}", f"{' '.join(SENTENCES[:3])}\n3 Towers\n{' '.join(SENTENCES[3:])}").recall
        > 0.97
    )


@pytest.mark.parametrize(
    "row",
    [
        '<tr class="x"><th scope=row>Lamps &amp; lenses</th><td>{}</td><td align="right">.5</td></tr>',
        "|Lamps &<br>lenses|{}|.5|",
        "| **Lamps &<br/>lenses** | {} | .5 |",
        "<td>Lamps&nbsp;&amp; <b>lenses</b></td>\n<td>{}</td>\n<td>.5</td>",
    ],
)
def test_a_table_row_is_found_in_any_markup(row):
    quote = "Lamps & lenses 3,410 .5"
    assert scored(quote, row.format("3,410")).recall == scored(row.format("3,410"), quote).recall == 1
    for other in ("3,411", "-3,410", "13,410", "3</td><td>410", "&lt;3,410"):
        assert not scored(quote, row.format(other)).hit


@pytest.mark.parametrize(
    ("start", "rest", "is_found"),
    [
        ("in", "spectors", True),
        ("im", "porters", True),
        ("dis", "tricts", True),
        ("un", "ions", True),
        ("un", "trained staff", False),
        ("in", "valid papers", False),
        ("im", "proper loads", False),
        ("dis", "qualified masters", False),
    ],
)
def test_a_quote_may_start_inside_a_word_unless_that_negates_it(start, rest, is_found):
    tail = " were named in the report on the northern coast"
    assert bool(Searchable(f"The {start}{rest}{tail}.").find(rest + tail)) == is_found


@pytest.mark.parametrize("size", [200, 500, 2000])
def test_a_table_whose_rows_are_alike_is_covered_by_its_chunks_and_not_by_its_twin(size):
    def table(seed):
        chance, kinds = random.Random(seed), ("towers", "tenders", "buoys", "cottages")
        rows = (
            f"Cost of keeping the {kind} in {region}"
            for region in ("north", "south", "east")
            for kind in kinds
        )
        return "".join(
            f"{row}\n \n$\n{chance.randint(1000, 99999):,} \n \n({chance.randint(1, 999)})\n" for row in rows
        )

    def chunks(text):
        return [text[slice(*span)] for span in chunk_spans(text, size, 20)]

    assert scored(table(0), *chunks(f"{OTHER}\n{table(0)}\n{OTHER}")).recall == 1
    assert not scored(table(0), *chunks(table(1))).hit


def test_two_sentences_far_apart_in_one_column_are_not_spliced():
    start, end = "The keeper on duty that night did not", "see that the lamp had gone out."
    page = textwrap.fill(f"{start} hear the alarm. {OTHER * 3}His relief could {end}", 95)
    assert not scored(f"{start} {end}", page).hit


def test_a_quote_that_was_cut_inside_a_number_is_still_found():
    assert scored(LONG[:-3], f"{LONG} {OTHER}").recall > 0.99
