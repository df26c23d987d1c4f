"""Drafting cases that fill the plan's gaps, in bounded batches that are stored as they come."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from ragaudit.config.dataset import UNANSWERABLE_TYPES, Shares
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case
from ragaudit.dataset.assembly import Dataset
from ragaudit.dataset.briefs import INSTRUCTIONS, Brief, Rejection
from ragaudit.dataset.checks import Checked, Uniqueness, check_case
from ragaudit.dataset.drafts import DraftBatch, DraftReport, stored_drafts
from ragaudit.dataset.excerpts import Excerpts
from ragaudit.dataset.plan import BOUNDARY, Cuts, DimensionCounts, shortage, tally
from ragaudit.models.budget import project_budget
from ragaudit.models.client import ModelClient, Reply, Request
from ragaudit.models.estimate import CostEstimate
from ragaudit.storage.events import Author, Events
from ragaudit.storage.project import Project

BATCH = 32
TRIES_PER_DRAFT = 3
# After this many tries in a row with no draft, the model is not up to the job.
MAX_FRUITLESS = 20

_OF_EVIDENCE = ("complexity", "phrasing", "evidence_location", BOUNDARY)
_TWO_SPANS = ("multi_span", "inference")


def _neediest(shares: Shares, counts: Counter[str], values: Iterable[str]) -> str | None:
    wanted = (value for value in values if shares.get(value))
    return max(wanted, key=lambda value: shortage(shares, counts, value), default=None)


def _next_brief(targets: Mapping[str, Shares], counts: DimensionCounts, excerpts: Excerpts) -> Brief:
    """The case that the plan lacks most, among those that the corpus allows."""
    chosen: dict[str, str] = {}

    def choose(name: str, values: Iterable[str]) -> None:
        if value := _neediest(targets.get(name, {}), counts[name], values):
            chosen[name] = value

    impossible = {"multi_document"} if excerpts.documents < 2 else set()
    for name, shares in targets.items():
        if name not in _OF_EVIDENCE:
            choose(name, (value for value in shares if value not in impossible))
    if chosen.get("question_type") in UNANSWERABLE_TYPES:
        first = excerpts.take(excerpts.kinds)
        return Brief(chosen, (first,), excerpts.uses(first))

    across = chosen.get("question_type") == "multi_document"
    choose("complexity", _TWO_SPANS if across else targets.get("complexity", ()))
    choose("phrasing", targets.get("phrasing", ()))
    choose("evidence_location", (location for location, _ in excerpts.kinds))
    kinds = [kind for kind in excerpts.kinds if kind[0] == chosen.get("evidence_location", kind[0])]
    choose(BOUNDARY, (boundary for _, boundary in kinds))
    kinds = [kind for kind in kinds if kind[1] == chosen.get(BOUNDARY, kind[1])]
    first = excerpts.take(kinds)
    chosen |= {"evidence_location": first.location, BOUNDARY: first.boundary}
    if across or chosen.get("complexity") in _TWO_SPANS:
        if second := excerpts.partner(first, other_document=across):
            return Brief(chosen, (first, second), excerpts.uses(first))
        chosen |= {"complexity": "single_span"} | ({"question_type": "factual"} if across else {})
    return Brief(chosen, (first,), excerpts.uses(first))


class _Drafter:
    def __init__(
        self, project: Project, config: Config, dataset: Dataset, batches: Sequence[DraftBatch]
    ) -> None:
        self._settings, self._targets = config.dataset.draft, config.dataset.targets
        self._locator = dataset.locator
        self._cuts = Cuts(dataset.locator.corpus, config.system(config.baseline))
        self._excerpts = Excerpts(dataset.locator, self._cuts)
        if not self._excerpts.documents:
            raise RagauditError(
                "dataset.draft.model is set, but corpus/ has no text to draft from. Put your documents there."
            )
        budget = project_budget(project, config.judge)
        self.client = ModelClient(self._settings, project.local, budget, "dataset.draft")
        self._excerpts.note_tried(key for batch in batches for key in batch.tried + batch.unanswered)
        self._uniqueness = Uniqueness(dataset.locator)
        self._kept: list[Checked] = []
        for entry in dataset.entries:
            # A rejected question is remembered too, so that it does not come back.
            self._uniqueness.admit(Checked(entry.case, entry.checked.found))
            if entry.status != "rejected" and entry.checked.passed:
                self._kept.append(entry.checked)
            for found in filter(None, entry.checked.found if entry.origin != "draft" else ()):
                self._excerpts.note_quoted(found)

    def _accept(self, brief: Brief, reply: Reply[str]) -> Case:
        if reply.value is None:
            raise Rejection(reply.error)
        case = brief.case_from(reply.value, self._locator, self._settings.model)
        checked = check_case(case, self._locator)
        if not checked.passed:
            raise Rejection("it failed the checks")
        self._uniqueness.admit(checked)
        if not checked.passed:
            raise Rejection("it repeated another question")
        self._kept.append(checked)
        return case

    def briefs(self, count: int) -> list[Brief]:
        counts = tally(self._kept, self._cuts)
        briefs = []
        for _ in range(count):
            briefs.append(_next_brief(self._targets, counts, self._excerpts))
            for name, value in briefs[-1].dimensions.items():
                counts[name][value] += 1
        return briefs

    def request(self, brief: Brief) -> Request[str]:
        # A bad reply is not asked for again: another excerpt is more likely to give a case.
        message = brief.message(self._locator.corpus)
        return Request(system=INSTRUCTIONS, user=message, parse=str, schema=brief.schema, repeat=brief.repeat)

    def batch(self, size: int, order: str) -> tuple[DraftBatch, list[Reply[str]]]:
        briefs = self.briefs(size)
        replies = self.client.ask(list(map(self.request, briefs)))
        cases, tried, unanswered, rejections = [], list[str](), list[str](), Counter[str]()
        for brief, reply in zip(briefs, replies, strict=True):
            if reply.temporary:
                unanswered.append(brief.excerpts[0].key)
                continue
            tried.append(brief.excerpts[0].key)
            try:
                cases.append(self._accept(brief, reply))
            except Rejection as rejection:
                rejections[str(rejection)] += 1
        author = Author(name=str(self._settings.model), kind="model")
        return DraftBatch(
            author=author, order=order, cases=cases, tried=tried, rejections=rejections, unanswered=unanswered
        ), replies


def estimate_drafts(project: Project, config: Config, dataset: Dataset) -> CostEstimate:
    """The cost of the drafts still wanted, if no reply is turned down."""
    batches = Events(project, DraftBatch).read()
    drafter = _Drafter(project, config, dataset, batches)
    briefs = drafter.briefs(config.dataset.draft.count - len(stored_drafts(batches)))
    return drafter.client.estimate([map(drafter.request, briefs)])


def _tries_since_a_draft(batches: Sequence[DraftBatch]) -> int:
    return sum(len(batch.tried) for batch in takewhile(lambda batch: not batch.cases, reversed(batches)))


def draft(project: Project, config: Config, dataset: Dataset, order: str) -> DraftReport:
    """Draft until the project has `dataset.draft.count` drafts, or a limit on the tries is reached.

    `order` stands for the model and the settings. The limits hold for each order, however often this runs.
    """
    settings = config.dataset.draft
    log = Events(project, DraftBatch)
    drafter: _Drafter | None = None
    while True:
        batches = log.read()
        ours = [batch for batch in batches if batch.order == order]
        drafts = len(stored_drafts(batches))
        made, tries = sum(len(batch.cases) for batch in ours), sum(len(batch.tried) for batch in ours)
        wanted = settings.count - drafts
        size = min(wanted, BATCH, TRIES_PER_DRAFT * (wanted + made) - tries)
        if size <= 0 or _tries_since_a_draft(ours) >= MAX_FRUITLESS:
            break
        if drafter is None:
            drafter = _Drafter(project, config, dataset, batches)
            drafter.client.announce(estimate_drafts(project, config, dataset))
        batch, replies = drafter.batch(size, order)
        answered = bool(ours) or any(reply.error is None for reply in replies)
        if answered:
            log.append(batch)
        if outage := next((reply.error for reply in replies if reply.temporary), None):
            raise RagauditError(
                f"dataset.draft: the server failed, with {drafts + len(batch.cases):,} of {settings.count:,} "
                f"drafts made. {outage}\nThe drafts are kept. Run `dvc repro` again to go on from there."
            )
        if not answered:
            raise RagauditError(f"dataset.draft: no request got a reply. {replies[0].error}")
    rejections = sum((Counter(batch.rejections) for batch in ours), Counter[str]())
    return DraftReport(
        model=settings.model,
        drafts=drafts,
        short=max(wanted, 0),
        tries=tries,
        rejections=dict(rejections.most_common()),
    )
