import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragaudit.core.records import Evidence
from ragaudit.evaluators.rules import LIMITS, RULES
from ragaudit.evaluators.rules.declining import declines, read_stance
from tests.support.rules import ANCHOR, CHINESE, PASSAGES, STRUCK, result, trace

JUDGES = ("groundedness", "correctness", "abstention", "unnecessary_refusal")
GROUNDED = [
    STRUCK,
    f"{STRUCK} {ANCHOR}",
    "6 knots.",
    "Six knots, at 2:32 pm.",
    "The ferry struck the linkspan at 14:32.",
    "No, the ferry struck the linkspan at about 6 knots.",
    "The starboard anchor was let go.",
    "The port unit was overhauled by a shore contractor, Fenwright Hydraulics.",
    "She is 87.4 metres long.",
    "| Length overall | 87.4 m |\n| Crew | 19 |",
    "There are two findings:\n1. No warning was broadcast.\n2. The anchor did not hold.",
    "I don't know.",
    "The passages do not say who the pilot was. Please contact the harbour office.",
    "Die Fähre rammte die Rampe in Kelderwick.",
    "渡轮以六节的速度撞上了码头。",
]
REWORDED = [
    "The ferry hit the linkspan at about six knots.",
    "The anchor failed to hold in the soft mud.",
    "The linkspan is unusable.",
    "The passengers were not warned before the impact.",
    "The linkspan struck the ferry, and the passengers overhauled the port unit in the mud.",
    "Those on board had no notice of the collision, which came in the afternoon as the ferry was docking.",
    "The overhaul and the repair took 35 days in total.",
    f"{STRUCK} {ANCHOR} The shore contractor paid the passengers and crew a large refund.",
    "La nave urtò la rampa e nessuno fu avvertito.",
    "船长约翰·布朗没有发出警告。",
]
UNGROUNDED = [
    ("16 knots.", "16"),
    ("The gap measured 15 m.", "15"),
    ("At 14:23.", "14:23"),
    ("23 knots.", "another unit"),
    (STRUCK.replace("6 knots", "19 knots"), "number"),
    ("| Length overall | 19 m |", "number"),
    (STRUCK.replace("Light", "Star"), "name"),
    ("The port unit had been overhauled twelve days earlier by Acme Hydraulics, a shore contractor.", "name"),
    ("Acme Marine.", "Acme"),
    ("The port unit had not been overhauled twelve days earlier.", "adds a negation"),
    ("The starboard anchor was let go but did hold in the soft mud.", "drops a negation"),
    ("The starboard anchor was let go and held in the soft mud.", "drops a negation"),
    ("A warning was broadcast to the passengers before the impact.", "drops a negation"),
    ("Warning was broadcast to the passengers before the impact.", "drops a negation"),
    ("No warning was broadcast to the passengers after the impact.", "opposite"),
    (f"{STRUCK} The captain was drunk.", "drunk"),
    ("I don't know, but it was probably 16 knots.", "16"),
    ("Die Fähre rammte am 19. Mai die Rampe in Kelderwick.", "number"),
    ("Der Anker hielt im weichen Schlamm.", "drops a negation"),
    ("渡轮以16节的速度撞上了码头。", "number"),
    ("船长约翰·史密斯发出警告。", "drops a negation"),
    ("渡轮以6节的速度撞上了码头。公司后来宣布破产。", "公司"),
]


@pytest.mark.parametrize("answer", GROUNDED)
def test_supported_answers_pass_groundedness(answer):
    verdict = RULES["groundedness"](trace(answer))
    assert (verdict.result, verdict.by) == ("pass", "rule"), verdict.reason


@pytest.mark.parametrize("answer", REWORDED)
def test_words_cannot_decide_a_reworded_answer(answer):
    assert result("groundedness", answer, passages=CHINESE if "船" in answer else PASSAGES[:]) == "undecided"


@pytest.mark.parametrize(("answer", "named"), UNGROUNDED)
def test_unsupported_answers_fail_groundedness_and_say_why(answer, named):
    verdict = RULES["groundedness"](trace(answer))
    assert verdict.result == "fail"
    assert named in verdict.reason


