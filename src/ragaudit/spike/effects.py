"""The experiments on settings: each is changed, and must leave a mark that only it explains."""

from collections.abc import Sequence

from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.evaluators.exact import is_refusal
from ragaudit.spike import fiction
from ragaudit.spike.bench import Bench
from ragaudit.spike.findings import UNKNOWN, Probe, SpikeFinding, SpikeTrial, conclude
from ragaudit.spike.reading import (
    MODE,
    NOISE_TOKENS,
    PROMPT,
    REFUSAL,
    STRICT,
    TEMPERATURE,
    THRESHOLD,
    TOP_N,
    check,
    count,
    different_answers,
    quoted,
    says,
)

_MARK = "ZANTHIC"
_SIGN = f"Answer the question from the context. End every answer with the word {_MARK}."
# About 220 tokens, which show in the count even if the model disobeys.
_PADDING = " Keep to the facts that you were given, and be brief." * 18
_PADDING_SHOWS = 120
_SMALL_CHUNKS = 200


def _ask(bench: Bench, purpose: str, changed: dict[str, object]) -> SpikeTrial:
    return bench.ask(purpose, bench.unseen(bench.cases[0].question), bench.where_possible(changed))


def _retrieval(bench: Bench) -> list[Probe]:
    if not bench.can_set(TOP_N) and not bench.can_set(THRESHOLD):
        return []
    wide = _ask(bench, "Many passages", {TOP_N: 3, THRESHOLD: 0})
    checks = []
    for key, narrow, wider in ((TOP_N, 1, 3), (THRESHOLD, STRICT[THRESHOLD], 0)):
        if not bench.can_set(key):
            continue
        # Only one of the two changes at a time.
        trial = _ask(bench, f"Fewer passages, by {key}", {TOP_N: 3, THRESHOLD: 0, key: narrow})
        seen = f"Passages: {count(trial)} at {narrow}, and {count(wide)} at {wider}."
        scores = [each.score for each in trial.trace.retrieved or [] if each.score is not None]
        exceeded = count(trial) > narrow if key == TOP_N else any(0 < score < narrow for score in scores)
        if count(trial) < count(wide):
            checks.append(check(key, "yes", seen, [wide, trial]))
        elif count(trial) == count(wide) and exceeded:
            checks.append(check(key, "no", f"It made no difference. {seen}", [wide, trial]))
        else:
            checks.append(check(key, UNKNOWN, seen, [wide, trial]))
    return checks


def _chunking(bench: Bench) -> Probe:
    key, settings = "chunking.size", bench.settings
    if isinstance(settings, AnythingLLMSettings) and not settings.borrow_chunking:
        return check(
            key, UNKNOWN, "Not tried: it is instance-wide, and borrow_chunking is off.", counts=False
        )
    trial = _ask(bench, "Small chunks", {key: _SMALL_CHUNKS, "chunking.overlap": 0, TOP_N: 3, THRESHOLD: 0})
    whole = fiction.DOCUMENTS["lighthouse.md"]
    sizes = [len(each.text) for each in trial.trace.retrieved or [] if each.doc_id == whole.doc_id]
    if not sizes:
        return check(key, UNKNOWN, "No passage of the longest document was listed.", [trial])
    seen = (
        f"At {_SMALL_CHUNKS}, a document of {len(whole.text)} characters gave passages of up to {max(sizes)}."
    )
    return check(key, "yes" if max(sizes) <= _SMALL_CHUNKS * 1.1 else "no", seen, [trial])


def _prompt(bench: Bench) -> Probe:
    signed = _ask(bench, "A prompt that asks for a mark", {PROMPT: _SIGN})
    if says(signed, _MARK):
        return check(PROMPT, "yes", "The answer held a word that only the prompt asks for.", [signed])
    padded = _ask(bench, "The same prompt, much longer", {PROMPT: _SIGN + _PADDING})
    short, long, trials = signed.trace, padded.trace, [signed, padded]
    if short.tokens and long.tokens and not short.context_cut and count(signed) == count(padded):
        more = long.tokens - short.tokens
        seen = f"The answer did not follow it, and a much longer one took {more:+} tokens."
        if more >= _PADDING_SHOWS > len(long.answer) - len(short.answer):
            return check(PROMPT, "yes", seen, trials)
        if abs(more) < NOISE_TOKENS and long.answer == short.answer:
            return check(PROMPT, "no", seen, trials)
    return check(
        PROMPT, UNKNOWN, "The answer did not follow the prompt. The model may have ignored it.", trials
    )


