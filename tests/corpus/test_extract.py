import ctypes
import os
import runpy
import unicodedata
import zipfile
from io import BytesIO

import docx
import numpy as np
import pypdfium2 as pdfium
import pytest

from ragaudit.config.params import parse_config
from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_json
from ragaudit.corpus import formats
from ragaudit.corpus.documents import corpus_digest, load_corpus, save_corpus
from ragaudit.corpus.extract import MAX_FILE_MB, read_corpus
from ragaudit.corpus.readers.office import MAX_UNPACKED_MB
from ragaudit.storage.project import CORPUS_TEXT, Project, pin_file

BLANK_SHEET = np.full((400, 300), 245, np.uint8)
SCAN = BLANK_SHEET.copy()
SCAN[40:360:12, 30:270] = 20
PHOTOGRAPH = np.random.default_rng(0).integers(0, 255, (400, 300), np.uint8)


def pdf(*pages):
    """Each page is a text, a picture, or a tuple of both."""
    document = pdfium.PdfDocument.new()
    for contents in pages:
        page = document.new_page(600, 800)
        for content in contents if isinstance(contents, tuple) else [contents]:
            if isinstance(content, str):
                text = pdfium.raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 12)
                letters = ctypes.create_string_buffer((content + "\0").encode("utf-16-le"))
                pdfium.raw.FPDFText_SetText(text, ctypes.cast(letters, pdfium.raw.FPDF_WIDESTRING))
                pdfium.raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 50, 700)
                pdfium.raw.FPDFPage_InsertObject(page, text)
            else:
                bitmap = pdfium.PdfBitmap.new_native(300, 400, pdfium.raw.FPDFBitmap_Gray)
                bitmap.to_numpy().reshape(400, 300)[:] = content
                image = pdfium.PdfImage.new(document)
                image.set_bitmap(bitmap)
                image.set_matrix(pdfium.PdfMatrix().scale(600, 800))
                page.insert_obj(image)
        page.gen_content()
    document.save(saved := BytesIO())
    return saved.getvalue()


