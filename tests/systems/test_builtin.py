import shutil
import socket

import numpy as np
import pytest

from ragaudit.config.systems import OnnxEmbedder, parse_system, resolve_variant
from ragaudit.core.errors import RagauditError
from ragaudit.storage.project import Project
from ragaudit.systems.builtin import llm_requests
from ragaudit.systems.embedder import TextEmbedder
from ragaudit.systems.embedder_files import identify_embedder, verified_file
from tests.support.application import DOCUMENTS, cases_of, corpus_of, run_system
from tests.support.model_server import Answer, ModelServer

SPEED = "How fast was the ferry Marlowe going when she hit the pier?"
UNRELATED = "Which moon of Saturn has lakes?"
REFUSAL = "NO_RELEVANT_CONTEXT"
EVERYTHING = {"similarity_threshold": -1}


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """One project for the module, so that its vectors are computed once."""
    root = tmp_path_factory.mktemp("builtin")
    (root / "params.yaml").write_text("system: {}\nvariants: {baseline: {}}\n")
    return Project.at(root)


def ask(project, question, documents=DOCUMENTS, **system):
    return run_system(project, system, [question], documents).traces[0]


@pytest.mark.slow
def test_the_reader_copies_a_sentence_or_a_whole_table_row(warm):
    assert ask(warm, SPEED).answer.startswith("The ferry struck the north pier at 6 knots.")
    row = ask(warm, "Which shipyard built the ferry Marlowe?").answer
    assert row.startswith("| Shipyard | Dunmarrow, est. 1920. Closed. |")


def test_the_reader_copies_as_many_sentences_as_it_is_told(warm):
    answers = [ask(warm, SPEED, generation={"sentences": count}).answer.split("\n\n") for count in (1, 4)]
    assert [len(each) for each in answers] == [1, 4]
    assert answers[1][0] == answers[0][0]


def test_the_reader_reads_text_without_spaces(warm):
    documents = {"渡轮.txt": "事故报告\n\n当天天气晴朗。渡轮以六节的速度撞上了北码头。没有人受伤。"}
    assert ask(warm, "渡轮以什么速度撞上码头？", documents).answer == "渡轮以六节的速度撞上了北码头。"


@pytest.mark.slow
def test_query_mode_declines_where_chat_mode_guesses(warm):
    nothing = ask(warm, UNRELATED, generation={"refusal_response": "Nope"})
    assert (nothing.retrieved, nothing.answer) == ([], "Nope")
    assert ask(warm, UNRELATED, retrieval=EVERYTHING).answer == REFUSAL
    guess = ask(warm, UNRELATED, retrieval=EVERYTHING, generation={"mode": "chat"})
    assert guess.answer.splitlines()[0] in "".join(DOCUMENTS.values())


def test_retrieval_settings_have_their_effect(warm):
    small = {"size": 40, "overlap": 0}
    everything = ask(warm, SPEED, chunking=small, retrieval=EVERYTHING | {"top_n": 99}).retrieved
    scores = [passage.score for passage in everything]
    assert scores == sorted(scores, reverse=True)
    assert max(len(passage.text) for passage in everything) <= 40
    assert ask(warm, SPEED, chunking=small, retrieval=EVERYTHING | {"top_n": 2}).retrieved == everything[:2]
    strict = {"top_n": 99, "similarity_threshold": scores[2]}
    assert ask(warm, SPEED, chunking=small, retrieval=strict).retrieved == everything[:3]


def test_the_context_window_drops_the_last_passages(warm):
    assert len(ask(warm, SPEED, retrieval=EVERYTHING).retrieved) == 2
    assert len(ask(warm, SPEED, retrieval=EVERYTHING, llm={"context_window": 200}).retrieved) == 1
    with pytest.raises(RagauditError, match="cannot hold a question"):
        ask(warm, SPEED, llm={"context_window": 50})


def test_temperature_varies_the_readers_answers_reproducibly(warm):
    def answers(temperature):
        run = run_system(warm, {"llm": {"temperature": temperature}, "repeats": 10}, [SPEED])
        return [trace.answer for trace in run.traces]

    assert len(set(answers(0))) == 1
    assert len(set(hot := answers(3))) > 1
    assert answers(3) == hot


def test_a_model_gets_the_settings_and_is_paid_once(warm):
    with ModelServer(lambda call: "6 knots.") as server:
        llm = {"model": "m", "base_url": server.url, "temperature": 0.5, "price": {"input": 1, "output": 1}}
        system = {"llm": llm, "generation": {"system_prompt": "Be {brief}."}, "repeats": 2}
        planned = llm_requests(warm, parse_system(system), cases_of([SPEED, UNRELATED]), corpus_of(DOCUMENTS))
        first, second = (run_system(warm, system, [SPEED, UNRELATED]) for _ in range(2))
    assert [trace.answer for trace in first.traces] == ["6 knots.", "6 knots.", REFUSAL, REFUSAL]
    assert [call.user for call in server.calls] == [request.user for request in planned]
    assert (server.calls[0].system, server.calls[0].body["temperature"]) == ("Be {brief}.", 0.5)
    assert first.traces[0].retrieved[0].text in server.calls[0].user
    assert second.traces[0].latency_s == first.traces[0].latency_s
    assert first.manifest.cost_usd == pytest.approx(first.manifest.tokens / 1e6)
    assert first.manifest.tokens > 0


