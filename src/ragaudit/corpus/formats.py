"""Which reader takes which kind of file."""

from collections.abc import Callable

from ragaudit.corpus.readers.html import read_html
from ragaudit.corpus.readers.office import read_docx, read_pptx, read_xlsx
from ragaudit.corpus.readers.pdf import read_pdf
from ragaudit.corpus.readers.plain import read_csv, read_mdx, read_plain

NAMES = "PDF, DOCX, PPTX, XLSX, CSV, HTML, Markdown or text"
READERS: dict[str, Callable[[bytes], list[str]]] = {
    ".pdf": read_pdf,
    ".docx": read_docx,
    ".pptx": read_pptx,
    ".mdx": read_mdx,
    **dict.fromkeys((".xlsx", ".xlsm"), read_xlsx),
    **dict.fromkeys((".csv", ".tsv"), read_csv),
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), read_plain),
}
# A slide is a page.
PAGED = (".pdf", ".pptx")
SLOW = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm")
