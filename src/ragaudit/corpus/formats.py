"""One file's bytes as pages of text. A RagauditError here says what is wrong with the file, and the fix."""

import re
import zipfile
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import TYPE_CHECKING

from ragaudit.errors import RagauditError
from ragaudit.text import decode

if TYPE_CHECKING:
    from lxml.etree import _Element
    from pypdfium2 import PdfPage

MAX_PAGES = 20_000
MAX_UNPACKED_MB = 200

# A page with less text than this, under pictures that cover this share of it, is a scan.
_SCAN_CHARACTERS = 100
_SCAN_COVER = 0.5
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_PART = r"word/(document\d*|footnotes|endnotes)\.xml"
_WORD_CHARACTERS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
# Tracked deletions, formatting, and the second copy that Word keeps of each text box.
_WORD_UNSEEN = {
    *(f"{_W}{tag}" for tag in ("del", "moveFrom", "pPr", "rPr")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_OFFICE_97 = b"\xd0\xcf\x11\xe0"

_HTML_UNSEEN = {"script", "style", "noscript", "template", "svg", "iframe"}
_HTML_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "details", "div", "dl", "figcaption"),
    *("figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "main", "nav"),
    *("ol", "p", "pre", "section", "summary", "table", "title", "ul"),
}
_HTML_LINES = {"br", "dd", "dt", "li", "option"}


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in text.split("\n"))).strip()


def _row(cells: Iterator[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells) + "\n"


def read_plain(content: bytes) -> list[str]:
    text = _lines(decode(content))
    if len(_CONTROL.findall(text)) > len(text) / 100:
        raise RagauditError("is not text. Give it the extension of its real format, or save it as UTF-8.")
    return [text]


def _html_text(element: "_Element", preformatted: bool = False) -> str:
    if not isinstance(element.tag, str) or element.tag in _HTML_UNSEEN:
        return ""
    # A table that holds tables lays out the page, and its cells are not data.
    if element.tag == "tr" and element.find(".//table") is None:
        return _row(_html_text(cell) for cell in element if isinstance(cell.tag, str))
    preformatted = preformatted or element.tag == "pre"

    def spaced(text: str | None) -> str:
        return text or "" if preformatted else re.sub(r"\s+", " ", text or "")

    inner = "".join(_html_text(child, preformatted) + spaced(child.tail) for child in element)
    text = spaced(element.text) + inner
    if element.tag in _HTML_BLOCKS:
        return f"\n\n{text}\n\n"
    return f"\n{text}" if element.tag in _HTML_LINES else text


def read_html(content: bytes) -> list[str]:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(read_plain(content)[0].encode(), parser)
    return ["" if root is None else _tidy(_html_text(root))]


def _word_text(element: "_Element") -> str:
    if element.tag in _WORD_UNSEEN:
        return ""
    if element.tag == f"{_W}t" or element.tag.endswith("/math}t"):
        return element.text or ""
    if element.tag == f"{_W}tr":
        return _row(_word_text(cell) for cell in element if cell.tag in (f"{_W}tc", f"{_W}sdt"))
    text = _WORD_CHARACTERS.get(element.tag) or "".join(map(_word_text, element))
    return f"\n\n{text}\n\n" if element.tag in (f"{_W}p", f"{_W}tbl") else text


def read_docx(content: bytes) -> list[str]:
    from lxml import etree

    if content.startswith(_OFFICE_97):
        raise RagauditError("has a password, or is an old .doc. Save it from Word as .docx with no password.")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with zipfile.ZipFile(BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if re.fullmatch(_WORD_PART, part.filename)]
        if sum(part.file_size for part in parts) > MAX_UNPACKED_MB * 1e6:
            raise RagauditError(f"unpacks to more than {MAX_UNPACKED_MB} MB of text. Split it.")
        if not parts:
            raise RagauditError("is not a Word document. Save it from Word as .docx.")
        parts.sort(key=lambda part: "notes" in part.filename)
        roots = (etree.fromstring(archive.open(part).read(part.file_size), parser) for part in parts)
        return [_tidy("".join(map(_word_text, roots)))]


def _is_scan(page: "PdfPage") -> bool:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    bounds = (image.get_bounds() for image in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered >= _SCAN_COVER * page.get_width() * page.get_height())


def read_pdf(content: bytes) -> list[str]:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise RagauditError("is encrypted. Save a copy with no password.") from error
        raise
    pages, scans = [], []
    with pdf:
        if len(pdf) > MAX_PAGES:
            raise RagauditError(f"has more than {MAX_PAGES:,} pages. Split it.")
        for number, page in enumerate(pdf, 1):
            # PDFium puts U+FFFE for a hyphen that ends a line, which may belong to the word.
            text = _lines(page.get_textpage().get_text_range()).replace("\ufffe", "-").strip()
            if len(text) < _SCAN_CHARACTERS and _is_scan(page):
                scans.append(number)
            pages.append(text)
            page.close()
    if len(scans) == len(pages):
        raise RagauditError("is scanned. Add a text layer with OCR.")
    return pages


READERS: dict[str, Callable[[bytes], list[str]]] = {
    ".pdf": read_pdf,
    ".docx": read_docx,
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), read_plain),
}