def test_in_chat_mode_the_model_answers_without_passages_and_a_cut_answer_counts(warm):
    with ModelServer(lambda call: Answer("Titan, and", finish_reason="length")) as server:
        trace = ask(warm, UNRELATED, llm={"model": "m", "base_url": server.url}, generation={"mode": "chat"})
    assert (trace.answer, trace.retrieved) == ("Titan, and", [])


def test_the_manifest_says_what_ran(warm):
    one, other = (run_system(warm, {"retrieval": {"top_n": n}}, [SPEED]) for n in (1, 2))
    same = {key for key, value in one.manifest if value == getattr(other.manifest, key)}
    assert {"dataset_sha256", "corpus_sha256", "components", "ragaudit"} <= same
    assert not {"config", "config_hash"} & same
    assert one.traces[0].run_id == one.manifest.run_id
    assert one.manifest.answered_at.oldest == one.traces[0].answered_at
    assert len(one.manifest.components["embedder"]["digest"]) == 64


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ({"kind": "htpp"}, "Did you mean 'http'"),
        ({"retrieval": {"topn": 1}}, "Did you mean 'top_n'"),
        ({"chunking": {"size": 20}}, r"overlap \(20\) must be less than size"),
        ({"generation": {"system_prompt": "Be brief."}}, "system_prompt is set but never sent"),
        ({"embedder": {"digest": "abc123"}}, "embedder.digest pins abc123"),
        ({"embedder": {"model": "."}}, "has no onnx/model.onnx"),
    ],
)
def test_a_mistake_is_named(warm, system, message):
    with pytest.raises(RagauditError, match=message):
        ask(warm, SPEED, **system)


def test_an_empty_corpus_is_named(warm):
    with pytest.raises(RagauditError, match="Put documents in corpus/"):
        ask(warm, SPEED, {})


def test_a_variant_overrides_the_system_unless_it_changes_the_kind():
    system = {"retrieval": {"top_n": 2, "similarity_threshold": 0.5}, "repeats": 3}
    merged = resolve_variant(system, "v", {"retrieval": {"top_n": 1}})
    assert (merged.retrieval.top_n, merged.retrieval.similarity_threshold, merged.repeats) == (1, 0.5, 3)
    assert resolve_variant(system, "v", {"kind": "recorded", "path": "t.csv"}).repeats == 1


@pytest.mark.slow
def test_a_vector_does_not_depend_on_its_batch(tmp_path):
    texts = ["one two", "three four", "a much longer text than the others are", "five six"]
    together = TextEmbedder(Project.at(tmp_path / "a")).embed(texts)
    alone = TextEmbedder(Project.at(tmp_path / "b"))
    np.testing.assert_allclose(together, [alone.embed([text])[0] for text in texts], atol=1e-6)


@pytest.mark.slow
def test_the_end_of_a_long_text_counts(warm):
    start = "The ferry struck the pier. " * 90
    glass, fish, question = TextEmbedder(warm).embed(
        [
            start + "Violet bottles are annealed. " * 70,
            start + "Herring swim in shoals. " * 70,
            "glass bottles",
        ]
    )
    assert glass @ question > fish @ question + 0.05


@pytest.mark.slow
def test_once_cached_the_model_needs_no_network_and_a_folder_does_as_well(warm, tmp_path, monkeypatch):
    expected = TextEmbedder(warm).embed(["ferry"])
    monkeypatch.setattr(socket, "socket", None)
    identity = identify_embedder(OnnxEmbedder(), tmp_path)
    (tmp_path / "model").mkdir()
    for name in identity.files:
        shutil.copy(verified_file(identity, name, tmp_path), tmp_path / "model")
    settings = OnnxEmbedder(model="model", digest=identity.digest[:12])
    assert (TextEmbedder(Project.at(tmp_path), settings).embed(["ferry"]) == expected).all()

    pinned = identify_embedder(settings, tmp_path)
    (tmp_path / "model/model.onnx").write_bytes(b"changed")
    with pytest.raises(RagauditError, match="is not the pinned file"):
        verified_file(pinned, "onnx/model.onnx", tmp_path)
    with pytest.raises(RagauditError, match="could not be loaded"):
        TextEmbedder(Project.at(tmp_path), OnnxEmbedder(model="model")).embed(["ferry"])
