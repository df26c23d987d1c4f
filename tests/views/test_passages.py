from ragaudit.core.records import Evidence, Passage
from ragaudit.views.passages import passages

START, END = "The linkspan was lifted off its bearings and", "remained out of use for twenty-three days."
EVIDENCE = [Evidence(doc_id="a.md", quote=f"{START} {END}")]


def badges(*retrieved, **options):
    html = passages([Passage(text=text, doc_id=name) for name, text in retrieved], EVIDENCE, **options)
    return html.count(">evidence<"), html.count(">matching words only<")


def test_a_fragment_is_evidence_only_with_its_other_half():
    first, second = ("a.md", f"It was calm. {START}"), ("a.md", f"{END} Nobody was hurt.")
    assert badges(first) == (0, 1)
    assert badges(first, second) == (2, 0)


def test_another_documents_words_are_evidence_only_if_they_were_scored_so():
    copy = ("b.md", f"{START} {END}")
    assert badges(copy, ("a.md", "It was calm.")) == (0, 1)
    assert badges(copy, hit=True) == (1, 0)