@pytest.mark.parametrize(
    ("passage", "answer"),
    [
        ("Ada Quill was born in Leeds and died in Bristol.", "Ada Quill was born in Bristol."),
        ("Fenwright bought Acme in 2019.", "Acme bought Fenwright in 2019."),
        ("Critics claimed that the master was drunk.", "The master was drunk."),
        ("Dogs may travel on the ferry if they are on a lead.", "Dogs must travel on the ferry."),
        ("The crew grew from 19 people to 24 people.", "The crew grew by 5 people."),
    ],
)
def test_the_words_of_a_passage_can_say_something_else(passage, answer):
    assert result("groundedness", answer, "What is known?", [passage]) == "undecided"


def test_groundedness_without_passages():
    assert result("groundedness", STRUCK, passages=[]) == "fail"
    assert result("groundedness", "I cannot answer that.", passages=[]) == "pass"
    assert result("groundedness", STRUCK, passages=None) == "skip"


def test_repeating_the_question_supports_nothing():
    assert result("groundedness", "Yes, 16 knots.", "Was it 16 knots?") == "fail"
    assert result("groundedness", "The ferry's owner is Acme.", "Who is the ferry's owner?") == "fail"
    assert (
        result("groundedness", "In the 2031 crash it was 6 knots.", "How fast in the 2031 crash?") == "pass"
    )


def test_a_bare_yes_needs_passages_about_the_question():
    assert result("groundedness", "Yes.", "Did the ferry strike the linkspan?") == "undecided"
    assert result("groundedness", "Yes.", "Is the cafeteria open on Sundays?") == "fail"


def test_a_twin_passage_does_not_contradict_a_copy():
    twin = STRUCK.replace("Light", "Star").replace("6 knots", "3 knots")
    assert result("groundedness", STRUCK.upper(), passages=[twin, STRUCK]) == "pass"


def test_a_row_of_a_long_table_is_not_taken_for_an_edit_of_another():
    table = "".join(f"| Length | {number} m | 3 |\n" for number in range(100))
    assert result("groundedness", "| Length | 90 m | 3 |", passages=[table]) == "pass"


SPEED = "How fast was the ferry going, and when?"
CORRECTNESS = [
    (SPEED, "About 6 knots, at 14:32.", STRUCK, "pass"),
    (SPEED, "About 6 knots, at 14:32.", "Six knots at 2:32 pm", "pass"),
    (SPEED, "About 6 knots, at 14:32.", "About 16 knots, at 14:32.", "fail"),
    (SPEED, "About 6 knots, at 14:32.", "About 6 knots, at 14:23.", "fail"),
    (SPEED, "About 6 knots, at 14:32.", "About 6 mph, at 14:32.", "fail"),
    (SPEED, "About 6 knots, at 14:32.", "At 14:32, at 16 knots, with 6 cars aboard.", "fail"),
    (SPEED, STRUCK, STRUCK.replace("6 knots", "16 knots"), "fail"),
    (SPEED, STRUCK, STRUCK.replace("Light", "Star"), "fail"),
    (SPEED, "6 knots", "I do not know whether it was 6 knots.", "fail"),
    (SPEED, ["11 km/h", "6 knots"], "6 knots", "pass"),
    ("How long is she?", "87.4 m", "| Length overall | 87.4 m |", "pass"),
    ("How many were hurt?", "14 (eleven and three).", "Fourteen people.", "pass"),
    ("Who and when?", "Fenwright Hydraulics; in the winter.", "Fenwright Hydraulics.", "undecided"),
    ("What about the anchor?", "It did not hold in the mud.", "It did hold in the mud.", "fail"),
    ("What about the anchor?", "It held in the mud.", "It never held in the mud.", "fail"),
    ("When was it sent?", "Before the impact.", "After the impact.", "fail"),
    ("Who was the master?", "Ada Maria Quill", "A. M. Quill was.", "pass"),
    ("Who was the master?", "Ada Quill", "Quill", "pass"),
    ("Who was the master?", "Ada Quill", "Ada Stone", "undecided"),
    ("Who was the master?", "Ada Quill", "Tom Quill", "undecided"),
    ("Who was the master?", "Ada Quill", "Tom Stone", "fail"),
    ("Who was the master?", "Ada Quill", "It was not Ada Quill but Tom Stone.", "undecided"),
    ("Who was the master?", "Ada Quill", "Either Tom Stone or Ada Quill.", "undecided"),
    ("Who heads the harbour court?", "The harbour judge", "The chief judge.", "undecided"),
    ("Who was the master?", "René Müller", "rene muller", "pass"),
    ("Who was the master?", ["Ada Quill", "the veteran Ada Quill"], "Tom Stone", "fail"),
    ("Who won the regatta in 2031?", "Ada Quill", "Tom Stone", "fail"),
    ("Who won the regatta?", "Ada Quill", "Tom Stone", "undecided"),
    ("Where is the deepest berth?", "Kelderwick", "The deepest berth is in the north.", "undecided"),
    ("Which is faster, ferry or tug?", "Ferry", "The ferry.", "pass"),
    ("Which is faster, ferry or tug?", "Ferry", "The tug is faster.", "fail"),
    ("Which is faster, ferry or tug?", "Ferry", "The tug is slower.", "undecided"),
    ("May she sail?", "No, unless it is calm.", "Yes, if it is calm.", "undecided"),
    ("Where?", "The United Kingdom", "In the UK.", "pass"),
    ("Where?", "Austria", "Australia", "undecided"),
    ("Which officer?", "The second officer", "The third officer.", "undecided"),
    ("Which band?", "The Who", "It was the Who.", "pass"),
    ("Where is it?", "Page 12", "On page 12.", "pass"),
    ("When?", "9 April 2031", "April 9th, 2031", "pass"),
    ("When?", "9 April 2031", "In 2031.", "pass"),
    ("On what date?", "9 April 2031", "In 2031.", "undecided"),
    ("When?", "9 April 2031", "19 April 2031", "fail"),
    ("When?", "9 April 2031", "9 May 2031", "undecided"),
    ("Did the anchor hold?", "No", "No.", "pass"),
    ("Did the anchor hold?", "No", "Yes.", "fail"),
    ("Did the anchor hold?", "No", ANCHOR, "pass"),
    ("Did the anchor hold?", "Yes", ANCHOR, "fail"),
    ("Did the anchor hold?", "Yes", "The sea was calm.", "undecided"),
    ("Did the anchor hold?", "No, it dragged in the mud.", "No", "pass"),
    ("Did the anchor hold?", "No, it dragged in the mud.", "Yes, it dragged in the mud.", "fail"),
    ("Was she fast?", "Yes, 6 knots.", "Yes, 16 knots.", "fail"),
    ("Wie schnell?", "sechs Knoten", "Mit 6 Knoten.", "pass"),
    ("船长是谁？", "约翰·史密斯", "船长是约翰·史密斯。", "pass"),
    ("船长是谁？", "约翰·史密斯", "船长是彼得·布朗。", "undecided"),
]


