import pytest

from ragaudit.storage.project import Project
from tests.support.application import Application


@pytest.fixture
def bare(tmp_path):
    """A project without git or DVC: enough for a run."""
    (tmp_path / "params.yaml").write_text("system: {}\nvariants: {baseline: {}}\n")
    return Project.at(tmp_path)


@pytest.fixture
def app():
    with Application() as running:
        yield running