def word(xml):
    with zipfile.ZipFile(saved := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        archive.writestr("word/document.xml", f'<document xmlns="{namespace}">{xml}</document>')
    return saved.getvalue()


def encrypted_pdf():
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/Root"
    return pdf("Secret").replace(b"/Root", lock.encode())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


def text_of(folder, name, content):
    (folder / name).write_bytes(content)
    return read_corpus(folder)[name].text


def test_pdf_pages_are_kept_through_saving(folder, tmp_path):
    (folder / "A.PDF").write_bytes(pdf("First page.", PHOTOGRAPH, BLANK_SHEET, "Fourth page."))
    (folder / "b.txt").write_text("No pages.")
    save_corpus(tmp_path / "saved", read_corpus(folder))
    corpus = load_corpus(tmp_path / "saved")
    document = corpus["A.PDF"]
    assert [document.page_at(document.text.index(each)) for each in ("First", "Fourth")] == [1, 4]
    assert corpus["b.txt"].page_at(0) is None
    assert corpus == read_corpus(folder)


def test_word_tables_stay_in_order(folder):
    document = docx.Document()
    document.add_paragraph("Before.")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Speed", "6 knots"], strict=True):
        cell.text = text
    document.add_paragraph("After.")
    document.save(saved := BytesIO())
    assert text_of(folder, "a.docx", saved.getvalue()) == "Before.\n\nSpeed | 6 knots\n\nAfter."


def test_word_tracked_changes_are_read_as_accepted(folder):
    xml = "<p><r><t>At </t></r><del><r><delText>8</delText></r></del><ins><r><t>6</t></r></ins></p>"
    assert text_of(folder, "a.docx", word(xml)) == "At 6"


def test_html_is_what_a_reader_sees(folder):
    html = """<?xml version="1.0" encoding="utf-8"?><style>p {}</style><script>run()</script><h1>Café</h1>
    <p>One <b>bo</b>ld<!-- no -->
    line &amp; more.</p><table><tr><th>Speed<td><p>6</p> knots<tr><td>Wind<td>4</table>
    <ul><li>a<li>b</ul>End"""
    expected = "Café\n\nOne bold line & more.\n\nSpeed | 6 knots\nWind | 4\n\na\nb\n\nEnd"
    assert text_of(folder, "a.html", html.encode()) == expected


def test_html_with_unclosed_tags_is_read_to_its_end(folder):
    assert text_of(folder, "a.htm", b"<font>word " * 5000 + b"last").endswith("word last")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_is_the_same_however_it_was_saved(folder, encoding, newline):
    text = "# Café\n\nThe master’s log.\n"
    assert text_of(folder, "a.md", text.replace("\n", newline).encode(encoding)) == text


def test_terminal_colours_are_not_text(folder):
    assert (
        text_of(folder, "log.txt", b"\x1b[1;31mEngine\x1b[0m stopped [1m].\x1b[K") == "Engine stopped [1m]."
    )


def test_names_are_paths_and_clutter_is_not_a_document(folder):
    (folder / "2031 reports").mkdir()
    (folder / ".git").mkdir()
    (folder / "loop").symlink_to(folder)
    names = [unicodedata.normalize("NFD", "2031 reports/Café.MD"), os.fsdecode(b"caf\xe9.txt")]
    for name in [*names, ".DS_Store", ".git/x", "~$a.docx", ".~lock.a.docx#", "Thumbs.db"]:
        (folder / name).write_text("Text.")
    assert list(read_corpus(folder)) == ["2031 reports/Café.MD", "caf\ufffd.txt"]


@pytest.mark.slow
def test_one_error_names_every_unusable_file(folder):
    files = {
        "film.mp4": (b"x", "is not PDF"),
        "cut.xlsx": (b"x", "is damaged"),
        "locked.pptx": (b"\xd0\xcf\x11\xe0 and so on", "has a password"),
        "empty.txt": (b"", "has no text"),
        "script.html": (b"<script>app()</script>", "has no text"),
        "cut.pdf": (pdf("Text")[:200], "is damaged"),
        "cut.docx": (word("")[:50], "is damaged"),
        "locked.pdf": (encrypted_pdf(), "is encrypted"),
        "locked.docx": (b"\xd0\xcf\x11\xe0 and so on", "has a password"),
        "scan.pdf": (pdf(SCAN, PHOTOGRAPH), "is scanned. Add a text layer"),
        "annex.pdf": (pdf("Text", SCAN, (SCAN, "Page 3")), "is scanned on 2 of its 3 pages (2, 3)"),
        "binary.txt": (bytes(range(256)), "is not UTF-8 text"),
        "cut.txt": ("One.\nOù est le café".encode()[:-1], "is not UTF-8 text at line 2"),
        "renamed.md": (pdf("Text"), "is not text"),
        "huge.txt": (b"", "is larger than"),
    }
    for name, (content, _) in files.items():
        (folder / name).write_bytes(content)
    os.truncate(folder / "huge.txt", MAX_FILE_MB * 10**6 + 1)
    (folder / "link.md").symlink_to("nowhere")
    (folder / "good.md").write_text("Fine.")
    with pytest.raises(RagauditError) as raised:
        read_corpus(folder)
    for name, (_, problem) in files.items():
        assert f"{name} {problem}" in str(raised.value)
    assert "link.md cannot be opened" in str(raised.value)
    assert "good.md" not in str(raised.value)


@pytest.mark.slow
def test_a_zip_bomb_is_refused_unopened(folder):
    with pytest.raises(RagauditError, match="unpacks to more than"):
        text_of(folder, "a.docx", word(" " * (MAX_UNPACKED_MB * 10**6)))


def test_only_new_and_changed_files_are_extracted(folder, tmp_path, monkeypatch):
    read = []
    monkeypatch.setitem(formats.READERS, ".txt", lambda content: read.append(content) or [content.decode()])
    (folder / "a.txt").write_text("one")
    (folder / "b.txt").write_text("two")
    before = read_corpus(folder, tmp_path / "local")
    (folder / "a.txt").rename(folder / "renamed.txt")
    (folder / "b.txt").write_text("edited")
    after = read_corpus(folder, tmp_path / "local")
    assert read == [b"one", b"two", b"edited"]
    assert {name: each.text for name, each in after.items()} == {"b.txt": "edited", "renamed.txt": "one"}
    assert corpus_digest(before) != corpus_digest(after)


def test_many_pdfs_each_keep_their_own_text(folder):
    for number in range(12):
        (folder / f"{number}.pdf").write_bytes(pdf(f"Report {number}"))
    assert {name: each.text for name, each in read_corpus(folder).items()} == {
        f"{number}.pdf": f"Report {number}" for number in range(12)
    }


def test_only_a_system_that_searches_the_corpus_needs_documents(folder, tmp_path):
    stage, project = runpy.run_path(str(BUNDLE / "stages" / "corpus.py")), Project.at(tmp_path)

    def run(system):
        config = parse_config({"system": system, "variants": {"baseline": {}}})
        write_json(tmp_path / pin_file("corpus"), stage["pin"](project, config))
        stage["main"](project)

    with pytest.raises(RagauditError, match="in corpus/ and run `dvc repro` again"):
        run({"kind": "builtin"})
    run({"kind": "python", "function": "app:ask"})
    assert load_corpus(tmp_path / CORPUS_TEXT) == {}
