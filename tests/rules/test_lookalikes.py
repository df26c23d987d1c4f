"""Model-labelled pairs that have the same terms and differ in meaning, or the other way round."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragaudit.evaluators.rules.amounts import Closeness, converted
from ragaudit.evaluators.rules.lookalikes import are_lookalikes
from ragaudit.evaluators.rules.vocabulary import UNIT_SIZES, UNITS
from tests.rules.test_certain import certain
from tests.support.rules import result

QUESTION = "What does the handbook give?"
DIFFERENT = [
    ("Henry VII", "Henry VIII"),
    ("World War I", "World War II"),
    ("plan B", "plan A"),
    ("C#", "C++"),
    ("York", "New York"),
    ("version 3.10", "version 3.1"),
    ("up 5%", "down 5%"),
    ("under 18", "over 18"),
    ("5 mg", "5 mcg"),
    ("$20 per user per month", "$20 per user per year"),
    ("senior project manager", "junior project manager"),
    ("5 business days", "5 calendar days"),
    ("9am to 5pm", "5pm to 9am"),
    ("3-1", "1-3"),
    ("Acme bought Beta", "Beta bought Acme"),
    ("from Paris to Rome", "from Rome to Paris"),
    ("help@example.com", "sales@example.com"),
    ("the lessor", "the lessee"),
    ("refundable", "non-refundable"),
    ("synchronous", "asynchronous"),
    ("sugar", "sugar-free"),
    ("all staff", "some staff"),
]
EXACTLY = [("24 months", "2 years"), ("5 km", "5,000 metres"), ("14 days", "two weeks"), ("2 GB", "2000 MB")]
ROUGHLY = [("100 °C", "212 °F"), ("5 km", "about 3 miles"), ("10 MB", "10,240 KB"), ("10 lb", "4.5 kg")]


def correctness(expected, answer, question=QUESTION):
    return result("correctness", answer, question, expected_answer=expected)


def groundedness(original, claimed):
    passage, answer = (f"The handbook lists {each} for this case." for each in (original, claimed))
    return result("groundedness", answer, QUESTION, [passage])


@pytest.mark.parametrize(("right", "wrong"), DIFFERENT)
def test_a_lookalike_never_passes_nor_spares_the_model(right, wrong):
    assert correctness(right, f"It gives {right}.") == groundedness(right, right) == "pass"
    assert "pass" not in (correctness(right, wrong), groundedness(right, wrong))
    assert certain(QUESTION, right, wrong) == {}


@pytest.mark.parametrize(("one", "other"), EXACTLY + ROUGHLY)
def test_a_converted_amount_never_fails(one, other):
    assert correctness(one, other) == ("pass" if (one, other) in EXACTLY else "undecided")
    assert groundedness(one, other) != "fail"


def test_a_wrong_conversion_still_fails():
    assert groundedness("24 months", "3 years") == correctness("100 °C", "150 °C") == "fail"


@pytest.mark.parametrize(
    ("expected", "answer", "wanted"),
    [
        ("Line Manager", "Your supervisor approves it.", "undecided"),
        ("Human Resources", "HR approves it.", "pass"),
        ("Human Resources", "The HR department approves it.", "undecided"),
        ("Paul Miller", "Sara Jones, who is in until 5 PM.", "undecided"),
        ("Ian Turner", "The IT department approves it.", "undecided"),
        ("Ada Quill", "Many think Ada Quill, but it is Fenwright.", "undecided"),
        ("Ada Quill", "Ada Quill approves it, but only in writing.", "pass"),
        ("Ada Quill", "Tom Fenwright approves it.", "fail"),
    ],
)
def test_who_is_named(expected, answer, wanted):
    assert correctness(expected, answer, "Who approves leave?") == wanted


@pytest.mark.parametrize(
    ("passage", "answer"),
    [
        ("Prices start at $10.", "The price is $10."),
        ("The master denied that he left the bridge.", "He left the bridge."),
    ],
)
def test_a_copy_that_drops_a_limit_or_a_denial_is_undecided(passage, answer):
    assert result("groundedness", answer, "What is known?", [passage]) == "undecided"


@pytest.mark.parametrize(
    ("question", "expected", "answer", "wanted"),
    [
        ("Who won, Leeds or York?", "York", "York lost.", "undecided"),
        ("Who won, Leeds or York?", "York", "York won, with two late goals.", "pass"),
        ("Should I use Postgres or MySQL?", "Postgres", "Avoid Postgres.", "undecided"),
        ("Should I use Postgres or MySQL?", "Postgres", "Use Postgres because it is faster.", "pass"),
        ("Which is cheaper, the bus or the train?", "the train", "The train is more expensive.", "undecided"),
    ],
)
def test_naming_one_of_two_options_is_not_always_choosing_it(question, expected, answer, wanted):
    assert correctness(expected, answer, question) == wanted


@pytest.mark.parametrize("month", ["May", "June"])
@pytest.mark.parametrize(
    ("passage", "answer", "wanted"),
    [
        ("On 3 {} the master did not slow down in the fog.", "The master did slow down in the fog.", "fail"),
        ("The ferry sank on 3 {} 2020 near Dover.", "The ferry sank near Dover.", "pass"),
        ("Critics claimed that the mate was drunk on 3 {}.", "The mate was drunk on 3 {}.", "undecided"),
        ("Acme may close the plant in {} 2031.", "Acme will close the plant in {} 2031.", "undecided"),
    ],
)
def test_the_month_of_may_is_no_hedge(passage, answer, wanted, month):
    assert result("groundedness", answer.format(month), "What is known?", [passage.format(month)]) == wanted


@settings(derandomize=True, max_examples=100)
@given(*[st.lists(st.sampled_from([text for pair in DIFFERENT for text in pair])).map("; ".join)] * 2)
def test_lookalikes_are_mutual_and_a_text_is_none_of_one_that_holds_it(one, other):
    assert are_lookalikes(one, other) == are_lookalikes(other, one)
    assert not are_lookalikes(one, f"{other}; {one}")


def test_every_unit_with_a_size_is_read_and_converts_both_ways():
    for sizes in UNIT_SIZES:
        assert set(sizes) <= set(UNITS.values())
        first, *others = sizes
        for unit in others:
            pair = ("3", unit), (f"{3 * sizes[unit] / sizes[first]:f}", first)
            assert converted(*pair) == converted(*pair[::-1]) == Closeness.SAME
