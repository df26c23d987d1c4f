"""Relevance labels and runs, as BEIR and TREC lay them out."""

import json

import pytest

from ragaudit import evaluate
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Evidence
from ragaudit.tables.cases import read_cases
from ragaudit.tables.source import Source
from ragaudit.tables.traces import read_traces
from tests.support.commands import ragaudit
from tests.tables.test_import import saved

RUN = "1 Q0 a 1 0.5 mine\n2 Q0 d 1 3 mine\n1 Q0 b 2 0.5 mine\n1 Q0 c 3 0.9 mine\n"
QRELS = "1 0 b 2\n1 0 c 0\n2 0 e 1\n9 0 a 1\n"
QUERIES = '{"_id": "1", "text": "Who?", "metadata": {}}\n{"_id": "2", "text": "When?", "metadata": {}}\n'


@pytest.mark.parametrize(
    "labels",
    [
        QRELS,
        "rel,doc_id,qid,rater\n2,b,1,7\n1,e,2,7\n",
        "query-id\tcorpus-id\tscore\r\n1\tb\t2\r\n1\tc\t0\r\n2\te\t1\r\n",
    ],
)
def test_qrels_are_the_evidence_of_queries(tmp_path, labels):
    cases = read_cases(Source(saved(tmp_path, QUERIES, "queries.jsonl"), qrels=saved(tmp_path, labels)))
    assert [(case.id, case.question, case.evidence) for case in cases] == [
        ("1", "Who?", [Evidence(passage_id="b", grade=2)]),
        ("2", "When?", [Evidence(passage_id="e", grade=1)]),
    ]


@pytest.mark.parametrize("name", ["run.trec", "run.txt", "bm25"])
def test_a_run_is_ranked_by_score_and_then_id(tmp_path, name):
    cases = read_cases(saved(tmp_path, QUERIES, "queries.jsonl"))
    traces = list(read_traces(saved(tmp_path, RUN, name), cases))
    assert [(it.question, it.retrieval_only) for it in traces] == [("Who?", True), ("When?", True)]
    assert [passage.id for passage in traces[0].retrieved] == ["c", "b", "a"]


@pytest.mark.parametrize(
    ("run", "labels", "message"),
    [
        (RUN + "1 Q0 a 4 0.1 mine", QRELS, "line 5: a is listed twice"),
        (RUN + "1 Q0 z 4", QRELS, "line 5.*not a line of a TREC run"),
        (RUN, QRELS + "1 0 b 1", "line 5: b has two grades"),
        (RUN, QRELS + "1 0 z high", "line 5.*not a relevance label"),
        (RUN, QRELS + "1 0 7", "line 5.*not a relevance label"),
        (RUN, "q1 0 b 1", "No query of .*--column id=NAME"),
    ],
)
def test_faults(tmp_path, run, labels, message):
    with pytest.raises(RagauditError, match=message):
        list(read_traces(Source(saved(tmp_path, run, "run.trec"), qrels=saved(tmp_path, labels))))


def test_a_run_is_scored_and_imported(project, tmp_path):
    run, qrels, out = saved(tmp_path, RUN, "run.trec"), saved(tmp_path, QRELS, "qrels.txt"), tmp_path / "out"
    report = json.loads(ragaudit("score", run, "--qrels", qrels, "--out", out, "--json", cwd=tmp_path).stdout)
    assert report["metrics"]["mrr"]["value"] == evaluate(run, qrels=qrels).metrics["mrr"].value == 0.25
    assert "Queries of qrels.txt that have no row, and count nowhere: 1." in report["reading_notes"]
    ragaudit("import", run, "--qrels", qrels, cwd=project.root)
    assert list(read_traces(project.data / "traces/run.jsonl")) == list(read_traces(Source(run, qrels=qrels)))


@pytest.mark.parametrize("text", ['{"1": {"b": 1, "c": 2}}', '{"qid": 1, "retrieved": ["c", "b"]}'])
def test_runs_in_json(tmp_path, text):
    run = evaluate(saved(tmp_path, text, "run.json"), qrels=saved(tmp_path, QRELS))
    assert run.metrics["mrr"].value == 0.5
