"""The one error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class RagauditError(Exception):
    """Something a user can mend. The message says where, what and how to fix it."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid name, or lists them when none is near."""
    names = {each.lower(): each for each in sorted(valid)}
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:20])}{', ...' if len(shown) > 20 else ''}."
