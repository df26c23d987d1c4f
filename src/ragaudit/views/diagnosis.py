"""A diagnosis in words, for the terminal and the dashboard."""

from ragaudit.core.errors import counted
from ragaudit.evaluators.metrics import title
from ragaudit.models.spend import calls, dollars
from ragaudit.tuning.diagnosis.records import Diagnosis, DiagnosisCost, Effect, MeasuredOn, Remedy, Topic
from ragaudit.views.markup import Tone

MEASURED_ON: dict[MeasuredOn, str] = {
    "system": "measured on your system",
    "traces": "worked out from your system's traces",
    "reference": "measured only on our reference",
}
TONES: dict[str, Tone] = {"helps": "good", "worse": "bad"}
TOGETHER = "They were chosen on these cases, and may help less on others. Check: `ragaudit final held-out`."


def estimate_text(estimate: DiagnosisCost) -> str:
    parts = [f"{counted(estimate.system_calls, 'question')} to your system, at its own cost"] * bool(
        estimate.system_calls
    )
    parts += [
        f"{calls(each.calls)} to {each.model} (about {each.tokens:,} tokens, {dollars(each.cost_usd)})"
        for each in estimate.models
    ]
    return f"up to {' and '.join(parts)}"


def headline(diagnosis: Diagnosis) -> str:
    more = f", and {diagnosis.undecided:,} more may" * bool(diagnosis.undecided)
    return (
        f"{diagnosis.variant}: {diagnosis.failures:,} of {counted(diagnosis.cases, 'dev case')} fail{more}."
    )


def nothing_found(diagnosis: Diagnosis) -> str:
    some = " Some experiments could not be made." if diagnosis.not_tried and diagnosis.failures else ""
    return f"No change was shown to help on these cases.{some}"


def effect_text(effect: Effect, at_most: bool = False) -> str:
    undecided = f", {len(effect.undecided):,} undecided" * bool(effect.undecided)
    return (
        f"{title(effect.metric)} {'at most ' * at_most}{effect.change}: {len(effect.recovered):,} recovered, "
        f"{len(effect.lost):,} lost{undecided}, of {effect.change.n:,}"
    )


def effects(remedy: Remedy) -> list[str]:
    lines = [effect_text(remedy.effect, remedy.at_most)]
    if remedy.answers and (remedy.at_most or remedy.answers.metric != remedy.effect.metric):
        lines.append("With this setting: " * remedy.at_most + effect_text(remedy.answers))
    return lines


def removes(remedy: Remedy) -> str:
    return f"{'at most' if remedy.at_most else 'about'} {counted(round(remedy.failures_removed), 'failure')}"


def price(remedy: Remedy) -> str:
    tokens = (
        "tokens not measured"
        if remedy.added_tokens is None
        else f"{remedy.added_tokens:+,} tokens a question"
    )
    latency = "latency not measured" if remedy.added_latency_s is None else f"{remedy.added_latency_s:+.2f} s"
    return f"{tokens}, {latency}"


def how_to_try(remedy: Remedy) -> str:
    return "Try" if remedy.settings else "Make that change, then"


def remarks(diagnosis: Diagnosis, topic: Topic) -> list[str]:
    """What was learnt besides the remedies, and what could not be tried."""
    return [each.text for each in diagnosis.notes if each.topic == topic] + [
        f"{'Failed' if each.failed else 'Not tried'}. {each.reason}"
        for each in diagnosis.not_tried
        if each.topic == topic
    ]


def moved(effect: Effect) -> list[tuple[str, Tone, list[str]]]:
    return [
        ("recovered", "good", effect.recovered),
        ("lost", "bad", effect.lost),
        ("undecided", "info", effect.undecided),
    ]
