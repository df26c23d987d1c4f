"""What users thought of an answer: thumbs, stars, true and false, as up, down or neutral."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ragaudit.tables.cells import as_number, is_nothing
from ragaudit.tables.columns import squash
from ragaudit.tables.shapes import structure_in

_UP = "up thumbsup thumbup upvote like liked positive good helpful true yes y t 👍"
_DOWN = (
    "down thumbsdown thumbdown downvote dislike disliked negative bad unhelpful nothelpful false no n f 👎"
)
_WORDS = dict.fromkeys(_UP.split(), "up") | dict.fromkeys(_DOWN.split(), "down") | {"neutral": "neutral"}
_OUT_OF = re.compile(r"(\d+(?:\.\d+)?) ?(?:(?:/|of|out of) ?([1-9]\d*)(?: stars?)?|stars?)", re.IGNORECASE)
_INNER = ("thumbs", "stars", "rating", "score", "value", "helpful", "vote", "type")


def on_scale(rating: float, least: float, most: float) -> str:
    """Of five stars, one and two are down and four and five are up."""
    share = (rating - least) / (most - least)
    return "up" if share >= 0.65 else "down" if share <= 0.35 else "neutral"


def read_feedback(cells: Mapping[str, Any]) -> tuple[str | None, float | None, str | None]:
    """Up, down or neutral; or else a number and its column, since 1 is a thumb up or one star."""
    for column, cell in cells.items():
        if is_nothing(cell):
            continue
        if isinstance(cell := structure_in(cell), dict):
            inner = read_feedback({f"{column}.{name}": cell[name] for name in _INNER if name in cell})
            if any(inner):
                return inner
            continue
        # Langfuse lists the values of a score.
        cell = cell[-1] if isinstance(cell, list) and cell else cell
        text = str(cell).strip()
        with suppress(ValueError):
            if type(cell) is not bool and (number := as_number(cell)) is not None:
                if "star" not in column.lower():
                    return None, number, column
                # No stars is no rating.
                return on_scale(number, 1, 5) if number else None, None, None
        if word := _WORDS.get(squash(text) or text[:1]):
            return word, None, None
        if (stars := _OUT_OF.fullmatch(text)) and stars[2] != "1":
            return on_scale(float(stars[1]), 1, int(stars[2] or 5)), None, None
    return None, None, None


def read_ratings(ratings: set[float]) -> dict[float, str | None]:
    """What each number of one column means, going by all of them."""
    if max(ratings) <= 1:
        if min(ratings) < 0:
            return {each: on_scale(each, -1, 1) if each else None for each in ratings}
        return {each: on_scale(each, 0, 1) for each in ratings}
    if max(ratings) <= 5:
        return {each: on_scale(each, 1, 5) if each > 0 else None for each in ratings}
    return {each: on_scale(each, 0, 10 if max(ratings) <= 10 else 100) for each in ratings}
