"""The dataset as it is now, read from the project's files and not from the last `dvc repro`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import streamlit as st

from dashboard.parts.visitor import visitor
from ragaudit.config.params import Config, load_config
from ragaudit.core.records import Case
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.assembly import CaseEntry, Dataset, Sources
from ragaudit.dataset.keywords import PassageSearch
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.reviews import Review
from ragaudit.dataset.split import Sides
from ragaudit.storage.events import Author, Events
from ragaudit.storage.project import Project


@dataclass(frozen=True)
class State:
    project: Project
    config: Config
    dataset: Dataset
    person: Author
    guest: bool
    log: Events[Review]

    @cached_property
    def _sides(self) -> Sides:
        return Sides.load(self.project)

    def hides(self, case: Case) -> bool:
        """Its stored side counts too, since a rejected or faulty case has none in the dataset."""
        return self.guest and (self._sides.side(case) or case.split) == "heldout"

    @cached_property
    def entries(self) -> list[CaseEntry]:
        """Those that this visitor may see."""
        if not self.guest:
            return self.dataset.entries
        return [
            entry
            for entry in self.dataset.entries
            if entry.side != "heldout"
            and not (self.hides(entry.source) or self.hides(entry.edited))
            # It may repeat a held-out case.
            and not (entry.edited is entry.source and _repeats(entry))
        ]


def _repeats(entry: CaseEntry) -> bool:
    return any(problem.code == "near_duplicate" for problem in entry.checked.problems)


def _stamp(folder: Path) -> int:
    return hash(
        tuple((path, path.stat().st_mtime_ns) for path in sorted(folder.rglob("*")) if path.is_file())
    )


@st.cache_resource(max_entries=1, show_spinner="Reading the documents...")
def _sources(root: Path, corpus_stamp: int) -> Sources:
    project = Project.at(root)
    corpus = project_corpus(project)
    return Sources(project, Locator(corpus))


@st.cache_resource(max_entries=1, show_spinner="Indexing the documents...", hash_funcs={Locator: id})
def passage_search(locator: Locator) -> tuple[PassageSearch, Locator]:
    # The locator is kept, so that no other can get its id.
    return PassageSearch(locator.corpus), locator


@st.cache_resource(max_entries=1)
def _reviews(root: Path) -> Events[Review]:
    return Events(Project.at(root), Review)


def load_state(project: Project) -> State:
    config = load_config(project)
    dataset = _sources(project.root, _stamp(project.corpus)).dataset(config.dataset)
    who = visitor(project)
    return State(project, config, dataset, who.author, who.guest, _reviews(project.root))
