import json

import numpy as np
import pytest

from ragaudit.config.systems import parse_system
from ragaudit.core.errors import RagauditError
from ragaudit.storage.project import Project
from ragaudit.systems.embedder_files import identify_embedder, verified_file
from ragaudit.systems.retriever import title_of
from tests.support.application import corpus_of, run_system

SISTERS = {
    "light.md": "# Harrow Light\n\nShe sailed at dawn in fog and rain.\n\nThe crew numbered 19 on that day.",
    "star.md": "# Harrow Star\n\nShe sailed at dusk in a calm sea.\n\nThe crew numbered 21 on that day.",
}
CHINESE = {"甲.txt": "渡轮以六节的速度撞上了北码头。", "乙.txt": "拖船在拖带货轮时翻沉，两名船员获救。"}
EVERYTHING = {"similarity_threshold": -1}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("search")
    (root / "params.yaml").write_text("system: {}\nvariants: {baseline: {}}\n")
    return Project.at(root)


def found(project, question, documents, **system):
    return run_system(project, system, [question], documents).traces[0].retrieved


def test_the_new_settings_leave_no_mark_at_their_defaults():
    spelt_out = {"chunking": {"titles": False}, "retrieval": {"search": "dense"}, "reranker": {"model": None}}
    settings = parse_system(spelt_out).result_settings()
    assert settings["chunking"] == {"size": 1000, "overlap": 20}
    assert settings["retrieval"] == {"top_n": 4, "similarity_threshold": 0.25}
    assert "reranker" not in settings


@pytest.mark.parametrize("search", ["keyword", "hybrid"])
def test_chinese_is_searched_by_pairs_of_characters(project, search):
    assert found(project, "几名船员获救？", CHINESE, retrieval={"search": search})[0].doc_id == "乙.txt"


@pytest.mark.parametrize("documents", [SISTERS, {"marks.txt": "--- ***"}])
def test_a_keyword_search_finds_nothing_without_a_shared_word(project, documents):
    assert found(project, "Which moon?", documents, retrieval={"search": "keyword"} | EVERYTHING) == []


def test_a_hybrid_score_is_the_mean_of_the_two(project):
    def scores(search):
        passages = found(project, "Harrow Star's crew", SISTERS, retrieval={"search": search} | EVERYTHING)
        return np.array([each.score for each in passages])

    assert scores("hybrid") == pytest.approx((scores("dense") + scores("keyword")) / 2, abs=2e-6)
    assert scores("keyword")[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("search", ["dense", "keyword", "hybrid"])
def test_a_title_tells_like_chunks_apart(project, search):
    chunking = {"size": 55, "overlap": 0, "titles": True}
    asked = "What did the crew of Harrow Star number?"
    passages = found(project, asked, SISTERS, chunking=chunking, retrieval={"search": search})
    assert passages[0].text == "# Harrow Star\n\nThe crew numbered 21 on that day."
    assert all(each.text.count("# Harrow") == 1 for each in passages)


def test_without_a_heading_the_title_is_the_files_name():
    corpus = corpus_of({"a/3M_2018.txt": "ANNUAL REPORT\nSales rose.", "Oil_crisis.txt": "It began in 1973."})
    assert [title_of(each) for each in corpus.values()] == ["3M 2018: ANNUAL REPORT", "Oil crisis"]


def cross_encoder(folder, project, favourite):
    """A real ONNX model, whose score is how often the passage, and not the question, has one word."""
    from onnx import TensorProto, helper, numpy_helper, save
    from tokenizers import Tokenizer

    minilm = identify_embedder(parse_system({}).embedder, project.home)
    tokenizer = Tokenizer.from_file(str(verified_file(minilm, "tokenizer.json", project.home)))
    weights = np.zeros(tokenizer.get_vocab_size(), dtype=np.float32)
    weights[tokenizer.token_to_id(favourite)] = 1
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["weights", "input_ids"], ["each"]),
            helper.make_node("Cast", ["token_type_ids"], ["second"], to=TensorProto.FLOAT),
            helper.make_node("Mul", ["each", "second"], ["kept"]),
            helper.make_node("ReduceSum", ["kept"], ["logits"]),
        ],
        "tiny",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, [None, None])
            for name in ("input_ids", "token_type_ids")
        ],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    folder.mkdir(exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    save(model, folder / "model.onnx")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"model_max_length": 64}))
    return str(folder)


@pytest.mark.slow
def test_a_reranker_chooses_among_the_candidates_and_is_known_by_its_files(project, tmp_path):
    def best(**reranker):
        system = {"retrieval": {"top_n": 1} | EVERYTHING, "reranker": reranker}
        run = run_system(project, system, ["Harrow Star in fog " * 40], SISTERS)
        return [each.doc_id for each in run.traces[0].retrieved], run.manifest.components.get("reranker")

    foggy, pin = best(model=cross_encoder(tmp_path, project, "fog"))
    calm, other_pin = best(model=cross_encoder(tmp_path, project, "calm"))
    assert (foggy, calm) == (["light.md"], ["star.md"])
    assert pin != other_pin
    assert best(model=cross_encoder(tmp_path, project, "fog"), candidates=1)[0] == best()[0]
    with pytest.raises(RagauditError, match=r"reranker\.digest pins"):
        best(model=str(tmp_path), digest=other_pin["digest"])


def test_an_embedder_is_no_reranker(project):
    with pytest.raises(RagauditError, match="Name a cross-encoder"):
        found(project, "Harrow Star", SISTERS, reranker={"model": "Xenova/all-MiniLM-L6-v2"})
