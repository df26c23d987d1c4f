import streamlit as st

from dashboard.parts import address
from dashboard.parts.frame import section, start_page, stop_empty
from dashboard.parts.text import notice, show
from ragaudit.sabotage.matrix import LEGEND, BreakageResult, load_matrix
from ragaudit.views.explanations import explanations
from ragaudit.views.markup import Content, block, prose, table, tiles
from ragaudit.views.sabotage import (
    matrix_table,
    meaning_and_advice,
    needs_attention,
    outcome_badge,
    worst_first,
)


def finding_card(alike: list[BreakageResult]) -> Content:
    meaning, advice = meaning_and_advice(alike[0])
    changes = (
        block(
            [
                outcome_badge(row),
                block(f" {row.title} ", tag="b"),
                block(row.description, "muted", tag="span"),
            ]
        )
        for row in alike
    )
    to_do = block([block("What to do: ", tag="b"), prose(advice)])
    return block([changes, block(meaning, "text", "meaning"), to_do], "card")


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

rows = {row.name: row for row in worst_first(matrix)}
# Changes with the same meaning and advice share a card.
alike: dict[tuple[str, str], list[BreakageResult]] = {}
for row in filter(needs_attention, rows.values()):
    alike.setdefault(meaning_and_advice(row), []).append(row)
if alike:
    section("What needs attention")
    show(map(finding_card, alike.values()))
else:
    notice("Nothing that was tried slipped through, and no harmless change tripped the gate.", "good")

section("Cases to read", "Damage that no evaluator noticed, and harmless changes that one took for damage.")
worth_reading = (name for name, row in rows.items() if row.examples or row.outcome == "slipped through")
name = st.selectbox(
    "Change",
    rows,
    format_func=lambda name: f"{rows[name].title}: {rows[name].outcome}",
    **address.choice("change", rows, next(worth_reading, None)),
)
address.pin(change=name)
if not needs_attention(chosen := rows[name]):
    show(finding_card([chosen]))
examples = [
    [block(text, "text") for text in (each.case_id, each.question, each.before, each.after)]
    for each in chosen.examples
]
header = ["Case", "Question", "Answer", "Changed answer"]
show(table(header, examples) if examples else block("This change left no such case.", "muted"))

section("Breakages", f"{LEGEND} A tinted count fails the gate.")
show(matrix_table(matrix, harmful=True), block(matrix.footing, "muted"))
with st.expander("What each metric means"):
    show(explanations(matrix.metrics))
section("Harmless changes", "These must trip nothing.")
show(matrix_table(matrix, harmful=False))

if skipped := [[row.title, block(row.reason, "text")] for row in matrix.rows if row.reason]:
    section("Not run")
    show(table(["Change", "Why"], skipped))
