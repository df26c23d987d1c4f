"""The table of kinds. Each is imported only when it is used."""

from ragaudit.project import Project
from ragaudit.systems.anythingllm.settings import AnythingLLMSettings
from ragaudit.systems.settings import (
    BuiltinSettings,
    HttpSettings,
    PythonSettings,
    RecordedSettings,
    SystemSettings,
)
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
