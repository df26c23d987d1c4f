"""Where a Python function's module is, and which libraries its code imports."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from ragaudit.core.errors import RagauditError
from ragaudit.storage.project import Project
from ragaudit.systems.paths import find_path, named_file


class Target(NamedTuple):
    module: str
    attribute: str
    file: Path
    # Where to import it from, as a path from the project.
    folder: Path

    @property
    def top(self) -> Path:
        """The folder that holds the module's outermost package."""
        return self.file.parents[self.module.count(".") + (self.file.stem == "__init__")]


def _module_file(project: Project, module: str) -> Path:
    names = [f"{module.replace('.', '/')}{end}" for end in ("/__init__.py", ".py")]
    found = [find_path(project, name) for name in names]
    # An editable install may answer through a finder of its own.
    for finder in sys.meta_path:
        if not any(found) and (spec := finder.find_spec(module.partition(".")[0], None)):
            places = spec.submodule_search_locations or [spec.origin or ""]
            found += [path for up in places for name in names if (path := Path(up).parent / name).is_file()]
    if not any(found):
        raise RagauditError(
            f"params.yaml: function names the module {module}, which is neither in {project.home} nor "
            "installed beside ragaudit. Give its file instead, as in path/to/app.py:ask."
        )
    return next(filter(None, found)).resolve()


def parse_target(project: Project, function: str) -> Target:
    """From `app/rag.py:ask` or `app.rag:ask`. Nothing is imported."""
    where, _, attribute = function.rpartition(":")
    if not where.endswith(".py"):
        return Target(where, attribute, _module_file(project, where), Path())
    path = named_file(project, where, "function")
    parts, folder = [path.stem], Path(where).expanduser().parent
    for package in path.resolve().parents:
        if not (package / "__init__.py").exists():
            break
        parts.insert(0, package.name)
        folder = folder.parent if folder.name not in ("", "..") else folder / ".."
    return Target(".".join(parts).removesuffix(".__init__"), attribute, path.resolve(), folder)


def _imports(path: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def installed_version(library: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(library)
    return None


_installed_as = cache(metadata.packages_distributions)


def imported_libraries(sources: dict[str, Path], *, by_any_name: bool = True) -> dict[str, str]:
    """The versions of the libraries that these modules name. `by_any_name` finds PyYAML behind yaml."""
    not_libraries = {"ragaudit", *sys.stdlib_module_names, *(name.partition(".")[0] for name in sources)}
    imported: Iterable[list[str]] = (name.split(".") for path in sources.values() for name in _imports(path))
    names = {".".join(each[:n]) for each in imported if each[0] not in not_libraries for n in (1, 2)}
    versions = {name: installed_version(name) for name in names}
    for name in [name for name in names if by_any_name and "." not in name and not versions[name]]:
        versions |= {each: installed_version(each) for each in _installed_as().get(name, ())}
    return {name: version for name, version in sorted(versions.items()) if version}
