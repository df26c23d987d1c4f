"""Evidence by id, page and document, and the metrics that trec_eval has too."""

import random
from statistics import fmean

import pytest
import pytrec_eval

import ragaudit
from ragaudit.config.gate import GateSettings
from ragaudit.core.records import Evidence, Passage, Score, Trace
from ragaudit.core.retrieval import Retrieval
from ragaudit.evaluators.retrieval import evidence_documents, score_retrieval
from ragaudit.evaluators.retrieval_metrics import by_k
from ragaudit.experiments.changes import measure_changes
from ragaudit.experiments.pairing import pair_scores
from ragaudit.gate.regression import check_scores
from ragaudit.systems.names import with_corpus_names
from ragaudit.views.passages import passages

A, B = "The bow door was left open.", "No alarm was fitted."


@pytest.fixture(autouse=True)
def outside_any_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trace(evidence, retrieved, number=0, answer="Open.", **fields):
    return Trace(
        case_id=f"c{number}",
        question=f"What was wrong with ship {number}?",
        answer=answer,
        evidence=[Evidence(**each) for each in evidence],
        retrieved=[Passage(**{"text": "", **each}) for each in retrieved],
        **fields,
    )


def test_every_metric_agrees_with_pytrec_eval():
    chance, pool = random.Random(0), [f"d{number}" for number in range(40)]
    qrels, run, ours = {}, {}, {}
    for query in map(str, range(300)):
        judged = chance.sample(pool, chance.randint(1, 15))
        qrels[query] = {name: chance.randint(0, 3) for name in judged} | {judged[0]: chance.randint(1, 3)}
        ranking = chance.sample(pool, chance.randint(1, 25))
        run[query] = {name: -float(rank) for rank, name in enumerate(ranking)}
        evidence = [{"passage_id": name, "grade": grade} for name, grade in qrels[query].items()]
        ours[query] = score_retrieval(trace(evidence, [{"id": name} for name in ranking]))
    cut = {"success": "hit_rate", "recall": "recall", "P": "precision", "ndcg_cut": "ndcg"}
    whole = {"set_recall": "recall", "set_P": "precision", "ndcg": "ndcg", "recip_rank": "reciprocal_rank"}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, {*whole, *(f"{name}.1,3,10,30" for name in cut)}).evaluate(
        run
    )
    for query, found in ours.items():
        assert Retrieval.parse(found.to_line(), "stored") == found
        for measure, figure in whole.items():
            assert getattr(found, figure) == pytest.approx(theirs[query][measure])
    for row in by_k(ours.items(), [1, 3, 10, 30]):
        for measure, figure in cut.items():
            expected = fmean(each[f"{measure}_{row.k}"] for each in theirs.values())
            assert getattr(row, figure) == pytest.approx(expected)
    assert [row.k for row in by_k(ours.items())] == [1, 2, 3, 5, 10, 20, 25]


PASSAGES = [
    {"id": "7", "doc_id": "/srv/b.pdf", "page": 2},
    {"id": "8", "doc_id": "/srv/a.pdf", "page": 1},
    {"id": "9", "doc_id": "/srv/a.pdf", "page": 2},
    {"id": "10", "doc_id": "7", "page": 3},
]


@pytest.mark.parametrize(
    ("evidence", "reciprocal_rank", "precision"),
    [
        ({"doc_id": "a.pdf"}, 1 / 2, 2 / 4),
        ({"doc_id": "a.pdf", "page": 2}, 1 / 3, 1 / 4),
        ({"doc_id": "a.pdf", "page": 3}, 0, 0),
        ({"passage_id": "9"}, 1 / 3, 1 / 4),
        ({"passage_id": "/srv/a.pdf"}, 1 / 2, 2 / 4),
        ({"passage_id": "7"}, 1, 1 / 4),
        ({"passage_id": "7", "doc_id": "a.pdf"}, 0, 0),
        ({"passage_id": "9", "quote": A}, 1 / 3, 1 / 4),
    ],
)
def test_a_label_names_a_document_a_page_or_a_passage(evidence, reciprocal_rank, precision):
    found = score_retrieval(trace([evidence], PASSAGES))
    assert (found.reciprocal_rank, found.precision, found.recall) == (
        reciprocal_rank,
        precision,
        bool(precision),
    )


