"""For each stage, everything besides its input files that could change its result."""

import inspect
import shutil

from ragaudit.config import Config
from ragaudit.files import Json
from ragaudit.project import METRICS, Project, pin_file, scores_file, traces_file
from ragaudit.stages import code_digest, load_stage, stage_scripts


def resolve_pins(project: Project, config: Config) -> dict[str, Json]:
    """The content of each pin file, by path. This asks live systems and models what they are."""
    pins: dict[str, Json] = {}
    for stage, script in stage_scripts().items():
        if pin := load_stage(stage).get("pin"):
            code = {"code": code_digest(script)}
            if "variant" in inspect.signature(pin).parameters:
                pins |= {pin_file(stage, name): pin(project, config, name) | code for name in config.variants}
            else:
                pins[pin_file(stage)] = pin(project, config) | code
    return pins


def prune_removed_variants(project: Project, config: Config) -> None:
    """DVC keeps the outputs of a stage that is gone, and they would pass for current results."""
    for metrics in (project.root / METRICS).glob("*.json"):
        if metrics.stem not in config.variants:
            metrics.unlink()
    for output in (traces_file, scores_file):
        for folder in (project.root / output("_")).parents[1].glob("*/"):
            if folder.name not in config.variants:
                shutil.rmtree(folder)
