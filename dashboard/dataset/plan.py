"""The plan beside the dataset, and drafting."""

import streamlit as st

from dashboard.dataset.state import State
from dashboard.parts.frame import section
from dashboard.parts.text import notice, show
from ragaudit.config.dataset import UNANSWERABLE_TYPES
from ragaudit.core.errors import counted
from ragaudit.dataset.drafts import DraftReport
from ragaudit.dataset.plan import Coverage, Cuts, coverage, tally
from ragaudit.dataset.summary import drafting_summary
from ragaudit.experiments.results import workspace
from ragaudit.storage.project import DRAFT
from ragaudit.views.markup import Content, badge, block, table


def in_words(name: str) -> str:
    return name.replace("_", " ")


def _row(each: Coverage) -> list[Content]:
    actual = f"{each.count / each.total:.0%}" if each.total else "–"
    missing = badge(f"{each.missing:,} missing", "warn") if each.missing else ""
    kind = block(" unanswerable", "muted", tag="span") if each.value in UNANSWERABLE_TYPES else ""
    return [[in_words(each.value), kind], f"{each.target:.0%}", actual, f"{each.count:,}", missing]


def _dimensions(state: State) -> None:
    included = state.dataset.included
    cuts = Cuts(state.dataset.locator.corpus, state.config.system(state.config.baseline))
    plan = coverage(state.config.dataset.targets, tally((entry.checked for entry in included), cuts))
    columns = st.columns(2, gap="large")
    heights = [0, 0]
    for name, values in plan.items():
        shortest = heights.index(min(heights))
        heights[shortest] += len(values) + 2
        with columns[shortest]:
            show(
                table([in_words(name).capitalize(), "Target", "Actual", "Cases", ""], map(_row, values)),
                block(f"Of {counted(values[0].total, 'case')} with this dimension.", "muted"),
            )


def _boundaries(state: State) -> None:
    rows = []
    for variant, system in state.config.variants.items():
        cuts = Cuts(state.dataset.locator.corpus, system)
        measured = list(filter(None, (cuts.boundary(entry.checked) for entry in state.dataset.included)))
        if measured:
            crossing = measured.count("crosses")
            rows.append(
                [
                    variant,
                    f"{cuts.chunking.size:,} characters, overlap {cuts.chunking.overlap:,}",
                    f"{crossing / len(measured):.0%} ({crossing:,} of {len(measured):,})",
                    badge("estimate: the system's own cuts are unknown", "warn")
                    if cuts.estimate
                    else "measured",
                ]
            )
    if rows:
        section("Chunk boundaries", "A case crosses when no one chunk holds the whole of one of its quotes.")
        show(table(["Variant", "Chunking", "Cases that cross", ""], rows))


def _drafting(state: State) -> None:
    section("Drafting")
    content = workspace(state.project).read(DRAFT)
    report = DraftReport.parse(content, DRAFT) if content else DraftReport()
    if not state.config.dataset.draft.model:
        notice(
            "No model is named, so nothing is drafted. To fill the gaps, set `dataset.draft.model` in "
            "params.yaml and run `dvc repro`. Or write and import cases under Add cases."
        )
    elif report.model:
        notice(drafting_summary(report), "warn" if report.short else "info")
    else:
        notice(f"Run `dvc repro` to draft {counted(state.config.dataset.draft.count, 'case')}.")


def plan_tab(state: State) -> None:
    section("Targets", "Set them under `dataset.plan` in params.yaml. Drafts count once they are approved.")
    _dimensions(state)
    _boundaries(state)
    _drafting(state)
