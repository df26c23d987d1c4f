"""What fails in production, where, and since when."""

from pathlib import Path

import streamlit as st

from dashboard.parts import address
from dashboard.parts.frame import start_page
from dashboard.parts.text import show
from dashboard.production.reading import traces_view
from dashboard.production.state import ProductionState, go, load_state
from dashboard.production.tables import cases_view, compare_view, topics_view
from dashboard.production.trends import trends_view
from ragaudit.core.errors import counted, some_of
from ragaudit.production.alerts import Alert
from ragaudit.views.markup import block
from ragaudit.views.production import alert_basis, alert_title, headline

VIEWS = {
    "Trends": trends_view,
    "Topics": topics_view,
    "Compare": compare_view,
    "Traces": traces_view,
    "Cases": cases_view,
}
_AT_FIRST = 3


def show_alert(state: ProductionState, alert: Alert, key: int) -> None:
    words, buttons = st.columns([4, 1], vertical_alignment="center")
    with words:
        text = [block(alert_title(state.traffic, alert), tag="b"), block(alert_basis(alert), "muted")]
        show(block(text, "notice", "text", "info" if alert.mix else "warn" if alert.over else "bad"))
    with buttons.container(horizontal=True):
        trend = {"metric": alert.metric, "slice": alert.slice}
        traces = {"show": alert.metric, "slice": alert.slice, "days": f"{alert.since}..{alert.last}"}
        st.button("Trend", f"trend-{key}", on_click=go, args=("Trends",), kwargs=trend)
        st.button("Traces", f"traces-{key}", on_click=go, args=("Traces",), kwargs=traces)


def show_findings(state: ProductionState) -> None:
    findings = state.findings
    newest = [*reversed(findings.alerts), *reversed(findings.mix_changes)]
    alerts = list(enumerate(sorted(newest, key=lambda each: (bool(each.mix), each.over))))
    for key, alert in alerts[:_AT_FIRST]:
        show_alert(state, alert, key)
    if more := alerts[_AT_FIRST:]:
        with st.expander(counted(len(more), "more change")):
            for key, alert in more:
                show_alert(state, alert, key)
    if uncovered := [each for each in findings.topics if each.uncovered]:
        words, button = st.columns([4, 1], vertical_alignment="center")
        with words:
            names = "; ".join(f"{each.name} ({each.share:.0%} of the traffic)" for each in uncovered[:5])
            show(block([block("Not covered by the corpus: ", tag="b"), names], "notice", "text", "warn"))
        button.button("See the topics", on_click=go, args=("Topics",))


state = load_state(start_page("Production", "What fails in real traffic, where, and since when."))
files = state.logs.folder.state().files
set_aside = sum(each.set_aside for each in files.values())
show(
    block(headline(state.summary), tag="b"),
    block(
        f" From {some_of(Path(name).name for name in files)}. Days are in {state.logs.settings.timezone}."
        + f" Rows set aside: {set_aside:,}." * bool(set_aside),
        "muted",
        tag="span",
    ),
)
view = st.segmented_control(
    "View", VIEWS, required=True, label_visibility="collapsed", **address.choice("view", VIEWS)
)
if view == "Trends":
    show_findings(state)
VIEWS[view](state)
