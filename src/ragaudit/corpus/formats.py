"""One file's bytes as pages of text. A RagauditError here says what is wrong with the file, and the fix."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from io import BytesIO
from itertools import pairwise
from typing import TYPE_CHECKING

from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.text import decode

if TYPE_CHECKING:
    from lxml.etree import _Element
    from pypdfium2 import PdfPage

MAX_PAGES = 20_000
MAX_UNPACKED_MB = 100

# A page is a picture when it has no more text than a stamp, and images cover this share of it.
_STAMP_CHARACTERS = 200
_PICTURE_COVER = 0.5
# Text with a larger share of control characters is not text.
_GARBLED_SHARE = 0.05
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1B), *range(0x1C, 0x20)])
# Colours, in a saved log.
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_PART = r"word/(document\d*|footnotes|endnotes)\.xml"
_WORD_CHARACTERS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
# Tracked deletions, formatting, and the second copy that Word keeps of each text box.
_WORD_UNSEEN = {
    *(f"{_W}{tag}" for tag in ("del", "moveFrom", "pPr", "rPr")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_OFFICE_97 = b"\xd0\xcf\x11\xe0"
_NOT_TEXT = (_OFFICE_97, b"%PDF-", b"PK\x03\x04", b"{\\rtf")

_HTML_UNSEEN = {"script", "style", "noscript", "template", "svg", "iframe"}
_HTML_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "details", "div", "dl", "figcaption"),
    *("figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "main", "nav"),
    *("ol", "p", "pre", "section", "summary", "table", "title", "ul"),
}
_HTML_LINES = {"br", "dd", "dt", "li", "option"}


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _control_share(text: str) -> float:
    encoded = text.encode()
    return 1 - len(encoded.translate(None, _CONTROLS)) / len(encoded) if encoded else 0


def _tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in text.split("\n"))).strip()


def _row(cells: Iterable[str]) -> str:
    return " | ".join(" ".join(cell.split()) for cell in cells) + "\n"


def read_plain(content: bytes) -> list[str]:
    if content.startswith(_NOT_TEXT) or _control_share(text := decode(content, where="")) > _GARBLED_SHARE:
        raise RagauditError("is not text. Give it the extension of its real format, or save it as UTF-8.")
    return [_TERMINAL_CODE.sub("", _lines(text))]


class _HtmlText:
    """A target for lxml's parser. Pages with unclosed tags nest too deep for a tree."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._open: Counter[str] = Counter()
        self._cells: list[int] = []  # where each cell of the current row starts in the parts

    def start(self, tag: str, _attributes: object) -> None:
        self._open[tag] += 1
        if tag == "table":
            self._cells = []  # a row that holds a table lays out the page, and is not data
        if tag in ("td", "th"):
            self._cells.append(len(self._parts))
        elif tag in _HTML_BLOCKS or tag in _HTML_LINES:
            self._parts.append("\n\n" if tag in _HTML_BLOCKS else "\n")

    def end(self, tag: str) -> None:
        self._open[tag] -= 1
        if tag == "tr" and self._cells:
            cells = ["".join(self._parts[a:b]) for a, b in pairwise([*self._cells, len(self._parts)])]
            self._parts[self._cells[0] :] = [_row(cells)]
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
        if text:
            self._parts.append(text)

    def close(self) -> str:
        return _tidy("".join(self._parts))


def read_html(content: bytes) -> list[str]:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=_HtmlText())  # type: ignore[arg-type]
    return [str(etree.fromstring(read_plain(content)[0].encode(), parser))]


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


def _is_picture(page: "PdfPage", text: str) -> bool:
    """Whether the page is a picture that has not been through OCR, with at most a stamp or a caption."""
    from pypdfium2 import raw

    if len(text) >= _STAMP_CHARACTERS:
        return False
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return covered >= _PICTURE_COVER * page.get_width() * page.get_height() and not any(
        raw.FPDFTextObj_GetTextRenderMode(each) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT])
    )


def _is_ink_on_paper(page: "PdfPage") -> bool:
    """Tells a scanned page from a photograph or a blank sheet, which OCR could not fix."""
    import numpy as np
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    largest = max(page.get_objects([FPDF_PAGEOBJ_IMAGE]), key=lambda image: np.prod(image.get_px_size()))
    bitmap = largest.get_bitmap()
    pixels = bitmap.to_numpy()
    shades = pixels if pixels.ndim == 2 else pixels[..., :3].min(axis=2)
    paper = float(np.median(shades))
    if bitmap.n_channels == 1 and paper == 0:  # a stencil, as fax-like scanners make, has its ink set
        shades, paper = 255 - shades, 255.0
    return bool(paper > 150 and np.mean(shades > paper - 25) > 0.65 and np.mean(shades < paper - 60) > 1e-4)


def _scanned(numbers: list[int], pages: int) -> RagauditError:
    where = "" if len(numbers) == pages else f" on {len(numbers)} of its {pages} pages ({some_of(numbers)})"
    return RagauditError(f"is scanned{where}. Add a text layer with OCR: `ocrmypdf --redo-ocr IN OUT`.")


def read_pdf(content: bytes) -> list[str]:
    import pypdfium2

    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise RagauditError("is encrypted. Save a copy with no password.") from error
        raise
    pages, pictures = [], []
    with pdf:
        if len(pdf) > MAX_PAGES:
            raise RagauditError(f"has more than {MAX_PAGES:,} pages. Split it.")
        for number, page in enumerate(pdf, 1):
            # PDFium puts U+FFFE for a hyphen that ends a line, which may belong to the word.
            pages.append(_lines(page.get_textpage().get_text_range()).replace("\ufffe", "-").strip())
            if _is_picture(page, pages[-1]):
                pictures.append(number)
            page.close()
        if pictures and len(pictures) == len(pages):
            raise _scanned(pictures, len(pages))
        if scans := [number for number in pictures if _is_ink_on_paper(pdf[number - 1])]:
            raise _scanned(scans, len(pages))
    if _control_share("".join(pages)) > _GARBLED_SHARE:
        raise RagauditError("has fonts that do not say which letters they draw. Run `ocrmypdf -f IN OUT`.")
    return pages


READERS: dict[str, Callable[[bytes], list[str]]] = {
    ".pdf": read_pdf,
    ".docx": read_docx,
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), read_plain),
}
