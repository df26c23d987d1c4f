import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.core.errors import RagauditError
from ragaudit.core.text import decode, open_text, read_text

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


@pytest.mark.parametrize(
    "text", ["plain line\n" * 1_600_000 + "café", "a" + "é" * 8_400_000], ids=["late", "cut"]
)
def test_utf8_longer_than_the_sample(tmp_path, text):
    path = tmp_path / "long.txt"
    path.write_bytes(text.encode())
    with open_text(path) as file:
        same = file.read() == text
    assert same


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_half_a_character_is_refused_and_not_replaced(tmp_path, encoding):
    path = tmp_path / "cut.yaml"
    path.write_bytes("a: Où\nb: café".encode(encoding)[:-1])
    with pytest.raises(RagauditError, match=r"cut\.yaml is not text at line 2"):
        read_text(path)
