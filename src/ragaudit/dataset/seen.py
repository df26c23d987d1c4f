"""Finding and recording the questions that a person or a run has seen, which can never be held out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from ragaudit.core.records import cluster_of
from ragaudit.dataset.split import Seen, Sides, SplitEvent, cluster_hash
from ragaudit.evaluators.judges import load_judges
from ragaudit.storage.events import PROGRAM, Events
from ragaudit.storage.journal import EventFiles
from ragaudit.storage.project import Project, manifest_file, scores_file


class SeenQuestions:
    """Keep one of these to record often: it reads the project only once."""

    def __init__(self, project: Project) -> None:
        self._log = Events(project, Seen)
        sides = Sides.load(project)
        self._heldout = sides.questions("heldout")
        self._known = {each for event in self._log.read() for each in event.questions}
        self._known.update(map(cluster_hash, sides.questions("dev")))

    def add(self, questions: Iterable[str]) -> None:
        """A question that is already held out stays so."""
        self.add_hashes(map(cluster_hash, set(map(cluster_of, questions)) - self._heldout))

    def add_hashes(self, hashes: Iterable[str]) -> None:
        if new := set(hashes) - self._known:
            self._log.append(Seen(author=PROGRAM, questions=sorted(new)))
            self._known |= new


def record_seen(project: Project, questions: Iterable[str]) -> None:
    """Call this when asking, judging or showing questions that may not be dev cases."""
    SeenQuestions(project).add(questions)


def _parsed(contents: Iterable[bytes]) -> Iterator[Any]:
    """Plain JSON, since these records belong to higher layers. Their own readers report a damaged file."""
    for content in contents:
        with suppress(orjson.JSONDecodeError):
            yield orjson.loads(content)


def _on_any_branch(project: Project, kind: str) -> Iterator[Any]:
    return _parsed(EventFiles(project, kind).everywhere())


def _read_by_people(project: Project) -> Iterator[str]:
    yield from (note["trace"]["question"] for note in _on_any_branch(project, "notes") if "trace" in note)
    for sheet in _on_any_branch(project, "sheets"):
        yield from (row["trace"]["question"] for row in sheet.get("rows", ()))
    held_out_since = {
        cluster_of(each.question): event.id
        for event in reversed(Events(project, SplitEvent).read())
        for each in event.assignments
        if each.side == "heldout"
    }
    for event in _on_any_branch(project, "labels"):
        for label in event.get("labels", ()):
            question = label["trace"]["question"]
            since = held_out_since.get(cluster_of(question))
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
                    yield from (score["question"] for score in _parsed(scores.read_bytes().splitlines()))
    for spike in _parsed(path.read_bytes() for path in (project.root / "results/spike").glob("*.json")):
        if not spike["fictional"]:
            yield from (re.sub(r" \(ref \d+\)$", "", each["trace"]["question"]) for each in spike["trials"])


def seen_so_far(project: Project) -> set[str]:
    """The hashes of the questions that were seen on any branch, and in any worktree."""
    examples = (each.question for judge in load_judges(project).values() for each in judge.examples)
    on_dev = (
        each["question"]
        for event in _on_any_branch(project, SplitEvent.folder)
        for each in event["assignments"]
        if each["side"] == "dev"
    )
    questions = {*filter(None, examples), *on_dev, *_read_by_people(project), *_in_results(project)}
    recorded = (each for event in _on_any_branch(project, Seen.folder) for each in event["questions"])
    return {*(cluster_hash(cluster_of(each)) for each in questions), *recorded}


def update_seen(project: Project) -> None:
    """Call this before sides are stored. The split reads only data/seen/, so every clone gets the same."""
    SeenQuestions(project).add_hashes(seen_so_far(project))
