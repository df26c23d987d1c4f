"""What was filled into a PDF's form, which is not in its text layer."""

import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pypdfium2 import PdfPage, PdfTextPage

_TICK = "☒"


class FormField(NamedTuple):
    label: str
    value: str
    # Left, bottom, right, top.
    box: tuple[float, float, float, float]

    @property
    def labelled(self) -> str:
        return f"{self.label}: {self.value}"


def _text(get: Callable[..., int], form: Any, widget: Any) -> str:
    buffer = (ctypes.c_ushort * (get(form, widget, None, 0) // 2))()
    get(form, widget, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").strip()


def _value(form: Any, widget: Any) -> str:
    from pypdfium2 import raw

    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if raw.FPDFAnnot_GetFlags(widget) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return _TICK if raw.FPDFAnnot_IsChecked(form, widget) else ""
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD:
        secret = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        return "" if secret else _text(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind not in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        return ""
    # A choice is stored as a code, and shown as its label.
    chosen = [
        _text(lambda *asked, at=at: raw.FPDFAnnot_GetOptionLabel(*asked[:2], at, *asked[2:]), form, widget)
        for at in range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if raw.FPDFAnnot_IsOptionSelected(form, widget, at)
    ]
    return ", ".join(chosen) or _text(raw.FPDFAnnot_GetFormFieldValue, form, widget)


def filled_fields(page: "PdfPage", letters: "PdfTextPage") -> list[FormField]:
    from pypdfium2 import raw

    fields, form = [], page.formenv
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        widget = raw.FPDFPage_GetAnnot(page, index)
        if value := _value(form, widget):
            raw.FPDFAnnot_GetRect(widget, rect := raw.FS_RECTF())
            box = rect.left, min(rect.bottom, rect.top), rect.right, max(rect.bottom, rect.top)
            names = (raw.FPDFAnnot_GetFormFieldAlternateName, raw.FPDFAnnot_GetFormFieldName)
            label = next(filter(None, (_text(get, form, widget) for get in names)), "")
            # Some programs draw the value on the page as well.
            if value.split() != letters.get_text_bounded(*box).split():
                fields.append(FormField(label.rstrip(":"), value, box))
        raw.FPDFPage_CloseAnnot(widget)
    return fields


def with_fields(letters: "PdfTextPage", fields: list[FormField]) -> str:
    """The page's text, with each value beside the words on its line, or else under the text with its name."""
    count = letters.count_chars()
    boxes = {at: letters.get_charbox(at) for at in range(count) if letters.get_text_range(at, 1).strip()}
    placed, below = [], []
    for field in sorted(fields, key=lambda field: field.box[0]):
        left, bottom, right, top = field.box
        line = {at: box for at, box in boxes.items() if bottom <= (box[1] + box[3]) / 2 <= top}
        before = [(box[2], at + 1) for at, box in line.items() if box[2] <= left + 2]
        after = [(box[0], at) for at, box in line.items() if box[0] >= right - 2]
        # A box to tick belongs to the nearer words, which are usually after it.
        if after and field.value == _TICK and (not before or min(after)[0] - right <= left - max(before)[0]):
            placed.append((min(after)[1], f"{_TICK} "))
        elif before:
            placed.append((max(before)[1], f" {field.value}"))
        else:
            below.append(field)
    parts: list[str] = []
    done = 0
    for at, text in [*sorted(placed, key=lambda each: each[0]), (count, "")]:
        parts += letters.get_text_range(done, at - done) if at > done else "", text
        done = at
    return "\n".join(["".join(parts), *(field.labelled for field in fields if field in below)])
