"""A whole spike: the seven questions, in an order in which no experiment spoils the next."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ragaudit.config.params import Config
from ragaudit.config.systems import ApplicationSettings, RecordedSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.records import Case
from ragaudit.spike import behaviour, effects, fiction
from ragaudit.spike.bench import Bench
from ragaudit.spike.findings import QUESTIONS, UNKNOWN, Finding, Probe, Spike, conclude
from ragaudit.spike.reading import TEMPERATURE, check
from ragaudit.storage.project import Project
from ragaudit.systems.system import now, sample_cases

_DRIVEN = {
    "anythingllm": "It made a workspace, took documents and settings, and answered.",
    "builtin": "It indexed documents and answered, within ragaudit.",
}


def _dev_cases(project: Project, config: Config) -> list[Case]:
    from ragaudit.corpus.extract import project_corpus
    from ragaudit.dataset.assembly import load_dataset
    from ragaudit.dataset.locating import Locator

    dataset = load_dataset(project, Locator(project_corpus(project)), config.dataset)
    if cases := [case for case in dataset.cases("dev") if case.answerable]:
        return list(sample_cases(cases, len(fiction.CASES)))
    raise RagauditError(
        "ragaudit cannot put documents into this system, so it needs a question that the system can answer, "
        'and there are no dev cases yet. Give one: ragaudit spike --question "..."'
    )


def _cut_short(bench: Bench) -> list[Finding]:
    """When not even the first question was answered."""
    findings = {key: [check("Not tried", UNKNOWN, "The first question got no answer.")] for key in QUESTIONS}
    error = bench.trials[0].trace.error or ""
    findings["api"] = [Probe(name="It answers", answer=UNKNOWN, seen=error, trials=[1])]
    if bench.not_kept:
        findings["settings"] = [effects.read_back(bench)]
    return [conclude(key, checks) for key, checks in findings.items()]


def _experiments(bench: Bench, say: Callable[[str], None]) -> list[Finding]:
    say("isolation")
    # Off topic, so that it leaves no passages behind for the isolation experiment to start from.
    first = bench.ask("Off topic, before anything was retrieved", bench.unseen(fiction.OFF_TOPIC))
    if first.trace.error:
        return _cut_short(bench)
    isolation = behaviour.isolation(bench, first)
    say("passages")
    asked = [bench.ask("A question that it can answer", bench.unseen(case.question)) for case in bench.cases]
    seen = _DRIVEN.get(bench.settings.kind, "It answered. Loading its documents was not tried.")
    say("repeatability")
    cold = behaviour.repeated(bench, 0)
    hot = behaviour.repeated(bench, 1) if bench.can_set(TEMPERATURE) else []
    say("empty retrieval")
    empty_retrieval = behaviour.empty_retrieval(bench, first)
    say("settings")
    return [
        conclude("api", [check("It answers", "yes", seen, [first, *asked])]),
        effects.settings(bench, cold, hot),
        behaviour.passages(bench, asked),
        behaviour.repeatability(bench, cold, hot, asked),
        empty_retrieval,
        isolation,
        effects.control(bench),
    ]


def run_spike(
    project: Project,
    config: Config,
    variant: str,
    questions: Sequence[str] = (),
    say: Callable[[str], None] = lambda _: None,
) -> Spike:
    """`questions` stand in for dev cases. `say` is told of each experiment as it starts."""
    settings = config.system(variant)
    if isinstance(settings, RecordedSettings):
        raise RagauditError(
            f"{variant} holds recorded answers, and a spike has to ask new questions. Point a variant at the "
            "live application (kind: http, python or anythingllm), and name it with --variant."
        )
    if isinstance(settings, ApplicationSettings):
        cases = [Case(id=text, question=text) for text in questions] or _dev_cases(project, config)
    elif questions:
        raise RagauditError(
            f"{variant} is given fictional documents, with their own questions. Drop --question."
        )
    else:
        cases = fiction.CASES
    with TemporaryDirectory() as scratch:
        bench = Bench(project, settings, cases, Path(scratch))
        try:
            findings = _experiments(bench, say)
        finally:
            bench.close()
    return Spike(
        variant=variant,
        kind=settings.kind,
        measured_at=now(),
        config_hash=digest(settings.result_settings()),
        components=bench.identity,
        fictional=bench.fictional,
        findings=findings,
        trials=bench.trials,
        problems=bench.problems,
    )
