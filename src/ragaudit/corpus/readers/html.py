"""A web page as the text that a reader sees."""

import codecs
import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise

from ragaudit.corpus.readers.plain import LEVEL, LOWERED, RAISED, read_plain, table_row, tidy

_HTML_UNSEEN = {"script", "style", "noscript", "template", "svg", "iframe"}
_HTML_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "details", "div", "dl", "figcaption"),
    *("figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "main", "nav"),
    *("ol", "p", "pre", "section", "summary", "table", "title", "ul"),
}
_HTML_LINES = {"br", "dd", "dt", "li", "option"}
_SCRIPTS = {"sup": RAISED, "sub": LOWERED}
_DECLARED = re.compile(
    rb"""<!--.*?-->|<(?:meta\b[^>]*?charset|\?xml\b[^>]*?encoding)\s*=\s*["']?\s*(?:x-)?([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
# Browsers take each of these names to mean a larger character set.
_AS_BROWSERS_READ = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "big5": "cp950",
}


class _HtmlText:
    """A target for lxml's parser. Pages with unclosed tags nest too deep for a tree."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._open: Counter[str] = Counter()
        self._cells: list[int] = []  # where each cell of the current row starts in the parts
        self._marks = ""

    def start(self, tag: str, _attributes: object) -> None:
        self._open[tag] += 1
        if tag == "table":
            self._cells = []  # a row that holds a table lays out the page, and is not data
        if tag in _SCRIPTS:
            self._marks += _SCRIPTS[tag]
        elif tag in ("td", "th"):
            self._cells.append(len(self._parts))
        elif tag in _HTML_BLOCKS or tag in _HTML_LINES:
            self._parts.append("\n\n" if tag in _HTML_BLOCKS else "\n")

    def end(self, tag: str) -> None:
        self._open[tag] -= 1
        if tag in _SCRIPTS:
            self._marks = ""
        elif tag == "tr" and self._cells:
            cells = ["".join(self._parts[a:b]) for a, b in pairwise([*self._cells, len(self._parts)])]
            self._parts[self._cells[0] :] = [table_row(cells)]
            self._cells = []
        elif tag in _HTML_BLOCKS or tag in ("td", "th"):
            self._parts.append("\n\n")

    def data(self, text: str) -> None:
        if any(self._open[tag] for tag in _HTML_UNSEEN):
            return
        if not self._open["pre"]:
            text = re.sub(r"\s+", " ", text)
            if not self._parts or self._parts[-1].endswith((" ", "\n")):
                text = text.lstrip()
        if self._marks and text.strip():
            text = f"{self._marks[-1]}{text.rstrip()}{LEVEL}{text[len(text.rstrip()) :]}"
        if text:
            self._parts.append(text)

    def close(self) -> str:
        return tidy("".join(self._parts))


def _as_declared(content: bytes) -> bytes:
    """In UTF-8. A page that already is was converted, and kept its old declaration."""
    with suppress(UnicodeDecodeError):
        if not content.decode().isascii():
            return content
    label = next((found[1] for found in _DECLARED.finditer(content, 0, 65_536) if found[1]), b"utf-8")
    with suppress(LookupError, UnicodeError):
        name = codecs.lookup(re.sub("^windows-|-i$", "", label.decode().lower())).name
        if not name.startswith("utf"):
            return content.decode(_AS_BROWSERS_READ.get(name, name)).encode("utf-8-sig")
    return content


def read_html(content: bytes) -> list[str]:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=_HtmlText())  # type: ignore[arg-type]
    return [str(etree.fromstring(read_plain(_as_declared(content))[0].encode(), parser))]
