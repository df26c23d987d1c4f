"""The project's logs and their summary, loaded once for all tabs, and the choices that every view shares."""

from collections.abc import Iterable
from dataclasses import dataclass

import streamlit as st

from dashboard.parts import address
from dashboard.parts.frame import stop_empty
from ragaudit.config.params import load_config
from ragaudit.core.records import Expectation
from ragaudit.dataset.seen import record_seen
from ragaudit.production.opening import project_logs
from ragaudit.production.store import Logs
from ragaudit.production.summary import LogFindings, LogSummary, project_summary, summary_stamp
from ragaudit.production.traffic import Traffic
from ragaudit.storage.project import Project

ALL = "All traffic"
_CHOICES = ("view", "metric", "slice", "days", "show", "trace", "id")


@dataclass(frozen=True)
class ProductionState:
    project: Project
    logs: Logs
    summary: LogSummary
    stamp: str

    @property
    def traffic(self) -> Traffic:
        return self.summary.traffic

    @property
    def findings(self) -> LogFindings:
        return self.summary.findings

    def seen(self, questions: Iterable[str | Expectation]) -> None:
        """What a person has read is never held out later."""
        record_seen(self.project, questions)


@st.cache_resource(max_entries=1, show_spinner="Finding topics and changes")
def _summary(_logs: Logs, _project: Project, stamp: str) -> LogSummary:
    return project_summary(_logs, _project)


def load_state(project: Project) -> ProductionState:
    logs = project_logs(project, load_config(project))
    if not logs.folder.parts():
        stop_empty(
            "No production logs yet",
            "Bring in an export with `ragaudit import FILE`, or list it under `production.logs` in "
            "params.yaml. Then run `dvc repro`. Each row needs a time, a question and an answer.",
        )
    stamp = " ".join(summary_stamp(logs, project))
    return ProductionState(project, logs, _summary(logs, project, stamp), stamp)


def go(view: str, **choices: str | None) -> None:
    address.write(**dict.fromkeys(_CHOICES) | {"view": view} | choices)


def pick_slice(state: ProductionState, name: str = "slice") -> str:
    """'' for all the traffic."""
    options = [ALL, *state.traffic.slices]
    chosen = st.selectbox("Slice", options, **address.choice(name, options, clears=["trace"]))
    return "" if chosen == ALL else chosen


def pick_days(name: str = "days", default: str = "") -> str:
    arguments = address.bound(name, address.read(name, default), ["trace"], typed=True)
    return st.text_input("Days", placeholder="All, or FIRST..LAST as YYYY-MM-DD", **arguments).strip()