def _refusal(bench: Bench) -> Probe:
    changed = bench.where_possible(STRICT | {REFUSAL: _MARK, MODE: "query"})
    trial = bench.ask("Another refusal text", bench.unseen(fiction.OFF_TOPIC), changed)
    if says(trial, _MARK):
        return check(REFUSAL, "yes", "It refused with the new text.", [trial])
    old = is_refusal(trial.trace.answer, bench.settings.generation.refusal_response)
    return check(REFUSAL, "no" if old else UNKNOWN, f"Given another text, it said {quoted(trial)}", [trial])


def _temperature(cold: Sequence[SpikeTrial], hot: Sequence[SpikeTrial]) -> Probe:
    at_0, at_1 = different_answers(cold), different_answers(hot)
    seen = f"Different answers in {len(cold)} repeats: {at_0} at 0, and {at_1} at 1."
    return check(TEMPERATURE, "yes" if at_0 == 1 < at_1 else UNKNOWN, seen, [*cold, *hot])


def read_back(bench: Bench) -> Probe:
    name = "Reading back"
    if bench.not_kept:
        first = bench.not_kept[0]
        return Probe(name=name, answer="no", seen=first.trace.error or "", trials=[first.number])
    if bench.settings.kind == "anythingllm":
        return check(name, "yes", "Each workspace read back every setting and document.", bench.trials[:1])
    seen = "The built-in system takes them straight from params.yaml."
    return check(
        name, UNKNOWN, seen if bench.fictional else "Not tried: ragaudit cannot read them.", counts=False
    )


def settings(bench: Bench, cold: Sequence[SpikeTrial], hot: Sequence[SpikeTrial]) -> SpikeFinding:
    checks = _retrieval(bench)
    # An application might index all of its documents again.
    checks += [_chunking(bench)] if bench.fictional else []
    checks += [_prompt(bench)] if bench.can_set(PROMPT) else []
    checks += [_refusal(bench)] if bench.can_set(REFUSAL) else []
    checks += [_temperature(cold, hot)] if hot else []
    if not checks:
        seen = (
            f"It is sent none of {TOP_N}, {THRESHOLD}, {TEMPERATURE} and {PROMPT}, so there was none to try."
        )
        checks.append(check("Settings take effect", UNKNOWN, seen))
    tried = {each.name for each in checks} | {MODE, "chunking.overlap"}
    if others := [key for key in bench.settings.given() if key not in tried and bench.can_set(key)]:
        checks.append(check("Other settings", UNKNOWN, f"Not tried: {', '.join(others)}.", counts=False))
    return conclude("settings", [read_back(bench), *checks])


def control(bench: Bench) -> SpikeFinding:
    """Known from params.yaml and the system's interface, since no experiment shows what cannot be set."""
    name, given = "What can be set", bench.settings.given()
    if bench.is_extractive:
        return conclude(
            "control", [check(name, "yes", "All is in params.yaml, and no language model is used.")]
        )
    if bench.settings.kind == "anythingllm":
        seen = (
            "Its API has no seed. The embedder, chunking, context window, longest answer and prompt "
            "variables are instance-wide."
        )
        return conclude("control", [check(name, "no", seen)])
    missing = [key for key in (TEMPERATURE, TOP_N, THRESHOLD, PROMPT) if not bench.can_set(key)]
    missing += ["a seed"] * (not any(key.endswith("seed") and bench.can_set(key) for key in given))
    if missing:
        return conclude(
            "control", [check(name, "no", f"As params.yaml stands, it is not sent {', '.join(missing)}.")]
        )
    seen = (
        "It is sent a temperature, a seed, a prompt and retrieval settings. What else it uses cannot be seen."
    )
    return conclude("control", [check(name, UNKNOWN, seen)])
