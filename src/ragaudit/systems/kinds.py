"""The table of kinds. Each is imported only when it is used."""

from ragaudit.project import Project
from ragaudit.systems.settings import BuiltinSettings, SystemSettings
from ragaudit.systems.system import System


def make_system(project: Project, settings: SystemSettings) -> System[SystemSettings]:
    match settings:
        case BuiltinSettings():
            from ragaudit.systems.builtin import BuiltinSystem

            return BuiltinSystem(project, settings)
    raise AssertionError(settings.kind)