@pytest.mark.parametrize(
    ("evidence", "passage"),
    [
        ({"quote": A}, {"id": "1"}),
        ({"passage_id": "1"}, {"text": A}),
        ({"doc_id": "a.pdf"}, {"text": A, "id": "1"}),
        ({"doc_id": "a.pdf", "page": 1}, {"text": A, "doc_id": "a.pdf"}),
        ({"passage_id": "1", "grade": 0}, {"id": "1"}),
    ],
)
def test_passages_that_lack_what_the_label_names_are_no_miss(evidence, passage):
    assert score_retrieval(trace([evidence], [passage])) is None


def test_two_quotes_in_the_first_passage_are_the_best_ranking():
    found = score_retrieval(trace([{"quote": A}, {"quote": B}], [{"text": f"{A} {B}"}, {"text": "Calm."}]))
    assert (found.ndcg, found.precision, found.at(1).ndcg, found.at(1).recall) == (1, 0.5, 1, 1)


def test_both_halves_of_a_cut_quote_count_for_precision():
    found = score_retrieval(trace([{"quote": A}], [{"text": A[:13]}, {"text": B}, {"text": A[13:]}]))
    assert (found.precision, found.ndcg, found.at(2).recall) == (2 / 3, 0.5, 0)


def test_a_quote_given_twice_counts_once():
    assert (
        score_retrieval(trace([{"quote": A}, {"quote": A.upper()}, {"quote": B}], [{"text": A}])).recall
        == 0.5
    )
    assert score_retrieval(trace([{"quote": "1.5 m"}, {"quote": "15 m"}], [{"text": "15 m"}])).recall == 0.5


def test_a_retriever_is_scored_and_its_failures_attributed():
    labels = [{"doc_id": "a.pdf", "page": 2}, {"doc_id": "a.pdf", "page": 1}]
    rankings = [PASSAGES, PASSAGES[:2], [{"doc_id": "a.pdf", "page": 5}], PASSAGES[:1]]
    traces = [trace(labels, each, n, "", retrieval_only=True) for n, each in enumerate(rankings)]
    run = ragaudit.evaluate(traces)
    failures = [None, "partial_evidence", "wrong_passage", "wrong_document"]
    assert [score.failure for score in run.scores] == failures
    assert (run.metrics["recall"].value, run.metrics["precision"].value) == (0.375, 0.25)
    assert list(run.by_k([2]).recall) == [0.25]
    assert "nDCG" in str(run)
    assert "Answers" not in statuses(run.scores, run.scores)


def test_an_id_that_a_label_names_keeps_its_spelling_beside_a_corpus():
    labelled = trace([{"passage_id": "A"}, {"passage_id": "d9"}], [{"doc_id": "A"}, {"doc_id": "d1"}])
    (passages,) = with_corpus_names([labelled], [labelled], {"a.txt": None}, {})
    assert [each.doc_id for each in passages] == ["A", "d1"]


def chunked(name, text, right=range(20), more=0):
    """Case n is labelled with passage `n-0`."""
    return [
        trace(
            [{"passage_id": f"{n}-0"}],
            [
                {"id": name.format(n, at), "text": text.format(n, at)}
                for at in range(n not in right, 2 + more)
            ],
            n,
        )
        for n in range(20)
    ]


def statuses(before, after, **settings):
    return {check.name: check.status for check in check_scores(before, after, GateSettings(**settings))}


