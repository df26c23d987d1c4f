import shutil

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_jsonl
from ragaudit.labels.book import LabelEvent
from ragaudit.labels.exchange import import_labels
from ragaudit.storage.events import Events
from ragaudit.storage.project import Project
from ragaudit.tables.labelled import Labelled
from tests.support.commands import ragaudit
from tests.support.labelling import MODEL, OTHER, add_traces, label, queue_of, trace


def summary(project):
    book = queue_of(project).book
    return {
        (by, content): (each.marks, each.first.side, round(each.weight, 4))
        for by in ("person", "model")
        for content, each in book.labels(by).items()
    }


def test_export_and_import_keep_content_authors_sides_and_weights(project, tmp_path):
    fresh = Project.at(shutil.copytree(project.root, tmp_path / "fresh"))
    awkward = trace(0, question='=HYPERLINK("x"); 深さは?', answer='-5 "metres",\nor so')
    write_jsonl(project.data / "traces" / "awkward.jsonl", [awkward.to_json()])
    label(queue_of(project), 1)
    add_traces(project, 40)
    label(queue_of(project), 9)
    label(queue_of(project, author=MODEL), 3)
    second = queue_of(project, author=OTHER)
    second.answer(second.second_opinion(second.labels()), "fail")

    table = tmp_path / "labels.csv"
    assert "14 labels" in ragaudit("export", table, cwd=project.root).stdout
    assert "\"'=HYPERLINK" in table.read_text("utf-8")
    assert "14 added" in ragaudit("import", table, cwd=fresh.root).stdout
    assert summary(fresh) == summary(project)
    assert "Labels: 0 added" in ragaudit("import", table, cwd=project.root).stdout


def test_a_changed_row_replaces_its_label_and_contradicting_rows_become_a_dispute(project):
    assert import_labels(project, [Labelled(trace(1), True), Labelled(trace(2), None)], "groundedness") == 1
    rows = [Labelled(trace(1), False), Labelled(trace(3), True), Labelled(trace(3), False)]
    assert import_labels(project, rows, "groundedness") == 3
    assert import_labels(project, rows, "groundedness") == 0
    labels = queue_of(project).labels().values()
    assert [(each.passed, each.disputed) for each in labels] == [(False, False), (None, True)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (Labelled(trace(2), True), "names no judge"),
        (Labelled(trace(2), True, {"judge": "groundednes"}), "Did you mean 'groundedness'"),
        (Labelled(trace(2, expected_answer=None), True, {"judge": "correctness"}), "no expected answer"),
        (Labelled(trace(2), True, {"judge": "correctness", "author_kind": "robot"}), "person or model"),
        (Labelled(trace(2), True, {"judge": "correctness", "sampling_weight": "heavy"}), "number above 0"),
    ],
)
def test_one_bad_row_stores_nothing(project, row, message):
    with pytest.raises(RagauditError, match=f"berth 2.*{message}"):
        import_labels(project, [Labelled(trace(1), True, {"judge": "Unnecessary refusal"}), row], None)
    assert Events(project, LabelEvent).read() == []
