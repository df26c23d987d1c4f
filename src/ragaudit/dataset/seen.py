"""Finding and recording the questions that a person or a run has seen, which can never be held out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson

from ragaudit.core.conversations import FOLLOW_UP, TURN, cluster_hash, clusters_of
from ragaudit.core.records import Expectation, Score, cluster_of
from ragaudit.dataset.split import Seen, Sides, SplitEvent
from ragaudit.evaluators.judges import load_judges
from ragaudit.storage.events import PROGRAM, Events
from ragaudit.storage.journal import everywhere
from ragaudit.storage.project import Project, manifest_file, scores_file

Asked = str | Expectation | Score


def _hashes(asked: Asked) -> set[str]:
    if isinstance(asked, Expectation):
        return set(map(cluster_hash, clusters_of(asked)))
    if isinstance(asked, str):
        return {cluster_hash(cluster_of(asked))}
    if asked.conversation is None:
        return _hashes(asked.question)
    return {asked.conversation, *(() if asked.dimensions.get(TURN) == FOLLOW_UP else _hashes(asked.question))}


class SeenQuestions:
    """Keep one of these to record often: it reads the project only once."""

    def __init__(self, project: Project) -> None:
        self._log = Events(project, Seen)
        sides = Sides.load(project)
        self._heldout = set(map(cluster_hash, sides.questions("heldout")))
        self._known = {each for event in self._log.read() for each in event.questions}
        self._known.update(map(cluster_hash, sides.questions("dev")))

    def add(self, questions: Iterable[Asked]) -> None:
        """A turn gives away its whole conversation. What is already held out stays so."""
        self.add_hashes(chain.from_iterable(filter(self._heldout.isdisjoint, map(_hashes, questions))))

    def add_hashes(self, hashes: Iterable[str]) -> None:
        if new := set(hashes) - self._known:
            self._log.append(Seen(author=PROGRAM, questions=sorted(new)))
            self._known |= new


def record_seen(project: Project, questions: Iterable[Asked]) -> None:
    """Call this when asking, judging or showing questions that may not be dev cases."""
    SeenQuestions(project).add(questions)


def _parsed(contents: Iterable[bytes]) -> Iterator[Any]:
    """Plain JSON, since these records belong to higher layers. Their own readers report a damaged file."""
    for content in contents:
        with suppress(orjson.JSONDecodeError):
            yield orjson.loads(content)


def _asked(trace: Any) -> Expectation:
    fields = ("question", "history", "conversation_id", "standalone_question")
    return Expectation.model_validate({name: trace[name] for name in fields if name in trace})


def _read_by_people(project: Project, events: dict[str, list[bytes]]) -> Iterator[Asked]:
    yield from (_asked(note["trace"]) for note in _parsed(events["notes"]) if "trace" in note)
    for sheet in _parsed(events["sheets"]):
        yield from (_asked(row["trace"]) for row in sheet.get("rows", ()))
    held_out_since = {
        cluster: event.id
        for event in reversed(Events(project, SplitEvent).read())
        for each in event.assignments
        if each.side == "heldout"
        for cluster in each.clusters
    }
    for event in _parsed(events["labels"]):
        for label in event.get("labels", ()):
            question = _asked(label["trace"])
            since = min(filter(None, map(held_out_since.get, clusters_of(question))), default=None)
            # A label that was imported for a question already held out has been shown to nobody here.
            if since is None or event["id"] < since or label.get("draw"):
                yield question


def _in_results(project: Project) -> Iterator[str]:
    """Runs and spikes record what they ask, but those of version 0.1.0 did not."""
    for folder in (project.root / "results/runs").glob("*/"):
        manifest, scores = (project.root / name(folder.name) for name in (manifest_file, scores_file))
        if manifest.exists() and scores.exists():
            for each in _parsed([manifest.read_bytes()]):
                if each["config"].get("kind") == "recorded":
                    lines = _parsed(scores.read_bytes().splitlines())
                    yield from (score["question"] for score in lines if "conversation" not in score)
    for spike in _parsed(path.read_bytes() for path in (project.root / "results/spike").glob("*.json")):
        if not spike["fictional"]:
            yield from (re.sub(r" \(ref \d+\)$", "", each["trace"]["question"]) for each in spike["trials"])


def seen_so_far(project: Project) -> set[str]:
    """The hashes of the questions that were seen on any branch, and in any worktree."""
    events = everywhere(project, ["notes", "sheets", "labels", SplitEvent.folder, Seen.folder])
    examples = (
        each.asked for judge in load_judges(project).values() for each in judge.examples if each.question
    )
    on_dev = (
        cluster_hash(cluster)
        for event in _parsed(events[SplitEvent.folder])
        for each in event["assignments"]
        if each["side"] == "dev"
        for cluster in each.get("conversation") or [cluster_of(each["question"])]
    )
    questions = chain(examples, _read_by_people(project, events), _in_results(project))
    recorded = (each for event in _parsed(events[Seen.folder]) for each in event["questions"])
    return {*chain.from_iterable(map(_hashes, questions)), *on_dev, *recorded}


def update_seen(project: Project) -> None:
    """Call this before sides are stored. The split reads only data/seen/, so every clone gets the same."""
    SeenQuestions(project).add_hashes(seen_so_far(project))
