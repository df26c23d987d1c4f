import streamlit as st

from dashboard.parts import address
from dashboard.parts.frame import link_to, section, start_page, stop_empty
from dashboard.parts.text import notice, show
from dashboard.sweep.charts import cost_chart, race_chart
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.usage import USAGE_FIGURES
from ragaudit.pipeline.inputs import read_inputs
from ragaudit.tuning.sweep_result import Standing, Tried, load_sweeps, value_text
from ragaudit.views.bars import interval_chart
from ragaudit.views.markup import Content, Tone, badge, block, prose, table, tiles
from ragaudit.views.sweep import STANDINGS, SweepText, gap_text

TONES: dict[Standing, Tone] = {"best": "good", "tied": "info", "over a limit": "warn", "failed": "bad"}

project = start_page(
    "Sweep", "Which settings are best? They race on the dev cases, and those behind are dropped."
)
if not (sweeps := {each.id: SweepText(each) for each in load_sweeps(project)}):
    stop_empty(
        "Nothing has been swept yet",
        "Run `ragaudit sweep -S system.retrieval.top_n=2,4,8 --metric hit_rate`. With a retrieval metric it "
        "calls no judge.",
    )
chosen = st.selectbox(
    "Sweep",
    sweeps,
    format_func=lambda each: sweeps[each].label,
    **address.choice("sweep", sweeps, clears=["cost"]),
)
address.pin(sweep=chosen)
text = sweeps[chosen]
sweep, best = text.sweep, text.sweep.best

if changed := [name for name, now in read_inputs(project).inputs.items() if sweep.inputs.get(name) != now]:
    notice(f"Changed since this sweep: {', '.join(changed)}.", "warn")
if best:
    show(
        tiles(
            [
                ("Best setting", text.name(best), sweep.variant),
                (
                    title(sweep.metric),
                    best.measured.figure,
                    f"{best.measured.interval}; {best.measured.counts}",
                ),
                ("Expect on new cases", str(sweep.estimate or "not measurable"), "allowing for the choosing"),
                (
                    "Calls",
                    f"{sweep.calls / sweep.grid_calls:.0%}",
                    f"{sweep.calls:,} of {sweep.grid_calls:,}",
                ),
            ]
        )
    )
    show(
        [block(prose(line) if "`" in line else line, "text") for line in text.rivals],
        [block(prose(line), "muted") for line in (*text.basis, *sweep.notes)],
    )
else:
    notice(text.finding, "bad")


def row(tried: Tried) -> list[Content]:
    cells: list[Content] = [*text.row(tried)]
    cells[len(text.keys)] = [
        badge(STANDINGS[tried.standing], TONES.get(tried.standing, "neutral")),
        [block(said, "muted", "text") for said in (tried.experiment, tried.reason) if said],
    ]
    return cells


def race() -> None:
    race_chart(text)
    show(table(text.header, map(row, sweep.settings)))


def effects() -> None:
    if not best:
        return
    show(
        block(
            "The best setting with one value changed. Each is measured on the cases that it reached.", "muted"
        )
    )
    for key, short in text.keys.items():
        others = [each for each in sweep.neighbours(key) if each.measured.n]
        names = [f"{short}={value_text(each.values[key])}" for each in others]
        chart, figures = st.columns(2, vertical_alignment="center")
        with chart:
            show(interval_chart({"": {n: each.measured for n, each in zip(names, others, strict=True)}}))
        with figures:
            cells = (
                [n, f"{e.cases:,}", gap_text(e.gap) or e.standing] for n, e in zip(names, others, strict=True)
            )
            show(table(["Value", "Cases", "Against the best"], cells))


def costs() -> None:
    reported = (
        name for name in USAGE_FIGURES if any(getattr(each.usage, name, 0) for each in sweep.settings)
    )
    if not (figures := {name: USAGE_FIGURES[name][0] for name in reported}):
        notice("The system reports no cost, tokens, passages or latency.")
        return
    choice = address.choice("cost", figures, sweep.cost_figure)
    cost_chart(text, st.selectbox("Cost", figures, format_func=figures.__getitem__, **choice))


VIEWS = {"The race": race, "Each setting's effect": effects, "Quality against cost": costs}
VIEWS[
    st.segmented_control(
        "View", VIEWS, required=True, label_visibility="collapsed", **address.choice("view", VIEWS)
    )
]()

if best and best.experiment:
    section("Next")
    st.code("\n".join(f"{command}  # {why}" for command, why in text.commands), "bash")
    first, *others = (f"{each}:{sweep.variant}" for each in sweep.experiments)
    link_to("compare", "Compare the finalists", run=first, runs=others, metric=sweep.metric)
