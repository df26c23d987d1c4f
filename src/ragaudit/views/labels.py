"""How far to trust the judges, and what error analysis found, as HTML for the dashboard and the report."""

from collections.abc import Sequence

from markupsafe import Markup

from ragaudit.core.errors import counted
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.metrics import title
from ragaudit.evaluators.rules import LIMITS
from ragaudit.experiments.corrected import corrected
from ragaudit.experiments.results import Run
from ragaudit.labels import modes
from ragaudit.labels.notes import Note, notes_in_sight
from ragaudit.labels.rates import JudgeRates, describe_rate
from ragaudit.labels.taxonomy import Taxonomy, TaxonomyFile
from ragaudit.storage.project import Project
from ragaudit.views.markup import Content, badge, block, join, prose, table
from ragaudit.views.runs import metric_cell
from ragaudit.views.settled import as_judged


def _rates(test: JudgeRates) -> Content:
    lines = [f"TPR {describe_rate(test.tpr)}", f"TNR {describe_rate(test.tnr)}"]
    return [block(line) for line in lines + [f"Share decided {test.decided}"] * bool(test.decided)]


def judge_table(run: Run) -> Markup:
    rows: list[list[Content]] = []
    for name, pin in run.judges.items():
        known, estimate = run.validation(name), corrected(as_judged(run), name)
        rows.append(
            [
                [block(title(name), tag="b"), block(LIMITS.get(name, "") * (pin.by == "rule"), "muted")],
                [pin.judged_by, " ", badge("validated", "good")]
                if known and known.validated
                else prose(run.measured_by(name)),
                _rates(known.test) if known and known.test else block("not measured", "muted"),
                metric_cell(as_judged(run).metrics.get(name)),
                [block(str(estimate.estimate or "none"), tag="b"), block(prose(estimate.basis), "muted")]
                if estimate
                else "",
            ]
        )
    return table(
        ["Judge", "Status", "On judge-test", f"Its own pass rate for {run.variant}", "Corrected rate"], rows
    )


def defined(name: str, taxonomy: Taxonomy) -> Content:
    definition = taxonomy.modes[name].definition or "Not defined yet."
    return [block(name, "text", tag="b"), block(definition, "muted", "text")]


def _unchecked(named: str | None) -> Markup:
    return badge(f"no evaluator is named {named}" if named else "no evaluator", "warn")


def _counts(notes: Sequence[Note], taxonomy: Taxonomy, checks: dict[str, list[str]]) -> Content:
    by_source = modes.count_modes(notes, taxonomy)
    counts = by_source.values()
    rows: list[list[Content]] = [
        [
            defined(name, taxonomy),
            *(f"{each.modes[name]} of {each.read}" for each in counts),
            ", ".join(checks[name]) or _unchecked(taxonomy.modes[name].evaluator),
        ]
        for name in sorted(taxonomy.modes, key=lambda name: -sum(each.modes[name] for each in counts))
    ]
    if any(each.ungrouped for each in counts):
        rows.append(["Not grouped yet", *(f"{each.ungrouped} of {each.read}" for each in counts), ""])
    rows.append(["Fine", *(f"{each.fine} of {each.read}" for each in counts), ""])
    return table(["Failure mode", *by_source, "Checked by"], rows)


def observed_modes(project: Project) -> Markup | None:
    """None until a trace has been read."""
    if not (notes := modes.one_per_trace(notes_in_sight(project))):
        return None
    taxonomy, judges = TaxonomyFile(project).load(), load_judges(project)
    findings = [modes.saturation(notes, taxonomy)]
    if idle := modes.idle_evaluators(notes, taxonomy, judges):
        findings.append(f"Evaluators with no observed mode: {', '.join(idle)}.")
    if by_model := sum(note.author.kind == "model" for note in notes):
        findings.append(f"A model, not a person, read {by_model} of these {counted(len(notes), 'trace')}.")
    counts = _counts(notes, taxonomy, modes.evaluators_of(taxonomy, judges))
    return join([counts, block("\n".join(findings), "notice", "text", "info")])
