from ragaudit.views.passages import marked

LINE = "The pilot inadvertently flew into clouds while en route and remained in"


def test_a_wrapped_line_is_joined_and_its_mark_stays_in_place():
    start = len(LINE) + 1
    assert marked(f"{LINE}\nthem.", [(start, start + 4)]) == f'{LINE} <mark class="">them</mark>.'


def test_lists_tables_and_paragraphs_keep_their_lines():
    text = f"{LINE}\n- one\ntwo\n{LINE}\n\nthree\n{LINE}\nDate: today"
    assert marked(text, []) == text
