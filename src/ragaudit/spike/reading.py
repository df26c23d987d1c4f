"""What the experiments read from their trials."""

from collections.abc import Sequence

from ragaudit.core.secrets import excerpt
from ragaudit.spike.findings import UNKNOWN, Probe, SpikeTrial, YesOrNo

TOP_N, THRESHOLD = "retrieval.top_n", "retrieval.similarity_threshold"
TEMPERATURE, MODE = "llm.temperature", "generation.mode"
PROMPT, REFUSAL = "generation.system_prompt", "generation.refusal_response"
# With one passage at most, because AnythingLLM lets a wholly unrelated one pass any threshold.
STRICT = {THRESHOLD: 0.99, TOP_N: 1}
# More than two wordings of one question differ by, and fewer than any message adds.
NOISE_TOKENS = 20


def check(
    name: str, answer: YesOrNo, seen: str, trials: Sequence[SpikeTrial] = (), counts: bool = True
) -> Probe:
    """A trial that failed shows nothing, whatever its empty answer looks like."""
    if failed := next((trial for trial in trials if trial.trace.error), None):
        answer, seen = UNKNOWN, f"Trial {failed.number} failed: {failed.trace.error}"
    return Probe(name=name, answer=answer, seen=seen, trials=[each.number for each in trials], counts=counts)


def count(trial: SpikeTrial) -> int:
    return len(trial.trace.retrieved or [])


def different_answers(trials: Sequence[SpikeTrial]) -> int:
    return len({trial.trace.answer for trial in trials})


def says(trial: SpikeTrial, word: str) -> bool:
    return word.casefold() in trial.trace.answer.casefold()


def quoted(trial: SpikeTrial) -> str:
    answer = excerpt(trial.trace.answer)
    return f'"{answer[:120]}{"..." * (len(answer) > 120)}"'
