"""A run's estimated true pass rate, given what the judge-test labels say of its judge."""

from collections import Counter
from dataclasses import asdict, dataclass

from ragaudit.core.files import Json
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.metrics import value_of
from ragaudit.experiments.results import Run
from ragaudit.labels.book import on_side, open_books
from ragaudit.stats.corrected import Estimate, PassCounts, beats_chance, rogan_gladen, stratified
from ragaudit.stats.weighted import Observation, WeightedRate, weighted_rate


@dataclass(frozen=True)
class Corrected:
    """`basis` says which estimator was used and on whose labels, or else why there is no `estimate`."""

    estimate: Estimate | None
    basis: str

    def __str__(self) -> str:
        if self.estimate is None:
            return f"No corrected rate: {self.basis}."
        return f"Estimated true rate {self.estimate}: {self.basis}."

    def to_json(self) -> Json:
        return asdict(self)


def _effective(rate: WeightedRate | None) -> PassCounts:
    """A weighted rate, as the plain counts that would say as much."""
    if rate is None:
        return PassCounts()
    return PassCounts(rate.value * rate.effective_n, (1 - rate.value) * rate.effective_n)


def _verdicts(run: Run, judge: str) -> tuple[PassCounts, PassCounts]:
    """Those of the judge itself, and those of exact checks. A case counts once, however often repeated."""
    decided = [score for score in run.scores if value_of(score, judge) is not None]
    repeats = Counter(score.case_id for score in decided)
    totals = {False: [0.0, 0.0], True: [0.0, 0.0]}
    for score in decided:
        verdict = score.verdicts[judge]
        totals[verdict.by == "exact"][verdict.result == "fail"] += 1 / repeats[score.case_id]
    return PassCounts(*totals[False]), PassCounts(*totals[True])


def _labels_by_verdict(run: Run, name: str) -> tuple[PassCounts, PassCounts] | None:
    """The labels of the judge's passes and of its fails, if the queue drew them all from this very run."""
    project = run.experiment.project
    book = open_books(project, load_judges(project)).get(name)
    labels = {key[:16]: each for key, each in on_side(book.answer_key()[1], "test").items()} if book else {}
    if not labels or any(label.first.draw is None for label in labels.values()):
        return None
    found = {each.contents.get(name): (each.verdicts[name], each.case_id) for each in run.scores}
    if not labels.keys() <= found.keys():
        return None
    samples: dict[str, list[Observation]] = {"pass": [], "fail": []}
    for key, label in labels.items():
        verdict, case_id = found[key]
        if verdict.by != "exact" and verdict.result in samples:
            samples[verdict.result].append(Observation(bool(label.passed), label.weight, case_id))

    def tally(sample: list[Observation]) -> PassCounts:
        typical = sum(each.weight for each in sample) / max(1, len(sample))
        rate = weighted_rate(sample, hit_weight=typical, miss_weight=typical)
        return _effective(rate)

    return tally(samples["pass"]), tally(samples["fail"])


def corrected(run: Run, judge: str) -> Corrected | None:
    """None where there is nothing to correct: `judge` is an exact metric, or gave no verdict of its own."""
    if judge not in run.judges:
        return None
    judged, exact = _verdicts(run, judge)
    if not judged.total:
        return None
    # Never the judge-dev labels, on which the prompt was tuned.
    known = run.validation(judge)
    if known is None or not (test := known.test):
        return Corrected(None, "this judge has not been measured on judge-test labels")
    if test.withdrawn:
        return Corrected(None, "labels changed after the judge was measured. Run `ragaudit final judges`")
    on_passes, on_fails = _effective(test.tpr), PassCounts(*reversed(_effective(test.tnr)))
    count = sum(rate.n for rate in (test.tpr, test.tnr) if rate)
    labels = f"{count:,} judge-test labels by {'people' if known.labelled_by == 'person' else 'a model'}"
    if not beats_chance(on_passes, on_fails):
        return Corrected(None, f"{labels} do not show that the judge is better than chance")
    if by_verdict := _labels_by_verdict(run, judge):
        estimate = stratified(judged, *by_verdict, exact)
        return Corrected(estimate, f"stratified by verdict, on {labels}, drawn from this run")
    return Corrected(
        rogan_gladen(judged, on_passes, on_fails, exact),
        f"Rogan-Gladen, on {labels}, assuming that the judge errs alike in this run",
    )
