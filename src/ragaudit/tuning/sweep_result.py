"""What a sweep found. It is kept beside the store, since a sweep leaves the workspace as it was."""

from typing import Literal, NamedTuple

import orjson

from ragaudit.core.files import Json, digest
from ragaudit.core.stored import Record
from ragaudit.evaluators.metrics import Metric, StoredMetric, higher_is_better
from ragaudit.experiments.usage import Usage
from ragaudit.stats.racing import Gap
from ragaudit.storage.project import Project

Standing = Literal["best", "tied", "stopped", "behind", "over a limit", "failed", "invalid"]


class Round(NamedTuple):
    """A setting's rate after so many cases: a range, where errors or undecided verdicts leave it open."""

    cases: int
    least: float
    most: float

    def certain(self, metric: str) -> float:
        """The worse end."""
        return self.least if higher_is_better(metric) else self.most

    def __str__(self) -> str:
        return f"{self.least:.2f}" + f" to {self.most:.2f}" * (self.most != self.least)


class Tried(Record):
    values: Json
    # As `dvc exp run -S` takes them.
    overrides: list[str]
    standing: Standing
    reason: str | None = None
    cases: int = 0
    measured: StoredMetric = Metric(None)
    # Its rate minus the best's, on its own cases.
    gap: Gap | None = None
    usage: Usage | None = None
    rounds: list[Round] = []
    experiment: str | None = None

    def to_json(self) -> Json:
        named = {"gap": self.gap and self.gap._asdict(), "rounds": [each._asdict() for each in self.rounds]}
        return super().to_json() | named


class ExpectedRate(Record):
    """The best's rate on new cases. Undecided verdicts leave no `value`."""

    value: float | None
    low: float
    high: float
    optimism: float

    def __str__(self) -> str:
        interval = f"{self.low:.2f} to {self.high:.2f}"
        return interval if self.value is None else f"{self.value:.2f} ({interval})"


class Sweep(Record):
    at: str
    variant: str
    metric: str
    measured_by: str
    seed: int
    cases: int
    limits: dict[str, float]
    # The project's files as they were, for the page to say what has changed since.
    inputs: dict[str, str]
    # The best first.
    settings: list[Tried]
    estimate: ExpectedRate | None = None
    # Places in `settings`, and the figure by which the first is cheapest.
    cheapest: int | None = None
    fastest: int | None = None
    cost_figure: str | None = None
    # Cases put to a setting, stored or not, and what the whole grid would take.
    calls: int
    grid_calls: int
    model_calls: int = 0
    cost_usd: float = 0
    notes: list[str] = []

    def having(self, *standings: Standing) -> list[Tried]:
        return [each for each in self.settings if each.standing in standings]

    @property
    def best(self) -> Tried | None:
        return next(iter(self.having("best")), None)

    @property
    def experiments(self) -> list[str]:
        return [each.experiment for each in self.settings if each.experiment]

    def neighbours(self, key: str) -> list[Tried]:
        """The first setting, and those that differ from it only in `key`, by their value of that."""
        rest = self.settings[0].values | {key: None}
        found = [each for each in self.settings if each.values | {key: None} == rest]
        numeric = all(isinstance(each.values[key], int | float) for each in found)
        return sorted(found, key=lambda each: each.values[key] if numeric else value_text(each.values[key]))

    @property
    def id(self) -> str:
        """The same sweep, run again, replaces its result."""
        grid = sorted(each.overrides for each in self.settings)
        return digest([self.variant, self.metric, self.seed, self.limits, grid])[:8]

    def report(self) -> Json:
        """For --json, with settings as their values."""

        def values(place: int | None) -> Json | None:
            return None if place is None else self.settings[place].values

        found = {
            "best": self.best and self.best.values,
            "tied": [each.values for each in self.having("tied")],
            "stopped": [each.values for each in self.having("stopped")],
            "cheapest": values(self.cheapest),
            "fastest": values(self.fastest),
            "experiments": self.experiments,
        }
        rest = self.model_dump(mode="json", exclude={*found, "inputs", "settings"})
        return found | rest | {"settings": [each.to_json() for each in self.settings]}


def value_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def short_keys(grid: list[Json]) -> dict[str, str]:
    """The keys that vary, each with as many of its last parts as tell it from the others."""
    keys = [key for key in grid[0] if any(values[key] != grid[0][key] for values in grid)] or list(grid[0])
    for parts in range(1, max(key.count(".") for key in keys) + 2):
        short = {key: ".".join(key.split(".")[-parts:]) for key in keys}
        if len(set(short.values())) == len(keys):
            break
    return short


def setting_name(values: Json, keys: dict[str, str]) -> str:
    return ", ".join(f"{short}={value_text(values[key])}" for key, short in keys.items())


def save_sweep(project: Project, sweep: Sweep) -> None:
    sweep.save(project.local / "sweeps" / f"{sweep.id}.json")


def load_sweeps(project: Project) -> list[Sweep]:
    """Newest first."""
    found = map(Sweep.load, (project.local / "sweeps").glob("*.json"))
    return sorted(found, key=lambda sweep: sweep.at, reverse=True)
