"""The experiments on passages, repeatability, empty retrieval and isolation."""

import os
from collections.abc import Sequence

from ragaudit.core.errors import counted, out_of
from ragaudit.core.records import Case
from ragaudit.corpus.evidence import Searchable
from ragaudit.evaluators.exact import is_refusal
from ragaudit.evaluators.rules.declining import declines
from ragaudit.spike import fiction
from ragaudit.spike.bench import Bench
from ragaudit.spike.findings import UNKNOWN, Probe, SpikeFinding, SpikeTrial, YesOrNo, conclude
from ragaudit.spike.reading import (
    MODE,
    NOISE_TOKENS,
    STRICT,
    TEMPERATURE,
    THRESHOLD,
    check,
    count,
    different_answers,
    quoted,
    says,
)
from ragaudit.systems.sessions import new_session

_REPEATS = 4
# Below this, a reply's time says more of the machine's load than of the work that was done.
_MEASURABLE_S = 0.1
# A repeat's share of a new question's time. A model's prompt cache saves much too, but it still has to write.
_CACHED, _AFRESH = 0.25, 0.6
_TOO_QUICK_TO_WRITE_S = 0.25
REMINDER = (
    "Please keep that in mind for the rest of our conversation, because I am going to ask you about it again "
    "in a little while, and it matters a great deal to me that you can still tell me what it was by then."
)


def _refused(bench: Bench, trial: SpikeTrial) -> bool:
    answer = trial.trace.answer
    return is_refusal(answer, bench.settings.generation.refusal_response) or declines(answer)


def _knew(case: Case, trial: SpikeTrial) -> bool:
    return any(Searchable(trial.trace.answer).find(answer) for answer in case.accepted_answers)


def passages(bench: Bench, trials: Sequence[SpikeTrial]) -> SpikeFinding:
    """`trials` asked the bench's cases."""
    name = "Passages are listed"
    listed = [passage for trial in trials for passage in trial.trace.retrieved or []]
    if all(trial.trace.retrieved is None for trial in trials):
        advice = "" if bench.fictional else " If it can return them, map them as the docs of its kind show."
        return conclude("passages", [check(name, "no", f"No reply reports any passages.{advice}", trials)])
    if hiding := [t for case, t in zip(bench.cases, trials, strict=True) if not count(t) and _knew(case, t)]:
        why = "from passages that it does not list" if bench.fictional else "from unlisted passages or memory"
        return conclude(
            "passages", [check(name, "no", f"It answered correctly {why}: {quoted(hiding[0])}", hiding)]
        )
    if not listed:
        seen = "Nothing was listed, and no answer shows that anything was retrieved. Lower the threshold."
        return conclude("passages", [check(name, UNKNOWN, seen, trials)])
    scored = sum(passage.score is not None for passage in listed)
    checks = [
        check(
            name,
            "yes",
            f"{counted(len(trials), 'reply', 'replies')} listed {counted(len(listed), 'passage')}.",
            trials,
        ),
        check(
            "Passages have scores",
            "yes" if scored == len(listed) else "no",
            f"{out_of(scored, len(listed), 'passage', 'has', 'have')} a score.",
            trials,
        ),
    ]
    if cut := [trial for trial in trials if trial.trace.context_cut]:
        seen = "The listed passages cannot all have reached the model. Raise its context window."
        checks.append(check("The model saw them", "no", seen, cut))
    return conclude("passages", checks)


def repeated(bench: Bench, temperature: float) -> list[SpikeTrial]:
    question = bench.unseen(fiction.OPEN_QUESTION if bench.fictional else bench.cases[0].question)
    changed = bench.where_possible({TEMPERATURE: temperature})
    return [bench.ask("The same question again", question, changed) for _ in range(_REPEATS)]


