import socket

import pytest

from ragaudit.config.models import Caps, ModelSettings
from ragaudit.models.budget import Budget
from ragaudit.models.client import ModelClient


@pytest.fixture
def connect(tmp_path):
    """A new client, as a new process would have, over one store."""

    def connect(server=None, budget=None, key="judge", **settings):
        defaults = {"model": "stand-in", "base_url": server and server.url}
        return ModelClient(ModelSettings(**defaults | settings), tmp_path, budget or Budget(Caps()), key)

    return connect


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """These tests name hosted providers. A mistake in a route must not reach one."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost"):
            pytest.fail(f"A test looked up {host}.")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
