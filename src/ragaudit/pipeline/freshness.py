"""Whether a variant's committed results belong to the project as it is. Needs no DVC cache."""

import hashlib
import json
from pathlib import Path

from ragaudit.config.params import Config, load_config
from ragaudit.config.systems import ApplicationSettings, PythonSettings, SystemSettings, Version
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, file_digest, flatten, read_json
from ragaudit.pipeline.inputs import changed_inputs
from ragaudit.storage.project import CORPUS_TEXT, Project, answers_file, pin_file, traces_file
from ragaudit.systems.kinds import make_system


def _read_dvc_file(path: Path) -> Json:
    """With every value as text. dvc.lock grows with the variants, and this is the quick parser."""
    import yaml

    try:
        return dict(yaml.load(path.read_bytes(), yaml.CBaseLoader))
    except (yaml.YAMLError, TypeError, ValueError):
        raise _out_of_date(f"{path.name} is damaged, as by a merge or a kill. Delete it.") from None


def _dvc_md5(path: Path) -> str | None:
    """What dvc.lock would hold for this file or folder."""
    if not path.is_dir():
        return file_digest(path, "md5") if path.is_file() else None
    names = sorted(each.relative_to(path).as_posix() for each in path.rglob("[!.]*") if each.is_file())
    listing = [{"md5": file_digest(path / name, "md5"), "relpath": name} for name in names]
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"


def _hashes(stage: Json, *kinds: str) -> dict[str, str]:
    return {entry["path"]: entry.get("md5") for kind in kinds for entry in stage.get(kind, [])}


def _broken_link(project: Project, stages: Json, variant: str) -> str | None:
    """The first stage on the way to the scores whose files are not those that dvc.lock records."""
    cached = (CORPUS_TEXT, traces_file(variant), answers_file(variant))
    made: dict[str, str] = {}
    for name in ("corpus", "draft", "dataset", f"run@{variant}", f"score@{variant}"):
        if name not in stages:
            return f"dvc.lock has no record of the stage {name}."
        made |= _hashes(stages[name], "outs")
        for path, recorded in _hashes(stages[name], "deps", "outs").items():
            # The corpus may hold files that DVC ignores, so `changed_inputs` answers for it.
            if path != "corpus" and recorded != (
                made.get(path) if path in cached else _dvc_md5(project.root / path)
            ):
                return f"{path} is not what dvc.lock records for the stage {name}."
    return None


def _corpus_is_elsewhere(project: Project, stages: Json) -> bool:
    """The corpus is kept in DVC and was not pulled, and its pointer names the one that was evaluated."""
    pointer = project.root / "corpus.dvc"
    if project.corpus.exists() or not pointer.is_file():
        return False
    return (
        _hashes(_read_dvc_file(pointer), "outs").get("corpus") == _hashes(stages["corpus"], "deps")["corpus"]
    )


def _why_out_of_date(project: Project, variant: str) -> str | None:
    """From the files alone."""
    changed, lock = changed_inputs(project), project.root / "dvc.lock"
    if changed is None or not lock.is_file():
        return "The last `dvc repro` did not finish, or dvc.lock and results/ were not committed."
    stages = _read_dvc_file(lock).get("stages", {})
    if broken := _broken_link(project, stages, variant):
        return broken
    changed = [name for name in changed if name != "corpus" or not _corpus_is_elsewhere(project, stages)]
    return f"Changed since the last `dvc repro`: {', '.join(changed)}." if changed else None


def _from_files(project: Project, settings: SystemSettings) -> Json:
    """The part of a system's identity that needs no server, key or installed application."""
    if settings.kind == "recorded" or (settings.kind == "builtin" and not settings.llm.model):
        return make_system(project, settings).identify()
    if not isinstance(settings, ApplicationSettings):
        return {}
    from ragaudit.systems.sources import identify_code, parse_target
    from ragaudit.systems.version import read_version

    source = None
    if isinstance(settings, PythonSettings):
        source, _ = identify_code(project, parse_target(project, settings.function))
    if not source and not settings.version.files:
        return {}
    return {"app": read_version(project, Version(files=settings.version.files), dict, source)}


def _changed(project: Project, variant: str, identity: Json) -> list[str]:
    then = flatten(read_json(project.root / pin_file("run", variant))["components"])
    return [
        key
        for key, value in flatten(identity).items()
        # The machine that runs the gate need not have the application's libraries or addresses.
        if key.partition(".")[0] not in ("libraries", "environment") and value is not None
        if then.get(key, value) != value
    ]


def edited_systems(project: Project) -> list[str]:
    """The variants whose own files changed since the last `dvc repro`: code, a recording, version.files."""

    def edited(variant: str, settings: SystemSettings) -> bool:
        try:
            return bool(_changed(project, variant, _from_files(project, settings)))
        except (RagauditError, FileNotFoundError):
            return True

    variants = load_config(project).variants.items()
    # The built-in system has no such files, and looking at it could download its embedder.
    return [name for name, settings in variants if settings.kind != "builtin" and edited(name, settings)]


def _require_same(project: Project, variant: str, identity: Json) -> None:
    if changed := _changed(project, variant, identity):
        raise _out_of_date(f"The system changed since the last `dvc repro`: {', '.join(changed)}.")


def _out_of_date(why: str) -> RagauditError:
    return RagauditError(
        f"The results are out of date. {why} Run `dvc repro`, and commit dvc.lock, data/ and results/."
    )


def require_fresh(project: Project, config: Config, variant: str) -> list[str]:
    """Also asks a live system for its version. Returns a note if it cannot be asked from here."""
    settings = config.system(variant)
    if stale := _why_out_of_date(project, variant):
        raise _out_of_date(stale)
    _require_same(project, variant, _from_files(project, settings))
    try:
        live = make_system(project, settings).identify()
    except RagauditError as error:
        return [f"The results match the project's files. The live system's version was not checked: {error}"]
    _require_same(project, variant, live)
    return []
