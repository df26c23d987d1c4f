"""The one error that users see, and phrases for its messages."""

from collections.abc import Iterable
from difflib import get_close_matches

_SHOWN = 8


class RagauditError(Exception):
    """Something a user can fix. The message says where, what and how to fix it."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid name, or lists them when none is near."""
    names = {each.lower(): each for each in sorted(valid)}
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    shown = list(names.values())
    return f"Choose from: {', '.join(shown[:20])}{', ...' if len(shown) > 20 else ''}."


def counted(count: int, one: str, several: str = "") -> str:
    """As in "1 case" and "2 cases". Give `several` where an s is not enough, as for "cases wait"."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def out_of(count: int, total: int, thing: str, does: str, do: str) -> str:
    """As in "1 of 2 cases passes" and "2 of 2 cases pass"."""
    return f"{count:,} of {counted(total, thing)} {does if 1 in (count, total) else do}"


def some_of(names: Iterable[object]) -> str:
    """The first few for a message, and how many are left out."""
    listed = list(map(str, names))
    more = len(listed) - _SHOWN
    return ", ".join(listed[:_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def quoted(text: str, longest: int = 160) -> str:
    """On one line, and cut short if need be."""
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= longest else f'"{line[: longest - 1]}…"'
