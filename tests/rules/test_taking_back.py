"""Answers that have the right words, and others beside them that change what they say."""

import pytest

from ragaudit.core.records import Passage, Trace
from ragaudit.evaluators.rules import RULES
from ragaudit.evaluators.rules.plain import plain_verdicts

WARRANTY = "How long is the warranty?", "2 years"
CHAIR = "Who is the chair?", "Ada Quill"
OFFICE = "Where is the office?", "Leeds"
PAYS = "Who pays for shipping?", "The buyer"


def asked(case, answer):
    return Trace(question=case[0], expected_answer=case[1], answer=answer)


@pytest.mark.parametrize(
    ("case", "answer"),
    [
        (WARRANTY, "More than 2 years."),
        (WARRANTY, "It was 2 years until 2020."),
        (WARRANTY, "The warranty used to be 2 years and is now 3 years."),
        (CHAIR, "Ada Quill's successor."),
        (CHAIR, "Ada Quill was replaced by Tom Stone."),
        (CHAIR, "The former chair was Ada Quill."),
        (OFFICE, "It moved from Leeds to York."),
        (OFFICE, "About 20 km south of Leeds."),
        (OFFICE, "Anywhere but Leeds."),
        (PAYS, "The buyer does not pay for shipping."),
        (PAYS, "The buyer never pays."),
        (("When does the sale end?", "31 March"), "It starts on 31 March."),
        (("What was the profit?", "$5 million"), "A loss of $5 million."),
        (("What is the discount?", "15%"), "Between 5% and 15%."),
        (("What is the limit?", "100 requests per minute"), "100 requests per second."),
        (("Which version is needed?", "3.11"), "Python 3.1"),
        (("Wie lange gilt die Garantie?", "2 Jahre"), "Mehr als 2 Jahre."),
        (("Is parking free?", "Yes"), "Parking is free, so you do not have to pay."),
        (("Is the API stable?", "Yes"), "The API is rarely stable."),
    ],
)
def test_an_answer_that_may_take_it_back_is_undecided_and_goes_to_the_model(case, answer):
    assert RULES["correctness"](asked(case, answer)).result == "undecided"
    assert not plain_verdicts(asked(case, answer)).verdicts


@pytest.mark.parametrize(
    ("case", "answer"),
    [
        (WARRANTY, "The warranty lasts 2 years after purchase."),
        (CHAIR, "Ada Quill, a former pilot."),
        (("Who was the former chair?", "Ada Quill"), "The former chair was Ada Quill."),
        (("Who does not pay?", "The buyer"), "The buyer does not pay."),
        (("When did the war end?", "1945"), "It started in 1939 and ended in 1945."),
        (("What is the discount?", "15%"), "0.15"),
        (("What was the margin?", "8.37%"), "The margin was 8.4."),
    ],
)
def test_an_answer_that_means_it_passes(case, answer):
    assert RULES["correctness"](asked(case, answer)).result == "pass"


@pytest.mark.parametrize(
    ("passage", "answer", "wanted"),
    [
        ("Staff may work at home if their manager agrees.", "Staff may work at home.", "undecided"),
        ("The company almost doubled its revenue.", "The company doubled its revenue.", "undecided"),
        ("The board refused to approve the merger.", "The board approved the merger.", "undecided"),
        ("The team hopes to release the app in June.", "The team released the app in June.", "undecided"),
        ("It is unlikely that the plant will close.", "The plant will close.", "undecided"),
        ("The tool avoids storing passwords.", "The tool stores passwords.", "undecided"),
        ("Delivery takes 3 to 5 days.", "Delivery takes 3 days.", "undecided"),
        ("Delivery to islands takes 3 to 5 days.", "Delivery takes 3 to 5 days.", "pass"),
        ("The board refused to approve the big merger.", "The board refused to approve the merger.", "pass"),
        ("The ferry, which rarely sails, was built in Leeds.", "The ferry was built in Leeds.", "pass"),
    ],
)
def test_a_shortened_sentence_must_keep_what_limits_it(passage, answer, wanted):
    trace = Trace(question="What is known?", answer=answer, retrieved=[Passage(text=passage)])
    assert RULES["groundedness"](trace).result == wanted
