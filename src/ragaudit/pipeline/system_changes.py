"""The system's part of the check in `staleness`: whether it is still the one that answered."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from ragaudit.config.systems import (
    MINILM,
    BuiltinSettings,
    PythonSettings,
    RecordedSettings,
    SystemSettings,
    Version,
)
from ragaudit.core.errors import RagauditError, some_of
from ragaudit.core.files import Json, flatten
from ragaudit.pipeline.pins import RunPin
from ragaudit.storage.contents import not_in_git
from ragaudit.storage.files_read import MISSING, FilesRead, UserFiles
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import Project, pin_file
from ragaudit.systems.kinds import make_system
from ragaudit.systems.manifest import Manifest
from ragaudit.systems.paths import find_path
from ragaudit.systems.version import Differs, named_files, read_version, version_of


class Finding(NamedTuple):
    """`unknown`: it may have changed. `note`: it was not checked, and something else vouches for it."""

    kind: Literal["changed", "unknown", "note"]
    sentence: str


def file_changes(files: UserFiles, then: FilesRead | None, reader: str) -> Iterator[Finding]:
    if then is None:
        yield Finding("unknown", f"ragaudit 0.1.0 did not record which files {reader} read. Run `dvc repro`.")
        return
    changes = list(files.changes(then))
    absent = [each.name for each in changes if each.now == MISSING and each.name in then.elsewhere]
    if changed := [each.name for each in changes if each.name not in absent]:
        yield Finding(
            "changed", f"Changed since the last `dvc repro`: the files behind {reader} ({some_of(changed)})."
        )
    if absent:
        yield Finding(
            "unknown",
            f"Files that {reader} read are neither in git nor on this machine: {some_of(absent)}. "
            "Add them to git, or fetch them first.",
        )


def _pin(project: Project, variant: str) -> RunPin:
    return RunPin.load(project.root / pin_file("run", variant))


def _named_file_changes(project: Project, patterns: list[str], variant: str) -> Iterator[Finding]:
    pin, now = _pin(project, variant), named_files(project, patterns)
    then = pin.version_files
    if now.all == pin.components["app"]["files"]:
        return
    if then and then.in_git == now.in_git and now.others < then.others:
        # A folder in git often holds ignored files of no account, but a whole pattern was meant.
        lacking = f"{then.others - now.others:,} of the files under version.files"
        sentence = f"{lacking} were not checked: they are neither in git nor on this machine."
        yield Finding("unknown" if now.unmatched else "note", sentence)
    else:
        sentence = f"Changed since the last `dvc repro`: the files behind {variant} (version.files)."
        yield Finding("changed", sentence)


def _differences(then: Json, now: Json) -> list[str]:
    # The machine that runs the gate need not have the application's addresses, or a model's.
    unshared = ("environment", "llm.endpoint", "app.files", "app.source")
    old = flatten(then)
    return [
        key
        for key, value in flatten(now).items()
        if key not in unshared and value is not None and old.get(key, value) != value
    ]


def offline_changes(
    project: Project, settings: SystemSettings, variant: str, manifest: Manifest
) -> Iterator[Finding]:
    if isinstance(settings, PythonSettings):
        from ragaudit.systems.python import files_of

        yield from file_changes(files_of(project, settings), manifest.files, variant)
    if patterns := version_of(settings).files:
        yield from _named_file_changes(project, patterns, variant)
    if isinstance(settings, RecordedSettings):
        if not find_path(project, settings.path) and not_in_git(project, [settings.path]):
            yield Finding("unknown", f"The recording {settings.path} is neither in git nor on this machine.")
        elif _differences(manifest.components, make_system(project, settings).identify()):
            sentence = f"Changed since the last `dvc repro`: the files behind {variant} ({settings.path})."
            yield Finding("changed", sentence)


def _ways_to_ask(project: Project, settings: SystemSettings) -> Iterator[Callable[[], Json]]:
    """Each source of the version alone, so that one that is out of reach hides no other."""
    version = version_of(settings)
    if version.env:
        yield lambda: {"app": read_version(project, Version(env=version.env), dict)}
    if version.command:
        yield lambda: {"app": read_version(project, Version(command=version.command), dict)}
    if version.url or settings.kind in ("builtin", "anythingllm"):
        # With nothing expected of it, another version shows as a difference and not as an error.
        update: dict[str, Json] = {name: {"digest": None} for name in ("llm", "embedder", "reranker")}
        update["version"] = {"expect": None, "files": [], "env": None, "command": None}
        parts = {name: part for name in update if (part := getattr(settings, name, None))}
        plain = {name: part.model_copy(update=update[name]) for name, part in parts.items()}
        yield make_system(project, settings.model_copy(update=plain)).identify


def _is_fixed_by_repository(project: Project, settings: SystemSettings, variant: str, then: Manifest) -> bool:
    if isinstance(settings, BuiltinSettings):
        embedder_is_known = settings.embedder.model == MINILM or settings.embedder.digest
        on_ollama = then.components.get("llm", {}).get("digest")
        reranker_is_known = not settings.reranker.model or settings.reranker.digest
        return bool(embedder_is_known and reranker_is_known and (settings.llm.digest or not on_ollama))
    # A function's own code is not enough: whoever names a live version has more behind it than that.
    named = _pin(project, variant).version_files
    return bool(named and named.in_git)


def live_changes(
    project: Project, settings: SystemSettings, variant: str, manifest: Manifest
) -> Iterator[Finding]:
    version = version_of(settings)
    for ask in _ways_to_ask(project, settings):
        try:
            now = ask()
        except Differs as error:
            yield Finding("changed", str(error))
        except RagauditError as error:
            sentence = f"The live system's version was not checked: {error}"
            if _is_fixed_by_repository(project, settings, variant, manifest):
                yield Finding("note", f"The results match the project's files. {sentence}")
            else:
                fix = "Name its files in this repository under version.files."
                if settings.kind == "builtin":
                    fix = "Pin llm.digest, embedder.digest and any reranker.digest in params.yaml."
                yield Finding("unknown", f"{sentence} {fix}")
        else:
            then, found = flatten(manifest.components), flatten(now)
            if changed := _differences(manifest.components, now):
                listed = ", ".join(f"{key} was {then[key]} and is {found[key]}" for key in changed)
                yield Finding("changed", f"The system changed since the last `dvc repro`: {listed}.")
    if settings.asks_always:
        # Results that were made on top of this very commit are not yet committed: they come from a run here.
        just_run = manifest.git_commit == ask_git(project.root, "rev-parse", "HEAD")
        yield Finding(
            "note" if just_run else "unknown",
            f"With `version: always` nothing shows whether the system changed after {manifest.started_at}."
            + " Run `dvc repro` just before the gate." * (not just_run),
        )
    elif settings.kind == "http" and version == Version(label=version.label, expect=version.expect):
        yield Finding("note", f"The system is taken to be version {version.label}, as params.yaml says.")
