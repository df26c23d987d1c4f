"""Writing the pins: for each stage, everything besides its input files that could change its result."""

import inspect
import os
import shutil

from ragaudit.config.params import Config
from ragaudit.core.bundle import code_digest
from ragaudit.core.files import Json, digest, write_json
from ragaudit.core.stored import Record
from ragaudit.pipeline.inputs import Inputs, read_inputs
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
from ragaudit.systems.version import NamedFiles


class Pin(Record):
    """What `write_pins` adds to each stage's own part."""

    code: str = ""
    # A new mark makes DVC run the stage again. It stays once set: with the earlier pin back, DVC's run cache
    # would restore the earlier result.
    attempt: str | None = None


class CorpusPin(Pin):
    extractor: Json
    needs_documents: bool
    documents: str


class RunPin(Pin):
    config: Json
    components: Json
    version_files: NamedFiles | None = None


def _pins(project: Project, config: Config) -> dict[str, Json]:
    pins: dict[str, Json] = {}
    for stage in stage_scripts():
        _, pin, ask_again = load_stage(stage)
        if not pin:
            continue
        per_variant = "variant" in inspect.signature(pin).parameters
        for variant in [[name] for name in config.variants] if per_variant else [[]]:
            path, arguments = pin_file(stage, *variant), (project, config, *variant)
            again = ask_again and ask_again(*arguments)
            attempt = os.urandom(8).hex() if again else last_output(project, path).get("attempt")
            pins[path] = pin(*arguments) | Pin(code=code_digest(), attempt=attempt).to_json()
    return pins


def write_pins(project: Project, config: Config) -> None:
    """This asks live systems and models what they are."""
    inputs, pins = read_inputs(project), _pins(project, config)
    changed = {path for path, pin in pins.items() if digest(pin) != digest(last_output(project, path))}
    before = last_output(project, pin_file("inputs"), Inputs.upgrades).get("inputs", {})
    other_cases = before.get("data/cases.jsonl") != inputs.inputs["data/cases.jsonl"]
    upstream = other_cases or changed & {pin_file(stage) for stage in ("corpus", "draft", "dataset")}
    for variant, system in config.variants.items():
        # DVC cannot see what a function reads, so a run that it kept from earlier must never be restored.
        if system.kind == "python" and (upstream or pin_file("run", variant) in changed):
            pins[pin_file("run", variant)]["attempt"] = os.urandom(8).hex()
    for old in set((project.root / PINS).rglob("*.json")) - {project.root / path for path in pins}:
        old.unlink()
    for path, pin in pins.items():
        write_json(project.root / path, pin)
    inputs.save(project.root / pin_file("inputs"))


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
