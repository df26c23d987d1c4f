"""What people ask about, and whether the corpus and the dataset hold it. Bounded samples are embedded."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ragaudit.config.systems import Chunking
from ragaudit.core.stored import Record
from ragaudit.corpus.chunking import chunk_spans
from ragaudit.corpus.documents import Corpus
from ragaudit.dataset.keywords import KeywordIndex
from ragaudit.evaluators.metrics import NO_FAILURE
from ragaudit.production.grouping import Embed, Placer, cluster, names
from ragaudit.production.outcomes import OTHERS
from ragaudit.production.store import Logs
from ragaudit.production.traffic import FLAGGED, Column, Traffic
from ragaudit.stats.tallies import Codes, Share
from ragaudit.systems.embedder import Vectors

# What is given for each topic, and the metric whose faults it counts.
RATES = {FLAGGED: FLAGGED, "failure_rate": NO_FAILURE}
_SAMPLE, _DRAWN = 1500, 6000
_LONGEST_QUESTION = 400
# A follow-up this short takes its topic from the start of its conversation.
_FEW_WORDS = 8
# The likeness from which a passage, or a case, is about what a question asks.
_NEAR_PASSAGE, _NEAR_CASE = 0.4, 0.5
_PROBES, _MOST_PASSAGES = 8, 400
_COMMON = 0.03


class Topic(Record):
    """`covered` of `probes` typical questions have a passage near them. `cases` counts dev cases on it.

    Those are None where there is no corpus, or no dataset, to ask.
    """

    name: str
    traces: int
    share: float
    metrics: dict[str, Share]
    # The ids of typical traces. No question is kept here.
    examples: list[int] = []
    probes: int = 0
    covered: int | None = None
    cases: int | None = None
    missing_from_dataset: bool = False

    @property
    def uncovered(self) -> bool:
        return self.covered is not None and self.covered < self.probes / 3


class TopicReference(NamedTuple):
    """What topics are held against: the documents, and the questions of the dev cases."""

    corpus: Corpus
    cases: Sequence[str]
    embed: Embed


def near_passages(questions: Sequence[str], vectors: Vectors, corpus: Corpus, embed: Embed) -> Codes:
    """1 for each question that has one. Of a large corpus, keyword search picks the passages to embed."""
    # As the built-in system cuts them by default, whose vectors are then in the store already.
    usual = Chunking()
    chunks = [
        each.text[span.start : span.end]
        for each in corpus.values()
        for span in chunk_spans(each.text, usual.size, usual.overlap)
    ]
    if len(chunks) > _MOST_PASSAGES:
        index, each = KeywordIndex(chunks), max(2, _MOST_PASSAGES // len(questions))
        chunks = list({chunks[at]: 0 for question in questions for at in index.rank(question)[:each]})
    likeness = (vectors @ embed(chunks).T).max(1) if chunks else np.zeros(len(questions))
    near: Codes = (likeness >= _NEAR_PASSAGE).astype(np.int8)
    return near


def _questions(logs: Logs) -> Iterator[tuple[Codes, pa.Array, np.ndarray]]:
    """Ids, questions, and which of them are too short a follow-up to have a topic of their own."""
    for part in logs.folder.parts():
        with pq.ParquetFile(part) as file:
            for batch in file.iter_batches(
                20_000, columns=["id", "question", "follow_up"], use_threads=False
            ):
                texts = pc.utf8_slice_codeunits(batch["question"], 0, _LONGEST_QUESTION)
                short = pc.and_(batch["follow_up"], pc.less(pc.count_substring(texts, " "), _FEW_WORDS))
                yield batch["id"].to_numpy(), texts, short.to_numpy(zero_copy_only=False)


def _sample(logs: Logs) -> dict[str, int]:
    """Distinct questions, masked, each with a trace's id. A new day changes few of them."""
    ids = np.concatenate([ids[~short] for ids, _, short in _questions(logs)])
    drawn = ids[np.argsort(ids.astype(np.uint64) * np.uint64(0xD1342543DE82EF95))[:_DRAWN]].tolist()
    asked, sample = logs.questions(drawn), dict[str, int]()
    for number in drawn:
        if len(sample) < _SAMPLE and (text := asked.get(number, "")[:_LONGEST_QUESTION]).strip():
            sample.setdefault(text, number)
    return sample


