"""Which metrics dropped, and where undecided verdicts or missing results could hide a drop."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from math import ceil, fsum

from ragaudit.config.gate import GateSettings
from ragaudit.core.errors import some_of
from ragaudit.evaluators.metrics import EXACT, NO_FAILURE, can_regress, higher_is_better
from ragaudit.experiments.chance import ChangeTest
from ragaudit.experiments.changes import MetricChanges, measure_changes
from ragaudit.experiments.pairing import Pairing
from ragaudit.gate.check import AnswerToLabel, Check, Status
from ragaudit.gate.open_cases import OpenCases

# A loss that is accepted on one metric would otherwise fail the gate on another that counts the same cases.
_FOLLOWS = {
    "document_hit_rate": "hit_rate",
    "document_recall": "recall",
    "document_mrr": "mrr",
    "ndcg": "mrr",
    "refused_answerable": "declined_answerable",
    "refused_unanswerable": "abstention",
}


def allowed_drops(settings: GateSettings, judges: Iterable[str]) -> dict[str, float]:
    """For each metric that is gated."""

    def allowed(metric: str, otherwise: float) -> float:
        given = (settings.own_allowance(each) for each in (metric, _FOLLOWS.get(metric, metric)))
        return next((each for each in given if each is not None), otherwise)

    drops = {
        metric: allowed(metric, settings.allowed_drop if can_regress(metric, settings.primary_metric) else 1)
        for metric in (*judges, *EXACT)
    }
    # Each of these can fail a trace, so what they are allowed adds up.
    own = [
        settings.own_allowance(metric) or 0
        for metric in drops
        if metric not in EXACT or metric == "error_rate"
    ]
    together = fsum(drop for drop in own if drop < 1)
    drops[NO_FAILURE] = allowed(NO_FAILURE, max(settings.allowed_drop, together))
    return {metric: drop for metric, drop in drops.items() if drop < 1}


def _sentences(
    found: MetricChanges, status: Status, allowed: float, detectable: float | None
) -> Iterator[str]:
    move = "drop" if higher_is_better(found.metric) else "rise"
    if allowed:
        move += f" beyond the allowed {allowed:g}"
    if status == "fail":
        yield f"A {move} is demonstrated. Cases that worsened: {some_of(found.worsened)}."
    elif status == "undecided":
        causes = {
            "have undecided verdicts on a changed answer": len(found.open),
            "lack a result or are gone": len(found.missing),
        }
        counts = " and ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
        yield f"Of the cases, {counts}, which could hide a {move}."
    else:
        size = f"less than {ceil(detectable * 100 - 1e-9) / 100:.2f}" if detectable else "any size"
        yield f"No {move} shown. Could have missed one of {size}."
    if found.left_out:
        yield f"Left out, as only one run measured them: {found.left_out:,}."
    if found.reworded:
        yield f"Refusals that only changed their wording: {found.reworded:,}."


class Drops:
    """`judges` are those that both runs have, unchanged."""

    def __init__(self, cases: Pairing, judges: Collection[str], settings: GateSettings) -> None:
        self._cases, self._primary = cases, settings.primary_metric
        self._allowed = allowed_drops(settings, judges)
        self.changes = measure_changes(
            cases, *([name for name in names if name in self._allowed] for names in (judges, EXACT))
        )
        self._paired = {metric: found for metric, found in self.changes.items() if found.cases}
        self._seen = self._test()

    def _test(self, instead: Mapping[str, Mapping[str, float]] | None = None) -> ChangeTest:
        return ChangeTest(self._paired, self._primary, self._allowed, instead)

    @cached_property
    def shown(self) -> list[str]:
        """The metrics that dropped, however the undecided verdicts go."""
        shown = set(self._seen.findings)
        strict = [name for name, p in self._seen.p_values.items() if p < 0.25 and not self._allowed[name]]
        if set(strict) - shown:
            # Looking both ways sets aside the metrics that improved, and so can show what one way does not.
            both_ways = ChangeTest(self._paired, self._primary).findings
            shown |= {metric for metric in strict if both_ways.get(metric) == "worse"}
        return [metric for metric in self._paired if metric in shown]

    def _shown_at_worst(self, settled: Collection[str] = (), *, favourably: bool = False) -> list[str]:
        """With all that is unknown against the new run. The `settled` cases turn out to be no difference."""

        def at_worst(found: MetricChanges) -> dict[str, float]:
            changes = found.least | found.missing
            for case in found.open.keys() & settled:
                least, most = found.least.get(case, 0), found.most.get(case, 0)
                gain = (most if favourably else max(least, min(0, most))) - least
                changes[case] = round(changes.get(case, 0) + gain, 9)
            return changes

        unsure = {
            name: at_worst(found) for name, found in self._paired.items() if found.open or found.missing
        }
        return [metric for metric in self._test(unsure).findings if metric in unsure] if unsure else []

    @cached_property
    def possible(self) -> list[str]:
        """The other metrics that would show a drop if all that is unknown went against the new run."""
        return [metric for metric in self._shown_at_worst() if metric not in self.shown]

    @cached_property
    def to_label(self) -> list[AnswerToLabel]:
        """The fewest answers that let the gate pass if they are fine. If there is no such set, all."""
        if self.shown or not self.possible:
            return []
        open_cases = OpenCases(self._cases, self._paired.values())
        could_be_worse = {
            case
            for found in map(self._paired.__getitem__, self.possible)
            for case in found.open
            if found.least.get(case, 0) < min(0, found.most.get(case, 0))
        }
        order = open_cases.easiest_first(could_be_worse)
        count = bisect_left(range(len(order) + 1), True, key=lambda n: not self._shown_at_worst(order[:n]))
        if count <= len(order):
            return [answer for case in order[:count] for answer in open_cases.answers(case)]
        if self._shown_at_worst(open_cases.ids, favourably=True):
            return []
        return [answer for case in open_cases.ids for answer in open_cases.answers(case, everything=True)]

    def _can_fail(self, found: MetricChanges, detectable: float | None, room: float) -> bool:
        if detectable and detectable < room / 2:
            return True
        all_lost = {case: -value for case, value in found.room.items()}
        return found.metric in self._test({found.metric: all_lost}).findings

    def _check(self, found: MetricChanges) -> Check:
        metric = found.metric
        if not found.cases:
            sentence = "The reference measured this, but no case has it in both runs."
            return Check(name=metric, kind="drop", status="undecided", sentence=sentence)
        status: Status = (
            "fail" if metric in self.shown else "undecided" if metric in self.possible else "pass"
        )
        change = self._seen.difference(metric, "worse" if status == "fail" else None)
        room = fsum(found.room.values()) / change.n
        detectable = self._seen.sensitivity(metric, change).detectable(change.n, room)
        return Check(
            name=metric,
            kind="drop",
            status=status,
            sentence=" ".join(_sentences(found, status, self._allowed[metric], detectable)),
            before=found.before,
            after=found.after,
            difference=change,
            adjusted_p=self._seen.p_values[metric],
            detectable=detectable,
            can_fail=status != "pass" or self._can_fail(found, detectable, room),
            worsened=found.worsened,
            to_label=self.to_label if status == "undecided" else [],
        )

    def checks(self) -> list[Check]:
        return [self._check(found) for found in self.changes.values() if found.cases or found.missing]

    def has_enough_cases(self) -> bool:
        """Whether some rate of good results could show a drop from a reference that had no failure."""
        return any(
            self._seen.sensitivity(metric, self._seen.difference(metric, None)).detectable(len(found.cases))
            for metric, found in self._paired.items()
            if higher_is_better(metric)
        )
