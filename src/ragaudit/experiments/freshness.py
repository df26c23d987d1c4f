"""Whether a variant's committed results belong to the project as it is. Needs no DVC cache."""

import hashlib
import json
from pathlib import Path

from ragaudit.config import Config
from ragaudit.errors import RagauditError, Unavailable
from ragaudit.experiments.inputs import changed_inputs
from ragaudit.files import Json, file_digest, read_json
from ragaudit.project import CORPUS_TEXT, Project, pin_file, traces_file
from ragaudit.settings import read_yaml
from ragaudit.systems.kinds import make_system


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
    cached = (CORPUS_TEXT, traces_file(variant))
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
    return _hashes(read_yaml(pointer), "outs").get("corpus") == _hashes(stages["corpus"], "deps")["corpus"]


def _why_out_of_date(project: Project, variant: str) -> str | None:
    """From the files alone."""
    changed, lock = changed_inputs(project), project.root / "dvc.lock"
    if changed is None or not lock.is_file():
        return "The last `dvc repro` did not finish, or dvc.lock and results/ were not committed."
    stages = read_yaml(lock).get("stages", {})
    if broken := _broken_link(project, stages, variant):
        return broken
    changed = [name for name in changed if name != "corpus" or not _corpus_is_elsewhere(project, stages)]
    return f"Changed since the last `dvc repro`: {', '.join(changed)}." if changed else None


def _why_system_differs(project: Project, config: Config, variant: str) -> str | None:
    """Asks the system what it is now. Raises Unavailable if it cannot be asked from here."""
    then = read_json(project.root / pin_file("run", variant))["components"]
    now = make_system(project, config.system(variant)).identify()
    changed = [key for key in then | now if then.get(key) != now.get(key)]
    return f"The system changed since the last `dvc repro`: {', '.join(changed)}." if changed else None


def require_fresh(project: Project, config: Config, variant: str) -> list[str]:
    """Returns notes on what could not be checked."""
    config.system(variant)
    try:
        stale = _why_out_of_date(project, variant) or _why_system_differs(project, config, variant)
    except Unavailable as error:
        return [f"The results match the files, but the live system's version could not be checked. {error}"]
    if stale:
        raise RagauditError(
            f"The results are out of date. {stale} Run `dvc repro`, and commit dvc.lock, data/ and results/."
        )
    return []
