"""Which stored replies are reused, and the model versions that they are pinned to."""

import shutil

import pytest

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.calls.sharing import sharing
from ragaudit.config.models import Caps, ModelSettings
from ragaudit.core.errors import RagauditError
from ragaudit.models.budget import Budget
from ragaudit.models.client import ModelClient, Request
from ragaudit.models.pins import identify
from ragaudit.storage.project import Project, replies_file
from tests.support.asking import DIGEST, PRICE, ask, in_turn
from tests.support.model_server import Answer, ModelServer


def test_identical_requests_share_a_call_and_repeats_do_not(connect):
    repeats = [request for repeat in range(5) for request in ask("q", "q", repeat=repeat)]
    with ModelServer(latency_s=0.01) as server:
        first = connect(server, concurrency=10).ask(repeats)
        again = connect(server).ask(repeats)
    assert len(server.calls) == 5
    assert again == first
    assert all(reply.latency_s >= 0.01 for reply in again)


def test_a_new_model_endpoint_digest_or_prompt_misses_the_store_and_nothing_else_does(connect):
    models = {"stand-in:latest": DIGEST, "other:latest": DIGEST}
    with ModelServer(ollama=models) as server, ModelServer(ollama=models) as elsewhere:

        def calls(server=server, text="q", **settings):
            client = connect(server, **settings)
            client.ask(ask(text))
            return client.spend.calls

        assert calls() == 1
        assert calls(concurrency=7, retries=1, timeout_s=9, price=PRICE, digest=DIGEST[:12]) == 0
        assert [calls(model="other"), calls(elsewhere), calls(text="Q"), calls(temperature=1)] == [1] * 4
        models["stand-in:latest"] = "cd" * 32
        assert calls() == 1


def test_a_stored_reply_that_the_parser_now_rejects_is_asked_again(connect):
    with ModelServer(in_turn("six", "6")) as server:
        connect(server).ask(ask("q"))
        [reply] = connect(server).ask([Request(system="Be brief.", user="q", parse=int)])
    assert reply.value == 6


def test_ollamas_digest_is_read_and_checked():
    with ModelServer(ollama={"llama3:latest": DIGEST}) as server:

        def pin(model="llama3", **settings):
            return identify(ModelSettings(model=model, base_url=server.url, **settings), "judge")

        assert pin()["digest"] == pin(digest=f"sha256:{DIGEST}")["digest"] == DIGEST
        with pytest.raises(RagauditError, match=r"judge\.digest pins llama3 to cdcdcdcdcdcd, but"):
            pin(digest="cd" * 6)
        with pytest.raises(RagauditError, match="Did you mean 'llama3:latest'"):
            pin("lama3", digest=DIGEST)
        assert pin("another-servers-model")["digest"] is None
    with pytest.raises(RagauditError, match="ollama serve"):
        pin(digest=DIGEST)


def test_a_new_hosted_version_stops_the_run_until_it_is_accepted(connect):
    version = ["v1"]
    with ModelServer(lambda call: Answer(f"From {version[0]}.", model=version[0])) as server:
        connect(server).ask(ask(1))
        pinned = connect(server, version="v1")
        pinned.ask(ask(1))
        assert (pinned.spend.calls, pinned.spend.version) == (0, "v1")
        version[0] = "v2"
        with pytest.raises(RagauditError, match="answered by 'v2', not by 'v1'"):
            connect(server).ask(ask(1, 2))
        assert [each.value for each in connect(server, version="v2").ask(ask(1, 2))] == ["From v2."] * 2
        assert connect(server).ask(ask(1))[0].value == "From v1."


def test_a_teammates_replies_from_another_version_are_not_mixed_with_ours(tmp_path):
    ours, theirs = (Project(tmp_path / name, tmp_path / name) for name in ("ours", "theirs"))
    version = ["v1"]
    with ModelServer(lambda call: Answer(f"From {version[0]}.", model=version[0])) as server:

        def answers(project, *questions):
            settings = ModelSettings(model="alias", base_url=server.url)
            replies = ModelClient(settings, project.local, Budget(Caps()), "judge").ask(ask(*questions))
            return [each.value for each in replies]

        answers(ours, 1, 2)
        version[0] = "v2"
        with sharing(theirs, replies_file("validate")):
            answers(theirs, 1)
        shutil.copytree(theirs.root / "results", ours.root / "results")
        import_shared_replies(ours)
        assert (answers(ours, 1, 2), len(server.calls)) == (["From v2."] * 2, 4)
