"""From DVC's `-S KEY=a,b` to the settings that a sweep tries. DVC's own code reads and applies them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.config.params import PARAMS, Config, parse_config
from ragaudit.config.parsing import read_yaml
from ragaudit.config.systems import SystemSettings, overlap
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, digest, flatten
from ragaudit.storage.project import Project
from ragaudit.systems.kinds import make_system
from ragaudit.systems.reach import require_effect

MAX_SETTINGS = 256
_EXAMPLE = "-S system.retrieval.top_n=2,4,8"


class Choice(NamedTuple):
    key: str
    value: Any
    # As `dvc exp run -S` takes it.
    override: str


@dataclass(frozen=True)
class Setting:
    """One value for each key. `config` is None, with a `problem`, where the values do not go together."""

    choices: tuple[Choice, ...]
    config: Config | None
    problem: str | None = None

    @property
    def values(self) -> Json:
        return {each.key: each.value for each in self.choices}


def _choices(given: str) -> list[Choice]:
    from dvc.utils.cli_parse import to_path_overrides
    from dvc.utils.hydra import to_hydra_overrides
    from hydra.core.override_parser.types import Transformer
    from hydra.errors import HydraException

    [(path, [text])] = to_path_overrides([given]).items()
    if path != PARAMS:
        raise RagauditError(f"-S {given}: a sweep changes only {PARAMS}.")
    try:
        [parsed] = to_hydra_overrides([text])
        key = parsed.key_or_group
        if parsed.is_delete():
            return [Choice(key, None, text)]
        if parsed.is_sweep_override():
            spelt = list(islice(parsed.sweep_iterator(Transformer.str), MAX_SETTINGS + 1))
        else:
            spelt = [parsed.get_value_element_as_str()]
        # `++` adds a key that params.yaml leaves at its default. Our own checks catch a misspelt one.
        overrides = [f"++{key}={value}" for value in dict.fromkeys(spelt)]
        return [Choice(key, each.value(), each.input_line) for each in to_hydra_overrides(overrides)]
    except (HydraException, ValueError) as error:
        raise RagauditError(
            f"-S {given} cannot be read: {str(error).splitlines()[0]}. Write it as in {_EXAMPLE}, with "
            "quotes around text that is not plain ASCII words: -S \"KEY='one, text','another'\"."
        ) from None


def _apply(project: Project, choices: tuple[Choice, ...]) -> Setting:
    from dvc.exceptions import DvcException
    from dvc.utils.hydra import apply_overrides
    from omegaconf.errors import OmegaConfBaseException

    with TemporaryDirectory() as folder:
        path = copyfile(project.root / PARAMS, Path(folder, PARAMS))
        try:
            apply_overrides(path, [each.override for each in choices])
            return Setting(choices, parse_config(read_yaml(path)))
        except (DvcException, OmegaConfBaseException, ValueError) as error:
            problem = f"DVC cannot set this in {PARAMS}: {str(error.__cause__ or error).splitlines()[0]}"
        except RagauditError as error:
            problem = str(error)
    return Setting(choices, None, problem)


def _variant(config: Config, keys: Sequence[str], variant: str | None) -> str:
    for key in keys:
        section, _, rest = key.partition(".")
        if section not in ("system", "variants") or not rest:
            known = flatten({"system": config.system(config.baseline).result_settings()})
            raise RagauditError(
                f"-S {key}: a sweep changes settings under system or variants. {suggest(key, known)}"
            )
        if keys.count(key) > 1:
            raise RagauditError(f"-S {key} is given twice. Give its values once, with commas between them.")
    named = {key.split(".")[1] for key in keys if key.startswith("variants.")} | {variant} - {None}
    if len(named) > 1:
        raise RagauditError(f"A sweep is of one variant, not of {' and '.join(sorted(map(str, named)))}.")
    return next(iter(named), None) or config.baseline


def _require_effect(project: Project, variant: str, systems: dict[tuple[str, ...], SystemSettings]) -> None:
    """`systems` is by overrides. A key that changes nothing would pass for one that makes no difference."""
    settings = {choices: flatten(each.result_settings()) for choices, each in systems.items()}
    for place, overrides in enumerate(zip(*systems, strict=True)):
        if len(set(overrides)) == 1:
            continue
        key = overrides[0].lstrip("+").partition("=")[0]
        name = key.split(".", 1 + key.startswith("variants."))[-1]
        kinds = {digest([v for k, v in each.items() if overlap(k, name)]) for each in settings.values()}
        if len(kinds) == 1 or name in ("limit", "max_error_rate"):
            raise RagauditError(
                f"-S {key} changes no answer of {variant}. If that variant sets its own value, write "
                f"-S variants.{variant}.{name}=... Otherwise leave it out."
            )
        for system in {choices[place]: each for choices, each in systems.items()}.values():
            made = make_system(project, system)
            require_effect(made, variant, [])
            if advice := made.unreached().get(name):
                raise RagauditError(f"-S {key} is never sent to the system. {advice}")
    instances = [each for each in systems.values() if isinstance(each, AnythingLLMSettings)]
    if len({each.chunking for each in instances if not each.borrow_chunking}) > 1:
        raise RagauditError(
            "AnythingLLM has one chunking for all of its workspaces. Add -S system.borrow_chunking=true: "
            "ragaudit then changes it while it embeds each setting's documents, and back after."
        )


def read_grid(
    project: Project, config: Config, given: Sequence[str], variant: str | None
) -> tuple[str, list[Setting]]:
    """The variant that is swept, and each combination of the values. Nothing is asked of any system."""
    axes = list(map(_choices, given))
    if (count := prod(map(len, axes))) < 2:
        raise RagauditError(f"A sweep needs at least two settings. Give several values, as in {_EXAMPLE}.")
    if count > MAX_SETTINGS:
        raise RagauditError(f"That is more than {MAX_SETTINGS} settings. Sweep fewer values or keys at once.")
    variant = _variant(config, [axis[0].key for axis in axes], variant)
    config.system(variant)
    grid = [_apply(project, choices) for choices in product(*axes)]
    systems = {
        tuple(choice.override for choice in each.choices): each.config.system(variant)
        for each in grid
        if each.config
    }
    # Two values may not go together. One that goes with nothing is a mistake.
    usable = {override for overrides in systems for override in overrides}
    for each in grid:
        if not usable.issuperset(choice.override for choice in each.choices):
            shown = " ".join(f"-S {choice.override.lstrip('+')}" for choice in each.choices)
            raise RagauditError(f"With {shown}:\n{each.problem}")
    _require_effect(project, variant, systems)
    return variant, grid
