"""Comparing candidate prompts and models for a judge, by cross-validation on its judge-dev labels."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from difflib import unified_diff
from pathlib import Path

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError, counted, suggest
from ragaudit.core.files import Json, digest, write_bytes
from ragaudit.core.records import Verdict
from ragaudit.core.stored import Record
from ragaudit.core.text import decode_utf8
from ragaudit.evaluators.judges import Judge, judge_file, load_judges, parse_judge
from ragaudit.evaluators.panel import Panel
from ragaudit.labels.book import Label, on_side, open_books, tally
from ragaudit.labels.proposals import Disagreement, edited, new_examples, wording_request
from ragaudit.labels.rates import JudgeRates
from ragaudit.labels.standing import LabelledBy
from ragaudit.labels.validation import judge_labels, rates_on, single_judge_panel
from ragaudit.models.estimate import CostEstimate
from ragaudit.storage.project import Project

log = logging.getLogger(__name__)

FOLDS = 3
CURRENT = "current"

Labels = Mapping[str, Label]


class Candidate(Record):
    """`fixed` and `broke` count labels against the current judge. `text` is its whole file."""

    name: str
    model: str | None
    text: str
    rates: JudgeRates
    fixed: int
    broke: int
    tokens_per_verdict: float | None
    cost_usd_per_1000: float | None


class Improvement(Record):
    """The first candidate is the judge as it was."""

    judge: str
    labels: int
    labelled_by: LabelledBy
    candidates: list[Candidate]

    def diff(self, candidate: Candidate) -> str:
        old, new = (each.text.splitlines() for each in (self.candidates[0], candidate))
        return "\n".join(unified_diff(old, new, CURRENT, candidate.name, n=2, lineterm=""))


def _stored(project: Project, judge: str) -> Path:
    return project.local / "improvements" / f"{digest([str(project.root), judge])[:16]}.json"


def _file_text(project: Project, judge: str) -> str:
    return decode_utf8((path := judge_file(project, judge)).read_bytes(), path)


def last_improvement(project: Project, judge: str) -> Improvement | None:
    """None if the judge's file has changed since."""
    found = Improvement.load(path) if (path := _stored(project, judge)).exists() else None
    return found if found and found.candidates[0].text == _file_text(project, judge) else None


def accept(project: Project, judge: str, name: str) -> str:
    """Write a candidate that was shown, and give its diff."""
    if not (found := last_improvement(project, judge)):
        raise RagauditError(
            f"There are no candidates for {judge} as its file is now. Run `ragaudit improve --judge {judge}`."
        )
    others = {each.name: each for each in found.candidates[1:]}
    if name not in others:
        raise RagauditError(f"There is no candidate '{name}'. {suggest(name, others)}")
    write_bytes(judge_file(project, judge), others[name].text.encode())
    return found.diff(others[name])


def agrees(label: Label, verdict: Verdict) -> bool:
    return verdict.result == ("pass" if label.passed else "fail")


def fixed_and_broke(
    labels: Labels, before: Mapping[str, Verdict], after: Mapping[str, Verdict]
) -> tuple[list[str], list[str]]:
    """An error on either side says nothing about the edit."""
    moves = {
        key: agrees(label, after[key]) - agrees(label, before[key])
        for key, label in labels.items()
        if key in before and "error" not in (before[key].result, after[key].result)
    }
    return [key for key in moves if moves[key] > 0], [key for key in moves if moves[key] < 0]


def _folds(labels: Labels) -> list[dict[str, Label]]:
    """A question is in one fold, and the questions with a fail are dealt out evenly."""
    failed = {label.cluster for label in labels.values() if not label.passed}
    clusters = {label.cluster for label in labels.values()}
    order = sorted(clusters, key=lambda cluster: (cluster in failed, digest(cluster)))
    fold_of = {cluster: place % FOLDS for place, cluster in enumerate(order)}
    return [
        {key: label for key, label in labels.items() if fold_of[label.cluster] == fold}
        for fold in range(FOLDS)
    ]


