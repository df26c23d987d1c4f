"""The table of kinds. Each is imported only when it is used."""

from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.config.systems import (
    ApplicationSettings,
    BuiltinSettings,
    HttpSettings,
    PythonSettings,
    RecordedSettings,
    SystemSettings,
    resolve_variant,
)
from ragaudit.core.files import Json
from ragaudit.storage.project import Project
from ragaudit.systems.system import System


def with_changes(settings: SystemSettings, name: str, changes: Json) -> SystemSettings:
    """As a variant called `name` would have them. The keys of `changes` are like "retrieval.top_n"."""
    overrides: Json = {}
    for key, value in changes.items():
        section, _, field = key.partition(".")
        overrides[section] = overrides.get(section, {}) | {field: value} if field else value
    given = settings.model_dump(mode="json", exclude_unset=True) | {"kind": settings.kind}
    changed = resolve_variant(given, name, overrides)
    # A dump leaves out version.ignore.
    own = {"version": settings.version} if isinstance(settings, ApplicationSettings) else {}
    return changed.model_copy(update=own)


def make_system(project: Project, settings: SystemSettings) -> System[SystemSettings]:
    match settings:
        case AnythingLLMSettings():
            from ragaudit.systems.anythingllm.system import AnythingLLMSystem

            return AnythingLLMSystem(project, settings)
        case BuiltinSettings():
            from ragaudit.systems.builtin import BuiltinSystem

            return BuiltinSystem(project, settings)
        case HttpSettings():
            from ragaudit.systems.http import HttpSystem

            return HttpSystem(project, settings)
        case PythonSettings():
            from ragaudit.systems.python import PythonSystem

            return PythonSystem(project, settings)
        case RecordedSettings():
            from ragaudit.systems.recorded import RecordedSystem

            return RecordedSystem(project, settings)
    raise AssertionError(settings.kind)
