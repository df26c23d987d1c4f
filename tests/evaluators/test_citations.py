import json

import pytest

import ragaudit
from ragaudit.core.records import Trace
from ragaudit.evaluators.citations import markers_are_valid
from ragaudit.evaluators.judges import load_judges
from tests.api.conftest import outside_any_project  # noqa: F401
from tests.support import commands
from tests.support.model_server import ModelServer, verdict

FACT = "The crane lifts 40 tonnes"
PASSAGES = [
    {"text": f"{FACT}.", "doc_id": "docs/Crane.pdf"},
    {"text": "Visitors park behind gate seven.[31]", "doc_id": "site.md"},
]


def trace(answer, **fields):
    return {"question": "What can the crane lift?", "answer": answer, "retrieved": PASSAGES} | fields


@pytest.mark.parametrize(
    ("ending", "valid"),
    [
        *[(each, True) for each in (" [1].", ".[2]", " [1, 2].", " [1][2].", " [1-2].", " [^1].", "【1】。")],
        *[
            (each, True)
            for each in (" [doc2].", " [Source 1].", " [ID:0].", " [0].", " [crane.pdf].", " [1](x).")
        ],
        *[
            (each, False)
            for each in (" [9].", ". [3]", " [1, 3].", " [1-3].", " [1][3].", " [ID:2].", " [tug.pdf].")
        ],
        *[
            (each, None)
            for each in (".", " [2019].", " [sic].", " `a[7]`.", ". Visitors park behind gate seven.[31]")
        ],
        (" [7].\n\nReferences\n- [7] Crane.pdf", True),
        (" [7].\n\nReferences\n- [7] The lifting manual", None),
    ],
)
def test_a_marker_must_point_to_a_retrieved_passage(ending, valid):
    assert markers_are_valid(Trace(**trace(FACT + ending))) is valid


def test_markers_cannot_be_checked_without_the_passages():
    assert markers_are_valid(Trace(**trace(f"{FACT} [1].", retrieved=[]))) is False
    assert markers_are_valid(Trace(**trace(f"{FACT} [9].", retrieved=None))) is None
    assert markers_are_valid(Trace(**trace(f"{FACT} [9].", context_cut=True))) is None


def test_only_the_right_passage_is_a_right_citation():
    rows = [trace(f"{FACT}{ending}", id=ending) for ending in (" [1].", ". [1]", " [2].", " [9].", ".")]
    run = ragaudit.evaluate(rows)
    assert [score.failure for score in run.scores] == [None, None, "wrong_citation", "wrong_citation", None]
    assert [(run.metrics[name].k, run.metrics[name].n) for name in ("citations", "valid_citations")] == [
        (2, 4),
        (3, 4),
    ]
    assert ragaudit.evaluate(rows, judges="groundedness").scores[3].failure == "wrong_citation"
    assert "itation" not in str(ragaudit.evaluate(rows[-1:]))


def test_without_a_reference_a_failure_is_put_on_retrieval_or_on_generation():
    def respond(call):
        lacking = "hold enough" in call.system and "tonnes" not in call.user
        return verdict(
            "Fail" if lacking or ("address the question" in call.system and "Lunch" in call.user) else "Pass"
        )

    rows = [
        trace(FACT),
        trace("I don't know.", retrieved=PASSAGES[1:]),
        trace("I don't know.", retrieved=[]),
        trace("I don't know."),
        trace("Lunch is at one."),
    ]
    with ModelServer(respond) as server:
        run = ragaudit.evaluate(rows, None, ["answer_relevance", "context_sufficiency"], "m", server.url)
    assert [score.failure for score in run.scores] == [
        None,
        *["passages_insufficient"] * 2,
        "needless_refusal",
        "off_topic",
    ]


def test_one_command_adds_them_and_overwrites_nothing(project):
    def add(*names, expect=0):
        return commands.ragaudit("add", *names, "--json", cwd=project.root, expect=expect)

    assert json.loads(add("citations", "answer_relevance").stdout)["need_a_model"] == ["answer_relevance"]
    assert list(load_judges(project))[4:] == ["answer_relevance", "citations"]
    assert json.loads(add("citations").stdout)["added"] == []
    assert "Did you mean 'citations'" in add("citation", expect=2).stderr


def test_an_answer_that_pastes_everything_fails_the_gate():
    passages = [f"Berth {n} is {n + 100} metres deep." for n in range(60)]
    cases = [
        {"question": f"How deep is berth {n}?", "expected_answer": f"{n + 100} metres"} for n in range(30)
    ]
    brief = ragaudit.evaluate(
        [each | {"answer": passages[n], "retrieved": passages} for n, each in enumerate(cases)]
    )
    pasted = ragaudit.evaluate(
        [each | {"answer": " ".join(passages), "retrieved": passages} for each in cases]
    )
    assert "1,729 for an answer" in str(pasted)
    assert ragaudit.compare(brief, pasted).metrics["overlong_answers"].finding == "worse"
    with pytest.raises(AssertionError, match="It got worse"):
        ragaudit.assert_no_regression(brief, pasted)
