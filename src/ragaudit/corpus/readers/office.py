"""Word, PowerPoint and Excel files, which are zip archives of XML."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from io import BytesIO
from typing import TYPE_CHECKING, Any

from ragaudit.core.display import displayed
from ragaudit.core.errors import RagauditError
from ragaudit.corpus.readers.plain import LEVEL, LOWERED, OFFICE_97, RAISED, sheet_text, table_row, tidy

if TYPE_CHECKING:
    from lxml.etree import _Element

MAX_UNPACKED_MB = 100

_STRICT = re.compile(rb"""(?<=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
# The second copy that Office keeps of a text box or an equation, for older programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_WORD_PART = r"word/(document\d*|footnotes|endnotes)\.xml"
_WORD_CHARACTERS = {f"{_W}tab": " ", f"{_W}br": "\n", f"{_W}cr": "\n", f"{_W}noBreakHyphen": "-"}
# Tracked deletions, and formatting.
_WORD_UNSEEN = {_FALLBACK, *(f"{_W}{tag}" for tag in ("del", "moveFrom", "pPr", "rPr"))}
_WORD_SCRIPTS = {"superscript": RAISED, "subscript": LOWERED}
_NO_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def _parts(content: bytes, pattern: str, program: str, suffix: str) -> dict[str, bytes]:
    """The archive's parts with such a name. Strict OOXML differs from the usual kind in its namespaces."""
    if content.startswith(OFFICE_97):
        raise RagauditError(
            f"has a password, or is an old {suffix[:-1]}. "
            f"Save it from {program} as {suffix} with no password."
        )
    with zipfile.ZipFile(BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if re.fullmatch(pattern, part.filename)]
        if sum(part.file_size for part in parts) > MAX_UNPACKED_MB * 1e6:
            raise RagauditError(f"unpacks to more than {MAX_UNPACKED_MB} MB of text. Split it.")
        if not parts:
            raise RagauditError(f"is not a {program} document. Save it from {program} as {suffix}.")
        unpacked = {part.filename: archive.open(part).read(part.file_size) for part in parts}
    usual = rb"http://schemas.openxmlformats.org/\1/2006/"
    return {name: _STRICT.sub(usual, xml) if b"purl.oclc" in xml else xml for name, xml in unpacked.items()}


def _archive(parts: dict[str, bytes]) -> BytesIO:
    """For a library to open, without the pictures and films, which it would hold in memory."""
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return packed


def _parse(xml: bytes) -> "_Element":
    from lxml import etree

    return etree.fromstring(
        xml, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    )


def _setting(element: "_Element", *paths: str) -> str | None:
    """The value of the first of these that is there. One with no value is switched on."""
    found = (element.find("/".join(_W + tag for tag in path.split("/"))) for path in paths)
    return next((each.get(f"{_W}val", "1") for each in found if each is not None), None)


def _form_field(field: "_Element") -> str:
    """Word keeps a tick or a choice in the field's settings, and typed text in the document."""
    if entries := field.findall(f"{_W}ddList/{_W}listEntry"):
        chosen = int(_setting(field, "ddList/result", "ddList/default") or 0)
        return "".join(entry.get(f"{_W}val", "") for entry in entries[chosen : chosen + 1])
    if field.find(f"{_W}checkBox") is None:
        return ""
    return "☒" if _setting(field, "checkBox/checked", "checkBox/default") in ("1", "true", "on") else "☐"


def _word_text(element: "_Element") -> str:
    tag = element.tag
    if tag in _WORD_UNSEEN:
        return ""
    if tag == f"{_W}t" or tag.endswith("/math}t"):
        return element.text or ""
    if tag == f"{_W}tr":
        return table_row(_word_text(cell) for cell in element if cell.tag in (f"{_W}tc", f"{_W}sdt"))
    if tag == f"{_W}ffData":
        return _form_field(element)
    if tag == f"{_W}sdt" and _setting(element, "sdtPr/showingPlcHdr") in ("1", "true", "on"):
        return ""  # "Click here to enter text"
    text = _WORD_CHARACTERS.get(tag) or "".join(map(_word_text, element))
    if (
        tag == f"{_W}r"
        and len(text) < 10
        and (mark := _WORD_SCRIPTS.get(_setting(element, "rPr/vertAlign") or ""))
    ):
        return f"{mark}{text}{LEVEL}"
    return f"\n\n{text}\n\n" if tag in (f"{_W}p", f"{_W}tbl") else text


def read_docx(content: bytes) -> list[str]:
    parts = _parts(content, _WORD_PART, "Word", ".docx")
    names = sorted(parts, key=lambda name: "notes" in name)
    return [tidy("".join(_word_text(_parse(parts[name])) for name in names))]


def _chart_text(chart: "_Element") -> str:
    """Its titles, and a table of the numbers that it draws."""
    rows: list[list[str]] = []
    for series in chart.iterfind(".//{*}ser"):
        labels, values = (
            {
                point.get("idx"): point.findtext("{*}v") or ""
                for name in names
                for point in series.iterfind(name)
            }
            for names in (("{*}cat//{*}pt", "{*}xVal//{*}pt"), ("{*}val//{*}pt", "{*}yVal//{*}pt"))
        )
        name = series.findtext("{*}tx//{*}v") or ""
        rows += [[each for each in (name, labels.get(at), value) if each] for at, value in values.items()]
    return f"{_slide_text(chart, None)}{sheet_text(rows)}\n\n"


def _slide_text(element: "_Element", part: Any) -> str:
    tag = element.tag
    if tag == _FALLBACK or not isinstance(tag, str) or element.get("type") == "slidenum":
        return ""
    if tag == f"{_A}t" or tag.endswith("/math}t"):
        return element.text or ""
    if tag == f"{_A}tr":
        return table_row(_slide_text(cell, part) for cell in element.iterfind(f"{_A}tc"))
    # Charts and SmartArt are in parts of their own.
    if part and tag.endswith("/chart}chart"):
        return _chart_text(_parse(part.related_part(element.get(f"{_R}id")).blob))
    if part and tag.endswith("/diagram}relIds"):
        return _slide_text(_parse(part.related_part(element.get(f"{_R}dm")).blob), None) + "\n"
    text = "\n" if tag == f"{_A}br" else "".join(_slide_text(child, part) for child in element)
    if tag == f"{_A}r" and (style := element.find(f"{_A}rPr")) is not None:
        height = float(style.get("baseline", "0").rstrip("%"))
        return f"{RAISED if height > 0 else LOWERED}{text}{LEVEL}" if height else text
    return f"{text}\n" if tag.endswith(("}p", "}txBody", "}tbl")) else text


def read_pptx(content: bytes) -> list[str]:
    from pptx import Presentation

    pages = []
    for slide in Presentation(_archive(_parts(content, r".*\.(xml|rels)", "PowerPoint", ".pptx"))).slides:
        text = _slide_text(slide.element, slide.part)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
            text += _slide_text(notes.element, None)
        pages.append(tidy(text))
    return pages


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        # The format writes a carriage return this way, and openpyxl leaves it in.
        return (value or "").replace("_x000D_", " ")
    if isinstance(value, bool):
        return str(value).upper()
    if (text := displayed(value, cell.number_format or "General")) is not None:
        return text
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    # Some programs state the wrong size, which would cut rows off.
    sheet.reset_dimensions()
    return (list(map(_cell_text, row)) for row in sheet.iter_rows())


def _or_formulas(rows: Iterator[list[str]], sheet: Any) -> Iterator[list[str]]:
    """A program that writes a formula does not work it out, and then the formula is all there is."""
    sheet.reset_dimensions()
    for texts, formulas in zip(rows, sheet.iter_rows(values_only=True), strict=True):
        yield [
            text or (each if isinstance(each, str) else "")
            for text, each in zip(texts, formulas, strict=True)
        ]


def read_xlsx(content: bytes) -> list[str]:
    from openpyxl import load_workbook

    # They are about styles and extensions, which hold no text.
    warnings.filterwarnings("ignore", module="openpyxl")
    parts = _parts(content, r".*\.(xml|rels)", "Excel", ".xlsx")
    book = load_workbook(_archive(parts), read_only=True, data_only=True, keep_links=False)
    never_worked_out = b"calcChain" not in parts["[Content_Types].xml"] and any(
        map(_NO_RESULT.search, parts.values())
    )
    formulas = load_workbook(_archive(parts), read_only=True, keep_links=False) if never_worked_out else None
    pages = []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            rows = _sheet_rows(sheet)
            if text := sheet_text(_or_formulas(rows, formulas[sheet.title]) if formulas else rows):
                pages.append(f"{sheet.title}\n\n{text}")
    return pages
