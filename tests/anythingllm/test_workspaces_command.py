import json

from tests.support.application import DOCUMENTS, run_system
from tests.support.commands import ragaudit

FERRY = ["Which pier did the ferry strike?"]


def configure(project, system):
    project.root.mkdir(exist_ok=True)
    (project.root / "dvc.yaml").touch()
    (project.root / "params.yaml").write_text(json.dumps({"system": system, "variants": {"baseline": {}}}))


def test_only_our_workspaces_and_uploads_are_removed(bare, server, tmp_path):
    configure(bare, server.system())
    theirs = server.add_workspace("ragaudit-notes", {"theirs.md": "Theirs."})
    run_system(bare, server.system(), FERRY)
    (ours,) = set(server.workspaces) - {theirs}
    # They took a liking to one of our uploads, and put one of theirs in our workspace.
    server.embed(theirs, server.workspaces[ours]["documents"][0]["docpath"])
    server.embed(ours, server.upload("Also theirs.", {"title": "also.md"})[1]["documents"][0]["location"])
    run_system(bare.at(tmp_path / "clone"), server.system(), FERRY)
    listed = json.loads(ragaudit("workspaces", "--json", cwd=bare.root).stdout)["workspaces"]
    assert [each["slug"] for each in listed] == [ours]
    assert "touches no other" in ragaudit("workspaces", "--remove", theirs, cwd=bare.root, expect=2).output
    assert "Removed: 1. With --all, 1 more" in ragaudit("workspaces", "--remove", cwd=bare.root).output
    ragaudit("workspaces", "--remove", "--all", cwd=bare.root)
    assert list(server.workspaces) == [theirs] and len(server.workspaces[theirs]["documents"]) == 2
    assert {each["pageContent"] for each in server.uploads.values()} == {
        "Theirs.",
        "Also theirs.",
        DOCUMENTS["ferry.md"],
    }
    asked = len(server.chats)
    run_system(bare, server.system(), FERRY)
    assert len(server.chats) == asked


def test_the_instance_is_changed_only_on_request(bare, server):
    system = server.system(embedder={"model": "other"}, llm={"context_window": 8192}, chunking={"size": 2000})
    configure(bare, system)
    theirs = server.add_workspace("Sales", {"theirs.md": "Theirs."})
    refused = ragaudit("workspaces", "--apply", cwd=bare.root, expect=2).output
    assert "EMPTIES" in refused and theirs in refused and not server.writes
    ragaudit("workspaces", "--apply", "--yes", cwd=bare.root)
    assert run_system(bare, system, FERRY).manifest.components["embedder"]["name"] == "other"
    configure(bare, server.system(embedder={"engine": "nope"}))
    assert "refused nope" in ragaudit("workspaces", "--apply", "--yes", cwd=bare.root, expect=2).output
