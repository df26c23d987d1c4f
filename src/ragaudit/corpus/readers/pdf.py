"""A PDF's text layer, page by page."""

from typing import TYPE_CHECKING

from ragaudit.core.errors import RagauditError, counted, some_of
from ragaudit.corpus.readers.pdf_forms import filled_fields, with_fields
from ragaudit.corpus.readers.plain import is_garbled, unix_lines
from ragaudit.corpus.readers.right_to_left import has_right_to_left, in_reading_order

if TYPE_CHECKING:
    from pypdfium2 import PdfPage

MAX_PAGES = 20_000

# A page is a picture when it has no more text than a stamp, and images cover this share of it.
_STAMP_CHARACTERS = 200
_PICTURE_COVER = 0.5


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
    where = (
        ""
        if len(numbers) == pages
        else f" on {len(numbers)} of its {counted(pages, 'page')} ({some_of(numbers)})"
    )
    return RagauditError(f"is scanned{where}. Add a text layer with OCR: `ocrmypdf --redo-ocr IN OUT`.")


def _page_text(page: "PdfPage") -> str:
    letters = page.get_textpage()
    text = letters.get_text_range()
    fields = filled_fields(page, letters) if page.formenv else []
    if has_right_to_left(text):
        text = "\n".join([in_reading_order(letters), *(field.labelled for field in fields)])
    elif fields:
        text = with_fields(letters, fields)
    # PDFium puts U+FFFE for a hyphen that ends a line, which may belong to the word.
    return unix_lines(text).replace("\ufffe", "-").strip()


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
        pdf.init_forms()
        for number, page in enumerate(pdf, 1):
            pages.append(_page_text(page))
            if _is_picture(page, pages[-1]):
                pictures.append(number)
            page.close()
        if pictures and len(pictures) == len(pages):
            raise _scanned(pictures, len(pages))
        if scans := [number for number in pictures if _is_ink_on_paper(pdf[number - 1])]:
            raise _scanned(scans, len(pages))
    if is_garbled("".join(pages)):
        raise RagauditError("has fonts that do not say which letters they draw. Run `ocrmypdf -f IN OUT`.")
    return pages
