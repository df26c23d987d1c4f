"""Drafting cases that fill the plan's gaps, in bounded batches that are stored as they come."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ragaudit.config.dataset import UNANSWERABLE_TYPES, Shares
from ragaudit.config.params import Config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.dataset.assembly import Dataset, stored_drafts
from ragaudit.dataset.briefs import INSTRUCTIONS, SCHEMA, Brief, Rejection
from ragaudit.dataset.checks import Checked, Uniqueness, check_case
from ragaudit.dataset.event_kinds import DRAFT_EVENTS
from ragaudit.dataset.excerpts import Excerpts
from ragaudit.dataset.plan import BOUNDARY, Cuts, DimensionCounts, shortage, tally
from ragaudit.models.budget import project_budget
from ragaudit.models.client import ModelClient, Reply, Request
from ragaudit.models.estimate import CostEstimate
from ragaudit.storage.events import Author, EventLog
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
    def __init__(self, project: Project, config: Config, dataset: Dataset, events: Sequence[Json]) -> None:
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
        self._excerpts.note_tried(key for event in events for key in event["tried"])
        self._uniqueness = Uniqueness(dataset.locator)
        self._kept: list[Checked] = []
        for entry in dataset.entries:
            # A rejected question is remembered too, so that it does not come back.
            self._uniqueness.admit(Checked(entry.case, entry.checked.found))
            if entry.status != "rejected" and entry.checked.passed:
                self._kept.append(entry.checked)
            for found in filter(None, entry.checked.found if entry.origin != "draft" else ()):
                self._excerpts.note_quoted(found)

    def _accept(self, brief: Brief, reply: Reply[str]) -> Json:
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
        return case.to_json()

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
        return Request(system=INSTRUCTIONS, user=message, parse=str, schema=SCHEMA, repeat=brief.repeat)

    def batch(self, size: int) -> Json:
        briefs = self.briefs(size)
        replies = self.client.ask(list(map(self.request, briefs)))
        cases, rejections = [], Counter[str]()
        for brief, reply in zip(briefs, replies, strict=True):
            try:
                cases.append(self._accept(brief, reply))
            except Rejection as rejection:
                rejections[str(rejection)] += 1
        return {
            "cases": cases,
            "tried": [brief.excerpts[0].key for brief in briefs],
            "rejections": dict(rejections),
            "unanswered": all(reply.value is None for reply in replies),
        }


def estimate_drafts(project: Project, config: Config, dataset: Dataset) -> CostEstimate:
    """The cost of the drafts still wanted, if no reply is turned down."""
    events = EventLog(project, DRAFT_EVENTS).read()
    drafter = _Drafter(project, config, dataset, events)
    briefs = drafter.briefs(config.dataset.draft.count - len(stored_drafts(events)))
    return drafter.client.estimate([map(drafter.request, briefs)])


def _fruitless(events: Sequence[Json]) -> int:
    tries = 0
    for event in reversed(events):
        if event["cases"]:
            break
        tries += len(event["tried"])
    return tries


def draft(project: Project, config: Config, dataset: Dataset, order: str) -> Json:
    """Draft until the project has `dataset.draft.count` drafts, or a bound is reached.

    `order` stands for the model and the settings. The bounds hold for each order, however often this runs.
    """
    settings = config.dataset.draft
    log = EventLog(project, DRAFT_EVENTS)
    drafter: _Drafter | None = None
    while True:
        events = log.read()
        ours = [event for event in events if event["order"] == order]
        drafts = len(stored_drafts(events))
        made, tries = (sum(len(event[name]) for event in ours) for name in ("cases", "tried"))
        wanted = settings.count - drafts
        size = min(wanted, BATCH, TRIES_PER_DRAFT * (wanted + made) - tries)
        if size <= 0 or _fruitless(ours) >= MAX_FRUITLESS:
            break
        if drafter is None:
            drafter = _Drafter(project, config, dataset, events)
            drafter.client.announce(estimate_drafts(project, config, dataset))
        outcome = drafter.batch(size)
        if outcome.pop("unanswered") and not ours:
            raise RagauditError(f"dataset.draft: no request got a reply. {next(iter(outcome['rejections']))}")
        log.append({"order": order, **outcome}, Author(name=str(settings.model), kind="model"))
    rejections = sum((Counter(event["rejections"]) for event in ours), Counter[str]())
    return {
        "model": settings.model,
        "drafts": drafts,
        "short": max(wanted, 0),
        "tries": tries,
        "rejections": dict(rejections.most_common()),
    }
