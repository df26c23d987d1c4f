"""The report's sections, in the order in which a reader needs them."""

from collections.abc import Iterable, Iterator, Sequence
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
from ragaudit.views.explanations import explain
from ragaudit.views.labels import judge_table, observed_modes
from ragaudit.views.markup import STYLE, Content, block, interval_bar, join, prose, table
from ragaudit.views.passages import passages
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
# As columns of one table on A4.
RUNS_ACROSS = 5

# The policy lets nothing load and no script run, whatever the traces hold.
_PAGE = Markup("""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head><body>{body}</body></html>
""")
_GROUP = Markup('<tbody><tr><td rowspan="{}">{}</td>{}</tr></tbody>')


def _source(run: Run) -> Markup:
    """The run's name, as a link to its manifest."""
    name = run.variant if run.experiment.kind == "workspace" else run.name
    return Markup('<a href="#{}">{}</a>').format(f"run-{run.manifest.run_id}", name)


def _foldable(summary: Content, content: Content) -> Markup:
    """Open to begin with, since not every browser can be told to print what is folded."""
    return Markup("<details open>{}</details>").format(join([block(summary, tag="summary"), content]))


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
    yield _bullets(
        [*lines, *judge_standings([run]), *map(prose, filter(None, [undecided_advice(run, by_people)]))]
    )
    yield views.headline_tiles(run, by_people)


def _heldout(baseline: Run) -> list[Run]:
    project = baseline.experiment.project
    return [each.as_run(project) for each in measurements_here(project)]


def _rates(runs: Sequence[Run], names: Sequence[Content], metrics: Iterable[str]) -> Markup:
    """A metric's runs stand below each other, so that any number of them fits the paper."""
    by_people = corrected_by_people(runs)
    groups = []
    for metric in metrics:
        rows: list[list[Content]] = []
        having = [(run, name) for run, name in zip(runs, names, strict=True) if metric in run.metrics]
        standings = [run.measured_by(metric) if metric in run.judges else "" for run, _ in having]
        shared = standings[0] if len(set(standings)) == 1 else ""
        for (run, name), standing in zip(having, standings, strict=True):
            rate = main_figure(run, metric, by_people[run])
            corrected = block(f"Corrected: {rate}", tag="b") if metric in by_people[run] else ""
            figures = block(views.metric_cell(run.metrics[metric]))
            rows.append(
                [
                    name,
                    interval_bar(rate.low, rate.value, rate.high or 0) if rate.low is not None else "",
                    [corrected, figures, block("" if shared else standing, "muted")],
                ]
            )
        about = [block(title(metric), tag="b"), block(explain(metric), "muted"), block(shared, "muted")]
        groups.append(_GROUP.format(len(rows), join(about), _rows(rows)))
    head = [
        block(name, tag="th") for name in ("Metric", "Run", "From 0 to 1", "Rate, 95% interval and count")
    ]
    return block([block(block(head, tag="tr"), tag="thead"), groups], "table", "rates", tag="table")


def _rows(rows: Iterable[Sequence[Content]]) -> Markup:
    return Markup("</tr><tr>").join(join(block(cell, tag="td") for cell in row) for row in rows)


def _results(runs: Sequence[Run], comparisons: Sequence[Comparison]) -> Iterator[Content]:
    names, headline = [*map(_source, runs)], headline_metrics(runs[0])
    yield [_heading("Results on the dev cases"), _rates(runs, names, headline)]
    others = [name for name in runs[0].metrics if name not in headline]
    yield _foldable("The other metrics", _rates(runs, names, others))
    for each in comparisons:
        settings = views.parameter_table([each.before, each.after], ["Before", "After"])
        changes = comparison_table(each, WANTED_SENSITIVITY)
        yield _foldable(["Case by case: ", _pair(each)], [settings, changes])
    project = runs[0].experiment.project
    if final := _heldout(runs[0]):
        yield _heading("Results on the held-out cases")
        yield block(use_in_words(heldout_uses(project)), tag="p")
        uses = zip(measurements_here(project), final, strict=True)
        names = [join([f"Use {each.use}: ", _source(run)]) for each, run in uses]
        yield _rates(final[-4:], names[-4:], headline_metrics(final[-1]))


