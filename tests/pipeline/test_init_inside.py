from ragaudit.pipeline.scaffold import create_project
from tests.support.commands import commit_all, git


def test_a_project_joins_a_repository_that_has_no_commit_yet(tmp_path):
    git("init", "-q", cwd=tmp_path)
    create_project(tmp_path / "evals", example=False)
    commit_all(tmp_path)
    assert "evals/params.yaml" in git("ls-files", cwd=tmp_path).stdout.split()
