from dashboard.failures.observed_modes import show_observed_modes
from dashboard.parts.frame import empty_state, section, start_page
from dashboard.parts.links import Links, follow_links
from dashboard.parts.out_of_date import warn_if_out_of_date
from dashboard.parts.runs import all_runs, pick_runs, run_address, short_names
from dashboard.parts.text import notice, show
from ragaudit.evaluators.failures import describe_mode, in_pipeline_order
from ragaudit.experiments.results import judge_standings
from ragaudit.views.bars import count_chart
from ragaudit.views.markup import block, prose, table
from ragaudit.views.settled import settled
from ragaudit.views.traces import UNDECIDED

project = start_page("Failures", "Where each run first went wrong. A failing trace is counted once.")
listing = all_runs(project)
runs = settled(pick_runs(listing))
warn_if_out_of_date(runs)
names = short_names(listing, runs)
modes = in_pipeline_order(mode for run in runs for mode in run.scoring.failures)
# For each row: its mode, title and definition, and each run's count.
rows = [(mode, *describe_mode(mode), [run.scoring.failures.get(mode, 0) for run in runs]) for mode in modes]
if any(undecided := [run.scoring.undecided for run in runs]):
    meaning = "Neither a failure nor fine: an offline rule could not tell. Label them, or name a model."
    rows.append(("undecided", UNDECIDED, meaning, undecided))

section(
    "Attributed by rule",
    "From the retrieval metrics and the judges' verdicts. Open a count to read its traces.",
)
if rows:
    follow_links()
    to_traces = [Links({"run": run_address(run)}, "traces") for run in runs]
    cells = (
        [
            [block(title, tag="b"), block(definition, "muted")],
            *(
                links.to(f"{count:,} of {run.scoring.traces:,}", "unbroken", mode=mode) if count else ""
                for links, run, count in zip(to_traces, runs, counts, strict=True)
            ),
        ]
        for mode, title, definition, counts in rows
    )
    bars = {name: {title: counts[place] for _, title, _, counts in rows} for place, name in enumerate(names)}
    show(table(["Failure mode", *names], cells))
    show(count_chart(bars, "Traces"))
else:
    empty_state("No evaluator found a failure", "Read traces on the Error analysis page: they may miss some.")
for name, run in zip(names, runs, strict=True):
    if run.scoring.unjudged:
        notice(f"{name}: {run.scoring.unjudged:,} of {run.scoring.traces:,} could not be judged.", "warn")
show([block(prose(line), "muted") for line in judge_standings(runs)])

show_observed_modes(project)
