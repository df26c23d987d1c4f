"""A sweep: race the settings of a grid on the dev cases, and keep the finalists as experiments."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from time import monotonic

import numpy as np

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.params import Config, load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.terminal import plain
from ragaudit.evaluators.metrics import EXACT, NO_FAILURE
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.protocol import measured_by
from ragaudit.models.budget import Budget, CapReached, one_allowance
from ragaudit.models.spend import dollars
from ragaudit.pipeline.inputs import read_inputs
from ragaudit.pipeline.panels import standings
from ragaudit.stats.racing import CaseResults, Race, is_faster, round_sizes, usual_budget
from ragaudit.storage.project import Project, traces_file
from ragaudit.systems.kinds import make_system
from ragaudit.systems.system import now
from ragaudit.tuning import finalists
from ragaudit.tuning.grid import Setting, read_grid
from ragaudit.tuning.limits import broken_limit, read_limits
from ragaudit.tuning.ranking import cheapest, expected, fastest, idle_keys, notes, tried_settings
from ragaudit.tuning.sweep_result import Standing, Sweep, save_sweep, setting_name, short_keys
from ragaudit.tuning.trials import DevCases, Trial

_log = logging.getLogger(__name__)
_SAY_EVERY_S = 5


@dataclass(frozen=True, kw_only=True)
class SweepRequest:
    overrides: Sequence[str]
    metric: str | None = None
    variant: str | None = None
    limits: Sequence[str] = ()
    seed: int = 0
    thorough: bool = False
    finalists: int = 3
    max_cost_usd: float | None = None
    max_calls: int | None = None


class _Racing:
    """Measures settings for the race, and notes which of them fall out of it."""

    def __init__(
        self, dev: DevCases, grid: Sequence[Setting], limits: dict[str, float], spent: Callable[[], Budget]
    ) -> None:
        self.dev, self.limits, self._spent = dev, limits, spent
        keys = short_keys([each.values for each in grid])
        self.names = [setting_name(each.values, keys) for each in grid]
        self.trials: dict[int, Trial] = {}
        self.out: dict[int, tuple[Standing, str]] = {}
        self._round, self._said = 0, 0.0
        for number, each in enumerate(grid):
            if each.config:
                identity = make_system(dev.project, each.config.system(dev.variant)).identify()
                self.trials[number] = Trial(dev, each.config, identity)
            else:
                self.out[number] = "invalid", str(each.problem)

    @property
    def calls(self) -> int:
        return sum(trial.asked for trial in self.trials.values())

    def measure(self, number: int, size: int) -> CaseResults | None:
        if number in self.out:
            return None
        if size > (trial := self.trials[number]).asked:
            self._going_on(number, size)
            try:
                trial.ask(size)
            except CapReached:
                raise
            except RagauditError as error:
                return self._disqualify(number, "failed", str(error))
            trial.score()
            if broken := broken_limit(trial.scores(size), self.limits, size == len(self.dev.cases)):
                return self._disqualify(number, "over a limit", broken)
        return trial.outcomes(size)

    def _disqualify(self, number: int, standing: Standing, reason: str) -> CaseResults | None:
        self.out[number] = standing, reason
        _log.info("%s", plain(f"{self.names[number]}: {standing}. {reason}"))
        return None

    def _going_on(self, number: int, size: int) -> None:
        """Says so at the start of each round, and now and then within it."""
        if 0 < self._round < size:
            self.require_values()
        if size > self._round or monotonic() - self._said > _SAY_EVERY_S:
            self._round, self._said = max(size, self._round), monotonic()
            cost = f" and {dollars(spent)}" if (spent := self._spent().cost_usd) else ""
            of = f"{size:,} of {len(self.dev.cases):,} cases"
            _log.info("%s", plain(f"{self.calls:,} calls{cost} so far. Up to {of}: {self.names[number]}"))

    def require_values(self) -> None:
        """So that no more is spent on a metric that the system does not allow."""
        running = [trial for number, trial in self.trials.items() if number not in self.out]
        if running and all(trial.outcomes(trial.asked).rates[0] == -inf for trial in running if trial.asked):
            raise RagauditError(
                f"No answer so far can be measured by {self.dev.metric}. Check that the system reports "
                "what it needs, such as its passages, or choose another --metric."
            )


def _measured_by(trial: Trial) -> str:
    pins = trial.panel().pins()
    return measured_by(trial.dev.metric, pins, standings(trial.dev.project, pins))


def _finalists(sweep: Sweep, count: int) -> list[int]:
    """Places in `sweep.settings`: the best, the cheapest, one that is markedly faster, and the runners-up."""
    ends = range(len(sweep.having("best", "tied")))
    latency = [each.usage and each.usage.median_latency_s for each in sweep.settings]
    faster = sweep.fastest if is_faster(latency[sweep.fastest or 0] or inf, latency[0] or 0) else None
    wanted = dict.fromkeys(place for place in (*ends[:1], sweep.cheapest, faster, *ends) if place is not None)
    return list(wanted)[:count]


def _keep_finalists(sweep: Sweep, config: Config, racing: _Racing, chosen: dict[int, int]) -> Sweep:
    """`chosen` has each finalist's number in the grid, by its place in the result."""
    project, settings, more = racing.dev.project, list(sweep.settings), dict[str, None]()
    for trial in (racing.trials[number] for number in chosen.values()):
        # The other judges are asked here, where their progress shows, and not in the experiment.
        if trial.dev.judges and (panel := Panel.for_project(project, trial.config, sweep.variant)).asks_model:
            panel.score(trial.traces)
    calls = sweep.calls
    for place, number in chosen.items():
        trial, tried = racing.trials[number], settings[place]
        _log.info("Making an experiment of %s", plain(racing.names[number]))
        only = finalists.only_variants(config, trial)
        try:
            name = finalists.run_experiment(trial, number + 1, tried.overrides, racing.names[number], only)
        except RagauditError as error:
            settings[place] = tried.model_copy(update={"reason": f"Its experiment failed:\n{error}"})
            continue
        settings[place] = tried.model_copy(update={"experiment": name})
        calls += sweep.cases * trial.system.asks_always
        if left := [name for name in trial.config.variants if only and name not in only]:
            never = [name for name in left if not (project.root / traces_file(name)).exists()]
            said = f"The experiments did not run {', '.join(left)} again, which would have cost calls."
            missing = f" `dvc exp apply` will miss the results of {', '.join(never)}: `dvc repro` makes them."
            more[said + missing * bool(never)] = None
        if not trial.dev.judges and Panel.for_project(project, trial.config).asks_model:
            more[
                "No judge was called. Its verdicts count as errors until you apply one and run `dvc repro`."
            ] = None
    return sweep.model_copy(update={"settings": settings, "calls": calls, "notes": [*sweep.notes, *more]})


