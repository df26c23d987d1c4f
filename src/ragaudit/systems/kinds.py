"""The table of kinds. Each is imported only when it is used."""

from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.config.systems import (
    BuiltinSettings,
    HttpSettings,
    PythonSettings,
    RecordedSettings,
    SystemSettings,
)
from ragaudit.storage.project import Project
from ragaudit.systems.system import System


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
