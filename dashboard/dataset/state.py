"""The dataset as it is now, read from the project's files and not from the last `dvc repro`."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from ragaudit.config.params import Config, load_config
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.assembly import Dataset, Sources
from ragaudit.dataset.keywords import PassageSearch
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.reviews import Review
from ragaudit.storage.events import Author, Events, current_person
from ragaudit.storage.project import Project


@dataclass(frozen=True)
class State:
    project: Project
    config: Config
    dataset: Dataset
    person: Author

    @property
    def log(self) -> Events[Review]:
        return Events(self.project, Review)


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


def load_state(project: Project) -> State:
    config = load_config(project)
    dataset = _sources(project.root, _stamp(project.corpus)).dataset(config.dataset)
    return State(project, config, dataset, current_person(project))
