from ragaudit.core.retrieval import Retrieval
from ragaudit.labels.book import entry
from ragaudit.labels.settling import people_labels, settle
from tests.support.labelling import MODEL, ONE, queue_of, trace
from tests.support.runs import score


def test_only_peoples_labels_settle_and_only_what_is_undecided(project):
    book = queue_of(project, "correctness").book
    book.add([entry(trace(0), "pass"), entry(trace(1), "fail"), entry(trace(2), "fail")], ONE)
    book.add([entry(trace(3), "fail")], MODEL)
    missed = Retrieval(hit=False, recall=0, reciprocal_rank=0)
    scores = [
        score(n, result, retrieval=missed, contents={"correctness": book.judge.content(trace(n))[:16]})
        for n, result in enumerate(["undecided", "undecided", "pass", "undecided"])
    ]
    settled = settle(scores, people_labels(project))
    assert [(each.verdicts["correctness"].result, each.failure) for each in settled] == [
        ("pass", None),
        ("fail", "evidence_missed"),
        ("pass", None),
        ("undecided", None),
    ]
