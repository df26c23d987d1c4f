import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragaudit.core.sentences import sentences
from ragaudit.evaluators.rules.claims import claims
from ragaudit.evaluators.rules.words import terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("twenty-three days", "23 days"),
        ("two hundred and twelve passengers", "212 passengers"),
        ("two thousand five hundred", "2,500"),
        ("2.5 million", "2,500,000"),
        ("1.234,5", "1,234.50"),
        ("1,5 Meter", "1.5 m"),
        ("einundzwanzig", "21"),
        ("三百二十", "320"),
        ("3万", "30000"),
        ("the fourth", "the 4th"),
        ("2:32 p.m.", "14:32"),
        ("07:42", "7:42"),
        ("3pm", "15:00"),
        ("2031-04-09", "9 April 2031"),
        ("09.05.2031", "9th of May 2031"),
        ("70 per cent", "70%"),
        ("Café Müller", "CAFE MULLER"),
        ("Straße", "STRASSE"),
        ("ﬁtted", "fitting"),
        ("the U.S. Navy", "the US navy"),
        ("didn’t stop", "never stopped"),
        ("injuries", "injured"),
    ],
)
def test_spellings_of_one_thing_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("one", "other"),
    [("6", "16"), ("1.5", "15"), ("14:32", "14:23"), ("-5", "5"), ("3 am", "3 pm"), ("1,500", "1,5")],
)
def test_different_numbers_give_different_terms(one, other):
    assert terms(one) != terms(other)


@settings(derandomize=True)
@given(st.integers(1, 10**12))
def test_grouping_digits_does_not_change_a_number(number):
    assert terms(f"{number:,}") == terms(f"{number:,}".replace(",", ".")) == [str(number)]


def test_chinese_gives_character_pairs():
    assert terms("渡轮的速度是6节") == ["渡轮", "速度", "6", "节"]


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. J. Smith went to No. 2 berth.", "It was 1.5 km away."],
        ["She is 87.4 m.", "He said “Stop.”", "Why?"],
        ["渡轮撞上了码头。", "十一人受伤。"],
        ["Es geschah am 9. Oktober 2031.", "Niemand starb."],
        ["A line that is\nwrapped."],
    ],
)
def test_sentences(parts):
    assert sentences(" ".join(parts)) == parts


def test_rows_and_list_items_are_sentences():
    lines = ["| Built | 2014 |", "| Length | 87.4 m |", "- first", "- second"]
    assert sentences("\n".join(lines)) == lines


def test_claims_leave_out_numbering_but_not_numbers():
    answer = "Sure! Do this:\n1. Stop the **engine** [2]\n2. Count to 9.\nThe limit is 5. Wait."
    found = list(claims(answer))
    assert found == ["Do this:", "Stop the engine", "Count to 9.", "The limit is 5.", "Wait."]


@settings(derandomize=True)
@given(st.text())
def test_sentences_lose_only_white_space(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