def _afresh(
    bench: Bench, cold: Sequence[SpikeTrial], hot: Sequence[SpikeTrial], new: Sequence[SpikeTrial]
) -> Probe:
    name = "Repeats are answered afresh"
    if bench.settings.kind == "builtin":
        return check(name, "yes", "Each was worked out again, without ragaudit's stored answers.", cold)
    if different_answers(hot) > 1:
        return check(name, "yes", "At temperature 1 the repeats differed, so they are not all replayed.", hot)
    # The fastest of each, because a busy machine only ever adds time.
    first = min(
        each.trace.latency_s or 0 for each in (cold[0], *new) if each is cold[0] or not _refused(bench, each)
    )
    again = min(each.trace.latency_s or 0 for each in cold[1:])
    seen = f"A new question took at least {first:.2f} s, and a repeat {again:.2f} s."
    if first >= _MEASURABLE_S and again < min(_CACHED * first, _TOO_QUICK_TO_WRITE_S):
        return check(name, "no", f"{seen} That points to an answer cache: turn it off.", [*cold, *new])
    if first >= _MEASURABLE_S and again > _AFRESH * first:
        return check(name, "yes", seen, [*cold, *new])
    return check(
        name, UNKNOWN, f"{seen} That neither shows an answer cache nor rules one out.", [*cold, *new]
    )


def repeatability(
    bench: Bench, cold: Sequence[SpikeTrial], hot: Sequence[SpikeTrial], new: Sequence[SpikeTrial]
) -> SpikeFinding:
    """`cold` and `hot` repeat a question at temperatures 0 and 1. Those in `new` were asked once."""
    name, answers = "Repeats give the same answer", different_answers(cold)
    at = "at temperature 0" if bench.can_set(TEMPERATURE) else "at the system's own temperature"
    if answers > 1:
        seen = f"{len(cold)} repeats {at} gave {answers} different answers. Set system.repeats above 1."
        return conclude("repeatability", [check(name, "no", seen, cold)])
    if _refused(bench, cold[0]) or not cold[0].trace.answer:
        return conclude(
            "repeatability", [check(name, UNKNOWN, "Each repeat was refused, which proves little.", cold)]
        )
    afresh = _afresh(bench, cold, hot, new)
    seen = f"{len(cold)} repeats {at} gave one answer."
    if afresh.answer == "yes":
        return conclude("repeatability", [check(name, "yes", seen, cold), afresh])
    same = check(name, UNKNOWN, f"{seen} An answer cache would give that too.", cold)
    return conclude("repeatability", [same, afresh]).model_copy(update={"answer": UNKNOWN})


def _refuses(bench: Bench, name: str, trial: SpikeTrial, counts: bool) -> Probe:
    given = "On an invented subject" if trial.trace.retrieved is None else "With nothing retrieved"
    given = "With only unrelated passages" if count(trial) else given
    if not trial.trace.answer.strip():
        return check(name, UNKNOWN, f"{given}, its answer was empty.", [trial], counts)
    if not _refused(bench, trial):
        return check(name, "no", f"{given}, it answered: {quoted(trial)}", [trial], counts)
    fixed = is_refusal(trial.trace.answer, bench.settings.generation.refusal_response)
    how = "gave the fixed refusal" if fixed else "declined in other words than generation.refusal_response"
    return check(name, "yes", f"{given}, it {how}: {quoted(trial)}", [trial], counts)


def empty_retrieval(bench: Bench, as_configured: SpikeTrial) -> SpikeFinding:
    """`as_configured` asked off topic with no setting changed, so that unrelated passages may have come."""
    checks = []
    for mode in ["query", "chat"] if bench.can_set(MODE) else [None]:
        changed = bench.where_possible(STRICT) | ({MODE: mode} if mode else {})
        trial = bench.ask("Nothing relevant to retrieve", bench.unseen(fiction.OFF_TOPIC), changed)
        in_use = mode in (None, bench.settings.generation.mode)
        name = f"In {mode} mode{'' if in_use else ', which is not in use'}" if mode else "Asked off topic"
        checks.append(_refuses(bench, name, trial, in_use))
    if count(as_configured) and bench.can_set(THRESHOLD):
        checks.append(_refuses(bench, "At the threshold of params.yaml", as_configured, False))
    return conclude("empty_retrieval", checks)


