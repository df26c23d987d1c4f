import contextlib
import inspect
import os
import re
import shutil

import pytest
from hypothesis import HealthCheck, settings

from ragaudit.storage.project import Project
from tests.support.browser import chromium, find_chromium, new_page
from tests.support.commands import commit_all, dvc, ragaudit

os.environ.update(DVC_NO_ANALYTICS="1", HF_HUB_DISABLE_TELEMETRY="1", LITELLM_LOCAL_MODEL_COST_MAP="True")
os.environ.pop("DVC_ROOT", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


_STARTS_A_PROGRAM = re.compile(r"\b(?:ragaudit|dvc|serving_dashboard)\(")


def pytest_collection_modifyitems(items):
    for item in items:
        heavy = {"shared_example", "browser"} & set(item.fixturenames)
        if heavy or _STARTS_A_PROGRAM.search(inspect.getsource(item.function)):
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _outside_the_repository(tmp_path_factory):
    """The repository is itself a project, in which a command would record what it saw."""
    with contextlib.chdir(tmp_path_factory.mktemp("cwd")):
        yield


def _copy(original, folder):
    shutil.copytree(original, folder, symlinks=True)
    return Project.at(folder)


@pytest.fixture(scope="session")
def _empty(tmp_path_factory):
    root = tmp_path_factory.mktemp("empty") / "project"
    ragaudit("init", root)
    return root


@pytest.fixture
def project(_empty, tmp_path):
    """A new, empty project."""
    return _copy(_empty, tmp_path / "project")


@pytest.fixture(scope="session")
def shared_example(tmp_path_factory):
    """The example after `dvc repro`, with its results committed. Tests must not change it."""
    root = tmp_path_factory.mktemp("example") / "project"
    ragaudit("init", root, "--example")
    dvc("repro", cwd=root)
    commit_all(root)
    return Project.at(root)


@pytest.fixture
def example(shared_example, tmp_path):
    """A copy of the reproduced example that a test may change."""
    return _copy(shared_example.root, tmp_path / "example")


@pytest.fixture(scope="module")
def browser():
    # Per module, because Playwright keeps an event loop running that would break asyncio.run elsewhere.
    if not find_chromium():
        pytest.skip("no Chromium on PATH: install it to test the dashboard in a browser")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    opened = new_page(browser)
    yield opened
    opened.close()