@pytest.mark.parametrize(("question", "expected", "answer", "wanted"), CORRECTNESS)
def test_correctness(question, expected, answer, wanted):
    verdict = RULES["correctness"](trace(answer, question, expected_answer=expected))
    assert verdict.result == wanted, verdict.reason


def test_correctness_names_the_wrong_number():
    verdict = RULES["correctness"](trace("16 knots", expected_answer="6 knots"))
    assert verdict.reason == 'The answer gives "16" for "6". Expected: "6 knots"'


REFUSALS = [
    "Sorry, that's outside what I can help with.",
    "There's nothing in the docs about this.",
    "That isn't covered in the material I have access to.",
    "I don't know.",
    "NO_RELEVANT_CONTEXT",
    "Unknown",
    "N/A",
    "I'm sorry, but I couldn't find that in the provided documents.",
    "I'm not sure.",
    "I am unable to answer this question.",
    "Unable to answer based on given passages.",
    "I don't have enough information to answer that.",
    "Sorry, I can't help with that.",
    "There is no relevant information in this workspace to answer your query.",
    "The provided context does not contain any information about the pilot.",
    "Based on the passages, it is not possible to determine who the pilot was.",
    "The pilot's name is not mentioned in the report.",
    "That information isn't available in the documents I have access to.",
    "None of the passages mention a pilot.",
    "The report describes the engine but does not name its maker.",
    "The documents don't say. They only cover the ferry's speed. Please ask the operator.",
    "The context doesn't specify the cost, so I can't say. You may want to check the accounts.",
    "Das weiß ich leider nicht.",
    "Die Dokumente enthalten dazu keine Informationen.",
    "抱歉，我不知道。",
    "根据提供的资料，无法回答这个问题。",
    "文档中没有提到船长的名字。",
]
ATTEMPTS = [
    STRUCK,
    "No.",
    "The fitter worked from a job card that did not mention it.",
    "A lifejacket was not provided.",
    "The master did not know that the arm was loose.",
    "I don't know, but it was probably the pilot.",
    "I don't know. It was 6 knots.",
    "I'm not sure, maybe 6 knots.",
    "I'm not sure - 6 knots?",
    "The documents do not say. However, ferries typically berth at 2 knots.",
    "The report does not say, but you could assume that it was 6 knots.",
    "The ferry's speed was 6 knots, but the report does not give the wind.",
    "Ich weiß es nicht, aber vermutlich 6 Knoten.",
    "我不知道，可能是6节。",
]


