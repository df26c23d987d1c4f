"""Model-labelled amounts that are the same with other digits, or another with the same digits."""

import pytest

from tests.rules.test_judges import result

PUT_OTHERWISE = [
    ("Quel est le délai ?", "Le délai est de {}.", "2 ans", "24 mois", "3 ans"),
    ("¿Cuál es el plazo del contrato?", "El plazo del contrato es de {}.", "14 días", "2 semanas", "21 días"),
    ("Hoe lang is de garantie?", "De garantie van het toestel is {}.", "2 jaar", "24 maanden", "3 jaar"),
    ("保修期是多久？", "保修期是{}。", "两年", "24个月", "三年"),
    ("How long is the film?", "The film lasts {}.", "90 minutes", "1 hour 30 minutes", "120 minutes"),
    ("What is the fee?", "The fee is {}.", "$10 a month", "$120 a year", "$25 a month"),
    ("What is the fee?", "The fee is {}.", "$0.50", "50 cents", "$0.80"),
    ("What is the number?", "The desk answers on {}.", "020 7946 0018", "02079460018", "020 7946 0027"),
]


@pytest.mark.parametrize(("question", "sentence", "amount", "same", "other"), PUT_OTHERWISE)
def test_the_same_amount_does_not_fail_and_another_does(question, sentence, amount, same, other):
    def verdicts(said):
        answer = sentence.format(said)
        return (
            result("correctness", answer, question, expected_answer=amount),
            result("groundedness", answer, question, [sentence.format(amount)]),
        )

    assert verdicts(amount) == ("pass", "pass")
    assert verdicts(same) == ("undecided", "undecided")
    assert "fail" in verdicts(other)
    assert "pass" not in verdicts(other)


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        ("Combien de jours de congé ?", "25 jours", "Les salariés ont droit à 25 semaines."),
        ("Quel est le délai ?", "2 ans", "Le délai est de plus de 2 ans."),
        ("How many incidents?", "0", "The plant had no incidents."),
    ],
)
def test_digits_alone_do_not_settle_it(question, expected, answer):
    assert result("correctness", answer, question, expected_answer=expected) == "undecided"


def test_a_number_from_the_question_is_no_second_unit():
    question, answer = "How fast was the 40 metre ferry?", "The 40 metre ferry made 6 knots."
    assert result("correctness", answer, question, expected_answer="16 knots") == "fail"
