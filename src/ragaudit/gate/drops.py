"""Which metrics dropped, and where undecided verdicts or missing results could hide a drop."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from math import ceil, fsum

from ragaudit.config.gate import GateSettings
from ragaudit.core.errors import some_of
from ragaudit.evaluators.metrics import EXACT, NO_FAILURE, higher_is_better
from ragaudit.experiments.alignment import by_case
from ragaudit.experiments.chance import ChangeTest
from ragaudit.experiments.changes import MetricChanges, OpenVerdict, measure_changes
from ragaudit.experiments.pairing import Pairing
from ragaudit.gate.check import AnswerToLabel, Check, Status, chance_of_passing, undecided_answers

# A loss that is accepted on one metric would otherwise fail the gate on another that counts the same cases.
_FOLLOWS = {
    "document_hit_rate": "hit_rate",
    "document_recall": "recall",
    "document_mrr": "mrr",
    "refused_answerable": "declined_answerable",
    "refused_unanswerable": "abstention",
}


def allowed_drops(settings: GateSettings, judges: Iterable[str]) -> dict[str, float]:
    """For each metric that is gated."""

    def allowed(metric: str, otherwise: float = settings.allowed_drop) -> float:
        given = (settings.own_allowance(each) for each in (metric, _FOLLOWS.get(metric, metric)))
        return next((each for each in given if each is not None), otherwise)

    drops = {metric: allowed(metric) for metric in (*judges, *EXACT)}
    # Each of these can fail a trace, so what they are allowed adds up.
    parts = [
        drops[each]
        for each in settings.metrics
        if each in drops and (each not in EXACT or each == "error_rate")
    ]
    drops[NO_FAILURE] = allowed(NO_FAILURE, max(settings.allowed_drop, fsum(d for d in parts if d < 1)))
    return {metric: drop for metric, drop in drops.items() if drop < 1}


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
        was: dict[str, set[OpenVerdict]] = {}
        now: dict[str, set[OpenVerdict]] = {}
        harmful = set()
        for metric, found in self._paired.items():
            for case, depends_on in found.open.items():
                was.setdefault(case, set()).update(depends_on.before)
                now.setdefault(case, set()).update(depends_on.after)
                if metric in self.possible and found.least.get(case, 0) < min(0, found.most.get(case, 0)):
                    harmful.add(case)
        old, new = by_case(self._cases.before), by_case(self._cases.after)

        def answers(case: str, wanted: set[OpenVerdict]) -> list[AnswerToLabel]:
            every = [
                *(each for score in old[case] for each in undecided_answers(score, "reference")),
                *(each for score in new[case] for each in undecided_answers(score, "candidate")),
            ]
            by_content = {(each.judge, each.content): each for each in every}
            return [
                each
                for (judge, content), each in by_content.items()
                if not content or (judge, content) in wanted
            ]

        chances = {case: min(map(chance_of_passing, new[case])) for case in harmful}

        def needed(case: str) -> set[OpenVerdict]:
            # A new answer that passes is no drop, whatever the old one was.
            fresh = now[case] - was[case]
            if fresh and chances[case] >= 0.5:
                return fresh
            return now[case] ^ was[case] or now[case]

        order = sorted(harmful, key=lambda case: (len(needed(case)), -chances[case], case))
        count = bisect_left(range(len(order) + 1), True, key=lambda n: not self._shown_at_worst(order[:n]))
        if count <= len(order):
            return [answer for case in order[:count] for answer in answers(case, needed(case))]
        if self._shown_at_worst(list(now), favourably=True):
            return []
        return [answer for case in now for answer in answers(case, was[case] | now[case])]

    def _can_fail(self, found: MetricChanges) -> bool:
        all_lost = {case: -room for case, room in found.room.items()}
        return found.metric in self._test({found.metric: all_lost}).findings

    def _check(self, found: MetricChanges) -> Check:
        metric, allowed = found.metric, self._allowed[found.metric]
        if not found.cases:
            sentence = "The reference measured this, but no case has it in both runs."
            return Check(name=metric, kind="drop", status="undecided", sentence=sentence)
        change = self._seen.difference(metric, "worse" if metric in self.shown else None)
        detectable = self._seen.sensitivity(metric, change).detectable(
            change.n, fsum(found.room.values()) / change.n
        )
        move = ("drop" if higher_is_better(metric) else "rise") + f" beyond the allowed {allowed:g}" * bool(
            allowed
        )
        status: Status
        if metric in self.shown:
            status, sentence = (
                "fail",
                f"A {move} is demonstrated. Cases that worsened: {some_of(found.worsened)}.",
            )
        elif metric in self.possible:
            causes = {
                "have undecided verdicts on a changed answer": len(found.open),
                "lack a result or are gone": len(found.missing),
            }
            counts = " and ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
            status, sentence = "undecided", f"Of the cases, {counts}, which could hide a {move}."
        else:
            size = f"less than {ceil(detectable * 100 - 1e-9) / 100:.2f}" if detectable else "any size"
            status, sentence = "pass", f"No {move} shown. Could have missed one of {size}."
        return Check(
            name=metric,
            kind="drop",
            status=status,
            sentence=sentence
            + f" Left out, as only one run measured them: {found.left_out:,}." * bool(found.left_out),
            before=found.before,
            after=found.after,
            difference=change,
            adjusted_p=self._seen.p_values[metric],
            detectable=detectable,
            can_fail=status != "pass"
            or (detectable or 1) * change.n < fsum(found.room.values()) / 2
            or self._can_fail(found),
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
