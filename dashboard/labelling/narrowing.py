"""The estimated true rate as labels come in, and how many more would narrow it."""

from math import ceil

import streamlit as st

from dashboard.parts.frame import section
from dashboard.parts.text import show
from ragaudit.core.errors import counted
from ragaudit.experiments.progress import LabellingProgress
from ragaudit.labels.true_rate import Corrected
from ragaudit.views.markup import block, interval_bar, table

MARGINS = (0.1, 0.07, 0.05, 0.03)


def _needed(rate: Corrected, margin: float, labels: int) -> str:
    more = rate.labels_for(2 * margin)
    if more is None:
        return f"Labels cannot narrow it below ±{rate.narrowest / 2:.2f}. That takes more cases."
    if not more:
        return "The interval is that narrow."
    # The queue also draws from the other runs.
    more = ceil(more * max(1, labels / rate.drawn) if rate.drawn else more)
    return f"About {counted(more, 'more label')}."


def show_narrowing(progress: LabellingProgress) -> None:
    rates = progress.narrowing()
    labels = max(rates, default=0)
    section("Estimated true rate", f"Of {progress.subject}, with its 95% interval.")
    if not rates or rates[labels].estimate is None:
        show(block("It appears once 10 or so of its newest answers have a label from here.", "muted"))
        return
    rows = [
        [
            f"{count:,}",
            interval_bar(each.low, each.value, each.high),
            str(each),
            f"±{(each.high - each.low) / 2:.2f}",
        ]
        for count, rate in rates.items()
        if (each := rate.estimate)
    ]
    show(
        table(["Labels", "From 0 to 1", "Rate", "Margin"], rows),
        block(f"From {rates[labels].basis}.", "muted"),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        margin = st.segmented_control(
            "Wanted margin, ±",
            MARGINS,
            default=0.05,
            required=True,
            format_func=lambda each: f"{each:.2f}",
            key="margin",
        )
        show(block(_needed(rates[labels], margin, labels), "text"))
