import json
import signal
import subprocess
import threading
import time

import pytest

from ragaudit.config.systems import parse_system
from ragaudit.core.errors import RagauditError
from ragaudit.corpus.extract import project_corpus
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.borrowing import contact
from ragaudit.systems.anythingllm.upkeep import list_ours, remove_ours
from ragaudit.systems.kinds import make_system
from tests.support.anythingllm import KEY, OVERLAP, PASSWORD, SIZE, TOKEN
from tests.support.application import DOCUMENTS, run_system
from tests.support.commands import BIN, REPOSITORY
from tests.support.model_server import ModelServer

FERRY = ["Which pier did the ferry strike?"]
LONG = {f"log{n:02}.md": f"The ferry log number {n} goes on. " * 40 for n in range(20)}
SMALL = {"chunking": {"size": 200, "overlap": 0}, "borrow_chunking": True}


def only(server):
    (workspace,) = (each for slug, each in server.workspaces.items() if slug.startswith("ragaudit-"))
    return workspace


def longest(server, slug):
    return max(len(each["text"].partition("\n\n")[2]) for each in server.chunks(slug))


@pytest.mark.slow
def test_provisioning_twice_changes_nothing_and_stored_answers_are_reused(bare, server):
    first = run_system(bare, server.system(), FERRY)
    writes = server.writes
    again = run_system(bare, server.system(), [*FERRY, "Was anybody hurt on the ferry?"])
    assert server.writes == writes and len(server.chats) == 2
    assert again.traces[0].answered_at == first.traces[0].answered_at
    assert len({chat["sessionId"] for chat in server.chats}) == 2
    assert {chat["mode"] for chat in server.chats} == {"query"}
    assert "{datetime}" not in only(server)["openAiPrompt"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {"retrieval": {"top_n": 1}},
        {"retrieval": {"similarity_threshold": 0}},
        {"retrieval": {"search": "rerank"}},
        {"llm": {"model": "large"}},
        {"llm": {"temperature": 0.5}},
        {"generation": {"mode": "chat"}},
        {"generation": {"system_prompt": "Be brief {unknown}."}},
        SMALL,
    ],
)
def test_each_configuration_has_its_own_workspace_and_answers(bare, server, change):
    run_system(bare, server.system(), FERRY)
    run_system(bare, server.system(**change), FERRY)
    assert len(server.workspaces) == len(server.chats) == 2


@pytest.mark.slow
def test_a_changed_document_version_or_default_model_asks_again(bare, server):
    run_system(bare, server.system(), FERRY)
    run_system(bare, server.system(), FERRY, DOCUMENTS | {"glass.md": "Other."})
    server.version = "1.17.0"
    run_system(bare, server.system(), FERRY)
    server.env["LLMModel"] = "large"
    assert run_system(bare, server.system(), FERRY).traces[0].model == "large"
    assert len(server.chats) == 4


def run_on_files(project, server, documents):
    project.corpus.mkdir(parents=True, exist_ok=True)
    for name, text in documents.items():
        (project.corpus / name).write_text(text)
    texts = {name: each.text for name, each in project_corpus(project).items()}
    return run_system(project, server.system(), FERRY, texts)


@pytest.mark.slow
def test_a_hand_edit_in_the_workspace_of_an_earlier_corpus_stops_nothing(bare, server):
    run_on_files(bare, server, DOCUMENTS)
    only(server).update(topN=9)
    assert "north pier" in run_on_files(bare, server, {"glass.md": "Other."}).traces[0].answer
    with pytest.raises(RagauditError, match="topN is 9"):
        run_on_files(bare, server, DOCUMENTS)


EDITS = {
    "topN is 9 instead of 4": lambda workspace: workspace.update(topN=9),
    "openAiPrompt is 'Rhyme.'": lambda workspace: workspace.update(openAiPrompt="Rhyme.", name="Mine now"),
    "1 document is not the one": lambda workspace: workspace["documents"].pop(),
    "3 documents are not those": lambda workspace: workspace["documents"].append(workspace["documents"][0]),
    "embedded again": lambda workspace: workspace["documents"][0].update(id=99),
    "pinned": lambda workspace: workspace["documents"][0].update(pinned=True),
}


@pytest.mark.slow
@pytest.mark.parametrize("message", EDITS)
def test_a_hand_edit_is_noticed_though_every_answer_is_stored(bare, server, message):
    run_on_files(bare, server, DOCUMENTS)
    EDITS[message](only(server))
    with pytest.raises(RagauditError, match=message):
        make_system(bare, parse_system(server.system())).identify()


@pytest.mark.slow
def test_answers_given_during_a_hand_edit_are_never_reused(bare, server):
    server.before = lambda _method, path, _body: path.endswith("/chat") and only(server).update(topN=1)
    with pytest.raises(RagauditError, match="were dropped"):
        run_system(bare, server.system(), FERRY)
    server.before = lambda *_: None
    only(server).update(topN=4)
    assert not run_system(bare, server.system(), FERRY).traces[0].error
    assert len(server.chats) == 2


