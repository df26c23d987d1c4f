"""params.yaml: one system, variants that override it, and how to evaluate them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ragaudit.config.dataset import DatasetSettings
from ragaudit.config.gate import GateSettings
from ragaudit.config.judge import JudgeSettings
from ragaudit.config.parsing import Settings, parse_settings, read_yaml
from ragaudit.config.production import ProductionSettings
from ragaudit.config.systems import SystemSettings, resolve_variant
from ragaudit.config.validation import ValidationSettings
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json
from ragaudit.storage.project import Project

PARAMS = "params.yaml"


class _Params(Settings):
    system: Json
    variants: dict[str, Json | None]
    judge: JudgeSettings = JudgeSettings()
    dataset: DatasetSettings = DatasetSettings()
    validation: ValidationSettings = ValidationSettings()
    gate: GateSettings = GateSettings()
    production: ProductionSettings = ProductionSettings()


def baseline_among(variants: Collection[str]) -> str:
    """The variant named baseline, or else the first."""
    return "baseline" if "baseline" in variants else next(iter(variants))


@dataclass(frozen=True, kw_only=True)
class Config:
    variants: dict[str, SystemSettings]
    judge: JudgeSettings
    dataset: DatasetSettings
    validation: ValidationSettings
    gate: GateSettings
    production: ProductionSettings

    @property
    def baseline(self) -> str:
        return baseline_among(self.variants)

    def system(self, variant: str) -> SystemSettings:
        if variant not in self.variants:
            raise RagauditError(f"{PARAMS} has no variant '{variant}'. {suggest(variant, self.variants)}")
        return self.variants[variant]


def parse_config(content: Json) -> Config:
    # A section whose lines are all commented out reads as null.
    params = parse_settings(_Params, {k: v for k, v in content.items() if v is not None}, PARAMS)
    if not params.variants:
        raise RagauditError(f"{PARAMS}: variants is empty. Add `baseline: {{}}` under it.")
    for name in params.variants:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise RagauditError(
                f"{PARAMS}: the variant name '{name}' names files, so keep it to letters, digits, _ . and -."
            )
    return Config(
        variants={
            name: resolve_variant(params.system, name, overrides or {})
            for name, overrides in params.variants.items()
        },
        judge=params.judge,
        dataset=params.dataset,
        validation=params.validation,
        gate=params.gate,
        production=params.production,
    )


def load_config(project: Project) -> Config:
    return parse_config(read_yaml(project.root / PARAMS))
