"""What differs between the run that a manifest describes and the project as it is now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ragaudit.config import load_config
from ragaudit.corpus.extract import project_corpus
from ragaudit.errors import RagauditError
from ragaudit.experiments.inputs import changed_inputs
from ragaudit.files import Json, flatten, read_json, read_jsonl
from ragaudit.project import DEV, Project
from ragaudit.records import Case
from ragaudit.systems.kinds import make_system
from ragaudit.systems.run import provenance


@dataclass(frozen=True)
class Change:
    what: str
    then: object
    now: object


@dataclass(frozen=True)
class Drift:
    changes: list[Change]
    # What could not be compared, and why.
    unknown: dict[str, str]


def read_manifest(path: Path) -> Json:
    with suppress(RagauditError):
        if {"variant", "config", "components"} <= (manifest := read_json(path)).keys():
            return manifest
    raise RagauditError(
        f"{path} is not a manifest that this version can read. Give one such as "
        "results/runs/baseline/manifest.json."
    )


def _changes(then: Json, now: Json) -> Iterator[Change]:
    old, new = flatten({key: then.get(key) for key in now}), flatten(now)
    return (Change(key, old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key))


def find_drift(project: Project, manifest: Json, variant: str | None = None) -> Drift:
    settings = load_config(project).system(variant or manifest["variant"])
    unknown = {}
    try:
        components = make_system(project, settings).identify()
    except RagauditError as error:
        components, unknown["components"] = {}, str(error)
    edited = changed_inputs(project)
    cases = []
    if (
        edited is None
        or {"data/cases.jsonl", "data/reviews"} & set(edited)
        or not (project.root / DEV).exists()
    ):
        unknown["dataset_sha256"] = "results/dataset may not match the cases. Run `dvc repro` first."
    else:
        cases = [Case.model_validate(record) for record in read_jsonl(project.root / DEV)]
    now = provenance(settings, components, cases, project_corpus(project))
    # The hash says nothing that the settings themselves do not.
    compared = {key: value for key, value in now.items() if key not in (*unknown, "config_hash")}
    return Drift(list(_changes(manifest, compared)), unknown)
