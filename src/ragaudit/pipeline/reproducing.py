"""What differs between the run that a manifest describes and the project as it is now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ragaudit.config.params import load_config
from ragaudit.config.systems import PythonSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, flatten
from ragaudit.core.records import Case
from ragaudit.corpus.extract import project_corpus
from ragaudit.pipeline.inputs import changed_inputs
from ragaudit.storage.project import DEV, Project
from ragaudit.systems.kinds import make_system
from ragaudit.systems.manifest import Manifest, provenance
from ragaudit.systems.python import files_of
from ragaudit.systems.sources import installed_version

_SEEN_WHEN_RUN = ("components.app.source", "components.libraries.")


@dataclass(frozen=True)
class Mismatch:
    what: str
    then: object
    now: object


@dataclass(frozen=True)
class Differences:
    changes: list[Mismatch]
    # What could not be compared, and why.
    unknown: dict[str, str]


def read_manifest(path: Path) -> Manifest:
    with suppress(RagauditError):
        return Manifest.load(path)
    raise RagauditError(
        f"{path} is not a manifest that this version can read. Give one such as "
        "results/runs/baseline/manifest.json."
    )


def _changes(then: Json, now: Json) -> Iterator[Mismatch]:
    old, new = flatten({key: then.get(key) for key in now}), flatten(now)
    return (Mismatch(key, old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key))


def _function_changes(project: Project, settings: PythonSettings, manifest: Manifest) -> Iterator[Mismatch]:
    if settings.function == manifest.config.get("function") and manifest.files:
        for name, then, now in files_of(project, settings).changes(manifest.files):
            yield Mismatch(f"files.{name}", then, now)
    for name, version in manifest.components.get("libraries", {}).items():
        if (installed := installed_version(name)) != version:
            yield Mismatch(f"components.libraries.{name}", version, installed)


def differences_from(project: Project, manifest: Manifest, variant: str | None = None) -> Differences:
    settings = load_config(project).system(variant or manifest.variant)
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
        cases = Case.load_lines(project.root / DEV)
    now = provenance(settings, components, cases, project_corpus(project))
    # The hash says nothing that the settings themselves do not.
    compared = {key: value for key, value in now.to_json().items() if key not in (*unknown, "config_hash")}
    changes = list(_changes(manifest.to_json(), compared))
    if isinstance(settings, PythonSettings):
        # What the function reads and imports shows only when it runs, so the manifest says where to look.
        changes = [each for each in changes if not each.what.startswith(_SEEN_WHEN_RUN)]
        changes += _function_changes(project, settings, manifest)
        if manifest.files is None:
            unknown["files"] = "The manifest does not say which files the function read."
    return Differences(changes, unknown)