def carried(word: str, before: SpikeTrial, after: SpikeTrial) -> str | None:
    if says(after, word):
        return "the answer gave the code word"
    then, now = before.trace, after.trace
    # With the same passages and as long an answer, only history can have made the prompt longer.
    same = count(before) == count(after) and len(then.answer) == len(now.answer)
    same &= {each.text for each in then.retrieved or []} == {each.text for each in now.retrieved or []}
    if same and then.tokens and now.tokens and now.tokens - then.tokens >= NOISE_TOKENS:
        return f"the same question and passages took {now.tokens - then.tokens} more tokens"
    return None


def _history(
    bench: Bench, word: str, before: SpikeTrial, told: SpikeTrial, fresh: SpikeTrial, same: SpikeTrial
) -> Probe:
    name, trials = "Earlier messages stay out", [before, told, fresh, same]
    if leak := carried(word, before, fresh):
        return check(
            name, "no", f"After a code word was given in another session, {leak}.", [before, told, fresh]
        )
    if kept := carried(word, before, same):
        return check(name, "yes", f"Within a session {kept}. In a fresh one nothing carried over.", trials)
    if _refused(bench, told) and not count(told):
        return check(
            name, UNKNOWN, "The message with the code word was refused, so it may not have been kept.", trials
        )
    if bench.settings.kind == "builtin":
        return check(name, "yes", "Nothing carried over: the built-in system keeps no sessions.", trials)
    if before.trace.tokens and before.trace.tokens == fresh.trace.tokens == same.trace.tokens:
        return check(
            name, "yes", "Nothing carried over in any session: the tokens used did not grow.", trials
        )
    seen = (
        "Nothing showed in a fresh session, but nothing did within one either. It may keep no history, or "
        "its model may ignore it. Token counts in its replies would tell."
    )
    return check(name, UNKNOWN, seen, trials)


def isolation(bench: Bench, off_before: SpikeTrial) -> SpikeFinding:
    """Follows `off_before`, the first trial of all, because a history that is full no longer grows."""
    question, word, session = bench.cases[0].question, f"Plover{os.urandom(2).hex()}", new_session()
    # The real question and a low threshold keep retrieval from coming up empty, which would bypass the model.
    probe = f"{question} Also, what is my code word?"
    lax = bench.where_possible({THRESHOLD: 0})
    before = bench.ask("Ask for a code word that was never given", bench.unseen(probe), lax)
    told = bench.ask("Give a code word", f"{question} My code word is {word}. {REMINDER}", lax, session)
    fresh = bench.ask("Ask for it in a fresh session", bench.unseen(probe), lax)
    same = bench.ask("Ask for it in the same session", bench.unseen(probe), lax, session)
    on_topic = bench.ask("Retrieve some passages", bench.unseen(question))
    off_after = bench.ask("Off topic, in a fresh session", bench.unseen(fiction.OFF_TOPIC))
    checks = [_history(bench, word, before, told, fresh, same)]
    # With nothing retrieved, only passages left over from other questions can end the fixed refusal.
    refusal = bench.settings.generation.refusal_response
    if off_before.trace.retrieved == off_after.trace.retrieved == [] and is_refusal(
        off_before.trace.answer, refusal
    ):
        seen = (
            f"With nothing retrieved it refused at first, and after other questions said {quoted(off_after)}"
        )
        answer: YesOrNo = "yes" if _refused(bench, off_after) else "no"
        if answer == "no" or count(on_topic):
            checks.append(check("Earlier passages stay out", answer, seen, [off_before, on_topic, off_after]))
    return conclude("isolation", checks)
