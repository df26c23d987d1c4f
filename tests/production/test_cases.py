import pytest

from ragaudit.config.dataset import DatasetSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Score, Trace, Turn, Verdict
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset import reviews
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.keywords import PassageSearch
from ragaudit.dataset.locating import Locator
from ragaudit.production import cases
from ragaudit.storage.events import Author, Events
from ragaudit.systems.embedder import TextEmbedder

PERSON = Author(name="tester", kind="person")
TRACE = Trace(
    question="When does it leave?",
    history=[Turn(role="user", content="Is there a ferry?"), Turn(role="assistant", content="Yes.")],
    conversation_id="session-of-somebody",
    answer="I don't know.",
    trace_id="req-360",
)


@pytest.fixture
def corpus(project):
    (project.corpus / "pier.md").write_text("Tickets cost 4 crowns. The ferry leaves at 9:15. Dogs go free.")
    return project_corpus(project)


def test_evidence_comes_from_the_corpus_with_or_without_the_embedder(project, corpus):
    def absent(texts):
        raise RagauditError("no model")

    for embed in (TextEmbedder(project).embed, absent):
        [found] = cases.suggested_evidence(TRACE, PassageSearch(corpus), embed)
        assert (found.doc_id, found.quote) == ("pier.md", "The ferry leaves at 9:15.")
        assert (
            cases.suggested_evidence(Trace(question="Why tax?", answer=""), PassageSearch(corpus), embed)
            == []
        )


def test_a_draft_reaches_dev_only_with_an_answer_and_an_approval(project, corpus):
    log = Events(project, reviews.Review)

    def dataset():
        return load_dataset(project, Locator(corpus), DatasetSettings())

    def state(*results):
        case = dataset().entries[0].case
        scores = [
            Score(
                case_id=case.id,
                question=case.question,
                case_hash=case.case_hash,
                verdicts={"correctness": Verdict(result=each, reason="", by="rule")},
                failure="wrong_answer" if each == "fail" else None,
            )
            for each in results
        ]
        [found] = cases.follow_ups(dataset(), scores)
        assert found.source.trace_id == "req-360"
        return found.state

    for _ in range(2):
        cases.draft_case(log, TRACE, "Refusal", [], PERSON)
    [entry] = dataset().entries
    assert cases.entry_for(dataset(), TRACE).case == entry.case
    assert entry.case.history == TRACE.history
    assert "somebody" not in entry.case.conversation_id
    assert state("pass") == "Waits for review"
    dataset().decide(log, "approve", entry, PERSON)
    assert dataset().cases("dev") == []

    reviews.edit(log, entry.source, entry.source.model_copy(update={"expected_answer": "9:15"}), PERSON)
    assert dataset().cases("dev") == []
    dataset().decide(log, "approve", dataset().entries[0], PERSON)
    assert [each.expected_answer for each in dataset().cases("dev")] == ["9:15"]
    assert [state(), state("pass"), state("pass", "fail"), state("undecided")] == [
        "Not run yet",
        "Fixed",
        "Still fails",
        "Undecided",
    ]
