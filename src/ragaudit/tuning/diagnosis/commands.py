"""The commands that try a diagnosis's remedies."""

import re
import shlex
from collections.abc import Iterable

from ragaudit.config.params import PARAMS
from ragaudit.config.parsing import read_yaml
from ragaudit.core.files import Json, flatten
from ragaudit.experiments.differences import as_typed
from ragaudit.tuning.diagnosis.bench import DiagnosedRun


def _key(bench: DiagnosedRun, name: str, written: Json) -> str:
    """Under the variant where there are several, so that no other is run and paid for again."""
    # DVC cannot address every name that a variant may have.
    is_alone = len(bench.config.variants) == 1 or not re.fullmatch(
        r"[A-Za-z_][\w-]*", bench.variant, re.ASCII
    )
    own = f"variants.{bench.variant}.{name}"
    return f"system.{name}" if is_alone and own not in written else own


def experiment_command(bench: DiagnosedRun, settings: Json) -> str:
    """With no settings, it runs the system as the user has changed it."""
    written = flatten(read_yaml(bench.project.root / PARAMS))
    keys = {_key(bench, name, written): value for name, value in settings.items()}
    options = (("-S", f"{'++' * (key not in written)}{key}={as_typed(value)}") for key, value in keys.items())
    return shlex.join(["dvc", "exp", "run", *(part for option in options for part in option)])


def sweep_command(bench: DiagnosedRun, remedies: Iterable[Json]) -> str | None:
    """Each setting as it is, against what each remedy made it."""
    now = flatten(bench.settings.result_settings())
    values: dict[str, dict[str, None]] = {}
    for settings in remedies:
        for name, value in settings.items():
            section, field = name.split(".")
            was = now.get(name, getattr(getattr(bench.settings, section, None), field, None))
            values.setdefault(name, {"null" if was is None else as_typed(was): None})[as_typed(value)] = None
    if len(values) < 2:
        return None
    written = flatten(read_yaml(bench.project.root / PARAMS))
    options = (("-S", f"{_key(bench, name, written)}={','.join(each)}") for name, each in values.items())
    return shlex.join(["ragaudit", "sweep", *(part for option in options for part in option)])
