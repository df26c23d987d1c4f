"""HTML in which users' text stays text: a `str` is always escaped, and only `Markup` passes as it is.

The dashboard and the report share these pieces and their style sheet.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from markupsafe import Markup, escape

Tone = Literal["neutral", "info", "good", "warn", "bad"]
Content = str | Iterable["Content"]

STYLE = Path(__file__).with_name("style.css")
RESULT_TONES: dict[str, Tone] = {
    "pass": "good",
    "fail": "bad",
    "undecided": "info",
    "error": "warn",
    "skip": "neutral",
}


def _joined(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    return escape(content) if isinstance(content, str) else "".join(map(_joined, content))


def join(content: Content) -> Markup:
    return Markup(_joined(content))


def block(content: Content, *styles: str, tag: str = "div") -> Markup:
    """`tag` and `styles` are ours, never a user's. The styles are style.css's, without their prefix."""
    classes = "ra-" + " ra-".join(styles) if styles else ""
    return Markup(f'<{tag} class="{classes}">{_joined(content)!s}</{tag}>')


def prose(sentence: str) -> Markup:
    """One of our own sentences, with its `commands` set as code."""
    parts = sentence.split("`")
    return join(block(part, tag="code") if index % 2 else part for index, part in enumerate(parts))


def badge(label: str, tone: Tone = "neutral") -> Markup:
    return block(label, "badge", tone, tag="span")


def heading(title: str, purpose: str = "") -> Markup:
    return join([block(title, "heading", tag="h3"), block(prose(purpose), "muted") if purpose else ""])


def nothing_here(title: str, advice: str) -> Markup:
    return block([block(title, "large"), block(prose(advice), "text")], "empty")


def field(label: str, content: Content, *styles: str) -> Markup:
    return block([block(label, "label"), block(content, "text", *styles)], "card")


def tiles(figures: Iterable[tuple[str, str, Content]]) -> Markup:
    """Each is a label, a figure and its basis."""
    cards = (
        block(
            [
                block(label, "label"),
                block(figure, "figure", *["long"] * (len(figure) > 8)),
                block(basis, "muted"),
            ],
            "card",
        )
        for label, figure, basis in figures
    )
    return block(cards, "tiles")


def table(header: Sequence[Content], rows: Iterable[Sequence[Content]]) -> Markup:
    head = block([block(name, tag="th") for name in header], tag="tr")
    body = [block([block(cell, tag="td") for cell in row], tag="tr") for row in rows]
    return block(block([block(head, tag="thead"), body], "table", tag="table"), "scroll")


def interval_bar(low: float, value: float | None, high: float) -> Markup:
    """A chart from 0 to 1 that needs no script. With no value it has no dot."""
    line = Markup('<div class="ra-range" style="left:{:.1%};width:{:.1%}"></div>').format(low, high - low)
    dot = "" if value is None else Markup('<div class="ra-dot" style="left:{:.1%}"></div>').format(value)
    return block([line, dot], "track")
