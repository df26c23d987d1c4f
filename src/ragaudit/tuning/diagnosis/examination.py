"""What the experiments of one diagnosis share, and what they have found so far."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import sqrt

from ragaudit.core.files import Json
from ragaudit.evaluators.metrics import NO_FAILURE, Metric
from ragaudit.experiments.chance import ChangeTest
from ragaudit.experiments.changes import MetricChanges
from ragaudit.experiments.differences import as_typed
from ragaudit.tuning.diagnosis.bench import CannotTry, DiagnosedRun, SystemFailed, Traces
from ragaudit.tuning.diagnosis.records import Cutoff, Depth, MeasuredOn, NotTried, Remark, Topic
from ragaudit.tuning.diagnosis.reference import Reference
from ragaudit.tuning.diagnosis.trials import LEAST_GAIN, ProposedChange, as_run, best_of, changes_of, net


@dataclass
class Examination:
    bench: DiagnosedRun
    reference: Reference
    # The best of each kind, and the alternatives that it was chosen from.
    trials: list[ProposedChange] = field(default_factory=list)
    passed_over: list[ProposedChange] = field(default_factory=list)
    not_tried: list[NotTried] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    # The system's answers with a large top_n.
    deep: Traces = field(default_factory=dict)
    ignores_top_n: bool = False
    # Cases whose evidence is not in the system's index, where no other search would find it either.
    lost: set[str] = field(default_factory=set)
    # Cases that the threshold is to blame for, and not the model.
    misjudged: set[str] = field(default_factory=set)
    recall_by_k: list[Depth] = field(default_factory=list)
    recall_measured_on: MeasuredOn | None = None
    thresholds: list[Cutoff] = field(default_factory=list)
    by_passages: dict[str, Metric] = field(default_factory=dict)

    @property
    def least_gain(self) -> float:
        return LEAST_GAIN * len(self.bench.cases)

    def tested(self) -> dict[str, MetricChanges]:
        """All that was tried, but for alternatives too plainly worse to be chosen by chance."""
        rivals = [each.changes for each in self.passed_over]
        tested = {f"rival {at}": each for at, each in enumerate(rivals) if net(each) > -sqrt(len(each.most))}
        tested |= {each.name: each.changes for each in self.trials if each.changes.cases}
        return tested | {f"{each.name} answers": each.answers for each in self.trials if each.answers}

    def gains(self) -> set[str]:
        """Those of `tested` that are more than chance. One test allows for choosing the best of many."""

        def mirrored(changes: MetricChanges) -> MetricChanges:
            least, most = (
                {case: -rise for case, rise in each.items()} for each in (changes.most, changes.least)
            )
            return replace(changes, least=least, most=most)

        # The gate's test looks one way, for drops.
        return set(
            ChangeTest({name: mirrored(each) for name, each in self.tested().items()}, "", {}).findings
        )

    def note(self, topic: Topic, text: str) -> None:
        self.notes.append(Remark(topic=topic, text=text))

    @contextmanager
    def trying(self, topic: Topic, what: str = "") -> Iterator[None]:
        """One experiment that cannot be made stops no other."""
        try:
            yield
        except CannotTry as why:
            reason = f"{what}: {why}" if what else str(why)
            self.not_tried.append(NotTried(topic=topic, reason=reason, failed=isinstance(why, SystemFailed)))

    def run(self, trial: ProposedChange) -> ProposedChange:
        """With the system's answers under its settings, if they can be had."""
        with self.trying(trial.topic, f"The system's answers with {described(trial.settings)}"):
            return as_run(self.bench, trial, *self.bench.run(trial.settings, self.bench.cases.values()))
        return trial

    def run_unscreened(self, name: str, topic: Topic, change: str, settings: Json) -> None:
        """For a change whose effect nothing but a full run shows."""
        unknown = changes_of(self.bench, NO_FAILURE, [], {})
        trial = ProposedChange(
            name=name,
            topic=topic,
            change=change,
            measured_on="system",
            changes=unknown,
            removes=0,
            settings=settings,
        )
        self.trials.append(self.run(trial))

    def keep(self, trials: Sequence[ProposedChange]) -> ProposedChange | None:
        """The best of some alternatives. If it looks promising and the system takes it, it is run in full."""
        if not trials:
            return None
        best = best_of(trials)
        self.passed_over += [each for each in trials if each is not best]
        self.trials.append(self.run(best) if best.settings and best.removes >= self.least_gain / 2 else best)
        return self.trials[-1]


def described(settings: Json) -> str:
    return ", ".join(f"{key}={as_typed(value)}" for key, value in settings.items())