class Improver:
    """Each edit is made from the other folds' disagreements, so no label tests an edit that it shaped."""

    def __init__(self, project: Project, config: Config, name: str, models: Sequence[Json] = ()) -> None:
        """`models` are further ones to try, each as a judge's file would name it."""
        self._project, self._config, self._name = project, config, name
        self._by, labels = open_books(project, load_judges(project, [name]))[name].answer_key()
        self.labels = on_side(labels, "dev")
        self._text = _file_text(project, name)
        if self._judge(self._text).rule:
            raise RagauditError(f"A Python rule decides for {name}, and it has no prompt. Edit its function.")
        counts = tally(self.labels)
        if min(counts.passes, counts.fails) < FOLDS:
            raise RagauditError(
                f"{name} has {counted(counts.passes, 'pass', 'passes')} and "
                f"{counted(counts.fails, 'fail')} on judge-dev, and this "
                f"needs {FOLDS} of each. Label more on the dashboard's Labelling page."
            )
        self._starts = {"": self._text} | {
            each["model"]: edited(self._text, {"model": each if len(each) > 1 else each["model"]})
            for each in models
        }
        if not any(self._panel(text).asks_model for text in self._starts.values()):
            raise RagauditError(
                f"An offline rule decides for {name}, and it reads no prompt. Set judge.model in "
                "params.yaml, or name a model to try with --model."
            )
        import_shared_replies(project)

    def _judge(self, text: str) -> Judge:
        return parse_judge(text, self._name, self._project)

    def _panel(self, text: str) -> Panel:
        return single_judge_panel(self._project, self._config, self._judge(text))

    def _wrong(self, verdicts: Mapping[str, Verdict], without: Labels) -> list[Disagreement]:
        return [
            Disagreement(label, verdicts[key])
            for key, label in self.labels.items()
            if key not in without and verdicts[key].result in ("pass", "fail") and verdicts[key].by != "exact"
            if not agrees(label, verdicts[key])
        ]

    def estimate(self) -> list[CostEstimate]:
        """For each model, about the most that `run` would ask: as if it disagreed with every label."""
        estimates = []
        unknown = Verdict(result="error", reason="x" * 200, by="model")
        wrong = [Disagreement(label, unknown) for label in self.labels.values()]
        traces = [label.first.trace for label in self.labels.values()]
        for text in self._starts.values():
            judge, panel = self._judge(text), self._panel(text)
            if model := panel.model_of(self._name):
                edits: list[Json] = [
                    {},
                    {"examples": new_examples(judge, wrong)},
                    {"pass": judge.pass_when * 2},
                ]
                asked = [each for edit in edits for each in self._panel(edited(text, edit)).requests(traces)]
                writing = [wording_request(judge, wrong, repeat) for repeat in range(FOLDS + 1)]
                estimates.append(model.client.estimate([asked, writing]))
        return estimates

    def _verdicts(self, parts: Sequence[tuple[str, Labels]]) -> tuple[dict[str, Verdict], list[Panel]]:
        verdicts: dict[str, Verdict] = {}
        panels = [self._panel(text) for text, _ in parts]
        for panel, (_, labels) in zip(panels, parts, strict=True):
            verdicts |= judge_labels(panel, self._name, labels)
            panel.check_errors(list(verdicts.values()))
        return verdicts, panels

    def _edits(self, text: str, verdicts: Mapping[str, Verdict]) -> Iterator[tuple[str, list[str]]]:
        """For each kind of edit, the file for each fold and then the file from all the labels."""
        judge, model = self._judge(text), self._panel(text).model_of(self._name)
        parts = [self._wrong(verdicts, without) for without in (*_folds(self.labels), {})]
        if not (model and parts[-1]):
            return
        yield (
            "examples",
            [edited(text, {"examples": new_examples(judge, each)} if each else {}) for each in parts],
        )
        replies = model.client.ask([wording_request(judge, each) for each in parts if each])
        if error := next((reply.error for reply in replies if reply.error), None):
            # The other candidates are paid for, and do not depend on this one.
            log.warning(
                "%s could not reword the rubric, so no wording is proposed. %s", model.settings.model, error
            )
            return
        wordings = iter(replies)
        yield "wording", [edited(text, (each and next(wordings).value) or {}) for each in parts]

    def run(self) -> Improvement:
        tried = []
        for model, text in self._starts.items():
            verdicts, panels = self._verdicts([(text, self.labels)])
            tried.append((model or CURRENT, text, verdicts, panels))
            for kind, (*by_fold, whole) in self._edits(text, verdicts):
                tested = self._verdicts(list(zip(by_fold, _folds(self.labels), strict=True)))
                tried.append((f"{model}+{kind}" if model else kind, whole, *tested))
        candidates = [self._candidate(*each, current=tried[0][2]) for each in tried]
        found = Improvement(
            judge=self._name, labels=len(self.labels), labelled_by=self._by, candidates=candidates
        )
        found.save(_stored(self._project, self._name))
        return found

    def _candidate(
        self,
        name: str,
        text: str,
        verdicts: Mapping[str, Verdict],
        panels: Sequence[Panel],
        current: Mapping[str, Verdict],
    ) -> Candidate:
        models = [model for panel in panels if (model := panel.model_of(self._name))]
        tokens, costs = [model.tokens for model in models], [model.cost_usd for model in models]
        fixed, broke = fixed_and_broke(self.labels, current, verdicts)
        return Candidate(
            name=name,
            model=models[0].settings.model if models else None,
            text=text,
            rates=rates_on(self.labels, verdicts),
            fixed=len(fixed),
            broke=len(broke),
            tokens_per_verdict=None if None in tokens else sum(filter(None, tokens)) / len(verdicts),
            cost_usd_per_1000=None if None in costs else 1000 * sum(filter(None, costs)) / len(verdicts),
        )