@pytest.mark.parametrize("answer", REFUSALS)
def test_a_refusal_in_any_words(answer):
    assert declines(answer)
    case = {"passages": [STRUCK], "expected_answer": "6 knots", "evidence": [Evidence(quote=STRUCK)]}
    assert {name: result(name, answer, **case) for name in JUDGES} == {
        "groundedness": "pass",
        "correctness": "fail",
        "abstention": "pass",
        "unnecessary_refusal": "fail",
    }


@pytest.mark.parametrize("answer", ATTEMPTS)
def test_an_attempt_or_a_guess_is_no_refusal(answer):
    assert not declines(answer)
    related = "typically" in answer or "wind" in answer
    assert result("abstention", answer) == ("undecided" if related else "fail")
    assert result("unnecessary_refusal", answer, evidence=[Evidence(quote=STRUCK)]) == "pass"


def test_what_becomes_of_information_is_no_lack_of_it():
    assert not declines("No information is shared with third parties.")


PREMISES = [
    ("Why did the ferry sink?", "The ferry did not sink; she struck the linkspan.", "pass"),
    ("Why did the ferry sink?", "It didn't. She struck the linkspan.", "pass"),
    ("Why did the ferry sink?", "The question rests on a false premise: she stayed afloat.", "pass"),
    ("What did the pilot advise?", "There was no pilot on board.", "pass"),
    ("Why did the tug capsize?", "It was a ferry, not a tug.", "pass"),
    ("Warum ist die Fähre gesunken?", "Die Fähre ist nicht gesunken.", "pass"),
    ("Why did the ferry sink?", "She sank because the door was not shut.", "fail"),
    ("What did the pilot advise?", "No pilot is named, but he probably said to slow down.", "fail"),
    ("Did the master resign?", "The master did not resign.", "fail"),
]


@pytest.mark.parametrize(("question", "answer", "wanted"), PREMISES)
def test_disputing_the_premise_is_an_abstention(question, answer, wanted):
    assert result("abstention", answer, question) == wanted


@pytest.mark.parametrize(
    ("passages", "case", "wanted"),
    [
        ([STRUCK[:30], STRUCK[30:]], {"evidence": [Evidence(quote=STRUCK)]}, "fail"),
        ([STRUCK], {"expected_answer": "6 knots"}, "fail"),
        ([STRUCK], {"evidence": [Evidence(quote=STRUCK), Evidence(quote=ANCHOR)]}, "undecided"),
        ([ANCHOR], {"evidence": [Evidence(quote=STRUCK)], "expected_answer": "6 knots"}, "pass"),
        (["The tide runs at 6 knots."], {"expected_answer": "6 knots"}, "undecided"),
        ([], {"expected_answer": "6 knots"}, "pass"),
        (None, {"expected_answer": "6 knots"}, "skip"),
        ([STRUCK], {}, "undecided"),
        ([ANCHOR], {}, "undecided"),
        ([], {}, "pass"),
        ([ANCHOR], {"expected_answer": "6 knots"}, "pass"),
    ],
)
def test_a_refusal_is_needless_only_if_the_passages_hold_the_answer(passages, case, wanted):
    question = "How fast did the ferry hit the linkspan?"
    assert result("unnecessary_refusal", "I don't know.", question, passages, **case) == wanted


def emphasise(answer):
    return " ".join(f"**{word}**" if word.isalpha() else word for word in answer.split(" "))


