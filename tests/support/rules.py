"""Invented passages about a ferry, and what an offline rule says of an answer from them."""

from ragaudit.core.records import Passage, Trace
from ragaudit.evaluators.rules import RULES

STRUCK = "At 14:32 the ferry Harrow Light struck the linkspan at about 6 knots."
ANCHOR = "The starboard anchor was let go but did not hold in the soft mud."
PASSAGES = [
    f"{STRUCK} No warning was broadcast to the passengers before the impact. {ANCHOR}",
    "The port unit had been overhauled twelve days earlier by Fenwright Hydraulics, a shore contractor. "
    "The gap measured 1.5 m, and the linkspan was out of use for 23 days. Her sister Harrow Star took over.",
    "| Item | Detail |\n|---|---|\n| Built | 2014 |\n| Length overall | 87.4 m |\n| Crew | 19 |\n",
]
GERMAN = ["Die Fähre rammte am 9. Mai die Rampe in Kelderwick. Der Anker hielt nicht im weichen Schlamm."]
CHINESE = ["渡轮以6节的速度撞上了码头。船长约翰·史密斯没有发出警告。"]


def trace(answer, question="What happened to the ferry?", passages=PASSAGES, **fields):
    if passages is PASSAGES and not answer.isascii() and answer[0].isalpha():
        passages = GERMAN if answer[0].isascii() else CHINESE
    elif passages is PASSAGES and answer.startswith("Der "):
        passages = GERMAN
    retrieved = None if passages is None else [Passage(text=text) for text in passages]
    return Trace(question=question, answer=answer, retrieved=retrieved, **fields)


def result(judge, *arguments, **fields):
    return RULES[judge](trace(*arguments, **fields)).result
