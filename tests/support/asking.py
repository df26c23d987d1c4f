"""Requests and scripted answers for tests of the model client."""

from ragaudit.models.client import Request

PRICE = {"input": 1, "output": 2}
DIGEST = "ab" * 32


def ask(*texts, **options):
    return [Request(system="Be brief.", user=str(text), parse=str, **options) for text in texts]


def in_turn(*answers):
    remaining = list(answers)
    return lambda call: remaining.pop(0) if len(remaining) > 1 else remaining[0]