def _race(racing: _Racing, settings: int, thorough: bool) -> Race:
    dev, count = racing.dev, len(racing.trials)
    sizes, whole = round_sizes(dev.clusters, dev.applies), count * len(dev.cases)
    budget = whole if thorough else usual_budget(count, sizes)
    judged = "" if dev.metric in EXACT and dev.metric != NO_FAILURE else ", and their judging"
    _log.info(
        "%s",
        f"Racing {count:,} settings of {dev.variant} on {len(dev.cases):,} dev cases, by {dev.metric}. "
        f"That takes up to {budget:,} of the grid's {whole:,} calls{judged}. Stored answers are reused.",
    )
    race = Race(np.array(dev.clusters), sizes, budget)
    race.run(settings, racing.measure)
    racing.require_values()
    if all(number in racing.out and racing.out[number][0] == "failed" for number in racing.trials):
        raise RagauditError(f"Every setting failed. The first: {racing.out[min(racing.trials)][1]}")
    return race


def run_sweep(project: Project, request: SweepRequest) -> Sweep:
    finalists.prepare(project)
    config = load_config(project)
    caps = config.judge.overridden(
        "The options", max_cost_usd=request.max_cost_usd, max_calls=request.max_calls
    )
    limits = read_limits(config.gate.limits, request.limits)
    variant, grid = read_grid(project, config, request.overrides, request.variant)
    first = next(each.config for each in grid if each.config)
    dev = DevCases.load(project, first, variant, request.metric or config.gate.primary_metric, request.seed)
    import_shared_replies(project)
    inputs = read_inputs(project).inputs
    with one_allowance(project, caps) as spent:
        racing = _Racing(dev, grid, limits, spent)
        race = _race(racing, len(grid), request.thorough)
        ranked = tried_settings(grid, racing.trials, race, racing.out)
        settings = list(ranked.values())
        thriftiest, cost_figure = cheapest(settings)
        sweep = Sweep(
            at=now(),
            variant=variant,
            metric=dev.metric,
            measured_by=_measured_by(racing.trials[next(iter(ranked))]),
            seed=request.seed,
            cases=len(dev.cases),
            limits=limits,
            inputs=inputs,
            settings=settings,
            estimate=expected(settings[0], race, dev.metric),
            cheapest=thriftiest,
            fastest=fastest(settings),
            cost_figure=cost_figure,
            calls=racing.calls,
            grid_calls=len(racing.trials) * len(dev.cases),
            notes=[*idle_keys(grid, racing.trials), *notes(settings, first.system(variant))],
        )
        save_sweep(project, sweep)
        chosen = {place: list(ranked)[place] for place in _finalists(sweep, request.finalists)}
        sweep = _keep_finalists(sweep, config, racing, chosen)
        sweep = sweep.model_copy(
            update={"model_calls": spent().calls, "cost_usd": round(spent().cost_usd, 8)}
        )
    save_sweep(project, sweep)
    return sweep
