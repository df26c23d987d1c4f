"""The report's sections, in the order in which a reader needs them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import orjson
from markupsafe import Markup

from ragaudit import __version__
from ragaudit.dataset.heldout import use_in_words
from ragaudit.evaluators.failures import describe_mode, in_pipeline_order
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.comparison import Comparison, compare_stored
from ragaudit.experiments.results import Run, judge_standings
from ragaudit.pipeline.heldout import heldout_uses, measurements_here
from ragaudit.report.limits import limits
from ragaudit.sabotage.matrix import LEGEND, load_matrix
from ragaudit.views import runs as views
from ragaudit.views.comparison import comparison_table, comparison_words
from ragaudit.views.labels import judge_table, observed_modes
from ragaudit.views.markup import STYLE, Content, block, interval_bar, join, passages, table
from ragaudit.views.sabotage import matrix_table
from ragaudit.views.settled import settled
from ragaudit.views.summary import (
    corrected_by_people,
    headline_metrics,
    main_figure,
    top_failures,
    undecided_advice,
)
from ragaudit.views.traces import question_and_answer, verdicts

EXAMPLES_PER_MODE = 2
WANTED_SENSITIVITY = 0.05

# The policy lets nothing load and no script run, whatever the traces hold.
_PAGE = Markup("""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head><body>{body}</body></html>
""")


def _source(run: Run) -> Markup:
    """The run's name, as a link to its manifest."""
    name = run.variant if run.experiment.kind == "workspace" else run.name
    return Markup('<a href="#{}">{}</a>').format(f"run-{run.manifest.run_id}", name)


def _folded(summary: Content, content: Content) -> Markup:
    return block([block(summary, tag="summary"), content], tag="details")


def _heading(text: str, tag: str = "h2") -> Markup:
    return block(text, tag=tag)


def _bullets(lines: Sequence[Content]) -> Markup:
    return block([block(line, tag="li") for line in lines], tag="ul")


def _pair(comparison: Comparison) -> Content:
    return [_source(comparison.after), " against ", _source(comparison.before)]


def _findings(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Content]:
    project, by_people = run.experiment.project, corrected_by_people([run])[run]
    lines: list[Content] = [[_source(run), f": {top_failures(run)}"]]
    lines += [[_pair(each), f". {comparison_words(each)}"] for each in comparisons]
    if (matrix := load_matrix(project)) and matrix.is_current(project):
        lines.append(f"Sabotage. {matrix.summary}")
    yield _heading("Findings")
    yield _bullets([*lines, *judge_standings([run]), *filter(None, [undecided_advice(run, by_people)])])
    yield views.headline_tiles(run, by_people)


def _heldout(baseline: Run) -> list[Run]:
    project = baseline.experiment.project
    return [each.as_run(project) for each in measurements_here(project)]


def _results(runs: Sequence[Run], comparisons: Sequence[Comparison]) -> Iterator[Content]:
    yield _heading("Results on the dev cases")
    rows: list[list[Content]] = []
    by_people = corrected_by_people(runs)
    for name in headline_metrics(runs[0]):
        said: set[str] = set()
        for index, run in enumerate(each for each in runs if name in each.metrics):
            rate = main_figure(run, name, by_people[run])
            corrected = block(f"Corrected: {rate}", tag="b") if name in by_people[run] else ""
            basis = block(run.measured_by(name), "muted", "unbroken") if name in run.judges else ""
            rows.append(
                [
                    "" if index else block(title(name), tag="b"),
                    _source(run),
                    interval_bar(rate.low, rate.value, rate.high or 0) if rate.low is not None else "",
                    [corrected, block(views.metric_cell(run.metrics[name]), "unbroken")],
                    basis if basis not in said else "",
                ]
            )
            said.add(basis)
    yield table(["Metric", "Run", "From 0 to 1", "Rate, 95% interval and count", ""], rows)
    yield _folded("Every metric", views.metric_table(runs, [*map(_source, runs)], list(runs[0].metrics)))
    for each in comparisons:
        settings = views.parameter_table([each.before, each.after], ["Before", "After"])
        yield _folded(["Case by case: ", _pair(each)], [settings, comparison_table(each, WANTED_SENSITIVITY)])
    project = runs[0].experiment.project
    if final := _heldout(runs[0]):
        yield _heading("Results on the held-out cases")
        yield block(use_in_words(heldout_uses(project)), tag="p")
        uses = zip(measurements_here(project), final, strict=True)
        names = [join([f"Use {each.use}: ", _source(run)]) for each, run in uses]
        yield views.metric_table(final[-4:], names[-4:], headline_metrics(final[-1]))


