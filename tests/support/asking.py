"""Requests and scripted answers for tests of the model client."""

from ragaudit.models.client import Request

PRICE = {"input": 1, "output": 2}
DIGEST = "ab" * 32


def ask(*texts, **options):
    return [Request(system="Be brief.", user=str(text), parse=str, **options) for text in texts]


def in_turn(*answers):
    remaining = list(answers)
    return lambda call: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def through_proxy(server, monkeypatch):
    """An address that is not on this machine. `server` gets its requests as the proxy, so none leaves."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.origin)
    return "http://models.invalid/v1"
