import pytest

from ragaudit.storage.project import Project
from tests.support.anythingllm import KEY, AnythingLLM


@pytest.fixture
def bare(tmp_path):
    return Project.at(tmp_path / "project")


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("ANYTHINGLLM_API_KEY", KEY)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("ANYTHINGLLM_PASSWORD", raising=False)
    with AnythingLLM() as running:
        yield running
