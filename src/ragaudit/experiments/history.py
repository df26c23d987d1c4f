"""Finding the commits and DVC experiments that hold results."""

import re
from datetime import UTC, datetime
from functools import cache

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.experiments.results import Experiment, list_variants, prefetch, workspace
from ragaudit.storage.git import ask_history
from ragaudit.storage.project import VALIDATION, Project, metrics_file, scoring_file

MAX_COMMITS = 50
_EXPERIMENT_REF = re.compile(r"refs/exps/(?P<base>[0-9a-f]{2}/[0-9a-f]{38,62})/(?P<name>.+)")


@cache
def _stored(project: Project, ref: str, sha: str, seconds: str, subject: str) -> Experiment:
    # A commit never changes, so what was read from it is kept.
    named = _EXPERIMENT_REF.fullmatch(ref)
    return Experiment(
        project=project,
        name=named["name"] if named else ref or sha[:7],
        kind="experiment" if named else "commit",
        sha=sha,
        time=datetime.fromtimestamp(int(seconds), UTC),
        subject="" if named else subject,
        base=named["base"].replace("/", "") if named else None,
    )


def _dvc_experiments(project: Project) -> list[Experiment]:
    layout = "--format=%(refname)%00%(objectname)%00%(committerdate:unix)%00"
    listing = ask_history(project.root, "for-each-ref", "--sort=-committerdate", layout, "refs/exps") or ""
    found: dict[str, Experiment] = {}
    for ref, sha, *rest in (line.split("\0") for line in listing.splitlines()):
        if named := _EXPERIMENT_REF.fullmatch(ref):
            # DVC lets experiments on different commits share a name. The newest keeps it.
            unique = ref + f"@{sha[:7]}" * (named["name"] in found)
            experiment = _stored(project, unique, sha, *rest)
            found[experiment.name] = experiment
    return list(found.values())


def _commits(project: Project, *selection: str, name: str = "") -> list[Experiment]:
    log = ask_history(project.root, "log", "--format=%H%x00%ct%x00%s", *selection) or ""
    return [_stored(project, name, *line.split("\0")) for line in log.split("\n") if line]


def list_experiments(project: Project) -> list[Experiment]:
    """The workspace, DVC experiments, and the commits that changed results: HEAD's, then other branches'."""
    stored = _dvc_experiments(project) + [
        commit
        for line in (["HEAD"], ["--branches", "^HEAD"])
        for commit in _commits(project, f"-{MAX_COMMITS}", *line, "--", "results/scores")
    ]
    list_variants(project.root, stored)
    prefetch(project.root, ((each, VALIDATION) for each in stored))
    prefetch(
        project.root,
        ((each, file(v)) for each in stored for v in each.variants for file in (metrics_file, scoring_file)),
    )
    return [workspace(project), *stored]


def find_experiment(project: Project, name: str) -> Experiment:
    """The workspace, a DVC experiment by name, or any git revision."""
    known = {each.name: each for each in (*_dvc_experiments(project), workspace(project))}
    if name in known:
        return known[name]
    if found := _commits(project, "-1", "--end-of-options", f"{name}^{{commit}}", "--", name=name):
        return found[0]
    raise RagauditError(f"'{name}' is neither an experiment nor a git revision. {suggest(name, known)}")
