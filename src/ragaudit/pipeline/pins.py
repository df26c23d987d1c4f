"""For each stage, everything besides its input files that could change its result."""

import inspect
import os
import shutil

from ragaudit.config.params import Config
from ragaudit.core.bundle import code_digest
from ragaudit.core.files import Json, write_json
from ragaudit.pipeline.inputs import fingerprint_inputs
from ragaudit.pipeline.stages import last_output, load_stage, stage_scripts
from ragaudit.storage.project import (
    PINS,
    Project,
    answers_file,
    metrics_file,
    pin_file,
    replies_file,
    scores_file,
    traces_file,
)


def _attempt(project: Project, path: str, again: bool) -> Json:
    """A mark that makes DVC run a stage again.

    It stays once set: with the earlier pin back, DVC's run cache would restore the earlier result.
    """
    attempt = os.urandom(8).hex() if again else last_output(project, path).get("attempt")
    return {"attempt": attempt} if attempt else {}


def _resolve_pins(project: Project, config: Config) -> dict[str, Json]:
    pins: dict[str, Json] = {}
    for stage in stage_scripts():
        functions = load_stage(stage)
        if not (pin := functions.get("pin")):
            continue
        code = {"code": code_digest()}
        per_variant = "variant" in inspect.signature(pin).parameters
        for variant in [[name] for name in config.variants] if per_variant else [[]]:
            path, arguments = pin_file(stage, *variant), (project, config, *variant)
            again = "ask_again" in functions and functions["ask_again"](*arguments)
            pins[path] = pin(*arguments) | code | _attempt(project, path, again)
    return pins


def write_pins(project: Project, config: Config) -> None:
    """This asks live systems and models what they are."""
    pins = {pin_file("inputs"): fingerprint_inputs(project)} | _resolve_pins(project, config)
    for old in set((project.root / PINS).rglob("*.json")) - {project.root / path for path in pins}:
        old.unlink()
    for path, pin in pins.items():
        write_json(project.root / path, pin)


def prune_removed_variants(project: Project, config: Config) -> None:
    """DVC keeps the outputs of a stage that is gone, and they would pass for current results."""
    for pattern in (metrics_file("*"), answers_file("*"), replies_file("score", "*")):
        for path in project.root.glob(pattern):
            if path.stem not in config.variants:
                path.unlink()
    for output in (traces_file, scores_file):
        for folder in (project.root / output("_")).parents[1].glob("*/"):
            if folder.name not in config.variants:
                shutil.rmtree(folder)
