import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.core.errors import RagauditError
from ragaudit.core.text import decode, decode_utf8, read_text

SAVED = [
    *(
        ("Where’s the café? It cost £5.", name)
        for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
    ),
    ("Когда судно село на мель? Какова была скорость парома?", "cp1251"),
    ("Kiedy statek wszedł na mieliznę? Jaka była prędkość promu?", "cp1250"),
    ("渡轮撞上码头时的速度是多少？船长当时在哪里？", "gbk"),
    ("フェリーが桟橋に衝突したときの速度はどのくらいでしたか。", "cp932"),
    ('<meta charset="windows-1251"> café', "utf-8"),
    ("1 +AGE- 2 ~{<:Ky~}", "utf-8"),
    ("", "utf-8"),
]


@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_text_comes_back_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cf"]) | st.sampled_from("ab \n")))
def test_utf8_is_never_misread(text):
    assert decode(text.encode()) == text


def test_utf8_is_told_from_the_whole_file():
    assert decode(b"plain line\n" * 100_000 + "café".encode()).endswith("café")


@pytest.mark.parametrize("words", ["groß", "Wie groß ist die Fähre?", "渡轮", "5 €"])
@pytest.mark.parametrize("stray", [b"\xe9", b"\x92", b"\xff"])
def test_a_stray_byte_in_utf8_is_refused_with_its_line(words, stray):
    with pytest.raises(RagauditError, match="not UTF-8 text at line 3"):
        decode(f"question\n{words}\n".encode() + b"caf" + stray + b" au lait\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_json_and_yaml_are_utf8_or_what_the_mark_says(encoding):
    assert decode_utf8("a: groß".encode(encoding), "x") == "a: groß"
    with pytest.raises(RagauditError, match=r"x is not UTF-8 text at line 2 \(byte 0xDF"):
        decode_utf8("a: 1\nb: groß\n".encode("cp1252"), "x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_half_a_character_is_refused_and_not_replaced(tmp_path, encoding):
    path = tmp_path / "cut.yaml"
    path.write_bytes("a: Où\nb: café".encode(encoding)[:-1])
    with pytest.raises(RagauditError, match=r"cut\.yaml is not UTF-.* text at line 2"):
        read_text(path)
