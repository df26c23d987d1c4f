"""A setting that is never sent to the system would look like one that makes no difference."""

import os
from collections.abc import Iterable

from ragaudit.config.params import PARAMS, Config, parse_config
from ragaudit.config.parsing import parse_yaml
from ragaudit.config.systems import SystemSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import flatten
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import Project
from ragaudit.systems.system import System

# ragaudit itself reads these, to spot a judge of the same family and evidence across a chunk boundary.
_DESCRIPTIONS = {"llm.model", "chunking.size", "chunking.overlap"}
_ALWAYS_READ = {"generation.refusal_response"}


def originals(project: Project, config: Config, variant: str) -> list[SystemSettings]:
    """What the variant overrides: the baseline, and in an experiment its own committed settings."""
    found = [config.system(config.baseline)]
    if start := os.environ.get("DVC_EXP_BASELINE_REV"):
        committed = ask_git(project.root, "show", f"{start}:./{PARAMS}") or ""
        try:
            found.append(parse_config(parse_yaml(committed, PARAMS)).system(variant))
        except RagauditError:
            return found  # The variant is new, or was not valid then.
    return found


def require_effect(system: System[SystemSettings], name: str, overridden: Iterable[SystemSettings]) -> None:
    """One of _DESCRIPTIONS need not be sent, unless nothing else differs from one of `overridden`."""
    unreached = {key: advice for key, advice in system.unreached().items() if key not in _ALWAYS_READ}
    idle = unreached.keys() - _DESCRIPTIONS
    for original in overridden:
        before, after = flatten(original.result_settings()), flatten(system.settings.result_settings())
        changed = {key for key in after if after[key] != before.get(key)}
        # Giving chunking.size brings in the default overlap, which nobody asked for.
        changed -= _DESCRIPTIONS.difference(system.settings.given())
        if changed <= unreached.keys():
            idle |= changed
    if idle:
        raise RagauditError(
            "\n".join(
                f"{PARAMS}: in {name}, {key} is set but never sent to the system. {unreached[key]}"
                for key in sorted(idle)
            )
        )
