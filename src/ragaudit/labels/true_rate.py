"""A run's true pass rate, from its verdicts and every label that can speak for it.

Each answer is one of four kinds. Known: it has a label or an exact verdict. Sampled: the queue could have
drawn it, so the drawn labels of its stratum speak for it. Trusted: there is only the judge's verdict.
Open: there is not even that.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil

from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.core.records import Score
from ragaudit.labels.book import AllLabels
from ragaudit.labels.drawn import LEAST_SAMPLE, RESULTS, Answer, Drawn, count_cases
from ragaudit.labels.standing import JudgeRecord
from ragaudit.stats.corrected import Estimate, Part, PassCounts, combine, rogan_gladen
from ragaudit.stats.rates import wilson
from ragaudit.stats.weighted import WeightedRate

# With a larger share of the run unchecked, a single figure would be a guess.
_MOST_UNCHECKED = 0.1
# The share of a judge's verdicts that the interval allows to be wrong, where no sample has checked them.
_MAY_BE_WRONG = 0.15


def answers_in(scores: Iterable[Score], judge: str) -> list[Answer]:
    judged = [
        (score, verdict)
        for score in scores
        if (verdict := score.verdicts.get(judge)) and verdict.result in RESULTS
    ]
    repeats = Counter(score.case_id for score, _ in judged)
    answers: dict[str, Answer] = {}
    for score, verdict in judged:
        # Scores from 0.1.0 have no contents.
        content = score.contents.get(judge) or repr(score.id)
        first = answers.get(content) or Answer(
            content, verdict.result, 0, verdict.leaning, verdict.by == "exact", score.conversation
        )
        answers[content] = first._replace(cases=first.cases + 1 / repeats[score.case_id])
    return list(answers.values())


@dataclass(frozen=True)
class Corrected:
    """`basis` says whose labels the estimate rests on and what it assumes, or else why there is none."""

    estimate: Estimate | None
    basis: str
    by_people: bool = True
    cases: float = 0
    # The labels drawn from this run, and the answers that could still be.
    drawn: int = 0
    unlabelled: int = 0
    # How many cases may pass or fail as one.
    together: float = 1

    def __str__(self) -> str:
        if self.estimate is None:
            return f"No corrected rate: {self.basis}."
        return f"Estimated true rate {self.estimate}: {self.basis}."

    def to_json(self) -> Json | None:
        figures = (
            {name: round(each, 4) for name, each in vars(self.estimate).items()} if self.estimate else {}
        )
        by = "person" if self.by_people else "model"
        return figures | {"basis": self.basis, "labelled_by": by} if figures else None

    @property
    def narrowest(self) -> float:
        """The interval's width with every answer labelled. Only more cases narrow it further."""
        low, high = wilson(self.estimate.value if self.estimate else 0.5, self.cases / self.together)
        return high - low

    def labels_for(self, width: float) -> int | None:
        """About how many more labels of this run bring the interval down to `width`. None if none can."""
        now = self.estimate.high - self.estimate.low if self.estimate else 1
        if now <= width:
            return 0
        if width <= self.narrowest or not self.unlabelled:
            return None
        # What labels add to the squared width falls with 1 / labels - 1 / answers.
        shrink = (width**2 - self.narrowest**2) / (now**2 - self.narrowest**2)
        drawn = max(1, self.drawn)
        answers = drawn + self.unlabelled
        return ceil(1 / (shrink * (1 / drawn - 1 / answers) + 1 / answers)) - drawn


def _effective(rate: WeightedRate | None) -> PassCounts:
    """A weighted rate, as the plain counts that would say as much."""
    return (
        PassCounts(rate.value * rate.effective_n, (1 - rate.value) * rate.effective_n)
        if rate
        else PassCounts()
    )


def _together(answers: Sequence[Answer]) -> float:
    """A judge's errors hide how far the turns of a conversation fail together, so assume that they do."""
    sizes: defaultdict[str, float] = defaultdict(float)
    for each in answers:
        if each.conversation:
            sizes[each.conversation] += each.cases
    extra = sum(size * (size - 1) for size in sizes.values() if size > 1)
    return 1 + extra / sum(each.cases for each in answers) if extra else 1


