"""Whether a stored spike still describes the system, and whether its answers may be shown."""

import re

from ragaudit.config.params import Config
from ragaudit.config.systems import PythonSettings
from ragaudit.core.conversations import clusters_of
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.core.records import Case, cluster_of
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.spike.findings import CodeRun, Spike
from ragaudit.storage.project import HELDOUT, Project
from ragaudit.systems.kinds import make_system

# What the experiments put after a case's question.
_ADDED = re.compile(r"( Also, what is my code word\?)?( \(ref \d+\))?\Z| My code word is Plover.*", re.DOTALL)
_AGAIN = "Run `ragaudit spike` again."


def held_out(project: Project) -> set[str]:
    """The clusters that the split holds out, or did when the dataset stage last ran."""
    path = project.root / HELDOUT
    written = Case.load_lines(path) if path.exists() else []
    return heldout_questions(project) | {name for case in written for name in clusters_of(case)}


def asked_held_out(project: Project, spike: Spike) -> bool:
    """Version 0.1.0 could hold a question out after a spike had asked it."""
    asked = {cluster_of(_ADDED.sub("", trial.trace.question)) for trial in spike.trials}
    return not spike.fictional and not asked.isdisjoint(held_out(project))


def _changed_code(project: Project, settings: PythonSettings, code: CodeRun) -> list[str]:
    from ragaudit.systems.python import files_of, libraries_are_installed

    files = [each.name for each in files_of(project, settings).changes(code.files)]
    return files + ([] if libraries_are_installed(code.libraries) else ["libraries"])


def why_outdated(project: Project, config: Config, spike: Spike) -> str | None:
    """None if the system is known to be as the spike found it. This asks the system for its version."""
    settings = config.variants.get(spike.variant)
    if not settings or digest(settings.result_settings()) != spike.config_hash:
        return f"Out of date: this variant's settings have changed in params.yaml since. {_AGAIN}"
    if not spike.components:
        return f"The spike could not read the system's version. {_AGAIN}"
    if isinstance(settings, PythonSettings) and not spike.code:
        return f"This may be out of date: it does not say which files the function read. {_AGAIN}"
    try:
        now = make_system(project, settings).identify()
    except RagauditError as error:
        return f"This may be out of date: the system's version cannot be confirmed now. {error}"
    changed = [name for name in now | spike.components if now.get(name) != spike.components.get(name)]
    if isinstance(settings, PythonSettings) and spike.code:
        changed += _changed_code(project, settings, spike.code)
    if changed:
        return f"Out of date: the system's version has changed since ({', '.join(changed[:5])}). {_AGAIN}"
    if settings.asks_always:
        return "This may be out of date: with `version: always`, a new version of the system cannot be seen."
    return None