def _place(logs: Logs, traffic: Traffic, placer: Placer, unplaced: int) -> Codes:
    rows, codes = pd.Index(traffic.ids), np.full(len(traffic.ids), unplaced, np.int8)
    follows = np.zeros(len(codes), bool)
    for ids, texts, short in _questions(logs):
        at, placed = rows.get_indexer(pd.Index(ids)), placer.place(texts)
        codes[at], follows[at] = np.where(placed < 0, unplaced, placed), short
    # Clusters are numbered in the order in which they start.
    first = np.flatnonzero(np.diff(np.maximum.accumulate(traffic.cluster), prepend=-1))
    return np.where(follows, codes[first[traffic.cluster]], codes)


class EmbeddedQuestions(NamedTuple):
    """The traces whose questions were embedded, each topic's most typical first."""

    ids: Codes
    vectors: Vectors
    group: Codes


def find_topics(logs: Logs, traffic: Traffic, embed: Embed) -> tuple[Column, EmbeddedQuestions] | None:
    """Each trace's topic. None if no question may be shown."""
    if not (asked := _sample(logs)):
        return None
    questions = list(asked)
    vectors = embed(questions)
    group = cluster(vectors)
    values = [*names(questions, group), OTHERS]
    codes = _place(logs, traffic, Placer.learn(questions, group), len(values) - 1)
    centres = np.array([vectors[group == code].mean(0) for code in range(len(values) - 1)])
    order = np.argsort(-(vectors * centres[group]).sum(1), kind="stable")
    return Column(codes, values), EmbeddedQuestions(
        np.array(list(asked.values()))[order], vectors[order], group[order]
    )


def _probes(members: Codes) -> Codes:
    """Spread over the more typical half."""
    return members[:: max(1, len(members) // 2 // _PROBES)][:_PROBES]


def describe_topics(
    logs: Logs, traffic: Traffic, column: Column, sample: EmbeddedQuestions, reference: TopicReference
) -> list[Topic]:
    """By volume."""
    (codes, values), (corpus, cases, embed) = column, reference
    members = [np.flatnonzero(sample.group == code) for code in range(len(values))]
    near = np.zeros(len(sample.ids), np.int8)
    if corpus:
        probes = np.concatenate(list(map(_probes, members)))
        questions = logs.questions(sample.ids[probes])
        asked = [questions.get(number, "") for number in sample.ids[probes].tolist()]
        near[probes] = near_passages(asked, sample.vectors[probes], corpus, embed)
    on_topic = np.zeros(len(values))
    if some := cases[:: 1 + len(cases) // _SAMPLE]:
        likeness = embed(some) @ sample.vectors.T
        nearest = sample.group[likeness.argmax(1)][likeness.max(1) >= _NEAR_CASE]
        on_topic = np.bincount(nearest, minlength=len(values)) / len(some)
    faults = {shown: traffic.faults(name) for shown, name in RATES.items() if name in traffic.metrics}
    rates = traffic.shares(traffic.select([]), codes, len(values), faults)
    topics = [
        Topic(
            name=name,
            traces=count,
            share=(share := count / len(codes)),
            metrics=own,
            examples=sample.ids[rows[:3]].tolist(),
            probes=len(_probes(rows)),
            covered=near[rows].sum() if corpus and len(rows) else None,
            cases=round(asked_for * len(cases)) if cases and len(rows) else None,
            missing_from_dataset=bool(cases and len(rows) and share >= _COMMON and asked_for < share / 5),
        )
        for name, count, own, rows, asked_for in zip(
            values, np.bincount(codes, minlength=len(values)), rates, members, on_topic, strict=True
        )
        if count
    ]
    return sorted(topics, key=lambda each: (each.name == OTHERS, -each.traces))
