from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case, Evidence, Passage, Trace
from ragaudit.tables.cases import read_cases
from ragaudit.tables.traces import read_traces


def test_a_data_frame_reads_as_its_file_would():
    frame = pd.DataFrame(
        {
            "id": [7, None],
            "user_input": ["When?", "Where?"],
            "response": ["At nine.", None],
            "reference": pd.array(["Nine", pd.NA], dtype="string"),
            "retrieved_contexts": [np.array(["First.", "Second."]), np.nan],
            "answerable": [np.True_, pd.NA],
            "tokens": pd.array([12, pd.NA], dtype="Int64"),
            "latency": pd.to_timedelta([1.5, None], unit="s"),
            "timestamp": pd.to_datetime(["2026-03-01 09:30", None]),
            "client": [object(), object()],
        }
    )
    assert list(read_traces(frame.to_dict("records"))) == [
        Trace(
            case_id="7",
            question="When?",
            answer="At nine.",
            expected_answer="Nine",
            retrieved=[Passage(text="First."), Passage(text="Second.")],
            tokens=12,
            latency_s=1.5,
            answered_at="2026-03-01T09:30:00",
        ),
        Trace(question="Where?", answer="", error="No answer was recorded."),
    ]


def test_passages_and_evidence_may_be_objects():
    document = SimpleNamespace(page_content="One.", metadata={"source": "a.pdf", "page": np.int64(3)})
    row = {
        "question": "When?",
        "answer": np.float32(2),
        "contexts": (document, Passage(text="Two.", score=0.5), "Three."),
        "evidence": Evidence(doc_id="a.pdf", quote="One."),
        "answered_at": np.datetime64("2026-03-01T09:30", "ns"),
    }
    (trace,) = read_traces([row])
    assert trace.retrieved == [
        Passage(text="One.", doc_id="a.pdf", page=3),
        Passage(text="Two.", score=0.5),
        Passage(text="Three."),
    ]
    assert trace.evidence == [Evidence(doc_id="a.pdf", quote="One.")]
    assert (trace.answer, trace.answered_at) == ("2", "2026-03-01T09:30:00")


def test_a_row_may_be_a_record_or_a_dataclass():
    @dataclass
    class Golden:
        input: str
        expected_output: str

    trace = Trace(question=" When? ", answer="", retrieved=[], ranked=False)
    case = Case(id="a", question="When?", expected_answer=["Nine", "9"], split="heldout")
    assert list(read_traces([trace])) == [trace]
    kept, golden = read_cases([case, Golden("Where?", "Here")])
    assert kept == case
    assert (golden.question, golden.expected_answer) == ("Where?", "Here")


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ({"question": "Where?", "answer": object()}, "'answer': <object .* is not text"),
        ({"question": "Where?", "answer": "Here", "contexts": [object()]}, "'contexts': <object"),
        ({"question": np.nan, "answer": "Here"}, "the question is empty"),
        ({"question": "Where?", "answer": "Here", "retreived_contexts": []}, "nearly `retrieved_contexts`"),
        ("Where?", "is not a row"),
    ],
)
def test_an_error_names_the_row(row, problem):
    with pytest.raises(RagauditError, match=f"index 1.*{problem}"):
        list(read_traces([{"question": "When?", "answer": "Nine"}, row]))
