"""The experiment on whether a follow-up gets its earlier turns."""

import os

from ragaudit.spike.behaviour import REMINDER, carried
from ragaudit.spike.bench import Bench
from ragaudit.spike.findings import UNKNOWN, SpikeFinding, SpikeTrial, conclude
from ragaudit.spike.reading import THRESHOLD, check, quoted
from ragaudit.systems.sessions import new_session

_NAME = "Earlier turns are used"


def _passages(trial: SpikeTrial) -> set[tuple[str, float | None]]:
    return {(each.text, each.score) for each in trial.trace.retrieved or []}


def follow_ups(bench: Bench) -> SpikeFinding:
    if advice := bench.why_no_history():
        return conclude("history", [check(_NAME, "no", f"It cannot be given any. {advice}")])
    word, session = f"Dunlin{os.urandom(2).hex()}", new_session()
    lax = bench.where_possible({THRESHOLD: 0})
    # In the same words each time, because an answer cache that ignores the history is a fault too.
    vague = bench.unseen("Tell me more about that. Also, what is my code word?")
    alone, again = (bench.ask("A follow-up with nothing before it", vague, lax) for _ in range(2))
    opening = f"{bench.cases[0].question} My code word is {word}. {REMINDER}"
    first = bench.ask("Open a conversation", opening, lax, session)
    second = bench.ask("The same follow-up within it", vague, lax, session, after=first)
    trials = [alone, again, first, second]
    if sign := carried(word, alone, second):
        return conclude("history", [check(_NAME, "yes", f"Within a conversation {sign}.", trials)])
    if _passages(alone) == _passages(again) != _passages(second):
        seen = "Within a conversation the same words retrieved other passages, or scored them otherwise."
        return conclude("history", [check(_NAME, "yes", seen, trials)])
    seen = f"It did not recall a code word from the turn before, and said {quoted(second)}"
    if _passages(alone) == _passages(second) and alone.trace.answer == second.trace.answer:
        seen += ", just as with no earlier turn. Check that it reads the history or the session's id."
        return conclude("history", [check(_NAME, "no", seen, trials)])
    return conclude("history", [check(_NAME, UNKNOWN, seen, trials)])
