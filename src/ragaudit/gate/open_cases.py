"""The cases whose change depends on undecided verdicts, and the answers in them that a person could label."""

from collections import defaultdict
from collections.abc import Iterable

from ragaudit.experiments.alignment import by_case
from ragaudit.experiments.changes import MetricChanges, OpenVerdict
from ragaudit.experiments.pairing import Pairing
from ragaudit.gate.check import AnswerToLabel, chance_of_passing, undecided_answers


class OpenCases:
    def __init__(self, cases: Pairing, changes: Iterable[MetricChanges]) -> None:
        self._before, self._after = by_case(cases.before), by_case(cases.after)
        self._was: dict[str, set[OpenVerdict]] = defaultdict(set)
        self._now: dict[str, set[OpenVerdict]] = defaultdict(set)
        for found in changes:
            for case, depends_on in found.open.items():
                self._was[case] |= depends_on.before
                self._now[case] |= depends_on.after
        self.ids = list(self._now)

    def _chance(self, case: str) -> float:
        return min(map(chance_of_passing, self._after[case]))

    def _needed(self, case: str) -> set[OpenVerdict]:
        """A new answer that passes is no drop, so the old one can wait unless the new one leans to a fail."""
        was, now = self._was[case], self._now[case]
        if now - was and self._chance(case) >= 0.5:
            return now - was
        return now ^ was or now

    def easiest_first(self, cases: Iterable[str]) -> list[str]:
        return sorted(cases, key=lambda case: (len(self._needed(case)), -self._chance(case), case))

    def answers(self, case: str, *, everything: bool = False) -> list[AnswerToLabel]:
        wanted = self._was[case] | self._now[case] if everything else self._needed(case)
        undecided = [
            *(each for score in self._before[case] for each in undecided_answers(score, "reference")),
            *(each for score in self._after[case] for each in undecided_answers(score, "candidate")),
        ]
        by_content = {OpenVerdict(each.judge, each.content): each for each in undecided}
        return [answer for verdict, answer in by_content.items() if verdict in wanted or not verdict.content]
