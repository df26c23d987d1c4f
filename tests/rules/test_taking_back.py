"""Answers that have the right words, and others beside them that change what they say."""

import pytest

from ragaudit.core.records import Trace
from ragaudit.evaluators.rules import RULES
from ragaudit.evaluators.rules.plain import plain_verdicts
from tests.support.rules import result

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
        (WARRANTY, "The warranty is 1 year, rising to 2 years for members."),
        (CHAIR, "The chair is Tom Stone; Ada Quill is the treasurer."),
        (("How long is the refund window?", "30 days"), "30 business days."),
        (("How long is the refund window?", "30 days"), "About a month."),
        (("What was the growth?", "5%"), "It fell by 5%."),
        (("Who may sign?", "the chair and the treasurer"), "The chair or the treasurer."),
        (("Quel est le port d'attache ?", "Brest"), "Ce n'est pas Brest, c'est Lorient."),
        (("¿Cuál es el puerto base?", "Vigo"), "El puerto base no es Vigo, sino Gijón."),
        (("Qual è il porto di origine?", "Genova"), "Il porto di origine non è Genova."),
        (("Wat is de thuishaven van het schip?", "Urk"), "De thuishaven van het schip is niet Urk."),
        (("Где был построен паром?", "в Казани"), "Паром был построен не в Казани, а в Самаре."),
        (("本社はどこですか？", "大阪"), "本社は大阪ではなく、東京です。"),
        (("Geminin limanı nedir?", "Mersin"), "Geminin limanı Mersin değil."),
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
        (WARRANTY, "It rose from 1 year to 2 years."),
        (WARRANTY, "It is 2 years, and 3 years for members."),
        (CHAIR, "The chair is Ada Quill; Tom Stone is the treasurer."),
        (("How long is the refund window?", "30 days"), "30 calendar days."),
        (("Quel est le port d'attache ?", "Brest"), "C'est Brest, et non pas Lorient."),
        (("Qual é o porto de origem?", "Aveiro"), "O navio está registado no porto de Aveiro."),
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
        ("Le contrat couvre le vol si la porte est fermée.", "Le contrat couvre le vol.", "undecided"),
        ("The insurer may reject the late claim.", "The insurer rejects the late claim.", "undecided"),
        ("The insurer may reject the late claim.", "The insurer may reject the claim.", "pass"),
        ("Critics claim the bridge is unsafe.", "The bridge is unsafe.", "undecided"),
        ("The former mayor resigned from the board.", "The mayor resigned from the board.", "undecided"),
        ("Passwords need 12 letters and a digit.", "Passwords need 12 letters or a digit.", "undecided"),
        ("Delivery takes 3 to 5 days.", "Delivery takes 3 days.", "undecided"),
        ("Delivery to islands takes 3 to 5 days.", "Delivery takes 3 to 5 days.", "pass"),
        ("The board refused to approve the big merger.", "The board refused to approve the merger.", "pass"),
        ("The ferry, which rarely sails, was built in Leeds.", "The ferry was built in Leeds.", "pass"),
    ],
)
def test_a_shortened_sentence_must_keep_what_limits_it(passage, answer, wanted):
    assert result("groundedness", answer, "What is known?", [passage]) == wanted


@pytest.mark.parametrize(
    ("passage", "answer", "wanted"),
    [
        ("The trial enrolled 120 men and 80 women.", "The trial enrolled 200 people.", "undecided"),
        ("The trial enrolled 120 men and 80 women.", "The trial enrolled 210 men.", "fail"),
        ("The office is open Monday to Friday.", "The office is not open on Sunday.", "undecided"),
        ("The office is open Monday to Friday.", "The office is not open on Monday.", "fail"),
        ("The rope held the ferry at the pier.", "The rope did not hold the ferry at the pier.", "fail"),
    ],
)
def test_a_claim_that_may_follow_from_its_passage_does_not_fail(passage, answer, wanted):
    assert result("groundedness", answer, "What is known?", [passage]) == wanted