def test_a_setting_that_does_not_read_back_stops_the_run(bare, server):
    server.faults.add("drops:topN")
    with pytest.raises(RagauditError, match="topN is 4 instead of 2"):
        run_system(bare, server.system(retrieval={"top_n": 2}), FERRY)
    assert not server.chats and not server.uploads


@pytest.mark.slow
def test_a_silent_embedding_failure_stops_the_run_and_the_next_goes_on(bare, server):
    server.embeds = lambda text: "number 17 " not in text
    with pytest.raises(RagauditError, match=r"did not embed log17\.md"):
        run_system(bare, server.system(), FERRY, LONG)
    embedded = []
    server.embeds = lambda text: not embedded.append(text)
    run_system(bare, server.system(), FERRY, LONG)
    assert len(embedded) < len(LONG) == len(only(server)["documents"]) == len(server.uploads)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"embedder": {"model": "other"}}, "EmbeddingModelPref is embed"),
        ({"llm": {"context_window": 8192}}, "GenericOpenAiTokenLimit is 4096"),
        ({"chunking": {"size": 200}}, "borrow_chunking"),
        ({"chunking": {"size": 2000}, "borrow_chunking": True}, "at most 1000"),
        ({"llm": {"max_tokens": 5}}, "is set but never sent"),
        ({"llm": {"digest": "a" * 12}}, "on Ollama"),
        ({"provider": "groq"}, "system.llm.model"),
        ({"version": {"expect": "1.15.0"}}, "pins the system to 1.15.0"),
        ({"generation": {"system_prompt": "It is {datetime}."}}, "would go stale"),
        ({"url": "http://me:secret@127.0.0.1"}, "no password"),
    ],
)
def test_what_cannot_be_had_stops_the_run_and_changes_nothing(bare, server, settings, message):
    with pytest.raises(RagauditError, match=message):
        run_system(bare, server.system(**settings), FERRY)
    assert not server.writes


def test_memories_and_an_unknown_version_are_refused(bare, server):
    server.version = None
    with pytest.raises(RagauditError, match="version is missing"):
        run_system(bare, server.system(), FERRY)
    assert run_system(bare, server.system(version="v1"), FERRY).manifest.components["app"] == {"label": "v1"}
    server.env["MemoryEnabled"] = True
    with pytest.raises(RagauditError, match="memories"):
        run_system(bare, server.system(version="v1"), FERRY)


@pytest.mark.slow
def test_ollama_is_asked_for_the_weights(bare, server):
    with ModelServer(ollama={"small:latest": "a" * 64}) as ollama:
        inside = ollama.origin.replace("127.0.0.1", "host.docker.internal")
        server.env |= {"LLMProvider": "ollama", "OllamaLLMBasePath": inside}
        assert run_system(bare, server.system(), FERRY).manifest.components["llm"]["digest"] == "a" * 64
        ollama.ollama["small:latest"] = "b" * 64
        with pytest.raises(RagauditError, match="now serves bbbb"):
            run_system(bare, server.system(llm={"digest": "a" * 12}), FERRY)
        run_system(bare, server.system(), FERRY)
    assert len(server.chats) == 2
    with pytest.raises(RagauditError, match=r"llm\.base_url"):
        run_system(bare, server.system(), FERRY)


@pytest.mark.slow
def test_borrowed_chunking_is_given_back_even_after_a_failure(bare, server):
    theirs = {SIZE: "700", OVERLAP: "0"}
    server.preferences = dict(theirs)
    server.embeds = lambda _text: False
    with pytest.raises(RagauditError):
        run_system(bare, server.system(**SMALL), FERRY, LONG)
    assert server.preferences == theirs
    server.embeds = lambda _text: True
    run_system(bare, server.system(**SMALL), FERRY, LONG)
    assert server.preferences == theirs and longest(server, only(server)["slug"]) <= 200


def test_documents_cut_under_somebody_elses_chunking_are_dropped(bare, server):
    server.before = lambda _method, path, _body: (
        "embeddings" in path and server.preferences.update({SIZE: "90"})
    )
    with pytest.raises(RagauditError, match="Somebody changed"):
        run_system(bare, server.system(), FERRY)
    assert not only(server)["documents"] and not server.uploads


def start(folder, system):
    script = (
        "import json, pathlib, sys; from ragaudit.storage.project import Project; "
        "from tests.support.application import run_system; "
        "run_system(Project.at(pathlib.Path(sys.argv[1])), *json.loads(sys.argv[2]))"
    )
    command = [BIN / "python", "-c", script, folder, json.dumps([system, FERRY, LONG])]
    return subprocess.Popen(command, cwd=REPOSITORY)


