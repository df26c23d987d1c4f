import re
import zipfile
from datetime import time
from io import BytesIO

import docx
import openpyxl
import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from ragaudit.corpus.extract import read_corpus


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content)
        return read_corpus(tmp_path)[name]

    return read


def saved(document):
    document.save(file := BytesIO())
    return file.getvalue()


def strict(content):
    usual = rb"http://schemas.openxmlformats.org/(\w+ml|officeDocument)/2006/"
    with zipfile.ZipFile(BytesIO(content)) as old, zipfile.ZipFile(file := BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", old.read(name)))
    return file.getvalue()


either_kind = pytest.mark.parametrize("kind", [bytes, strict])


@either_kind
def test_slides_are_pages_with_their_groups_tables_charts_and_notes(read, kind):
    deck, box = pptx.Presentation(), (0, 0, 900, 900)
    first, second = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text = "Locks"
    first.shapes.add_group_shape().shapes.add_textbox(*box).text_frame.text = "Open\vat dawn"
    first.shapes.add_picture(picture(), 0, 0)
    first.notes_slide.notes_text_frame.text = "Mention Sundays."
    table = second.shapes.add_table(1, 2, *box).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Toll", "4 crowns"
    numbers = CategoryChartData()
    numbers.categories = ["May", "June"]
    numbers.add_series("Barges", [12, 30])
    second.shapes.add_chart(XL_CHART_TYPE.LINE, *box, numbers)
    document = read("a.pptx", kind(saved(deck)))
    assert document.text.split("\n\n") == [
        *("Locks", "Open\nat dawn", "Mention Sundays."),
        *("Toll | 4 crowns", "Barges | May | 12\nBarges | June | 30"),
    ]
    assert document.page_at(document.text.index("Toll")) == 2


def picture():
    Image.new("L", (4, 4)).save(file := BytesIO(), "PNG")
    return file


@either_kind
def test_a_workbook_is_read_as_it_is_shown(read, kind):
    book = openpyxl.Workbook()
    book.active.title = "Tolls"
    for row in (["Share", None, 2 / 3, None], [], ["Opens", time(7, 42), 12, "=C3*2"]):
        book.active.append(row)
    book.active["C1"].number_format, book.active["B3"].number_format = "0.0%", "h:mm"
    book.create_sheet("Drafts").append(["Unseen"])
    book["Drafts"].sheet_state = "hidden"
    assert read("a.xlsx", kind(saved(book))).text == "Tolls\n\nShare |  | 66.7%\nOpens | 7:42 | 12 | =C3*2"


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ('Boat,Toll\r\n"Barge,\nlong","4,5"\r\n,\r\n', "Barge, long | 4,5"),
        ("Boat;Toll\nBarge, long;4,5\n", "Barge, long | 4,5"),
        ('Boat\tToll\n"Swan" of 9\t4\n', '"Swan" of 9 | 4'),
    ],
)
def test_csv_rows_are_lines(read, content, last):
    assert read("a.csv", content.encode()).text == f"Boat | Toll\n{last}"


def test_mdx_loses_its_program_and_keeps_its_examples(read):
    prose = "# Locks\n\nimport duties are due.\n\n<Note>Slow.</Note>\n\n```js\n\nimport a from 'a'\n```\n"
    content = f"import {{\n  Note\n}} from './note'\n\nexport const n = 1\n\n{{/* to do */}}{prose}"
    assert read("a.mdx", content.encode()).text == prose


@either_kind
def test_word_forms_and_powers(read, kind):
    document = docx.Document()
    paragraph = document.add_paragraph("Up to 10")
    for text in "-3":
        paragraph.add_run(text).font.superscript = True
    field = "<w:r><w:fldChar><w:ffData>{}</w:ffData></w:fldChar></w:r>".format
    entries = '<w:listEntry w:val="Tug"/><w:listEntry w:val="Barge"/>'
    for xml in (
        field(f'<w:ddList><w:result w:val="1"/>{entries}</w:ddList>'),
        field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'),
        field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'),
        "<w:sdt><w:sdtContent><w:r><w:t>Swan</w:t></w:r></w:sdtContent></w:sdt>",
        "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:r><w:t>Type here</w:t></w:r></w:sdt>",
    ):
        document.element.body.append(docx.oxml.parse_xml(f"<w:p {docx.oxml.ns.nsdecls('w')}>{xml}</w:p>"))
    assert read("a.docx", kind(saved(document))).text.split("\n\n") == [
        "Up to 10⁻³",
        "Barge",
        "☒",
        "☐",
        "Swan",
    ]


