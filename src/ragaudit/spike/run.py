"""A whole spike: the seven questions, in an order in which no experiment spoils the next."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ragaudit.config.dataset import FOLLOW_UP, TURN
from ragaudit.config.params import Config
from ragaudit.config.systems import ApplicationSettings, RecordedSettings
from ragaudit.core.conversations import clusters_of, is_among
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.records import Case
from ragaudit.core.secrets import excerpt
from ragaudit.spike import behaviour, effects, fiction
from ragaudit.spike.bench import Bench
from ragaudit.spike.findings import QUESTIONS, UNKNOWN, Probe, Spike, SpikeFinding, conclude
from ragaudit.spike.follow_ups import follow_ups
from ragaudit.spike.reading import TEMPERATURE, check
from ragaudit.storage.project import Project
from ragaudit.systems.system import Question, now, sample_cases

_log = logging.getLogger(__name__)
_DRIVEN = {
    "anythingllm": "It made a workspace, took documents and settings, and answered.",
    "builtin": "It indexed documents and answered, within ragaudit.",
}


def _project_cases(project: Project, config: Config, questions: Sequence[str]) -> list[Case]:
    """`questions`, or else dev cases. They are recorded as seen, so that no later split holds them out."""
    from ragaudit.corpus.extract import project_corpus
    from ragaudit.dataset.assembly import load_dataset
    from ragaudit.dataset.locating import Locator
    from ragaudit.dataset.seen import record_seen
    from ragaudit.spike.standing import held_out

    dataset = load_dataset(project, Locator(project_corpus(project)), config.dataset)
    # The split that is worked out here is not stored, so only what is settled counts as held out.
    hidden = held_out(project)
    hidden |= {
        name
        for each in dataset.included
        if each.settled and each.side == "heldout"
        for name in clusters_of(each.case)
    }
    dev = [case for case in dataset.cases("dev") if case.answerable and not is_among(case, hidden)]
    # A follow-up makes no sense alone, but the question that opened its conversation does.
    dev = [case for case in dev if not case.history] or [
        Case(id=case.id, question=opening, conversation_id=case.conversation_id)
        for case in dev
        for opening in Question.of(case, 0).asked_before[:1]
    ]
    cases = [Case(id=text, question=text) for text in questions] or sample_cases(dev, len(fiction.CASES))
    if not cases:
        raise RagauditError(
            "ragaudit cannot put documents into this system, so it needs a question that the system can "
            'answer, and there are no dev cases yet. Give one: ragaudit spike --question "..."'
        )
    if taken := next((case for case in cases if is_among(case, hidden)), None):
        raise RagauditError(
            f'--question "{excerpt(taken.question)}" is a held-out case, whose answer must stay unseen until '
            "`ragaudit final held-out`. Give another question."
        )
    record_seen(project, cases)
    return list(cases)


def _has_conversations(project: Project, config: Config) -> bool:
    from ragaudit.tables.cases import read_cases

    if config.dataset.targets.get(TURN, {}).get(FOLLOW_UP):
        return True
    return project.cases.exists() and any(case.history for case in read_cases(project.cases))


def _cut_short(bench: Bench) -> list[SpikeFinding]:
    """When not even the first question was answered."""
    findings = {key: [check("Not tried", UNKNOWN, "The first question got no answer.")] for key in QUESTIONS}
    error = bench.trials[0].trace.error or ""
    findings["api"] = [Probe(name="It answers", answer=UNKNOWN, seen=error, trials=[1])]
    if bench.not_kept:
        findings["settings"] = [effects.read_back(bench)]
    return [conclude(key, checks) for key, checks in findings.items()]


def _experiments(bench: Bench, conversations: bool) -> list[SpikeFinding]:
    _log.info("Trying isolation...")
    # Off topic, so that it leaves no passages behind for the isolation experiment to start from.
    first = bench.ask("Off topic, before anything was retrieved", bench.unseen(fiction.OFF_TOPIC))
    if first.trace.error:
        return _cut_short(bench)
    isolation = behaviour.isolation(bench, first)
    _log.info("Trying passages...")
    asked = [bench.ask("A question that it can answer", bench.unseen(case.question)) for case in bench.cases]
    seen = _DRIVEN.get(bench.settings.kind, "It answered. Loading its documents was not tried.")
    _log.info("Trying repeatability...")
    cold = behaviour.repeated(bench, 0)
    hot = behaviour.repeated(bench, 1) if bench.can_set(TEMPERATURE) else []
    _log.info("Trying empty retrieval...")
    empty_retrieval = behaviour.empty_retrieval(bench, first)
    _log.info("Trying settings...")
    return [
        conclude("api", [check("It answers", "yes", seen, [first, *asked])]),
        effects.settings(bench, cold, hot),
        behaviour.passages(bench, asked),
        behaviour.repeatability(bench, cold, hot, asked),
        empty_retrieval,
        isolation,
        effects.control(bench),
        *([follow_ups(bench)] if conversations else []),
    ]


def run_spike(project: Project, config: Config, variant: str, questions: Sequence[str] = ()) -> Spike:
    """`questions` stand in for dev cases."""
    settings = config.system(variant)
    if isinstance(settings, RecordedSettings):
        raise RagauditError(
            f"{variant} holds recorded answers, and a spike has to ask new questions. Point a variant at the "
            "live application (kind: http, python or anythingllm), and name it with --variant."
        )
    if isinstance(settings, ApplicationSettings):
        cases = _project_cases(project, config, questions)
    elif questions:
        raise RagauditError(
            f"{variant} is given fictional documents, with their own questions. Drop --question."
        )
    else:
        cases = fiction.CASES
    with TemporaryDirectory() as scratch:
        bench = Bench(project, settings, cases, Path(scratch))
        try:
            findings = _experiments(bench, _has_conversations(project, config))
        finally:
            bench.close()
    return Spike(
        variant=variant,
        kind=settings.kind,
        measured_at=now(),
        config_hash=digest(settings.result_settings()),
        components=bench.identity,
        code=bench.code(),
        fictional=bench.fictional,
        findings=findings,
        trials=bench.trials,
        problems=bench.problems,
    )