def test_parallel_projects_each_get_their_own_chunk_size(server, tmp_path):
    sizes, together = (150, 300, 600), threading.Barrier(3)
    waiting = list(sizes)

    def before(_method, path, _body):
        if path.endswith("/metrics") and waiting and waiting.pop():
            together.wait(120)
        time.sleep(0.02 * ("embeddings" in path))

    server.before = before
    runs = [start(tmp_path / str(n), server.system(**SMALL | {"chunking": {"size": n}})) for n in sizes]
    assert [each.wait() for each in runs] == [0, 0, 0]
    cut = sorted(longest(server, slug) for slug in server.workspaces)
    assert all(0.7 * size < length <= size for size, length in zip(sizes, cut, strict=True))
    assert server.preferences == {SIZE: "1000", OVERLAP: "20"}


def stop_while_embedding(project, server, how):
    server.before = lambda _method, path, _body: "embeddings" in path and stopped.send_signal(how)
    stopped = start(project.root, server.system(**SMALL))
    assert stopped.wait() == -how
    server.before = lambda *_: None


@pytest.mark.parametrize("next_contact", ["identify", "list", "by another name"])
def test_after_a_kill_any_contact_sets_the_chunking_back(bare, server, next_contact):
    stop_while_embedding(bare, server, signal.SIGKILL)
    assert server.preferences[SIZE] == "200"
    url = server.origin.replace("127.0.0.1", "localhost") if "name" in next_contact else server.origin
    settings = parse_system(server.system(url=url))
    if next_contact == "identify":
        make_system(bare, settings).identify()
    else:
        contact(api := Api(bare, settings), list_ours(api, bare))
    assert server.preferences[SIZE] == "1000"


def test_sigterm_sets_the_chunking_back_at_once_and_the_next_run_goes_on(bare, server):
    stop_while_embedding(bare, server, signal.SIGTERM)
    assert server.preferences[SIZE] == "1000"
    run_system(bare, server.system(**SMALL), FERRY, LONG)
    workspace = only(server)
    assert len(workspace["documents"]) == len(LONG) and longest(server, workspace["slug"]) <= 200


@pytest.mark.slow
def test_a_contact_leaves_the_chunking_to_a_run_that_is_still_embedding(bare, server):
    def before(_method, path, _body):
        if "embeddings" in path:
            make_system(bare, parse_system(server.system())).identify()

    server.before = before
    run_system(bare, server.system(**SMALL), FERRY, LONG)
    assert longest(server, only(server)["slug"]) <= 200


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [True, False])
def test_removal_takes_the_uploads_that_a_change_of_embedder_cut_loose(bare, server, labelled):
    server.add_workspace("Sales", {"theirs.md": "Theirs."})
    run_system(bare, server.system(), FERRY, LONG)
    slug = only(server)["slug"]
    for upload in [] if labelled else server.uploads.values():
        upload["description"] = "no description found"  # as 0.1.0 left them
    run_system(bare.at(bare.root / "clone"), server.system(), FERRY)
    server.route("POST", "/api/v1/system/update-env", KEY, {"EmbeddingModelPref": "other"})
    contact(api := Api(bare, parse_system(server.system())), remove_ours(api, [slug]))
    assert {each["pageContent"] for each in server.uploads.values()} == {"Theirs.", *DOCUMENTS.values()}


@pytest.mark.slow
@pytest.mark.parametrize("several", [False, True])
def test_an_instance_with_a_password(bare, server, monkeypatch, several):
    server.env |= {"RequiresAuth": True, "MultiUserMode": several}
    system = server.system(username="admin", **SMALL)
    with pytest.raises(RagauditError, match="only after a login"):
        run_system(bare, system, FERRY)
    monkeypatch.setenv("ANYTHINGLLM_PASSWORD", "wrong")
    with pytest.raises(RagauditError, match="refused the login"):
        run_system(bare, system, FERRY)
    monkeypatch.setenv("ANYTHINGLLM_PASSWORD", PASSWORD)
    run = run_system(bare, system, FERRY)
    kept = b"".join(path.read_bytes() for path in bare.root.parent.rglob("*") if path.is_file()).decode(
        "latin1"
    )
    assert not any(secret in kept + str(run.manifest) for secret in (KEY, PASSWORD, TOKEN))


def test_a_missing_or_wrong_key_and_a_wrong_address(bare, server, monkeypatch):
    with pytest.raises(RagauditError, match="not JSON"):
        run_system(bare, server.system(url=f"{server.origin}/workspace/mine"), FERRY)
    run_system(bare, server.system(url=f"{server.origin}/api/v1/"), FERRY)
    monkeypatch.setenv("ANYTHINGLLM_API_KEY", "WRONG-KEY-12345")
    with pytest.raises(RagauditError, match="refused the key") as refused:
        run_system(bare, server.system(), FERRY)
    assert "WRONG-KEY" not in str(refused.value)
    monkeypatch.delenv("ANYTHINGLLM_API_KEY")
    with pytest.raises(RagauditError, match="ANYTHINGLLM_API_KEY is not set"):
        run_system(bare, server.system(), FERRY)