@pytest.mark.parametrize(
    ("head", "encoding", "text"),
    [
        ('<!-- <meta charset="koi8-r"> --><meta charset=ISO-8859-2>', "iso-8859-2", "Śluza"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=windows-1257">', "cp1257", "Šliuzą"),
        ('<?xml version="1.0" encoding="koi8-r"?>', "koi8-r", "Да"),
        ('<meta charset="iso-8859-1">', "cp1252", "“5 €”"),
        ('<meta charset="iso-2022-jp">', "iso-2022-jp", "水門"),
        ('<meta charset="iso-8859-1">', "utf-8", "Écluse"),
        ('<meta charset="iso-8859-1">', "utf-16", "Écluse"),
        ('<meta charset="no such">', "utf-8", "Lock"),
    ],
)
def test_html_is_read_in_the_charset_that_it_declares(read, head, encoding, text):
    assert read("a.html", f"{head}<p>{text}</p>".encode(encoding)).text == text


def test_a_raised_number_does_not_join_the_one_before_it(read):
    html = b"10<sup>3</sup> kg, 2<sup>&minus;<i>8</i></sup>, 101<sub>2</sub>, "
    html += b"1<sup>st</sup> in 1990<sup>[4]</sup>"
    assert read("a.html", html).text == "10³ kg, 2⁻⁸, 101₂, 1st in 1990[4]"


def handmade_pdf(drawing, codes="", widgets=()):
    """Every glyph is half an em wide, and `codes` says which letters it stands for."""

    def stream(text):
        return f"<</Length {len(text)}>>stream\n{text}\nendstream"

    fields = " ".join(f"{number} 0 R" for number in range(7, 7 + len(widgets)))
    letters = f"/ToUnicode 6 0 R/FirstChar 0/LastChar 255/Widths[{'500 ' * 256}]" if codes else ""
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{fields}]>>' if widgets else ''}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        f"/Resources<</Font<</F 5 0 R>>>>/Annots[{fields}]>>",
        stream(f"BT /F 12 Tf 50 700 Td {drawing} ET"),
        f"<</Type/Font/Subtype/Type1/BaseFont/Helvetica{letters}>>",
        stream(f"1 begincodespacerange <00> <FF> endcodespacerange {codes}"),
        *(f"<</Type/Annot/Subtype/Widget{widget}>>" for widget in widgets),
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def test_a_filled_pdf_form_has_its_values_beside_their_labels(read):
    widgets = [
        "/FT/Tx/T(f1)/V(Swan)/Rect[90 695 200 712]",
        "/FT/Ch/Ff 131072/T(f2)/V(b)/Opt[[(t)(Tug)][(b)(Barge)]]/Rect[90 665 200 682]",
        "/FT/Btn/T(f3)/V/Yes/AS/Yes/AP<</N<</Yes 6 0 R>>>>/Rect[35 638 47 650]",
        "/FT/Btn/T(f4)/V/Off/AS/Off/AP<</N<</Yes 6 0 R>>>>/Rect[35 608 47 620]",
        "/FT/Tx/T(f5)/TU(Remarks)/V(Leaks a little)/Rect[50 300 200 400]",
        "/FT/Tx/Ff 8192/T(f6)/V(a password)/Rect[50 200 200 220]",
    ]
    drawing = "(Name:) Tj 0 -30 Td (Kind:) Tj 0 -30 Td (Insured) Tj 0 -30 Td (For sale) Tj"
    lines = read("a.pdf", handmade_pdf(drawing, widgets=widgets)).text.split("\n")
    assert lines == ["Name: Swan", "Kind: Barge", "☒ Insured", "For sale", "Remarks: Leaks a little"]


@pytest.mark.parametrize("spaces_drawn", [True, False])
@pytest.mark.parametrize("words_named", [True, False])
@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["لا", "يفتح", "السلام", "12.5", "مساء"], "لا يفتح السلام 12.5 مساء"),
        (["הסירה", "Swan", "Black", "יוצאת", "7:42"], "הסירה Black Swan יוצאת 7:42"),
    ],
)
def test_right_to_left_text_is_in_reading_order(read, words, text, words_named, spaces_drawn):
    """`words` are as they stand from right to left. Browsers name the text of what they draw."""
    glyphs = sorted({glyph for word in [*words, " "] for glyph in re.findall("لا|.", word)})
    code = {glyph: f"{number:02X}" for number, glyph in enumerate(glyphs, 65)}
    pairs = " ".join(f"<{code[glyph]}> <{glyph.encode('utf-16-be').hex()}>" for glyph in glyphs)
    drawn = []
    for word in reversed(words):
        shapes = re.findall("لا|.", word)[:: 1 if word.isascii() else -1]
        shown = f"<{''.join(map(code.get, shapes))}> Tj"
        named = f"/Span<</ActualText<FEFF{word.encode('utf-16-be').hex()}>>> BDC {shown} EMC"
        drawn.append(named if words_named else shown)
    space = f" <{code[' ']}> Tj " if spaces_drawn else " [-500] TJ "
    content = handmade_pdf(space.join(drawn), f"{len(glyphs)} beginbfchar {pairs} endbfchar")
    assert read("a.pdf", content).text == text
