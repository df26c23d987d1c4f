"""One diagnosis of a variant, on its dev cases. Its traces reach no run, so nobody is asked to label them."""

from collections.abc import Callable
from contextlib import suppress

from ragaudit.config.params import load_config
from ragaudit.core.files import Json
from ragaudit.corpus.documents import load_corpus
from ragaudit.evaluators.metrics import NO_FAILURE
from ragaudit.experiments.chance import ChangeTest, Direction
from ragaudit.experiments.changes import MetricChanges
from ragaudit.experiments.results import Run, judge_standings
from ragaudit.labels.settling import people_labels, settle
from ragaudit.pipeline.starting_run import starting_run
from ragaudit.storage.project import CORPUS_TEXT, Project
from ragaudit.systems.system import now
from ragaudit.tuning.diagnosis.bench import Bill, CannotTry, DiagnosedRun
from ragaudit.tuning.diagnosis.commands import experiment_command, sweep_command
from ragaudit.tuning.diagnosis.examination import Examination
from ragaudit.tuning.diagnosis.index import index
from ragaudit.tuning.diagnosis.reading import model
from ragaudit.tuning.diagnosis.records import (
    Diagnosis,
    DiagnosisCost,
    Effect,
    Finding,
    Remedy,
    Together,
    Topic,
    basis,
)
from ragaudit.tuning.diagnosis.reference import Reference
from ragaudit.tuning.diagnosis.searching import ask_deep, chunks, depth, retriever
from ragaudit.tuning.diagnosis.threshold import threshold
from ragaudit.tuning.diagnosis.trials import RECALL, ProposedChange, compared

# A later one leaves out the cases that an earlier one has explained.
_EXPERIMENTS: dict[Topic, Callable[[Examination], None]] = {
    "index": index,
    "depth": depth,
    "chunks": chunks,
    "retriever": retriever,
    "threshold": threshold,
    "model": model,
}


def _bench(project: Project, variant: str | None, limit: int | None) -> tuple[Run, DiagnosedRun]:
    config = load_config(project)
    variant = variant or config.baseline
    run, dev, first = starting_run(project, config, variant, limit, "diagnose")
    # An answer given alone only names a failure, and would be paid for in every experiment.
    cases = {case.id: case.model_copy(update={"standalone_question": None}) for case in dev}
    labels, scores = people_labels(project), {each.id: each for each in run.scores}
    settled = settle((scores[first[case].id] for case in cases), labels)
    return run, DiagnosedRun(
        project,
        config,
        variant,
        load_corpus(project.root / CORPUS_TEXT),
        cases,
        first,
        {each.case_id: each for each in settled},
        labels,
    )


def _examine(bench: DiagnosedRun, reference: Reference) -> Examination:
    exam = Examination(bench, reference)
    ask_deep(exam)
    for topic, experiment in _EXPERIMENTS.items():
        with exam.trying(topic):
            experiment(exam)
    return exam


def _remedies(exam: Examination) -> list[Remedy]:
    """Best first."""
    trials = sorted((each for each in exam.trials if each.changes.cases), key=lambda each: -each.worth)
    test = ChangeTest(exam.tested(), primary="")
    findings: dict[str, Direction] = test.findings | dict.fromkeys(exam.gains(), "better")

    def effect(name: str, changes: MetricChanges) -> Effect:
        return Effect(
            metric=changes.metric,
            change=test.difference(name, findings.get(name)),
            recovered=changes.improved,
            lost=changes.worsened,
            undecided=sorted(changes.open.keys() - {*changes.improved, *changes.worsened}),
        )

    def finding(trial: ProposedChange) -> Finding:
        shown = findings.get(f"{trial.name} answers") or findings.get(trial.name)
        if shown == "better":
            return "helps" if trial.worth >= exam.least_gain else "too small"
        return shown or "cannot tell"

    return [
        Remedy(
            name=each.name,
            topic=each.topic,
            change=each.change,
            finding=finding(each),
            measured_on=each.measured_on,
            effect=effect(each.name, each.changes),
            at_most=each.at_most,
            answers=each.answers and effect(f"{each.name} answers", each.answers),
            failures_removed=round(each.removes, 1),
            added_tokens=round(each.tokens[1] - each.tokens[0]) if each.tokens else None,
            added_latency_s=None if each.added_latency_s is None else round(each.added_latency_s, 3) + 0.0,
            settings=each.settings,
            command=experiment_command(exam.bench, each.settings),
            note=each.note,
        )
        for each in trials
    ]


def _promising(remedies: list[Remedy], least: float) -> list[Json]:
    """The settings that gained on the system's answers, if any remedy was shown to help."""
    if not any(each.finding == "helps" for each in remedies):
        return []
    return [
        each.settings
        for each in remedies
        if each.settings and (each.finding == "helps" or (each.answers and each.failures_removed >= least))
    ]


def _together(bench: DiagnosedRun, promising: list[Json]) -> Together | None:
    """Run only where it is free, since no estimate could know these settings beforehand."""
    settings: Json = {}
    for each in promising:
        if not settings.keys() & each.keys():
            settings |= each
    if not settings or settings in promising or not bench.takes(settings):
        return None
    metrics, bench.may_spend = {}, False
    with suppress(CannotTry):
        changes = compared(bench, bench.run(settings, bench.cases.values())[1], (NO_FAILURE, RECALL))
        shown = (NO_FAILURE, "correctness", "abstention", RECALL)
        metrics = {name: (changes[name].before, changes[name].after) for name in shown if name in changes}
    return Together(settings=settings, command=experiment_command(bench, settings), metrics=metrics)


def diagnose(
    project: Project,
    variant: str | None = None,
    *,
    limit: int | None = None,
    spend: bool = False,
    embed_all: bool = False,
    announce: Callable[[DiagnosisCost], None] = lambda _: None,
) -> Diagnosis:
    """Without `spend`, no model is called and a live system is asked nothing. What is stored is used."""
    run, bench = _bench(project, variant, limit)
    reference = Reference(bench, embed_all)
    exam = _examine(bench, reference)
    estimate = bench.bill.estimate()
    if spend and not estimate.is_free:
        announce(estimate)
        bench.may_spend, bench.bill = True, Bill()
        exam = _examine(bench, reference)
    remedies = _remedies(exam)
    promising = _promising(remedies, exam.least_gain / 2)
    return Diagnosis(
        measured_at=now(),
        variant=bench.variant,
        basis=basis(run),
        cases=len(bench.cases),
        failures=sum(bool(each.failure) for each in bench.scores.values()),
        undecided=sum(each.undecided for each in bench.scores.values()),
        remedies=[each for each in remedies if each.finding == "helps"],
        others=[each for each in remedies if each.finding != "helps"],
        together=_together(bench, promising),
        sweep=sweep_command(bench, promising),
        not_tried=exam.not_tried,
        notes=exam.notes,
        recall_by_k=exam.recall_by_k,
        recall_measured_on=exam.recall_measured_on,
        thresholds=exam.thresholds,
        by_passages=exam.by_passages,
        judges=" ".join(judge_standings([run])),
        estimate=estimate,
        spent=spend,
        spend=bench.panel.spend,
    )
