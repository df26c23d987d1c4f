import streamlit as st

from dashboard.parts.frame import section, start_page, stop_empty
from dashboard.parts.text import show
from ragaudit.sabotage.matrix import LEGEND, load_matrix
from ragaudit.views.markup import block, table, tiles
from ragaudit.views.sabotage import matrix_table

project = start_page("Sabotage", "Would the evals notice? The system and its traces are broken on purpose.")
matrix = load_matrix(project)
if matrix is None:
    stop_empty(
        "Nothing has been sabotaged yet",
        "Run `ragaudit sabotage` after `dvc repro`. It calls no model unless you add `--spend`.",
    )
if not matrix.is_current(project):
    stop_empty(
        f"The sabotage of {matrix.measured_at[:10]} is out of date",
        "The system, its cases, the judges or the gate have changed since. Run `ragaudit sabotage` again.",
    )

caught, slipped = matrix.named("caught"), matrix.named("slipped through")
alarms, undecided = matrix.named("false alarm"), matrix.named("cannot decide")
show(
    tiles(
        [
            ("Caught", f"{len(caught)} of {matrix.tried(harmful=True)}", "breakages that harm answers"),
            ("Slipped through", str(len(slipped)), ", ".join(slipped)),
            (
                "False alarms",
                f"{len(alarms)} of {matrix.tried(harmful=False)}",
                ", ".join(alarms) or "harmless changes",
            ),
            ("Cannot decide", str(len(undecided)), ", ".join(undecided)),
            ("Dev cases", f"{matrix.cases:,}", f"{matrix.variant}, on {matrix.measured_at[:10]}"),
        ]
    )
)

section("Breakages", f"{LEGEND} A tinted count fails the gate.")
show(matrix_table(matrix, harmful=True), block(matrix.footing, "muted"))
section("Harmless changes", "These must trip nothing.")
show(matrix_table(matrix, harmful=False))

if skipped := [[row.title, block(row.reason, "text")] for row in matrix.rows if row.reason]:
    section("Not run")
    show(table(["Change", "Why"], skipped))

if with_examples := {row.title: row for row in matrix.rows if row.examples}:
    section(
        "Cases to read", "Damage that no evaluator noticed, and harmless changes that one took for damage."
    )
    chosen = with_examples[st.selectbox("Change", list(with_examples))]
    show(
        table(
            ["Case", "Question", "Answer", "Changed answer"],
            (
                [block(text, "text") for text in (each.case_id, each.question, each.before, each.after)]
                for each in chosen.examples
            ),
        )
    )
