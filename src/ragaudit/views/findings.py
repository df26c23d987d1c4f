"""What a run found, in sentences that every summary shares."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ragaudit.core.errors import counted
from ragaudit.core.retrieval import Figures
from ragaudit.evaluators.failures import describe_mode
from ragaudit.evaluators.metrics import NO_FAILURE, Metric, title
from ragaudit.evaluators.totals import Findings

_MODES_NAMED = 3


class Ways(NamedTuple):
    """How to close a range, where the summary is shown."""

    name_a_model: str
    label: str


def headline(metrics: Mapping[str, Metric], judges: Iterable[str]) -> list[str]:
    """The metrics that a summary shows."""
    rare = [name for name in ("overlong_answers", "error_rate") if name in metrics and metrics[name].k]
    cited = ["valid_citations"] if "valid_citations" in metrics and metrics["valid_citations"].n else []
    names = [
        NO_FAILURE,
        "hit_rate",
        "recall",
        "mrr",
        "precision",
        "ndcg",
        *judges,
        *cited,
        "declined_answerable",
        *rare,
    ]
    return [name for name in names if name in metrics]


def failures_in_words(findings: Findings) -> str:
    failures, traces = findings.failures, counted(findings.traces, "trace")
    unknown = ""
    if findings.undecided:
        which = "it is" if findings.undecided == 1 else "they are"
        unknown += f", and {findings.undecided:,} {'more ' * bool(failures)}may: {which} undecided"
    if findings.unjudged:
        unknown += f"; {findings.unjudged:,} could not be judged"
    if not failures:
        return f"none of {traces} {'is known to fail' if unknown else 'fails'}{unknown}."
    failing = sum(failures.values())
    largest = sorted(failures, key=lambda mode: -failures[mode])[:_MODES_NAMED]
    modes = "; ".join(f"{describe_mode(mode)[0].lower()} {failures[mode]:,}" for mode in largest)
    return f"{failing:,} of {traces} {'fails' if failing == 1 else 'fail'}{unknown}. Most: {modes}."


def left_out_in_words(findings: Findings, without_trace: int = 0) -> Iterator[str]:
    """Which traces are missing from which rates, and why."""
    if without_trace:
        yield f"Left out of every rate: {counted(without_trace, 'case')} with no trace."
    for each in findings.left_out:
        more = ", ..." * (each.traces > len(each.cases))
        which = (
            "all traces"
            if each.traces == findings.traces > 1
            else f"{counted(each.traces, 'trace')} ({', '.join(each.cases)}{more})"
        )
        yield f"Left out of {', '.join(map(title, each.metrics))}: {which}, because {each.reason}."


def by_k_table(findings: Findings) -> tuple[list[str], list[list[str]]]:
    """A header and rows. With one row there is nothing to add to the main figures, and so none."""
    header = [f"Top k, mean of {counted(findings.by_k[0].cases, 'case')}" if findings.by_k else "Top k"]
    rows = [[str(row.k), *(f"{getattr(row, name):.2f}" for name in Figures._fields)] for row in findings.by_k]
    return [*header, *map(title, Figures._fields)], rows if len(rows) > 1 else []


def lengths_in_words(findings: Findings) -> str | None:
    medians = {"an answer": findings.median_answer_length, "its passages": findings.median_context_length}
    known = [f"{length:,} for {what}" for what, length in medians.items() if length is not None]
    return f"Median length in characters: {', '.join(known)}." if known else None


def undecided_in_words(metrics: Mapping[str, Metric], ways: Ways) -> str | None:
    counts = [
        f"{metric.undecided:,.0f} for {name}"
        for name, metric in metrics.items()
        if metric.undecided and name != NO_FAILURE
    ]
    if not counts:
        return None
    return (
        "The offline rules only compare words, and could not decide some answers. Those rates are ranges. "
        f"For a single figure, name a model ({ways.name_a_model}), or label those answers ({ways.label}): "
        f"{', '.join(counts)}."
    )
