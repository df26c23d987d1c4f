"""A sweep's result in words, for the command and the page."""

from ragaudit.evaluators.metrics import title
from ragaudit.experiments.usage import USAGE_FIGURES
from ragaudit.models.spend import calls, dollars
from ragaudit.stats.racing import Gap
from ragaudit.tuning.sweep_result import Standing, Sweep, Tried, setting_name, short_keys

STANDINGS: dict[Standing, str] = {
    "best": "best",
    "tied": "cannot tell",
    "stopped": "stopped early",
    "behind": "behind",
    "over a limit": "over a limit",
    "failed": "failed",
    "invalid": "not valid",
}


class SweepText:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.keys = short_keys([each.values for each in sweep.settings])

    def name(self, tried: Tried) -> str:
        return setting_name(tried.values, self.keys)

    @property
    def header(self) -> list[str]:
        figures = [USAGE_FIGURES[name][0] for name in self._figures]
        rate = f"{title(self.sweep.metric)} (95% interval; count)"
        return ["Setting", "Standing", "Cases", rate, "Against the best (99%)", *figures]

    @property
    def _figures(self) -> list[str]:
        return list(filter(None, [self.sweep.cost_figure, "median_latency_s"]))

    def row(self, tried: Tried) -> list[str]:
        measured = [f"{tried.cases:,}", str(tried.metric)] if tried.cases else ["", ""]
        figures = [usage_text(tried, name) for name in self._figures]
        return [self.name(tried), STANDINGS[tried.standing], *measured, gap_text(tried.gap), *figures]

    @property
    def finding(self) -> str:
        sweep = self.sweep
        if not (best := sweep.best):
            return "No setting keeps the limits." if sweep.having("over a limit") else "No setting finished."
        basis = "" if sweep.measured_by == "exact" else f". Measured by: {sweep.measured_by}"
        found = f"Best: {self.name(best)}. {title(sweep.metric)} {best.metric}{basis}."
        return found + f"\nAllowing for the choosing, expect {sweep.estimate} on new cases." * bool(
            sweep.estimate
        )

    @property
    def rivals(self) -> list[str]:
        sweep, lines = self.sweep, []
        tied, stopped = sweep.having("tied"), sweep.having("stopped")
        if tied:
            lines.append(f"Cannot be told from it on all {sweep.cases:,} cases: {_settings(len(tied))}.")
            for label, place, figure in (
                ("Cheapest", sweep.cheapest, sweep.cost_figure),
                ("Fastest", sweep.fastest, "median_latency_s"),
            ):
                if place is not None and figure:
                    chosen = sweep.settings[place]
                    basis = f"{USAGE_FIGURES[figure][0].lower()} {usage_text(chosen, figure)}"
                    lines.append(f"{label} of those and the best: {self.name(chosen)} ({basis}).")
        if stopped:
            lines.append(
                f"Stopped early to save calls, without being shown worse: {_settings(len(stopped))}. "
                "`--thorough` goes on with them."
            )
        if sweep.best and not (tied or stopped) and sweep.having("behind"):
            lines.append("It is clearly ahead of the others that could run.")
        return lines

    @property
    def spent(self) -> str:
        sweep = self.sweep
        share = (
            f"{sweep.calls:,} of the grid's {sweep.grid_calls:,} calls ({sweep.calls / sweep.grid_calls:.0%})"
        )
        models = f" Models: {calls(sweep.model_calls)}, {dollars(sweep.cost_usd)}." * bool(sweep.model_calls)
        return f"It took {share}, counting stored answers.{models}"

    @property
    def commands(self) -> list[tuple[str, str]]:
        """What to run next, and why."""
        if not (self.sweep.best and (name := self.sweep.best.experiment)):
            return []
        variant, metric = self.sweep.variant, self.sweep.metric
        runs = f"workspace {name}" if variant == "baseline" else f"workspace:{variant} {name}:{variant}"
        return [
            (f"ragaudit compare {runs} --metric {metric}", "what else it changes"),
            (f"dvc exp apply {name} && dvc repro", "take it"),
            (
                "ragaudit final held-out" + f" --variant {variant}" * (variant != "baseline"),
                "confirm it, once",
            ),
        ]


def _settings(count: int) -> str:
    return f"{count:,} setting{'s' * (count != 1)}"


def gap_text(gap: Gap | None) -> str:
    if gap is None:
        return ""
    interval = f"{gap.low:+.2f} to {gap.high:+.2f}"
    return interval if gap.value is None else f"{gap.value:+.2f} ({interval})"


def usage_text(tried: Tried, name: str) -> str:
    figure = getattr(tried.usage, name, None)
    return "" if figure is None else USAGE_FIGURES[name][1].format(figure)