def _failures(runs: Sequence[Run]) -> Iterator[Content]:
    modes = in_pipeline_order(mode for run in runs for mode in run.scoring.failures)
    yield _heading("Where it fails")
    yield block("Each failing trace is counted once, at the first step that went wrong.", tag="p")
    yield table(
        ["Failure mode", *map(_source, runs)],
        (
            [
                [block(describe_mode(mode)[0], tag="b"), block(describe_mode(mode)[1], "muted")],
                *(f"{run.scoring.failures.get(mode, 0):,} of {run.scoring.traces:,}" for run in runs),
            ]
            for mode in modes
        ),
    )
    for kind, counts in (
        ("Undecided traces", [run.scoring.undecided for run in runs]),
        ("Traces that could not be judged", [run.scoring.unjudged for run in runs]),
    ):
        if any(counts):
            each = [[_source(run), f" {count:,}. "] for run, count in zip(runs, counts, strict=True)]
            yield block([f"{kind}, which are neither a failure nor fine: ", each], tag="p")
    baseline = runs[0]
    traces = baseline.traces()
    if traces is None:
        yield block("No examples are shown, because the traces are not on this machine.", "muted")
    for mode in baseline.scoring.failures if traces else ():
        failing = [score for score in baseline.scores if score.failure == mode]
        examples: list[Content] = []
        for score in failing[:EXAMPLES_PER_MODE]:
            trace = (traces or {})[score.id]
            left = block([question_and_answer(trace), verdicts(score, baseline)])
            right = block(passages(trace.retrieved, trace.evidence))
            examples += [block([f"{score.case_id} in ", _source(baseline)]), block([left, right], "sides")]
        yield _folded(f"Examples: {describe_mode(mode)[0]}", examples)
    if observed := observed_modes(baseline.experiment.project):
        yield [_heading("Found by reading traces", "h3"), observed]


def _trust(run: Run) -> Iterator[Content]:
    project = run.experiment.project
    yield [_heading("How far to trust the judges"), judge_table(run)]
    if (matrix := load_matrix(project)) and matrix.is_current(project):
        tables = [matrix_table(matrix, harmful=True), matrix_table(matrix, harmful=False)]
        yield _folded("Sabotage: would the evals notice?", [block(LEGEND, "muted"), tables])
    yield [_heading("Limits"), _bullets(list(limits(run)))]


def _manifests(runs: Sequence[Run]) -> Iterator[Content]:
    yield [_heading("What ran"), views.run_facts(runs, [*map(_source, runs)])]
    for run in (*runs, *_heldout(runs[0])):
        run_id, record = (
            run.manifest.run_id,
            run.manifest.to_json() | {"judges": run.scoring.to_json()["judges"]},
        )
        yield Markup('<div id="{}"></div>').format(f"run-{run_id}")
        yield _folded(
            ["Manifest of ", _source(run), f", {run_id}"],
            block(orjson.dumps(record, option=orjson.OPT_INDENT_2).decode(), tag="pre"),
        )


def render_report(baseline: Run, against: Run | None, stale: str | None) -> str:
    """`baseline` beside its experiment's other variants, and compared with `against` if given."""
    variants = [run for run in baseline.experiment.runs.values() if run is not baseline]
    baseline, *variants = settled([baseline, *variants])
    against = settled([against])[0] if against else None
    comparisons = [compare_stored(against, baseline)] if against else []
    comparisons += [compare_stored(baseline, run) for run in variants]
    runs = [baseline, *filter(None, [against]), *variants]
    heading = f"RAG evaluation: {baseline.experiment.project.root.name}"
    body = [
        _heading(heading, "h1"),
        block(f"Written by ragaudit {__version__} on {datetime.now(UTC):%Y-%m-%d}.", "muted"),
        block(f"These results are out of date. {stale}", "notice", "warn") if stale else "",
        _findings(baseline, comparisons),
        _results(runs, comparisons),
        _failures(runs),
        _trust(baseline),
        _manifests(runs),
    ]
    style = "".join(
        path.read_text(encoding="utf-8") for path in (STYLE, Path(__file__).with_name("print.css"))
    )
    return _PAGE.format(title=heading, style=Markup(style), body=join(body))