def _open(answers: Sequence[Answer]) -> tuple[Part, str]:
    cases = sum(each.cases for each in answers)
    passes = sum(each.cases * (0.5 if each.leaning is None else each.leaning) for each in answers)
    says = f"the interval allows for {counted(len(answers), 'answer')} with no label passing or failing"
    return Part(cases, passes, open_below=passes, open_above=cases - passes), says


def _trusted(answers: Sequence[Answer], errors: Sequence[bool]) -> tuple[Part, str]:
    """`errors` are the judge's on other answers. They prove nothing of these, but they can warn."""
    passes, fails = count_cases(answers, lambda each: each.result == "pass")
    wrong = max(_MAY_BE_WRONG, sum(errors) / (len(errors) + LEAST_SAMPLE))
    says = (
        "it assumes that the judge is right in its "
        f"{counted(len(answers), 'other verdict')}, and the interval "
        f"allows for {wrong:.0%} of them being wrong"
    )
    return Part(passes + fails, passes, below=wrong * passes, above=wrong * fails), says


def _from_judge_test(answers: Sequence[Answer], tpr: PassCounts, tnr: PassCounts) -> tuple[Part, str] | None:
    verdicts = count_cases(answers, lambda each: each.result == "pass")
    together = _together(answers)
    rate = rogan_gladen(
        PassCounts(*(count / together for count in verdicts)), tpr, PassCounts(*reversed(tnr))
    )
    says = (
        f"{counted(len(answers), 'verdict')} corrected by the judge's TPR and TNR on judge-test "
        "(Rogan-Gladen), assuming that it makes mistakes as often in this run"
    )
    return (Part.scaled(rate, verdicts.total), says) if rate else None


def true_rate(
    answers: Sequence[Answer], given: AllLabels, judge: str | None, record: JudgeRecord | None = None
) -> Corrected:
    """`judge` is the fingerprint of the judge that gave the verdicts, or None if no label can shape it."""
    labels, judged = given.labels, [each for each in answers if not each.exact]
    drawn = Drawn(judged, labels, given.pools, judge)
    sampled = {each.content for each in judged if drawn.speaks_for(each.content)}
    labelled = [each for each in judged if each.content in labels]
    known = [a for a in answers if a.content not in sampled and (a.exact or a.content in labels)]
    rest = [a for a in judged if a.content not in sampled and a.content not in labels]
    decided, unknown = (
        [a for a in rest if a.result != "undecided"],
        [a for a in rest if a.result == "undecided"],
    )

    settled = count_cases(
        known, lambda a: labels[a.content].passed if a.content in labels else a.result == "pass"
    )
    whose = "people" if given.by == "person" else "a model"
    opening = (
        f"{counted(len(labelled), 'label')} by {whose} on this run"
        if labelled
        else f"labels by {whose} on other answers"
    )
    if sampled:
        opening += (
            f", of which {len(drawn.weights):,} were drawn at random and represent {len(sampled):,} more"
        )
    found = [(Part(settled.total, settled.passes), opening)]

    test = record.test if record and record.labelled_by == given.by else None
    tpr, tnr = (
        _effective(rate) for rate in ((test.tpr, test.tnr) if test and not test.withdrawn else (None, None))
    )
    unchecked, why = list(unknown), ""
    if decided and (carried := _from_judge_test(decided, tpr, tnr)):
        found.append(carried)
    elif decided and min(tpr.total, tnr.total) >= LEAST_SAMPLE:
        unknown = unchecked = rest
        why = ", and judge-test does not show that the judge is better than chance"
    elif decided:
        errors = [
            (a.result == "pass") != labels[a.content].passed for a in labelled if a.result != "undecided"
        ]
        found.append(_trusted(decided, errors))
        # Unless labels have added something, this would only be the judge's own rate again.
        if not sampled and len(errors) == len(labelled):
            unchecked = rest
    if unknown:
        found.append(_open(unknown))

    cases = sum(each.cases for each in answers)
    together = _together(answers)
    estimate: Estimate | None = combine(
        [*(part for part, _ in found), *(drawn.parts() if sampled else ())], together
    )
    basis = "; ".join(says for _, says in found)
    if sum(each.cases for each in unchecked) > _MOST_UNCHECKED * cases or not (labelled or tpr.total):
        estimate, basis = None, f"no label covers {counted(len(unchecked), 'answer')} of this run yet{why}"
    return Corrected(
        estimate,
        basis,
        given.by == "person",
        cases,
        len(drawn.weights),
        len(judged) - len(labelled),
        together,
    )
