"""Git's answers about the history are remembered, and never after it has changed."""

from ragaudit.storage import git as storage
from ragaudit.storage.git import ask_git, ask_history
from tests.support.commands import git

QUESTIONS = [
    ("for-each-ref",),
    ("symbolic-ref", "HEAD"),
    ("rev-list", "--walk-reflogs", "--ignore-missing", "HEAD", "refs/stash", "--"),
    ("worktree", "list", "--porcelain"),
]


def test_every_change_to_the_history_shows_in_every_worktree(tmp_path, monkeypatch):
    # Or nothing that is this new would be remembered.
    monkeypatch.setattr(storage, "_SETTLED_NS", 0)
    main, linked = tmp_path / "main", tmp_path / "linked"
    git("init", "-q", main)
    git("commit", "--allow-empty", "-m", "first", cwd=main)
    git("worktree", "add", linked, cwd=main)
    (main / "file").write_text("text")
    for folder, command in [
        (main, "update-ref refs/exps/ab/cd/one HEAD"),
        (linked, "commit --allow-empty -m second"),
        (main, "update-ref refs/exps/ab/cd/one linked"),
        (linked, "switch --detach"),
        (linked, "commit --allow-empty -m third"),
        (main, "stash -u"),
        (main, "pack-refs --all"),
        (main, "branch -D linked"),
        (main, "stash drop"),
        (main, "reflog expire --expire=all --all"),
        (main, f"worktree add {tmp_path / 'third'}"),
        (main, f"worktree remove {tmp_path / 'third'}"),
    ]:
        git(*command.split(), cwd=folder)
        for tree in (main, linked):
            for question in QUESTIONS:
                assert ask_history(tree, *question) == ask_git(tree, *question), (command, question)

    monkeypatch.setenv("PATH", "")
    assert "refs/exps/ab/cd/one" in ask_history(main, "for-each-ref")
