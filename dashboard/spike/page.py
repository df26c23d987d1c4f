import orjson
import streamlit as st

from dashboard.parts import address
from dashboard.parts.frame import empty_state, section, start_page
from dashboard.parts.text import notice, show
from ragaudit.config.params import load_config
from ragaudit.core.errors import out_of
from ragaudit.spike.findings import QUESTIONS, Probe, SpikeFinding, SpikeTrial, load_spikes
from ragaudit.spike.standing import asked_held_out, why_outdated
from ragaudit.views.markup import Content, Tone, badge, block, field, prose, table
from ragaudit.views.passages import passages
from ragaudit.views.spike import advice, meaning, worst_first

TONES: dict[str, Tone] = {"yes": "good", "no": "bad", "could not tell": "warn"}


def check_line(check: Probe) -> Content:
    trials = f" Trials: {', '.join(map(str, check.trials))}." if check.trials else ""
    label = badge(check.answer, TONES[check.answer] if check.counts else "neutral")
    return block([block([label, " ", check.name]), block(check.seen + trials, "text", "muted")], "passage")


def finding_card(number: int, finding: SpikeFinding, *, with_checks: bool = True) -> Content:
    heading = [badge(finding.answer, TONES[finding.answer]), block(f" {number}. {finding.question}", tag="b")]
    checks: Content = list(map(check_line, finding.checks))
    if not (to_do := advice(finding)):
        checks = block([block("Checks", "muted", tag="summary"), checks], tag="details")
    words = [
        block(meaning(finding), "meaning"),
        block([block("What to do: ", tag="b"), prose(to_do)]) if to_do else "",
    ]
    return block([heading, words, checks if with_checks else ""], "card")


def as_json(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def show_trial(trial: SpikeTrial) -> None:
    trace = trial.trace
    changed = "\n".join(f"{key}: {value}" for key, value in trial.changed.items())
    asked = [
        field("Question", trace.question),
        field("Settings changed", changed or "None"),
        field("Session", trial.session),
        field("Error", trace.error) if trace.error else field("Answer", trace.answer),
    ]
    cards = []
    for exchange in trial.exchanges:
        request = exchange.request
        title = f"{request['method']} {request['url']}: {exchange.status}" if "url" in request else "The call"
        parts = [
            field("Request", as_json(request), "passage"),
            field("Reply", as_json(exchange.reply), "passage"),
        ]
        cards.append(block([block(title, tag="summary"), parts], "card", tag="details"))
    show(block([block(asked), block("" if trace.error else passages(trace.retrieved, []))], "halves"), cards)


project = start_page(
    "Spike", "How the system really behaves, found by experiment before any evaluation rests on it."
)
spikes = {spike.variant: spike for spike in load_spikes(project)}
if not spikes:
    empty_state(
        "No spike yet",
        "Run `ragaudit spike`. It asks the system in params.yaml about 25 questions, and keeps each request "
        "and reply here.",
    )
    show(table(["What a spike finds out"], ([question] for question in QUESTIONS.values())))
    st.stop()
spike = spikes[
    st.selectbox("Variant", spikes, width=320, **address.choice("variant", spikes, clears=["trial"]))
]
findings = worst_first(spike.findings)
numbers = {each.key: number for number, each in enumerate(spike.findings, 1)}
with st.spinner("Asking the system for its version"):
    outdated = why_outdated(project, load_config(project), spike)
if outdated:
    notice(outdated, "warn")
if asked_held_out(project, spike):
    # One answer may repeat another, and a check may quote it, so none is shown.
    notice(
        "This spike asked a held-out question, so its answers are hidden. Run `ragaudit spike` again.", "warn"
    )
    show(finding_card(numbers[each.key], each, with_checks=False) for each in findings)
    st.stop()
for problem in spike.problems:
    notice(problem, "bad")

doubts = [each for each in findings if each.answer != "yes"]
attention = out_of(len(doubts), len(findings), "finding", "needs", "need")
show(
    block(f"{attention} attention." if doubts else "The system behaves as an evaluation assumes.", "large"),
    block(f"{spike.description}, on {spike.measured_at[:10]}. Yes is always the good answer.", "muted"),
    (finding_card(numbers[each.key], each) for each in findings),
)

if trials := {str(trial.number): trial for trial in spike.trials}:
    section("Trials", "Each question as it was put, with its requests and replies. Keys are removed.")
    telling = (str(number) for each in doubts for check in each.deciding for number in check.trials)
    chosen = st.selectbox(
        "Trial",
        trials,
        format_func=lambda number: f"{number}. {trials[number].purpose}",
        **address.choice("trial", trials, next(telling, None)),
    )
    address.pin(variant=spike.variant, trial=chosen)
    show_trial(trials[chosen])
