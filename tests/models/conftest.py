import pytest

from ragaudit.config.models import Caps, ModelSettings
from ragaudit.models.budget import Budget
from ragaudit.models.client import ModelClient


@pytest.fixture
def connect(tmp_path):
    """A new client, as a new process would have, over one store."""

    def connect(server=None, budget=None, **settings):
        defaults = {"model": "stand-in", "base_url": server and server.url}
        return ModelClient(ModelSettings(**defaults | settings), tmp_path, budget or Budget(Caps()), "judge")

    return connect
