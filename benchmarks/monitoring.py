"""False alarms, detection and coverage of `ragaudit monitor`, on simulated traffic.

python -m benchmarks.monitoring [SPANS]
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

from ragaudit.stats.changes import ChangeSearch, Slice
from ragaudit.stats.tallies import NOT_MEASURED, UNDECIDED, Outcomes, Share, tally

RATES = {
    "refused": 0.05,
    "error": 0.005,
    "empty": 0.02,
    "citations": 0.03,
    "thumbs_down": 0.25,
    "judge": 0.12,
}


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """Rates are by trace. From `change` on, refusals are `factor` times as likely in `changed`."""

    days: int = 90
    traces: int = 500
    slices: tuple[int, ...] = (4, 3)
    # Weekends have a third of the traffic, another mix, and this many times the failures besides.
    weekend: float = 1
    turns: float = 1
    conversation_days: int = 1
    # The standard deviation of a day's log rate.
    jitter: float = 0
    change: int | None = None
    factor: float = 1
    changed: Slice | None = None
    # From `change` on, the share of the first slice, which refuses four times as often as the others.
    hard_share: float | None = None


def _outcomes(rng, chance, cluster):
    """Half of a conversation's turns share one draw."""
    shared = rng.random(cluster.max() + 1)[cluster]
    return (np.where(rng.random(len(chance)) < 0.5, shared, rng.random(len(chance))) < chance).astype(np.int8)


def _sampled(rng, state, share):
    """A judge's sample, five times as dense among suspects."""
    suspect = rng.random(len(state)) < np.where(state == 1, 0.4, 0.05)
    chance = np.minimum(1, share * np.where(suspect, 5, 1))
    return Outcomes(np.where(rng.random(len(state)) < chance, state, NOT_MEASURED), 1 / chance)


def simulate(scenario, seed):
    """The arguments of `ChangeSearch`, and the outcomes of six metrics."""
    rng, days = np.random.default_rng(seed), np.arange(scenario.days)
    weekend = ((days + seed) % 7 >= 5) & (scenario.weekend != 1)
    starts = np.repeat(days, rng.poisson(scenario.traces / scenario.turns * np.where(weekend, 1 / 3, 1)))
    cluster = np.repeat(np.arange(len(starts)), rng.geometric(1 / scenario.turns, len(starts)))
    day = (starts[cluster] + rng.integers(scenario.conversation_days, size=len(cluster))) % scenario.days
    later = days >= (scenario.change or scenario.days)
    share = np.where(later, scenario.hard_share or 0.2, np.where(weekend, 0.35, 0.2))
    dimensions = {f"d{at}": rng.integers(size, size=len(starts)) for at, size in enumerate(scenario.slices)}
    hard = rng.random(len(starts)) < share[starts]
    dimensions["d0"] = np.where(hard, 0, rng.integers(1, scenario.slices[0], len(starts)))
    dimensions = {name: codes[cluster] for name, codes in dimensions.items()}
    metrics = {}
    for name, rate in RATES.items():
        daily = (
            rate * np.where(weekend, scenario.weekend, 1) * np.exp(rng.normal(0, scenario.jitter, len(days)))
        )
        chance = daily[day] * np.where(hard[cluster], 2.5, 0.625)
        if name == "refused":
            where = dimensions[scenario.changed.dimension] == scenario.changed.code if scenario.changed else 1
            chance = chance * np.where(later[day] & where, scenario.factor, 1)
        metrics[name] = Outcomes(_outcomes(rng, chance, cluster))
    metrics["thumbs_down"].state[rng.random(len(day)) > 0.1] = NOT_MEASURED
    metrics["judge"] = _sampled(rng, metrics["judge"].state, 0.1)
    return (day, cluster, dimensions), metrics


def changes(scenario, seed):
    traffic, metrics = simulate(scenario, seed)
    return ChangeSearch(*traffic).changes(metrics)


def false_alarms(scenario, spans):
    return sum(any(not each.mix for each in changes(scenario, seed)) for seed in range(spans))


def detections(scenario, spans):
    """How often refusals were caught by the last day, and how often then in the right slice and no other."""
    runs = ([each for each in changes(scenario, seed) if not each.mix] for seed in range(spans))
    caught = [[e.where for e in run if e.metric == "refused" and e.day >= scenario.change] for run in runs]
    return sum(map(bool, caught)), sum(each == [scenario.changed] for each in caught)


def coverage(scenario, metric, draws, undecided=0):
    """How often a day's interval holds the true rate."""
    held = 0
    for seed in range(draws):
        (_, cluster, _), metrics = simulate(replace(scenario, days=1), seed)
        state = metrics[metric].state
        state[(np.random.default_rng([1, seed]).random(len(state)) < undecided) & (state >= 0)] = UNDECIDED
        share = Share.of(tally(metrics[metric], cluster))
        held += share is None or share.low <= RATES[metric] <= share.high
    return held


STEADY = {
    "500 traces a day": Scenario(),
    "Weekly cycle": Scenario(weekend=1.5),
    "Conversations": Scenario(turns=4),
    "Conversations over three days": Scenario(turns=4, conversation_days=3),
    "60 slices": Scenario(slices=(30, 20, 10)),
    "15 traces a day": Scenario(traces=15),
    "Days that vary by 15%": Scenario(jitter=0.15),
    "The mix changes": Scenario(change=45, hard_share=0.6),
}
_DOUBLED = Scenario(days=31, change=28, factor=2)
WORSE = {
    "5% to 10%, after 28 days": _DOUBLED,
    "After 14 days": replace(_DOUBLED, days=17, change=14),
    "After 7 days": replace(_DOUBLED, days=10, change=7),
    "60 slices": replace(_DOUBLED, slices=(30, 20, 10)),
    "Conversations": replace(_DOUBLED, turns=4),
    "Conversations, within 7 days": replace(_DOUBLED, turns=4, days=35),
    "Weekly cycle": replace(_DOUBLED, weekend=1.5),
    "Days that vary by 15%": replace(_DOUBLED, jitter=0.15),
    "The mix changes too": replace(_DOUBLED, hard_share=0.6),
    "5% to 20% in a third of the traffic": replace(_DOUBLED, factor=4, changed=Slice("d1", 1)),
}
INTERVALS = {
    "500 traces": (Scenario(), "refused"),
    "Conversations": (Scenario(turns=4), "refused"),
    "40 traces in conversations": (Scenario(turns=4, traces=40), "refused"),
    "A weighted sample": (Scenario(), "judge"),
    "A weighted sample of conversations": (Scenario(turns=4), "judge"),
}

if __name__ == "__main__":
    spans = int(sys.argv[1]) if sys.argv[1:] else 100
    print(f"Spans of 90 days with a false alarm, of {spans}")
    for name, scenario in STEADY.items():
        print(f"  {name}: {false_alarms(scenario, spans)}", flush=True)
    print(f"Caught within three days, and named rightly, of {spans}")
    for name, scenario in WORSE.items():
        print("  {}: {}, {}".format(name, *detections(scenario, spans)), flush=True)
    print("Intervals that hold the true rate, of 1,000")
    for name, (scenario, metric) in INTERVALS.items():
        print(f"  {name}: {coverage(scenario, metric, 1000)}")
    print(f"  A tenth undecided: {coverage(Scenario(), 'judge', 1000, 0.1)}")
