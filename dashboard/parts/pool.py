"""The traces to read and label, loaded once for all tabs until their files change."""

import streamlit as st

from dashboard.parts.frame import stop_empty
from dashboard.parts.visitor import is_guest
from ragaudit.config.params import load_config
from ragaudit.evaluators.judges import Judge
from ragaudit.experiments.pool import load_pool, open_queue, pool_stamp
from ragaudit.experiments.progress import LabellingProgress
from ragaudit.labels.queue import Queue
from ragaudit.labels.reading import Item, Reading
from ragaudit.storage.events import Author
from ragaudit.storage.project import Project


@st.cache_resource(max_entries=1, show_spinner="Loading traces")
def _pool(_project: Project, stamp: str) -> list[Item]:
    return load_pool(_project)


@st.cache_resource(max_entries=24, show_spinner="Drawing up the queue")
def _queue(
    _project: Project, _judge: Judge, author: Author, stamp: str, version: str
) -> tuple[Queue, LabellingProgress]:
    config = load_config(_project)
    queue = open_queue(_project, config, _judge, author, _pool(_project, stamp))
    return queue, LabellingProgress(_project, config, queue)


def queue_for(project: Project, judge: Judge, author: Author) -> tuple[Queue, LabellingProgress]:
    config = load_config(project)
    return _queue(
        project,
        judge,
        author,
        pool_stamp(project),
        repr((judge, config.judge, config.validation)),
    )


def reading_for(project: Project, author: Author) -> Reading:
    pool = _pool(project, pool_stamp(project))
    if not pool:
        advice = "Run `dvc repro` to answer the dev cases, or bring in traces with `ragaudit import FILE`."
        stop_empty("No traces to read yet", "Come back later." if is_guest() else advice)
    return Reading(project, pool, author)
