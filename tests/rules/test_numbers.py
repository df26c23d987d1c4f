import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragaudit.evaluators.rules import RULES
from ragaudit.evaluators.rules.amounts import Closeness, match
from tests.support.rules import result, trace

COST = "What did the new quay cost?"


@pytest.mark.parametrize(
    ("question", "expected", "answer", "wanted"),
    [
        ("What did the quay cost, in millions of dollars?", "$412.00", "The quay cost $412 million.", "pass"),
        ("What did the quay cost (USD billions)?", "1.9", "About $1,873 million.", "pass"),
        (COST, "412", "The quay cost $412 million.", "undecided"),
        (COST, "$7,250 million", "It cost $7.25 billion.", "pass"),
        (COST, "$7.25bn", "It cost $7,250m.", "pass"),
        (COST, "$4,125 million", "It cost $4.125 million.", "fail"),
        (COST, "$4,125 million", "It cost $4.125 billion.", "pass"),
        (COST, "$412 million", "It cost $412 billion.", "fail"),
        (COST, "$412 million", "It cost €412 million.", "fail"),
        ("Was kostete der neue Kai?", "4.125 Euro", "Er kostete 4125 Euro.", "pass"),
        ("Combien a coûté le quai ?", "12 500 euros", "Le quai a coûté 12500 euros.", "pass"),
        ("Combien a coûté le quai ?", "12 500 euros", "Le quai a coûté 17 300 euros.", "fail"),
        ("What was the margin?", "8.37%", "The margin was 8.4%.", "pass"),
        ("What was the margin?", "0.084", "The margin was 8.37%.", "pass"),
        ("What was the margin?", "8.37%", "The margin was 8.5%.", "undecided"),
        ("What was the margin?", "8.37%", "The margin was 9.37%.", "fail"),
        ("What was the margin?", "-8.4%", "The margin was 8.4%.", "undecided"),
        ("How many were aboard?", "163", "There were 164.", "fail"),
        ("How many were aboard?", "163", "Roughly 160.", "undecided"),
        ("How fast was she going?", "6 knots", "16", "fail"),
        ("How long is the quay?", "1500 m", "It is 12.5 m long.", "fail"),
        ("How long did it take?", "135 minutes", "It took 2 hours and 15 minutes.", "undecided"),
        ("How old is the ferry?", "12 years", "She is 11.3 years old.", "fail"),
        ("When was it built?", "1984", "It was built in 1980.", "fail"),
        ("When was it built?", "1984", "1980", "undecided"),
        ("What is the fare?", "$0", "It is free.", "undecided"),
        ("What is the fare?", "$4", "It depends on the season.", "fail"),
        ("How did the margin change?", "It fell by 0.8%.", "It fell from 19.4% to 18.5%.", "undecided"),
        ("How did the crew change?", "From 19 to 24.", "It grew by 5.", "undecided"),
        ("Did the crew grow?", "Yes, from 19 to 24.", "Yes, it went from 5 to 700.", "undecided"),
        ("How fast was she going?", "Approximately 6 knots", "Traveling at approximately 6 knots", "pass"),
        (COST, "₹5 lakh", "It cost ₹500,000.", "pass"),
        ("What is the timeout?", "30 seconds", "30000 ms", "pass"),
        ("What is the timeout?", "500 ms", "0.5 seconds", "pass"),
        ("What is the timeout?", "500 ms", "500 seconds", "fail"),
        ("Who is the chair?", "Ms Quill", "Ada Quill", "pass"),
        ("How long is the notice?", "14 days", "A fortnight.", "undecided"),
        ("How often do backups run?", "Every 24 hours", "Daily.", "undecided"),
        ("When does it open?", "12:00", "At noon.", "undecided"),
        ("What is the fare?", "$0.50", "50 cents", "undecided"),
        ("How much did the rate rise?", "0.25%", "25 basis points", "undecided"),
        ("What share is needed?", "75%", "Three quarters", "undecided"),
        ("Which chapter covers it?", "4", "Chapter IV", "undecided"),
        ("How many founders were there?", "3", "Ann, Bob and Carl.", "undecided"),
    ],
)
def test_amounts_in_correctness(question, expected, answer, wanted):
    verdict = RULES["correctness"](trace(answer, question, None, expected_answer=expected))
    assert verdict.result == wanted, verdict.reason


ACCOUNTS = "| Item | USD millions |\n|---|---|\n| Revenue | 1,873 |\n| Fuel | 412 |\n"


@pytest.mark.parametrize(
    ("passage", "answer", "wanted"),
    [
        (ACCOUNTS, "$1,873 million.", "pass"),
        (ACCOUNTS, "About $1.9 billion.", "pass"),
        (ACCOUNTS, "$1,873 billion.", "undecided"),
        ("The quay cost $4,125 million.", "The quay cost $4.125 million.", "fail"),
        ("The quay is 87.46 m long.", "87.5 m", "pass"),
        ("The quay is 87.4 m long.", "The quay is 87.6 m long.", "fail"),
        ("The quay is 410 m long.", "The quay is 413 m long.", "fail"),
        ("The quay is 87.46 m long.", "287 feet", "undecided"),
        ("Proceeding at approximately 6 knots.", "Traveling at approximately 6 knots.", "undecided"),
        ("Hull damaged. Ramp bent.", "| 1 | Hull damaged |\n| 2 | Ramp bent |", "pass"),
        ("Le navire filait à 6 nœuds dans le port.", "Le navire filait à 16 nœuds dans le port.", "fail"),
    ],
)
def test_amounts_in_groundedness(passage, answer, wanted):
    assert result("groundedness", answer, "What does the report give?", [passage]) == wanted


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 99), st.integers(1, 99), st.sampled_from([None, "knot"]))
def test_small_counts_match_only_themselves(one, other, unit):
    assert match((str(one), unit), (str(other), unit)) == (
        Closeness.SAME if one == other else Closeness.DIFFERENT
    )