@pytest.mark.parametrize(
    "rechunked",
    [chunked("{}-{}", "Another cut of ship {}, {}", right=[0]), chunked("new{}-{}", "Longer {} {}")],
)
def test_a_change_of_chunking_under_ids_is_no_drop_and_no_gain(rechunked):
    runs = [ragaudit.evaluate(each) for each in (chunked("{}-{}", "Ship {}, part {}"), rechunked)]
    for before, after in (runs, runs[::-1]):
        metrics = ragaudit.compare(before, after).metrics
        assert metrics["recall"].finding == "not comparable"
        assert "chunking changed" in metrics["recall"].reason
        assert not {"better", "worse"} & {each.finding for each in metrics.values()}
        found = statuses(before.scores, after.scores)
        assert found["Retrieval"] == "undecided"
        assert "fail" not in found.values()


def test_a_worse_search_of_the_same_chunks_is_a_drop():
    before, after = (ragaudit.evaluate(chunked("{}-{}", "Ship {}, {}", each)) for each in (range(20), [0]))
    assert ragaudit.compare(before, after).metrics["ndcg"].finding == "worse"
    assert statuses(before.scores, after.scores)["recall"] == "fail"


def test_labels_of_documents_hold_under_any_chunking():
    def run(text):
        passages = [[{"id": f"{n}-0", "doc_id": f"d{n}", "text": f"{text} {n}"}] for n in range(20)]
        return ragaudit.evaluate([trace([{"passage_id": f"d{n}"}], passages[n], n) for n in range(20)])

    assert ragaudit.compare(run("Short"), run("Longer")).metrics["recall"].finding == "cannot tell"


@pytest.mark.parametrize("answer", ["NO_RELEVANT_CONTEXT", "I don't know."])
def test_the_right_document_does_not_show_that_the_answer_was_there(answer):
    passages = [{"doc_id": "a.pdf", "text": B}]
    (score,) = ragaudit.evaluate(
        [trace([{"doc_id": "a.pdf"}], passages, 0, answer, expected_answer="Door")]
    ).scores
    assert (score.verdicts["unnecessary_refusal"].result, score.failure) == ("undecided", "wrong_answer")


def test_ids_that_no_label_has_are_said_and_not_scored(caplog):
    run = chunked("new{}-{}", "Ship {}, {}")
    assert score_retrieval(run[0], evidence_documents(run)) is None
    assert "new0-0" in caplog.text


def test_precision_is_gated_only_when_asked():
    before, after = (ragaudit.evaluate(chunked("{}-{}", "Ship {}, {}", more=more)).scores for more in (0, 6))
    assert "fail" not in statuses(before, after).values()
    assert statuses(before, after, metrics={"precision": {"allowed_drop": 0}})["precision"] == "fail"
    assert statuses(before, after, primary_metric="precision")["precision"] == "fail"


def test_earlier_scores_compare_on_what_was_measured_alike():
    long = " ".join(f"On day {day} the crew of the tender checked the moorings again." for day in range(10))
    traces = [trace([{"quote": A}], [{"text": A}], n) for n in range(90)]
    traces += [trace([{"quote": long}], [{"text": long[:400]}], n) for n in range(90, 100)]
    now = ragaudit.evaluate(traces).scores
    earlier = [
        Score(**dict(score) | {"retrieval": Retrieval(hit=n < 90, recall=n < 90, reciprocal_rank=n < 90)})
        for n, score in enumerate(now)
    ]
    for before, after in ((earlier, now), (now, earlier)):
        found = statuses(before, after)
        assert found["hit_rate"] == found["recall"] == found["Retrieval"] == "pass"
        assert "ndcg" not in measure_changes(pair_scores(before, after), [])


def test_a_labelled_passage_is_marked_as_evidence():
    labelled = trace([{"passage_id": "7"}, {"doc_id": "a.pdf", "page": 2}], PASSAGES)
    cards = passages(labelled.retrieved, labelled.evidence).split("Passage ")[1:]
    assert [">evidence<" in card for card in cards] == [True, False, True, False]
