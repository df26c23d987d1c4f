"""A sweep's result in words, for the command and the page."""

from ragaudit.core.errors import counted
from ragaudit.evaluators.metrics import title
from ragaudit.experiments.usage import USAGE_FIGURES, usage_in_words
from ragaudit.models.spend import calls, dollars
from ragaudit.stats.racing import Gap
from ragaudit.tuning.sweep_result import Standing, Sweep, Tried, setting_name, short_keys, value_text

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
    def label(self) -> str:
        when = f"{self.sweep.at[:16].replace('T', ' ')} UTC"
        return f"{', '.join(self.keys.values())} by {title(self.sweep.metric)} · {when}"

    @property
    def basis(self) -> list[str]:
        sweep = self.sweep
        limits = [f"{name} at most {most:g}" for name, most in sweep.limits.items()]
        judge = [f"Measured by: {sweep.measured_by}."] * (sweep.measured_by != "exact")
        return judge + [f"Limits: {', '.join(limits)}."] * bool(limits)

    @property
    def header(self) -> list[str]:
        figures = [USAGE_FIGURES[name][0] for name in self._figures]
        rate = f"{title(self.sweep.metric)} (95% interval; count)"
        return [*self.keys.values(), "Standing", "Cases", rate, "Against the best", *figures]

    @property
    def _figures(self) -> list[str]:
        return list(filter(None, [self.sweep.cost_figure, "median_latency_s"]))

    def row(self, tried: Tried) -> list[str]:
        measured = [f"{tried.cases:,}", str(tried.measured)] if tried.cases else ["", ""]
        figures = [usage_text(tried, name) for name in self._figures]
        values = [value_text(tried.values[key]) for key in self.keys]
        return [*values, STANDINGS[tried.standing], *measured, gap_text(tried.gap), *figures]

    @property
    def finding(self) -> str:
        sweep = self.sweep
        if not (best := sweep.best):
            return "No setting keeps the limits." if sweep.having("over a limit") else "No setting finished."
        found = f"Best: {self.name(best)}. {title(sweep.metric)} {best.measured}."
        return found + f"\nAllowing for the choosing, expect {sweep.estimate} on new cases." * bool(
            sweep.estimate
        )

    @property
    def rivals(self) -> list[str]:
        sweep, lines = self.sweep, []
        tied, stopped = sweep.having("tied"), sweep.having("stopped")
        if tied:
            lines.append(
                f"Cannot be told from it on all {sweep.cases:,} cases: {counted(len(tied), 'setting')}."
            )
            for label, place, figure in (
                ("Cheapest", sweep.cheapest, sweep.cost_figure),
                ("Fastest", sweep.fastest, "median_latency_s"),
            ):
                if place is not None and figure:
                    chosen = sweep.settings[place]
                    basis = f"{USAGE_FIGURES[figure][0].lower()} {usage_text(chosen, figure)}"
                    basis += f"; against the best {gap_text(chosen.gap)}" * bool(chosen.gap)
                    lines.append(f"{label} of those and the best: {self.name(chosen)}; {basis}.")
        if stopped:
            lines.append(
                f"Stopped to save calls, and not shown to be worse: {counted(len(stopped), 'setting')}. "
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
            (f"dvc exp apply {name}", "take it"),
            ("dvc repro", "run what the experiment left out, if anything"),
            (
                "ragaudit final held-out" + f" --variant {variant}" * (variant != "baseline"),
                "confirm it, once",
            ),
        ]


def gap_text(gap: Gap | None) -> str:
    if gap is None:
        return ""
    interval = f"{gap.low:+.2f} to {gap.high:+.2f}"
    return interval if gap.value is None else f"{gap.value:+.2f} ({interval})"


def usage_text(tried: Tried, name: str) -> str:
    figure = getattr(tried.usage, name, None)
    return "" if figure is None else usage_in_words(name, figure)
