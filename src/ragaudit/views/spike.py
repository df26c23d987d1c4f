"""What each finding of a spike means for an evaluation, and what to do about it."""

from typing import NamedTuple

from ragaudit.spike.findings import SpikeFinding


class _Meaning(NamedTuple):
    of_yes: str
    of_no: str
    to_do: str


_MEANINGS = {
    "api": _Meaning(
        "Runs need no clicks, and can be repeated.",
        "Runs cannot be automated.",
        "Check the system's address and key in params.yaml, or import recorded answers.",
    ),
    "settings": _Meaning(
        "A variant really differs in the settings that it changes.",
        "Variants that differ in this setting may be the same system, so comparing them says nothing.",
        "Check how params.yaml sends the setting, and do not vary it until it takes effect.",
    ),
    "passages": _Meaning(
        "A failure of the search can be told from a failure of the model.",
        "Retrieval metrics and groundedness may be missing, or rest on text that the model never saw.",
        "Have the system return the passages that its model saw, and map them in params.yaml.",
    ),
    "repeatability": _Meaning(
        "A changed answer points to a changed system.",
        "Two runs can differ by chance, with nothing changed.",
        "Set the temperature to 0, turn off any answer cache, or set `system.repeats` above 1.",
    ),
    "empty_retrieval": _Meaning(
        "With nothing to go on, it says so.",
        "It answers from memory, so a failed search can look like a good answer.",
        "Use a mode or prompt that declines, and keep unanswerable cases in the dataset.",
    ),
    "isolation": _Meaning(
        "One case cannot affect the next.",
        "Answers depend on the order of the questions, so the scores cannot be trusted.",
        "Send each question with a session id of its own, or turn the system's memory off.",
    ),
    "control": _Meaning(
        "params.yaml describes all that a run depends on.",
        "Something outside params.yaml can change the answers unseen.",
        "Hold those settings fixed in the system, and give `system.version` a new value when they change.",
    ),
    "history": _Meaning(
        "Conversations are tested as conversations.",
        "Follow-ups are asked without their earlier turns, and will fail for that reason alone.",
        "Pass the history: `{{ history }}` or `{{ messages }}` in the request, or a `history` parameter.",
    ),
}


def meaning(finding: SpikeFinding) -> str:
    words = _MEANINGS[finding.key]
    if finding.answer == "could not tell":
        return f"Not shown either way. If it is no: {words.of_no[0].lower()}{words.of_no[1:]}"
    return words.of_yes if finding.answer == "yes" else words.of_no


def advice(finding: SpikeFinding) -> str | None:
    if finding.answer == "yes":
        return None
    return "Read its checks and trials. " * (finding.answer != "no") + _MEANINGS[finding.key].to_do


def worst_first(findings: list[SpikeFinding]) -> list[SpikeFinding]:
    return sorted(findings, key=lambda each: (not each.is_a_fault, each.answer == "yes", each.answer != "no"))
