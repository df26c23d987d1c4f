"""A Python function's module, and the code that it runs, found without importing it."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest, file_digest
from ragaudit.storage.project import Project
from ragaudit.systems.paths import find_path, named_file


class Target(NamedTuple):
    module: str
    attribute: str
    # Where the user's own modules are, first choice first, as paths from the project.
    folders: list[Path]


def parse_target(project: Project, function: str) -> Target:
    """From `app/rag.py:ask` or `app.rag:ask`."""
    where, _, attribute = function.rpartition(":")
    if not where.endswith(".py"):
        return Target(where, attribute, [Path()])
    path = named_file(project, where, "function")
    parts, folder = [path.stem], Path(where).expanduser().parent
    for package in path.resolve().parents:
        if not (package / "__init__.py").exists():
            break
        parts.insert(0, package.name)
        folder = folder.parent if folder.name not in ("", "..") else folder / ".."
    return Target(".".join(parts).removesuffix(".__init__"), attribute, [folder, Path()])


def _imports(path: Path, module: str) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return  # Importing it says more about that than we could.
    package = module.split(".")[: None if path.name == "__init__.py" else -1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            yield from (".".join(filter(None, [*start, node.module, alias.name])) for alias in node.names)


def _source(project: Project, module: str, folders: list[Path]) -> Path | None:
    relative = module.replace(".", "/")
    names = (folder / name for folder in folders for name in (f"{relative}/__init__.py", f"{relative}.py"))
    return next((path for name in names if (path := find_path(project, name))), None)


def identify_code(project: Project, target: Target) -> tuple[str, Json]:
    """A digest of the user's modules that the function imports, and the versions of the libraries."""
    # Editable installs and PYTHONPATH hold code that changes without a new version number.
    editable = [Path(path) for path in sys.path if not path.endswith(("site-packages", "dist-packages"))]
    folders = target.folders + editable
    spec = PathFinder.find_spec(target.module.partition(".")[0])
    if not _source(project, target.module, folders) and spec and spec.origin:
        folders.append(Path(spec.origin).parents[bool(spec.submodule_search_locations)])
    if not _source(project, target.module, folders):
        raise RagauditError(
            f"params.yaml: function names the module {target.module}, which is neither in {project.home} nor "
            "installed beside ragaudit. Give its file instead, as in path/to/app.py:ask."
        )
    files, libraries = {}, {}
    seen, waiting = set(), [target.module]
    while waiting:
        module = waiting.pop()
        if not module or module in seen or module.partition(".")[0] in (*sys.stdlib_module_names, "ragaudit"):
            continue
        seen.add(module)
        waiting.append(module.rpartition(".")[0])
        if path := _source(project, module, folders):
            files[module] = file_digest(path)
            waiting += _imports(path, module)
        elif module.count(".") < 2:
            with suppress(metadata.PackageNotFoundError):
                libraries[module] = metadata.version(module)
    return digest(files)[:16], dict(sorted(libraries.items()))