def _failure_counts(modes: Sequence[str], runs: Sequence[Run]) -> Markup:
    rows = (
        [
            [block(describe_mode(mode)[0], tag="b"), block(describe_mode(mode)[1], "muted")],
            *(
                block(f"{run.scoring.failures.get(mode, 0):,} of {run.scoring.traces:,}", "unbroken")
                for run in runs
            ),
        ]
        for mode in modes
    )
    return table(["Failure mode", *map(_source, runs)], rows)


def _failures(runs: Sequence[Run]) -> Iterator[Content]:
    modes = in_pipeline_order(mode for run in runs for mode in run.scoring.failures)
    yield _heading("Where it fails")
    yield block("Each failing trace is counted once, at the first step that went wrong.", tag="p")
    for start in range(0, len(runs), RUNS_ACROSS):
        yield _failure_counts(modes, runs[start : start + RUNS_ACROSS])
    for kind, counts in (
        ("Undecided traces", [run.scoring.undecided for run in runs]),
        ("Traces that could not be judged", [run.scoring.unjudged for run in runs]),
    ):
        if any(counts):
            each = [[_source(run), f" {count:,}. "] for run, count in zip(runs, counts, strict=True)]
            yield block([f"{kind}, which are neither a failure nor fine: ", each], tag="p")
    if observed := observed_modes(runs[0].experiment.project):
        yield [_heading("Found by reading traces", "h3"), observed]


def _examples(baseline: Run) -> Iterator[Content]:
    if baseline.scoring.failures:
        yield _heading("Examples of each failure")
    if baseline.trace_lines() is None:
        yield block("No examples are shown, because the traces are not on this machine.", "muted")
        return
    for mode in baseline.scoring.failures:
        failing = [score for score in baseline.scores if score.failure == mode]
        examples: list[Content] = []
        for score in failing[:EXAMPLES_PER_MODE]:
            if trace := baseline.trace(score.id):
                left = block([question_and_answer(trace), verdicts(score, baseline)])
                right = block(passages(trace.retrieved, trace.evidence))
                name = block([f"{score.case_id} in ", _source(baseline)], "caption")
                examples += [name, block([left, right], "sides")]
        yield _foldable(describe_mode(mode)[0], examples)


def _trust(run: Run) -> Iterator[Content]:
    project = run.experiment.project
    yield [_heading("How far to trust the judges"), judge_table(run)]
    if (matrix := load_matrix(project)) and matrix.is_current(project):
        tables = [matrix_table(matrix, harmful=True), matrix_table(matrix, harmful=False)]
        yield _foldable("Sabotage: would the evals notice?", [block(LEGEND, "muted"), tables])
    yield [_heading("Limits"), _bullets(list(limits(run)))]


def _manifests(runs: Sequence[Run]) -> Iterator[Content]:
    yield [_heading("What ran"), views.run_facts(runs, [*map(_source, runs)])]
    for run in (*runs, *_heldout(runs[0])):
        run_id, record = (
            run.manifest.run_id,
            run.manifest.to_json() | {"judges": run.scoring.to_json()["judges"]},
        )
        yield Markup('<div id="{}"></div>').format(f"run-{run_id}")
        text = block(orjson.dumps(record, option=orjson.OPT_INDENT_2).decode(), tag="pre")
        yield block(
            [block(["Manifest of ", _source(run), f", {run_id}"], tag="summary"), text], tag="details"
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
        _examples(baseline),
        _manifests(runs),
    ]
    style = "".join(
        path.read_text(encoding="utf-8") for path in (STYLE, Path(__file__).with_name("print.css"))
    )
    return _PAGE.format(title=heading, style=Markup(style), body=join(body))
