"""What the labels so far have achieved: how narrow the rate is, and whether a judge can be validated."""

from collections.abc import Mapping
from itertools import islice

from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.experiments.corrected import shapeable
from ragaudit.experiments.kept import latest_runs
from ragaudit.labels.book import Label, on_side, tally
from ragaudit.labels.drawn import LEAST_SAMPLE, Answer
from ragaudit.labels.queue import Queue
from ragaudit.labels.standing import LabelCounts
from ragaudit.labels.true_rate import Corrected, answers_in, true_rate
from ragaudit.labels.validation import decidable, single_judge_panel
from ragaudit.storage.project import Project


class LabellingProgress:
    """The rate is the baseline's, or with no run that of the imported traces. Asked after every label."""

    def __init__(self, project: Project, config: Config, queue: Queue) -> None:
        self._project, self._config, self._book = project, config, queue.book
        name = queue.book.judge.name
        run = next((run for run in latest_runs(project).values() if name in run.judges), None)
        self.subject = "the baseline" if run else "the imported traces"
        self._answers = (
            answers_in(run.scores, name)
            if run
            else [Answer(key, each.verdict, leaning=each.chance) for key, each in queue.candidates.items()]
        )
        self._judge = shapeable(run, queue.book.judge) if run else None
        self._record = run.validation(name) if run else None
        self._decidable: dict[str, bool] = {}
        self._rates: dict[str, Corrected] = {}

    def for_validation(self, labels: Mapping[str, Label]) -> LabelCounts:
        """The labels that `ragaudit final judges` will count."""
        test = on_side(labels, "test")
        if new := {key: label for key, label in test.items() if key not in self._decidable}:
            try:
                found = decidable(
                    single_judge_panel(self._project, self._config, self._book.judge),
                    self._book.judge.name,
                    new,
                )
            except RagauditError:  # labelling must not wait for a model's server
                found = {}
            else:
                self._decidable |= {key: key in found for key in new}
        return tally({key: label for key, label in test.items() if self._decidable.get(key)})

    def narrowing(self) -> dict[int, Corrected]:
        """By the number of people's labels: after 10, 20, 40 and so on, and now."""
        given = self._book.for_scores("person")
        count, rates = len(given.labels), {}
        steps = [LEAST_SAMPLE << each for each in range(count.bit_length()) if LEAST_SAMPLE << each < count]
        for step in [*steps[-3:], count] if count and self._answers else []:
            labels = dict(islice(given.labels.items(), step))
            key = digest({content: label.passed for content, label in labels.items()})
            if key not in self._rates:
                self._rates[key] = true_rate(
                    self._answers, given._replace(labels=labels), self._judge, self._record
                )
            rates[step] = self._rates[key]
        return rates
