"""Model-labelled amounts that are the same with other digits, or another with the same digits."""

from functools import partial

import pytest

from tests.support.rules import result

PUT_OTHERWISE = [
    ("Quel est le délai ?", "Le délai est de {}.", "2 ans", "24 mois", "3 ans"),
    ("¿Cuál es el plazo del contrato?", "El plazo del contrato es de {}.", "14 días", "2 semanas", "21 días"),
    ("Hoe lang is de garantie?", "De garantie van het toestel is {}.", "2 jaar", "24 maanden", "3 jaar"),
    ("保修期是多久？", "保修期是{}。", "两年", "24个月", "三年"),
    ("How long is the film?", "The film lasts {}.", "90 minutes", "1 hour 30 minutes", "120 minutes"),
    ("How long is the film?", "The film lasts {}.", "90 minutes", "1:30", "120 minutes"),
    ("What is the record?", "The record is {}.", "2:05", "125 seconds", "2:15"),
    ("How many cells?", "The dish holds {} cells.", "10⁶", "1,000,000", "10³"),
    ("What is the limit?", "The limit is {}.", "10^-3", "0.001", "10^3"),
    ("How many cells?", "The grid has {} cells.", "7*7", "49", "7*8"),
    ("What is the fee?", "The fee is {}.", "$10 a month", "$120 a year", "$25 a month"),
    ("What is the fee?", "The fee is {}.", "$0.50", "50 cents", "$0.80"),
    ("What is the number?", "The desk answers on {}.", "020 7946 0018", "02079460018", "020 7946 0027"),
]


def both_verdicts(question, sentence, amount, said):
    answer = sentence.format(said)
    return (
        result("correctness", answer, question, expected_answer=amount),
        result("groundedness", answer, question, [sentence.format(amount)]),
    )


@pytest.mark.parametrize(("question", "sentence", "amount", "same", "other"), PUT_OTHERWISE)
def test_the_same_amount_does_not_fail_and_another_does(question, sentence, amount, same, other):
    verdicts = partial(both_verdicts, question, sentence, amount)
    assert verdicts(amount) == ("pass", "pass")
    assert verdicts(same) == ("undecided", "undecided")
    assert "fail" in verdicts(other)
    assert "pass" not in verdicts(other)


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        ("Combien de jours de congé ?", "25 jours", "Les salariés ont droit à 25 semaines."),
        ("Quel est le délai ?", "2 ans", "Le délai est de plus de 2 ans."),
        ("How many cells?", "77", "The grid has 7*7 cells."),
        ("How many cells?", "210", "2**10"),
        ("How many cells?", "10", "The dish holds 10⁶ cells."),
        ("How large is the tank?", "5 m²", "5 m³"),
        ("What share?", "0.33", "⅓"),
        ("How many incidents?", "0", "The plant had no incidents."),
    ],
)
def test_digits_alone_do_not_settle_it(question, expected, answer):
    assert result("correctness", answer, question, expected_answer=expected) == "undecided"


@pytest.mark.parametrize(
    ("amount", "same", "other"),
    [
        ("0.25", "¼", "14"),
        ("½", "0.5", "5"),
        ("1¾", "1.75", "13"),
        (".05", "0.05", "5"),
        ("1e-3", "0.001", "1e3"),
        ("1e-3", "1E-03", "1e-4"),
        ("10⁻³", "10^-3", "10³"),
        ("77", "**77**", "78"),
        ("1998", "1998¹", "1997¹"),
    ],
)
def test_another_spelling_of_a_number_passes_and_another_number_does_not(amount, same, other):
    verdicts = partial(both_verdicts, "What did the gauge show?", "The gauge showed {} at the pier.", amount)
    assert verdicts(amount) == verdicts(same) == ("pass", "pass")
    assert verdicts(other) == ("fail", "fail")


def test_a_number_from_the_question_is_no_second_unit():
    question, answer = "How fast was the 40 metre ferry?", "The 40 metre ferry made 6 knots."
    assert result("correctness", answer, question, expected_answer="16 knots") == "fail"
