"""The kind `python`: a function that params.yaml names."""

import sys
from collections.abc import Callable
from functools import cached_property, reduce
from importlib import import_module
from typing import Any

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json
from ragaudit.systems.function import FunctionSystem, describe_error
from ragaudit.systems.sources import identify_code, parse_target
from ragaudit.systems.version import read_version


class PythonSystem(FunctionSystem):
    def _fetch_version(self) -> object:
        from ragaudit.systems.version import fetch_version
        from ragaudit.systems.web import Web

        return fetch_version(Web(), self.settings.version.url, self.settings.version.path)

    @cached_property
    def _code(self) -> tuple[str, Json]:
        # Read once: what is imported stays as it was, whatever happens to the files.
        return identify_code(self.project, parse_target(self.project, self.settings.function))

    def identify(self) -> Json:
        source, libraries = self._code
        app = read_version(self.project, self.settings.version, self._fetch_version, source)
        return {"app": app, "libraries": libraries}

    @cached_property
    def _function(self) -> Callable[..., Any]:
        target = parse_target(self.project, self.settings.function)
        roots = dict.fromkeys((self.project.root, self.project.home))
        sys.path[:0] = [str(root / folder) for root in roots for folder in target.folders]
        where = f"params.yaml: function {self.settings.function}"
        try:
            module = import_module(target.module)
        except (Exception, SystemExit) as error:
            install = f" Install what it needs into {sys.prefix}." if isinstance(error, ImportError) else ""
            raise RagauditError(
                f"{where} could not be imported: {describe_error(error)}.{install}"
            ) from error
        try:
            function: object = reduce(getattr, target.attribute.split("."), module)
        except AttributeError:
            function = None
        if not callable(function):
            names = [name for name, value in vars(module).items() if callable(value)] or ["ask"]
            raise RagauditError(
                f"{where}: {module.__file__} has no such function. {suggest(target.attribute, names)}"
            )
        return function
