"""All that is known of the logs as a whole, kept beside them so that a page need not work it out."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ragaudit.core.bundle import code_digest
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, replacing
from ragaudit.core.records import Case
from ragaudit.core.stored import Record
from ragaudit.corpus.documents import load_corpus
from ragaudit.production.alerts import Alert, find_alerts
from ragaudit.production.outcomes import traffic_of
from ragaudit.production.store import Logs
from ragaudit.production.table import trace_table
from ragaudit.production.topics import EmbeddedQuestions, Topic, TopicReference, describe_topics, find_topics
from ragaudit.production.traffic import CHECKS, Column, Traffic
from ragaudit.stats.tallies import Outcomes
from ragaudit.storage.project import CORPUS_TEXT, DEV, Project
from ragaudit.systems.embedder import TextEmbedder


class LogFindings(Record):
    alerts: list[Alert]
    mix_changes: list[Alert]
    topics: list[Topic] = []
    # The name under which topics are a dimension, or else why there are none.
    topic_dimension: str = ""
    no_topics: str | None = None


@dataclass(frozen=True)
class LogSummary:
    traffic: Traffic
    findings: LogFindings
    sample: EmbeddedQuestions | None = None


class _Beside(Project):
    """Users' questions leave their vectors beside the logs, and not in the project's store."""

    @property
    def local(self) -> Path:
        return self.root


def _embedder(logs: Logs) -> TextEmbedder:
    return TextEmbedder(_Beside(logs.folder.summary, logs.folder.summary))


def _described(summary: LogSummary, logs: Logs, project: Project | None) -> LogSummary:
    """With its topics held against the project's corpus and dev cases, as they are now."""
    if summary.sample is None:
        return summary
    text, dev = (project.root / path if project else None for path in (CORPUS_TEXT, DEV))
    cases = Case.load_lines(dev) if dev and dev.exists() else []
    reference = TopicReference(
        load_corpus(text) if text and text.exists() else {},
        [case.standalone_question or case.question for case in cases],
        (TextEmbedder(project) if project else _embedder(logs)).embed,
    )
    column = summary.traffic.dimensions[summary.findings.topic_dimension]
    topics = describe_topics(logs, summary.traffic, column, summary.sample, reference)
    return replace(summary, findings=summary.findings.model_copy(update={"topics": topics}))


def summarise(logs: Logs, project: Project | None, *, topics: bool = True) -> LogSummary:
    """Of logs that hold a trace."""
    traffic, found, dimension, why_not = traffic_of(trace_table(logs)), None, "", None
    try:
        found = find_topics(logs, traffic, _embedder(logs).embed) if topics else None
    except RagauditError as error:
        why_not = f"No topics, since the embedder is not at hand. {error}"
    if found:
        dimension = "topic"
        while dimension in traffic.dimensions:
            dimension = f"question_{dimension}"
        traffic = replace(traffic, dimensions=traffic.dimensions | {dimension: found[0]})
    alerts = find_alerts(traffic)
    findings = LogFindings(
        alerts=[each for each in alerts if not each.mix],
        mix_changes=[each for each in alerts if each.mix],
        topic_dimension=dimension,
        no_topics=why_not,
    )
    return _described(LogSummary(traffic, findings, found[1] if found else None), logs, project)


class _Header(Record):
    stamp: tuple[str, str]
    findings: LogFindings
    dimensions: dict[str, list[str]]
    metrics: list[str]
    failures: list[str]
    limits: dict[str, float]


def _save(summary: LogSummary, stamp: tuple[str, str], path: Path) -> None:
    traffic = summary.traffic
    header = _Header(
        stamp=stamp,
        findings=summary.findings,
        dimensions={name: column.values for name, column in traffic.dimensions.items()},
        metrics=list(traffic.metrics),
        failures=traffic.failure.values,
        limits=traffic.limits,
    )
    weights = [each.weight for each in traffic.metrics.values() if each.weight is not None]
    with replacing(path) as file:
        np.savez(
            file,
            *summary.sample or (),
            header=np.frombuffer(header.to_line(), np.uint8),
            ids=traffic.ids,
            day=traffic.day,
            cluster=traffic.cluster,
            codes=np.array([each.codes for each in (traffic.failure, *traffic.dimensions.values())]),
            states=np.array([each.state for each in traffic.metrics.values()]),
            weight=weights[0] if weights else np.zeros(0),
        )


def _load(path: Path) -> tuple[LogSummary, tuple[str, str]]:
    with np.load(path) as stored:
        header = _Header.parse(stored["header"].tobytes(), path)
        (failure, *codes), weight = stored["codes"], stored["weight"]
        traffic = Traffic(
            ids=stored["ids"],
            day=stored["day"],
            cluster=stored["cluster"],
            dimensions={
                name: Column(each, values)
                for (name, values), each in zip(header.dimensions.items(), codes, strict=True)
            },
            metrics={
                name: Outcomes(state, None if name in CHECKS else weight)
                for name, state in zip(header.metrics, stored["states"], strict=True)
            },
            failure=Column(failure, header.failures),
            limits=header.limits,
        )
        sample = EmbeddedQuestions(*(stored[f"arr_{at}"] for at in range(3))) if "arr_0" in stored else None
    return LogSummary(traffic, header.findings, sample), header.stamp


def summary_stamp(logs: Logs, project: Project) -> tuple[str, str]:
    """The first changes with the logs and our code, and the second with the corpus and the dev cases."""
    own = [logs.folder.stamp(), logs.folder.state().judged_by, logs.settings.timezone, code_digest()]
    files = (project.root / path for path in (CORPUS_TEXT, DEV))
    return digest(own)[:16], digest([path.exists() and path.stat().st_mtime_ns for path in files])[:16]


def project_summary(logs: Logs, project: Project) -> LogSummary:
    """The stored one, brought up to date."""
    with logs.changing():
        stamp = summary_stamp(logs, project)
        if (path := logs.folder.summary / f"{stamp[0]}.npz").exists():
            summary, stored = _load(path)
            if stored == stamp:
                return summary
            summary = _described(summary, logs, project)
        else:
            summary = summarise(logs, project)
        for old in logs.folder.summary.glob("*.npz"):
            old.unlink()
        # The embedder may be at hand next time.
        if not summary.findings.no_topics:
            _save(summary, stamp, path)
    return summary
