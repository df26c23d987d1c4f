"""The traces on offer while the pipeline runs."""

import shutil
import subprocess
import time

from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Case
from ragaudit.experiments.pool import load_pool
from ragaudit.storage.project import DEV, metrics_file, pin_file
from tests.support.commands import environment
from tests.support.labelling import queue_of

# A judge that holds the score stage up for as long as a file exists.
WAITING = """import os, time
def judge(trace):
    while os.path.exists("hold") and not os.path.exists("results/metrics/baseline.json"):
        time.sleep(0.1)
    return True
"""


def offered(project):
    queue = queue_of(project, "correctness")
    return load_pool(project), queue.candidates, queue.draw(queue.labels())


def test_the_pool_and_its_next_trace_stay_while_a_variant_is_being_scored(example):
    before = offered(example)
    (example.data / "judges/waiting.py").write_text(WAITING)
    (example.data / "judges/slow.yaml").write_text("name: slow\nquestion: Is it?\nrule: waiting.py:judge\n")
    (example.root / "hold").touch()
    command = ["dvc", "repro", "-q", "score@baseline"]
    with subprocess.Popen(command, cwd=example.root, env=environment()) as running:
        try:
            while (example.root / metrics_file("baseline")).exists():
                assert running.poll() is None
                time.sleep(0.1)
            assert offered(example) == before
        finally:
            (example.root / "hold").unlink()

    # A variant that was removed does not come back.
    for path in (metrics_file("one_passage"), pin_file("score", "one_passage")):
        (example.root / path).unlink()
    assert "one_passage" not in {source for item in load_pool(example) for source in item.sources}


def test_imported_traces_keep_their_cases_while_the_dataset_is_made_anew(example):
    case = Case.load_lines(example.root / DEV)[0]
    write_jsonl(example.data / "traces/log.jsonl", [{"question": case.question, "answer": "Perhaps."}])
    before = load_pool(example)
    shutil.rmtree((example.root / DEV).parent)
    assert load_pool(example) == before
    assert [item.trace.expected_answer for item in before if item.trace.answer == "Perhaps."] == [
        case.expected_answer
    ]