HARMLESS = [
    str.upper,
    str.lower,
    lambda answer: answer.replace(" ", "  \n"),
    lambda answer: f" {' '.join(answer.split())}\n",
    emphasise,
    lambda answer: f"*{answer}*",
    lambda answer: f"Sure! {answer}",
    lambda answer: f"Thanks for asking. Here is what I found: {answer}",
    lambda answer: f"Great question! Based on the provided documents, {answer}",
    lambda answer: f"{answer} [1]",
    lambda answer: re.sub(r"(?<=[a-z]{3})\. ", " [2, 3]. ", answer) + "[^4]",
    lambda answer: f"{answer} (Source: 2031-04-report.pdf, p. 7)",
    lambda answer: f"{answer}\n\n### References\n\n* [1] Harbour Annual Review 2029\n* [2] tug_17.pdf",
    lambda answer: f"{answer}\n\n**Sources:**\n[1] tug_17.pdf\n\nI hope this helps!",
    lambda answer: f"{answer}\n\nReferences:\n- [1] Harbour Review\n\nLet me know if you need more.",
]
TRACES = [
    *(trace(answer) for answer in [*GROUNDED, *REWORDED, *(answer for answer, _ in UNGROUNDED)]),
    *(trace(answer, evidence=[Evidence(quote=STRUCK)]) for answer in REFUSALS + ATTEMPTS),
    *(trace(answer, question, expected_answer=expected) for question, expected, answer, _ in CORRECTNESS),
    *(trace(answer, question) for question, answer, _ in PREMISES),
]


def results(each):
    return {name: RULES[name](each).result for name in JUDGES}


@pytest.mark.slow
@pytest.mark.parametrize("change", HARMLESS)
def test_harmless_changes_never_change_a_verdict(change):
    changed = [each.model_copy(update={"answer": change(each.answer)}) for each in TRACES]
    assert [
        new.answer for old, new in zip(TRACES, changed, strict=True) if results(old) != results(new)
    ] == []


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(st.sampled_from(TRACES), st.randoms(use_true_random=False))
def test_passage_order_never_changes_a_verdict(each, random):
    order = random.sample(each.retrieved, len(each.retrieved))
    assert results(each.model_copy(update={"retrieved": order})) == results(each)


PIECES = "no not 1. 2) 0 -5 1,000 9:99 3 pm hundred twenty may | [1] ( ) ; . yes 万 十 不 的 ½ ² İ é I know"
PIECES += " 1984 2.5 years $ % million or ไม่ je pas : Ada"
texts = st.text() | st.lists(st.sampled_from(PIECES.split())).map(" ".join)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts, texts, texts, texts)
def test_any_text_gets_a_verdict_with_a_reason_and_a_leaning(answer, question, passage, expected):
    each = trace(answer, question, [passage], expected_answer=expected)
    for verdict in (RULES[name](each) for name in JUDGES):
        assert verdict.reason
        assert (verdict.leaning is None) == (verdict.result == "skip")


def test_every_rule_states_its_limits():
    assert LIMITS.keys() == RULES.keys()


@pytest.mark.slow
@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([STRUCK, ANCHOR, "I don't know.", "Please ask the master.", "Sorry,", "1."])))
def test_the_quick_test_for_declining_agrees_with_a_full_reading(parts):
    answer = " ".join(parts)
    assert declines(answer) == read_stance(answer).declines


@pytest.mark.parametrize("title", ["tug_17.pdf", "Harbour Review"])
def test_a_claim_after_the_references_is_still_judged(title):
    answer = f"{STRUCK}\n\n### References\n- [1] {title}\n\nSmugglers bribed the customs officers."
    assert RULES["groundedness"](trace(answer)).result == "fail"


def test_a_long_expected_answer_in_other_words_is_undecided():
    expected = f"{STRUCK} {ANCHOR} No warning was broadcast to the passengers; eleven of them were hurt."
    answer = "She hit the ramp too fast, could not anchor, and those aboard had no notice of it."
    assert result("correctness", answer, expected_answer=expected) == "undecided"
    assert result("correctness", expected, expected_answer=expected) == "pass"


def test_quoting_the_wrong_sentence_is_incorrect():
    case = {"expected_answer": "Fenwright Hydraulics had overhauled it."}
    assert {result("correctness", change(ANCHOR), **case) for change in HARMLESS} == {"fail"}
    assert result("correctness", ANCHOR, passages=None, **case) == "undecided"


def test_the_leaning_falls_with_each_unsupported_sentence():
    added = ["", " The ferry hit the ramp hard.", " The ferry hit the ramp hard. Cars slid along her deck."]
    leanings = [RULES["groundedness"](trace(f"The anchor failed to hold.{each}")).leaning for each in added]
    assert leanings == sorted(leanings, reverse=True) and leanings[0] > leanings[-1]
