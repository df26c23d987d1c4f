"""The one check of whether the workspace's results belong to the project as it is. It needs no DVC cache."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ragaudit.config.params import Config, load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, file_digest
from ragaudit.experiments.results import Experiment
from ragaudit.experiments.scoring import Scoring
from ragaudit.pipeline.inputs import Inputs, changed_inputs, fingerprints, last_inputs
from ragaudit.pipeline.system_changes import Finding, file_changes, live_changes, offline_changes
from ragaudit.storage.files_read import UserFiles
from ragaudit.storage.project import CORPUS_TEXT, Project, answers_file, scoring_file, traces_file

# DVC rewrites those two in place, and stops on a cut one before any stage of ours could fix it.
_UNFINISHED = (
    "The last `dvc repro` is still running or did not finish, or its results were not committed. "
    "If DVC now refuses dvc.lock or .dvc/tmp/rwlock, delete that file: nothing is lost."
)


class _Stage(NamedTuple):
    """The MD5 of each path, as dvc.lock has it."""

    deps: dict[str, str]
    outs: dict[str, str]


def _stage(content: Json) -> _Stage:
    return _Stage(*({each["path"]: each["md5"] for each in content.get(kind, [])} for kind in _Stage._fields))


# The dashboard asks at every click.
@lru_cache(maxsize=2)
def _parse_stages(text: bytes, file: str) -> dict[str, _Stage]:
    import yaml

    try:
        # With every value as text. dvc.lock grows with the variants, and this is the quick parser.
        content = yaml.load(text, yaml.CBaseLoader)
        return {name: _stage(each) for name, each in content.get("stages", {"": content}).items()}
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise RagauditError(f"{file} is damaged, as by a merge or a kill. Delete it.") from None


def _read_stages(path: Path) -> dict[str, _Stage]:
    """Of dvc.lock, or of a .dvc file, which is one stage with no name."""
    try:
        return _parse_stages(path.read_bytes(), path.name)
    except FileNotFoundError:
        return {}


def _input_changes(project: Project, last: Inputs, lock: dict[str, _Stage]) -> Iterator[Finding]:
    changed = changed_inputs(project) or []
    pointer = _read_stages(project.root / "corpus.dvc").get("")
    # A corpus that is kept in DVC need not be pulled, if its pointer names the one that was evaluated.
    evaluated = (
        pointer and "corpus" in lock and pointer.outs.get("corpus") == lock["corpus"].deps.get("corpus")
    )
    if evaluated and not project.corpus.exists():
        changed = [name for name in changed if name != "corpus"]
    name = last.ignored_document
    lacks = "corpus" in changed and not pointer and name and not (project.root / name).exists()
    hint = f" {name} was evaluated, but git ignores it: add it to git, or remove it." if lacks else ""
    if changed:
        yield Finding("changed", f"Changed since the last `dvc repro`: {', '.join(changed)}.{hint}")


def _broken_links(project: Project, last: Inputs, lock: dict[str, _Stage], variant: str) -> Iterator[Finding]:
    """On the way to the scores, each stage must have read what the one before it wrote."""
    in_cache = (CORPUS_TEXT, traces_file(variant), answers_file(variant))
    made: dict[str, str] = {}
    for name in ("corpus", "draft", "dataset", f"run@{variant}", f"score@{variant}"):
        if name not in lock:
            yield Finding("changed", f"dvc.lock has no record of the stage {name}.")
            return
        made |= lock[name].outs
        for path, recorded in (lock[name].deps | lock[name].outs).items():
            file = project.root / path
            if path in in_cache:
                same = made.get(path) == recorded
            elif recorded.endswith(".dir"):
                same = path not in last.outputs or fingerprints(project, [path])[path] == last.outputs[path]
            else:
                same = file.is_file() and file_digest(file, "md5") == recorded
            if not same:
                yield Finding("changed", f"{path} is not what dvc.lock records for the stage {name}.")


def _judge_changes(project: Project, config: Config, variant: str, scoring: Scoring) -> Iterator[Finding]:
    """A model's fingerprint depends on this machine's servers and addresses, so only rules are compared."""
    from ragaudit.evaluators.panel import Panel

    panel = Panel.for_project(project, config, variant)
    for name, then in scoring.judges.items():
        if then.by != "rule" or name not in panel.judges:
            continue
        if panel.judges[name].rule:
            found = list(file_changes(UserFiles(project), then.files, f"the judge {name}"))
            yield from found
            if found:
                continue
        if panel.pin(name).fingerprint != then.fingerprint:
            why = "It has read another file" if then.files else "ragaudit has a new version of its rule"
            yield Finding("changed", f"The judge {name} is not the one that gave the scores. {why}.")


def findings(project: Project, variant: str | None = None, *, live: bool = False) -> Iterator[Finding]:
    """For one variant or all. Stop at the first change: what comes after it takes the earlier checks as met.

    The user's code is never run, and only with `live` is a system contacted.
    """
    try:
        if (last := last_inputs(project)) is None:
            raise RagauditError(_UNFINISHED)
        lock = _read_stages(project.root / "dvc.lock")
        yield from _input_changes(project, last, lock)
        config = load_config(project)
        for name in [variant] if variant else config.variants:
            yield from _broken_links(project, last, lock, name)
            scoring = Scoring.load(project.root / scoring_file(name))
            yield from _judge_changes(project, config, name, scoring)
            yield from offline_changes(project, config.system(name), name, scoring.manifest)
            if live:
                yield from live_changes(project, config.system(name), name, scoring.manifest)
    except RagauditError as error:
        yield Finding("changed", str(error))
    except FileNotFoundError:  # A run has just started.
        yield Finding("changed", _UNFINISHED)


def staleness(experiment: Experiment) -> str | None:
    """Why the workspace's results are out of date, as far as its files show."""
    return next((each.sentence for each in findings(experiment.project) if each.kind == "changed"), None)


def require_fresh(project: Project, config: Config, variant: str, *, must_know: bool = True) -> list[str]:
    """Also asks a live system for its version. Returns notes on what could not be checked."""
    config.system(variant)
    found: list[Finding] = []
    for each in findings(project, variant, live=True):
        if each.kind == "changed":
            raise RagauditError(
                f"The results are out of date. {each.sentence} "
                "Run `dvc repro`, and commit dvc.lock, data/ and results/."
            )
        found.append(each)
    unknown = [each.sentence for each in found if each.kind == "unknown"]
    if unknown and must_know and not config.gate.accept_unchecked_version:
        raise RagauditError(
            f"The results may be out of date. {' '.join(unknown)} "
            "To decide without knowing, set gate.accept_unchecked_version: true in params.yaml."
        )
    return [each.sentence for each in found]
