import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.pipeline.last_error import keeping_error, last_error
from ragaudit.views.summary import summary

KEY = "sk-4fT9x2LmQ8made0up0for0this0test"


def fail(project, error):
    with pytest.raises(type(error)), keeping_error(project, "run@baseline"):
        raise error
    return last_error(project)


def test_an_error_is_kept_until_the_next_stage_starts(project):
    assert fail(project, RagauditError("No answer.")).endswith("in the stage run@baseline.\nNo answer.")
    assert summary(project)["error"] == last_error(project)
    with keeping_error(project, "pins"):
        assert last_error(project) is None


def test_no_key_is_kept(project, monkeypatch):
    assert KEY not in fail(project, ValueError(f"Bad header: {KEY}"))
    monkeypatch.setenv("SOME_API_KEY", KEY)
    assert fail(project, RagauditError(f"Refused {KEY}.")).endswith("Refused [hidden].")


@pytest.mark.parametrize("line", [f"judge: {{api_key: {KEY}", f"judge: {{api_key: {KEY}}}", f'judge: "{KEY}'])
def test_settings_that_stop_dvc_itself_are_named_without_their_key(project, line):
    (project.root / "params.yaml").write_text(f"{line}\n")
    assert "params.yaml" in last_error(project) and KEY[:14] not in last_error(project)
