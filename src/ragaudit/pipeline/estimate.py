"""What the next `dvc repro` would ask of each model, worked out without calling one or the user's system."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragaudit.calls.shared_replies import import_shared_replies
from ragaudit.config.params import Config
from ragaudit.core.files import digest
from ragaudit.core.records import Case, Passage, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.corpus.extract import read_corpus
from ragaudit.dataset import closed_book
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.drafting import estimate_drafts
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.dataset.locating import Locator
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.experiments.results import workspace
from ragaudit.labels.book import on_side, open_books
from ragaudit.labels.validation import single_judge_panel
from ragaudit.models.budget import Budget
from ragaudit.models.client import ModelClient
from ragaudit.models.estimate import CostEstimate
from ragaudit.production.pending import is_behind
from ragaudit.storage.project import Project
from ragaudit.systems.builtin import llm_requests
from ragaudit.systems.kinds import make_system
from ragaudit.systems.system import sample_cases

_USUAL_ANSWER = 300
_USUAL_PASSAGES = [Passage(text="x" * 1000)] * 4


@dataclass(frozen=True)
class Line:
    """`guessed`: the answers to be judged do not exist yet, so each is taken to need a call of usual size."""

    stage: str
    estimate: CostEstimate
    guessed: bool = False


def stand_in(case: Case, salt: object, passages: list[Passage] | None) -> Trace:
    answer = digest([salt, case.id]).ljust(_USUAL_ANSWER)
    alone = case.asked_alone()
    said_alone = alone and stand_in(alone, salt, passages)
    return Trace(question=case.question, answer=answer, retrieved=passages, alone=said_alone).with_case(case)


def _judged_alone(panel: Panel, traces: Sequence[Trace]) -> list[Trace]:
    """The answers given alone whose follow-up failed, or is not judged yet."""
    follow_ups = [trace for trace in traces if trace.alone]
    return [
        trace.alone
        for trace, score in zip(follow_ups, panel.each_score(follow_ups, stored_only=True), strict=True)
        if trace.alone and (score.failure or any(each.result == "error" for each in score.verdicts.values()))
    ]


def _next_traces(
    project: Project, config: Config, variant: str, cases: Sequence[Case], corpus: Corpus, free: bool
) -> tuple[list[Trace], bool]:
    """The variant's traces where they can be had for nothing, and whether any had to be guessed."""
    settings = config.system(variant)
    cases = sample_cases(cases, settings.limit)
    if free:
        system = make_system(project, settings)
        production = system.production_traces(cases, corpus, heldout_questions(project))[: settings.limit]
        return system.run(cases, corpus, system.identify()) + production, False
    last = workspace(project).runs.get(variant)
    earlier = {(each.key, each.repeat): each for each in ((last and last.traces()) or {}).values()}
    unchanged = last is not None and last.manifest.config == settings.result_settings()
    traces, guessed = [], False
    for case in cases:
        for repeat in range(settings.repeats):
            known = earlier.get((case.key, repeat))
            if known and unchanged and settings.kind != "builtin":
                traces.append(known.with_case(case))
            else:
                traces.append(
                    stand_in(case, [variant, repeat], known.retrieved if known else _USUAL_PASSAGES)
                )
                guessed = True
    return traces, guessed


def _variant(
    project: Project, config: Config, variant: str, cases: Sequence[Case], corpus: Corpus, counted: set[str]
) -> Iterator[Line]:
    settings = config.system(variant)
    free = settings.kind in ("builtin", "recorded")
    if requests := llm_requests(project, settings, cases, corpus):
        client = ModelClient(settings.llm, project.local, Budget(config.judge), "system.llm")
        free = not client.estimate([requests]).calls
        yield Line(f"run@{variant}", client.estimate([requests], counted))
    panel = Panel.for_project(project, config, variant)
    if panel.asks_model and cases:
        traces, guessed = _next_traces(project, config, variant, cases, corpus, free)
        traces += _judged_alone(panel, traces)
        yield from (Line(f"score@{variant}", each, guessed) for each in panel.estimate([traces], counted))


def _closed_book(
    project: Project, config: Config, cases: Sequence[Case], counted: set[str]
) -> Iterator[Line]:
    asked = closed_book.estimate_closed_book(project, config, cases)
    if asked:
        yield Line("closed_book", asked)
    if not closed_book.identity(project, config):
        return
    panel = Panel.for_project(project, config, judges=load_judges(project, [closed_book.JUDGE]))
    known, unasked = closed_book.next_answers(project, config, cases)
    traces = known + [stand_in(case, "closed book", None) for case in unasked]
    guessed = bool(unasked)
    yield from (Line("closed_book, judged", each, guessed) for each in panel.estimate([traces], counted))


def forecast(project: Project, config: Config) -> Iterator[Line]:
    import_shared_replies(project)
    corpus = read_corpus(project.corpus, project.local)
    dataset = load_dataset(project, Locator(corpus), config.dataset)
    cases = dataset.cases("dev")
    # A call that two stages share is made by the first.
    counted: set[str] = set()
    if config.dataset.draft.model:
        yield Line("draft", estimate_drafts(project, config, dataset))
    yield from _closed_book(project, config, cases, counted)
    for variant in config.variants:
        yield from _variant(project, config, variant, cases, corpus, counted)
    for name, book in open_books(project, load_judges(project)).items():
        panel = single_judge_panel(project, config, book.judge)
        labelled = [label.first.trace for label in on_side(book.answer_key()[1], "dev").values()]
        if labelled:
            yield from (Line(f"validate, {name}", each) for each in panel.estimate([labelled], counted))
    if is_behind(project, config):
        from ragaudit.production.opening import estimate_update

        yield from (Line("production", each) for each in estimate_update(project, config))
