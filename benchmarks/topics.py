"""Topics of SQuAD's questions, whose articles are known, with every other article left out of the corpus.

python -m benchmarks.topics DATA
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from ragaudit.core.files import read_jsonl
from ragaudit.corpus.extract import project_corpus
from ragaudit.production.summary import summarise
from ragaudit.production.topics import TopicReference, describe_topics
from ragaudit.storage.project import Project
from ragaudit.systems.embedder import TextEmbedder
from tests.support.logs import judged_logs, row, write

data = Path(sys.argv[1], "qa/squad2")
cases = [each for each in read_jsonl(data / "cases.jsonl") if each.get("evidence")]
# A twentieth of the questions are the dataset, and the others the traffic.
asked = [each for at, each in enumerate(cases) if at % 20]
article = np.array([each["evidence"][0]["doc_id"] for each in asked])
names = sorted(set(article))
in_corpus, in_dataset = names[::2], names[:8]
with tempfile.TemporaryDirectory() as scratch:
    project = Project(data, Path(scratch))
    corpus = {name: each for name, each in project_corpus(project).items() if name in in_corpus}
    dataset = [each["question"] for each in cases[::20] if each["evidence"][0]["doc_id"] in in_dataset]
    log = write(
        project.home / "log.jsonl", (row(at, question=each["question"]) for at, each in enumerate(asked))
    )
    with judged_logs(log, judged_per_day=0) as logs:
        summary = summarise(logs, None)
        codes, values = column = summary.traffic.dimensions["topic"]
        reference = TopicReference(corpus, dataset, TextEmbedder(project).embed)
        topics = describe_topics(logs, summary.traffic, column, summary.sample, reference)

placed, gaps = 0, Counter()
for topic in topics:
    name, count = Counter(article[codes == values.index(topic.name)]).most_common(1)[0]
    placed += count
    print(f"{topic.name}: {count}/{topic.traces} of {name}; passages near {topic.covered}/{topic.probes}")
    if topic.probes:
        gaps["corpus", name not in in_corpus, topic.uncovered] += 1
        gaps["dataset", name not in in_dataset, topic.missing_from_dataset] += topic.share >= 0.03
print(f"{placed:,} of {len(asked):,} questions are in a topic that is mostly of their article.")
for (where, absent, reported), count in sorted(gaps.items()):
    print(f"Absent from the {where}: {absent}. Reported so: {reported}. Topics: {count}")
