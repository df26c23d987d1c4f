import streamlit as st

from dashboard.diagnose.curves import recall_chart, threshold_chart
from dashboard.parts import address
from dashboard.parts.frame import section, start_page, stop_empty
from dashboard.parts.text import notice, show
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.results import workspace
from ragaudit.tuning.diagnosis.records import QUESTIONS, Diagnosis, Remedy, diagnosed_variants, diagnosis_file
from ragaudit.views import diagnosis as words
from ragaudit.views.bars import interval_chart
from ragaudit.views.markup import Content, badge, block, prose, table
from ragaudit.views.traces import outcome

MOST_CASES = 200


def measured(remedy: Remedy) -> Content:
    return badge(
        words.MEASURED_ON[remedy.measured_on], "warn" if remedy.measured_on == "reference" else "neutral"
    )


def card(rank: int, remedy: Remedy) -> Content:
    return block(
        [
            block([f"{rank}. {remedy.change} ", badge(f"removes {words.removes(remedy)}", "good")], "large"),
            [block(line) for line in words.effects(remedy)],
            block([measured(remedy), f" Price: {words.price(remedy)}. {remedy.note}"], "muted", "text"),
            block([f"{words.how_to_try(remedy)}: ", block(remedy.command, tag="code")], "text"),
        ],
        "card",
    )


project = start_page("Diagnose", "What limits the system, and what each change would gain on the dev cases.")
if not (variants := diagnosed_variants(project)):
    stop_empty(
        "Nothing has been diagnosed yet",
        "Run `ragaudit diagnose` after `dvc repro`. It calls nothing unless you add `--spend`.",
    )
variant = st.selectbox(
    "Variant", variants, width=300, **address.choice("variant", variants, clears=["change"])
)
address.pin(variant=variant)
diagnosis = Diagnosis.load(project.root / diagnosis_file(variant))
if not diagnosis.is_current(project):
    stop_empty(
        f"The diagnosis of {diagnosis.measured_at[:10]} is out of date",
        f"The system, cases or judges have changed. Run `ragaudit diagnose --variant {variant}`.",
    )

show(block(words.headline(diagnosis), "large"), [card(*each) for each in enumerate(diagnosis.remedies, 1)])
if not diagnosis.remedies:
    notice(words.nothing_found(diagnosis))
if not (diagnosis.spent or diagnosis.estimate.is_free):
    notice(
        f"To try the rest, add `--spend`. It would make {words.estimate_text(diagnosis.estimate)}.", "warn"
    )
show(block(diagnosis.judges, "muted"))

if together := diagnosis.together:
    section(
        "Together", words.TOGETHER if together.metrics else "Not run, because it would have cost something."
    )
    show(block(block(together.command, tag="code"), "text"))
    if rows := [[title(name), str(old), str(new)] for name, (old, new) in together.metrics.items()]:
        show(table(["Metric", "Now", "With these changes"], rows))
if diagnosis.sweep:
    show(block(["To find the best mix: ", block(diagnosis.sweep, tag="code")], "text"))

for topic, question in QUESTIONS.items():
    section(question)
    if tried := [each for each in (*diagnosis.remedies, *diagnosis.others) if each.topic == topic]:
        show(
            table(
                ["Change", "Finding", "Effect", "How"],
                (
                    [
                        each.change,
                        badge(each.finding, words.TONES.get(each.finding, "neutral")),
                        [block(line) for line in words.effects(each)],
                        measured(each),
                    ]
                    for each in tried
                ),
            )
        )
    if topic == "depth" and diagnosis.recall_by_k and diagnosis.recall_measured_on:
        show(block(f"Recall by k, {words.MEASURED_ON[diagnosis.recall_measured_on]}.", "muted"))
        recall_chart(diagnosis.recall_by_k)
    if topic == "model" and diagnosis.by_passages:
        show(block("The share of answerable cases with no failure, by what the model was given.", "muted"))
        show(interval_chart({"No failure": diagnosis.by_passages}))
    if topic == "threshold" and diagnosis.thresholds:
        threshold_chart(diagnosis.thresholds)
    for line in words.remarks(diagnosis, topic):
        show(block(prose(line), "text"))

changes = {each.name: each for each in (*diagnosis.remedies, *diagnosis.others)}
if changes:
    section("The cases", "Each as the system answers it now.")
    name = st.selectbox(
        "Change",
        list(changes),
        format_func=lambda each: changes[each].change,
        **address.choice("change", changes),
    )
    effect = changes[name].effect
    scores = {each.case_id: each for each in reversed(workspace(project).run(variant).scores)}
    listed = [
        [
            badge(how, tone),
            block(case, "text"),
            block(scores[case].question, "text"),
            outcome(scores[case]),
        ]
        for how, tone, cases in words.moved(effect)
        for case in cases[:MOST_CASES]
        if case in scores
    ]
    show(
        table([title(effect.metric), "Case", "Question", "Now"], listed) if listed else "It changed no case."
    )
    if any(len(cases) > MOST_CASES for *_, cases in words.moved(effect)):
        show(block(f"The first {MOST_CASES} of each. {diagnosis_file(variant)} has all of them.", "muted"))
