"""The two sides, and the record of final measurements."""

from collections import Counter

from dashboard.dataset.plan import in_words
from dashboard.dataset.state import State
from dashboard.parts.frame import empty_state, section
from dashboard.parts.text import notice, show
from ragaudit.dataset.heldout import use_in_words
from ragaudit.experiments.results import workspace
from ragaudit.pipeline.heldout import heldout_uses, measurements_here
from ragaudit.views.markup import block, table
from ragaudit.views.runs import metric_table
from ragaudit.views.summary import headline_metrics

SHOWN_MEASUREMENTS = 4


def _sides(state: State) -> None:
    section(
        "Sides",
        "A case keeps its side, unless a held-out question turns out to have been seen. Commit "
        "`data/splits/` and `data/seen/` so that every clone has the same sides.",
    )
    counts = Counter(
        (case.dimensions.get("question_type", "answerable" if case.answerable else "unanswerable"), side)
        for side in ("dev", "heldout")
        for case in state.dataset.cases(side)
    )
    rows = [
        [in_words(kind), f"{counts[kind, 'dev']:,}", f"{counts[kind, 'heldout']:,}"]
        for kind in sorted({kind for kind, _ in counts})
    ]
    if checks := workspace(state.project).checks:
        rows.append(["SHA-256 at the last run", *(each[:16] for each in checks.sha256.values())])
    show(table(["Question type", "Dev", "Held-out"], rows))
    if unsettled := sum(not entry.settled for entry in state.dataset.included):
        notice(f"This includes new cases ({unsettled:,}), whose sides are settled by the next `dvc repro`.")


def _measurements(state: State) -> None:
    section("Final measurements", "Only totals are shown: held-out traces stay out of sight.")
    measurements, uses = measurements_here(state.project), heldout_uses(state.project)
    if not uses:
        empty_state(
            "The held-out cases have never been run",
            "When you have finished tuning on dev, run `ragaudit final held-out`.",
        )
        return
    if not measurements:
        empty_state(
            "No measurement on this branch",
            f"The held-out cases were run on another branch or worktree, so the next is use {uses + 1}.",
        )
        return
    notice(use_in_words(uses), "info" if uses == 1 else "warn")
    latest = measurements[-SHOWN_MEASUREMENTS:]
    runs = [each.as_run(state.project) for each in latest]
    metrics = list(dict.fromkeys(metric for run in runs for metric in headline_metrics(run)))
    show(metric_table(runs, [f"Use {each.use}: {each.variant}" for each in latest], metrics))
    record = (
        [
            str(each.use),
            each.at.replace("T", " ")[:16],
            each.author.name,
            each.variant,
            f"{each.cases:,} of {each.heldout:,}",
            block(each.manifest.config_hash[:12], tag="code"),
        ]
        for each in reversed(measurements)
    )
    show(table(["Use", "When (UTC)", "Who", "Variant", "Cases", "Configuration"], record))


def split_tab(state: State) -> None:
    _sides(state)
    _measurements(state)
