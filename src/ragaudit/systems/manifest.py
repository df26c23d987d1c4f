"""The record of exactly what ran."""

import hashlib
from collections.abc import Sequence

from ragaudit import __version__
from ragaudit.config.systems import SystemSettings
from ragaudit.core.bundle import code_digest
from ragaudit.core.files import Json, digest, json_line
from ragaudit.core.records import Case
from ragaudit.core.stored import Record
from ragaudit.corpus.documents import Corpus, corpus_digest
from ragaudit.storage.files_read import FilesRead


class Release(Record):
    version: str
    code: str


class TimeRange(Record):
    oldest: str
    newest: str


class Provenance(Record):
    """The part of a manifest that is the same whenever the same thing is run."""

    ragaudit: Release
    # The settings as they were, and what the system said of itself. Both differ with its kind.
    config: Json
    config_hash: str
    components: Json
    dataset_sha256: str
    corpus_sha256: str


class Manifest(Provenance):
    """A sum that lacks some answers' figures is None, not smaller."""

    run_id: str
    variant: str
    started_at: str
    git_commit: str | None
    cases: int
    cases_without_trace: int
    traces: int
    errors: int
    answered_at: TimeRange | None
    tokens: int | None
    cost_usd: float | None
    files: FilesRead | None = None


def provenance(settings: SystemSettings, identity: Json, cases: Sequence[Case], corpus: Corpus) -> Provenance:
    config = settings.result_settings()
    return Provenance(
        ragaudit=Release(version=__version__, code=code_digest()),
        config=config,
        config_hash=digest(config),
        components=identity,
        dataset_sha256=hashlib.sha256(b"".join(json_line(case.to_json()) for case in cases)).hexdigest(),
        corpus_sha256=corpus_digest(corpus),
    )
