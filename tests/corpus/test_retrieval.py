import unicodedata

import pytest

from ragaudit.core.records import Evidence, Passage, Trace
from ragaudit.corpus.names import DocumentNames
from ragaudit.evaluators.retrieval import evidence_documents, score_retrieval

A, B = "The bow door was left open.", "No alarm was fitted."


def trace(evidence, retrieved, **fields):
    return Trace(
        question="?",
        answer="",
        evidence=[Evidence(doc_id=doc_id, quote=quote) for doc_id, quote in evidence],
        retrieved=retrieved and [Passage(doc_id=doc_id, text=text) for doc_id, text in retrieved],
        **fields,
    )


def test_passage_and_document_levels_are_measured_apart():
    retrieved = [("c.md", A), ("a.md", "Unrelated."), ("b.md", "Unrelated."), ("a.md", A)]
    found = score_retrieval(trace([("a.md", A), ("b.md", B)], retrieved))
    assert (found.hit, found.recall, found.reciprocal_rank, found.precision) == (True, 0.5, 0.25, 0.25)
    assert (found.document_hit, found.document_recall, found.document_reciprocal_rank) == (True, 1, 0.5)


@pytest.mark.parametrize(("wanted", "given"), [(None, "a.md"), ("a.md", None), ("a.md", "")])
def test_without_names_text_alone_decides(wanted, given):
    result = score_retrieval(trace([(wanted, A)], [(given, A)]))
    assert (result.hit, result.document_hit) == (True, None)


def test_nothing_retrieved_is_a_miss():
    result = score_retrieval(trace([("a.md", A)], []))
    assert (result.hit, result.recall, result.document_hit) == (False, 0, False)


@pytest.mark.parametrize(
    "unmeasurable",
    [
        trace([("a.md", A)], None),
        trace([], [("a.md", A)]),
        trace([("a.md", A)], [], error="timed out"),
        trace([("a.md", A)], [], answerable=False),
    ],
)
def test_what_cannot_be_measured_is_not_a_zero(unmeasurable):
    assert score_retrieval(unmeasurable) is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("/srv/corpus/2031/report.pdf", "2031/report.pdf"),
        ("C:\\Docs\\2032\\REPORT.PDF", "2032/report.pdf"),
        ("https://example.org/files/Caf%C3%A9%20fire.pdf?signature=1#page=2", "Café fire.pdf"),
        (unicodedata.normalize("NFD", "café_fire.txt"), "Café fire.pdf"),
        ("Café fire", "Café fire.pdf"),
        ("./plan.DOCX", "plan.docx"),
        ("https://example.org/view?id=1#top", "http://example.org/view?id=1"),
        ("https://example.org/view?id=2", None),
        ("https://example.com/view?id=1", None),
        ("report.pdf", None),
        ("2033/report.pdf", None),
        ("plan", None),
        ("rules v1.3", None),
        ("", None),
    ],
)
def test_names_resolve_unless_unknown_or_ambiguous(name, expected):
    known = ["2031/report.pdf", "2032/report.pdf", "Café fire.pdf", "plan.pdf", "plan.docx", "rules v1.2"]
    assert DocumentNames([*known, "http://example.org/view?id=1"]).resolve(name) == expected


def test_like_names_side_by_side_are_two_documents():
    result = score_retrieval(
        trace([("report.pdf", A)], [("/srv/old/report.docx", A), ("/srv/report.pdf", A)])
    )
    assert result.reciprocal_rank == result.document_reciprocal_rank == 0.5


def test_like_names_elsewhere_in_the_run_are_two_documents():
    run = [trace([(name, A)], [("/srv/old/report.pdf", A)]) for name in ("report.pdf", "old/report.pdf")]
    assert [score_retrieval(each, evidence_documents(run)).hit for each in run] == [False, True]


def test_database_keys_are_not_taken_for_wrong_documents():
    run = [trace([("a.md", A)], [(f"key-{number}", A)]) for number in range(10)]
    result = score_retrieval(run[0], evidence_documents(run))
    assert (result.hit, result.document_hit) == (True, None)
    run.append(trace([("a.md", A)], [("a.md", A)]))
    assert not score_retrieval(run[0], evidence_documents(run)).hit
