import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Case, Trace
from ragaudit.pipeline.importing import import_cases, import_traces, kind_of
from ragaudit.pipeline.storing import add_cases
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases
from ragaudit.tables.source import Source
from ragaudit.tables.traces import read_traces
from tests.support.commands import ragaudit


def saved(folder, text, name="mine.csv"):
    path = folder / name
    path.write_text(text)
    return path


def contents(project):
    return {path: path.read_bytes() for path in project.data.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        ("question,reference\nQ?,E", "cases"),
        ("input,actual_output,expected_output\nQ?,,E", "cases"),
        ("question,response\nQ?,A", "traces"),
        ("question,answer,contexts,label\nQ?,A,[],", "traces"),
        ("question,answer,label\nQ?,A,\nR?,B,fail", "labels"),
    ],
)
def test_the_kind_is_told_from_the_columns(tmp_path, table, kind):
    assert kind_of(saved(tmp_path, table)) == kind


def test_questions_and_answers_alone_are_ambiguous(tmp_path):
    with pytest.raises(RagauditError, match="--as cases"):
        kind_of(saved(tmp_path, "question,context,answer\nQ?,C,A"))


@pytest.mark.parametrize(
    ("table", "options", "kind"),
    [
        ("question,answer\nQ?,A\nR?,B", ["--as", "cases"], "cases"),
        ("question,response\nQ?,A\nR?,B", [], "traces"),
        ("question,answer,reference,label\nQ?,A,E,1\nR?,B,F,0", ["--judge", "correctness"], "labels"),
    ],
)
def test_importing_twice_changes_nothing(project, tmp_path, table, options, kind):
    def run():
        report = json.loads(
            ragaudit("import", saved(tmp_path, table), *options, "--json", cwd=project.root).stdout
        )
        return report["kind"], report["rows"], report["added"]

    assert run() == (kind, 2, 2)
    before = contents(project)
    assert run() == (kind, 2, 0)
    assert contents(project) == before


def test_cases_that_are_there_stay_as_they_are(project, tmp_path):
    typed = '{"id": 1, "question": "Q?", "reference": "mine", "note": "keep"}\n{"id": 2, "question": "R?"}'
    project.cases.write_text(typed)
    report = import_cases(project, saved(tmp_path, "id,question,reference,Refrence 2\n1,Q?,theirs,\n2,S?,,"))
    assert project.cases.read_text().startswith(typed + "\n")
    assert [case.question for case in read_cases(project.cases)] == ["Q?", "R?", "S?"]
    assert (report.differing, list(report.renamed.values())) == (["1"], ["2"])
    assert report.message.notes[0].startswith("Columns not used: Refrence 2.")


CASES = st.lists(
    st.builds(
        Case, id=st.sampled_from("12"), question=st.sampled_from("QR"), expected_answer=st.sampled_from("AB")
    )
)


@pytest.mark.slow
@given(CASES, CASES)
def test_no_row_is_lost_unsaid_and_a_second_import_adds_nothing(tmp_path_factory, first, second):
    project = Project.at(tmp_path_factory.mktemp("merge"))
    add_cases(project, [Case(id="0", question="Z"), *first])
    before = read_cases(project.cases)
    merge = add_cases(project, second)
    after = read_cases(project.cases)
    assert after[: len(before)] == before
    assert len({case.id for case in after}) == len(after)
    held = {(case.question, case.expected_answer) for case in after}
    assert all((case.question, case.expected_answer) in held for case in first)
    assert all((case.question, case.expected_answer) in held or case.id in merge.differing for case in second)
    assert not add_cases(project, first).added
    assert not add_cases(project, second).added


def test_a_users_own_dimension_may_be_a_column(project, tmp_path):
    (project.root / "params.yaml").write_text(
        "system: {kind: builtin}\nvariants: {baseline: {}}\ndataset: {plan: {ship_type: {tug: 1}}}"
    )
    report = import_cases(project, saved(tmp_path, "question,Ship Type\nQ?,tug"))
    assert (read_cases(project.cases)[0].dimensions, report.unused_columns) == ({"ship_type": "tug"}, [])


@pytest.mark.parametrize(
    "column",
    ["Thumbs", "user_feedback", "rating", "trace_id", "Session ID", "timestamp", "contexts", "tokens"],
)
def test_a_logged_answer_never_becomes_the_expected_one(project, tmp_path, column):
    rows = [{"question": "Q?", "answer": "Wrong"}, {"question": "R?", "answer": "Wrong", column: 1}]
    log = saved(tmp_path, "\n".join(map(json.dumps, rows)), "log.jsonl")
    assert kind_of(log) == "traces"
    assert f"your system's own (it has the column '{column}')" in import_cases(project, log).message.notes[0]
    assert [case.expected_answer for case in read_cases(project.cases)] == [None, None]


@pytest.mark.parametrize("more", ["", "\nS?,Later"])
def test_answers_that_were_imported_as_traces_are_the_systems(project, tmp_path, more):
    import_traces(project, saved(tmp_path, "question,answer\nQ?,Wrong\nR?,Right"))
    assert import_cases(
        project, saved(tmp_path, f"question,answer\nQ?,Wrong\nR?,Right{more}")
    ).answers_left_out
    assert not any(case.expected_answer for case in read_cases(project.cases))


def test_a_datasets_answers_are_expected_and_the_import_says_so(project, tmp_path):
    import_traces(project, saved(tmp_path, "question,answer\nQ?,Wrong\nR?,Right"))
    table = "question,answer,author,date,difficulty rating\nQ?,True,me,,2\nR?,Right,me,,1"
    assert "taken as the expected answer" in import_cases(project, saved(tmp_path, table)).message.notes[0]
    assert [case.expected_answer for case in read_cases(project.cases)] == ["True", "Right"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["", "\r\n"])
def test_an_import_changes_no_byte_that_was_there(project, tmp_path, encoding, end):
    before = f'{{"question": "Wie groß?"}}{end}'.encode(encoding)
    project.cases.write_bytes(before)
    import_cases(project, saved(tmp_path, "question\nOù?"))
    assert project.cases.read_bytes().startswith(before)
    assert [case.question for case in read_cases(project.cases)] == ["Wie groß?", "Où?"]


def test_a_line_in_another_encoding_stops_the_import(project, tmp_path):
    before = '{"question": "Wie groß?"}\n'.encode() * 200 + '{"question": "Où?"}\n'.encode("cp1252")
    project.cases.write_bytes(before)
    with pytest.raises(RagauditError, match="not UTF-8 text at line 201"):
        import_cases(project, saved(tmp_path, "question\nQ?"))
    assert project.cases.read_bytes() == before


def test_other_traces_of_the_same_name_are_kept_beside_the_first(project, tmp_path):
    files = [import_traces(project, saved(tmp_path, f"question,answer\nQ?,{each}")).file for each in "AB"]
    assert [trace.answer for file in files for trace in read_traces(project.root / file)] == ["A", "B"]


@pytest.mark.parametrize("bring_in", [import_cases, import_traces])
@pytest.mark.parametrize(
    "table", ["question,answer\n", "question,answer\n" + "Q?,A\n" * 150 + ",B"], ids=["none", "bad"]
)
def test_a_bad_table_imports_nothing(project, tmp_path, bring_in, table):
    before = contents(project)
    with pytest.raises(RagauditError, match=r"no rows|row 152"):
        bring_in(project, saved(tmp_path, table))
    assert contents(project) == before


def test_squad_with_its_documents_passes_the_checks(project, tmp_path):
    asked = {"id": "a", "question": "How fast?", "answers": [{"text": "6 knots", "answer_start": 19}]}
    article = {"title": "Ferry", "paragraphs": [{"context": "It rained. It made 6 knots.", "qas": [asked]}]}
    path = saved(tmp_path, json.dumps({"data": [article]}), "squad.json")
    assert any("--documents" in line for line in import_cases(project, path).message.notes)
    assert [import_cases(project, path, with_documents=True).documents for _ in range(2)] == [1, 0]
    checked = ragaudit("check", project.cases, "--corpus", project.corpus, "--json", cwd=project.root)
    assert json.loads(checked.stdout)["problems"] == []

    (project.corpus / "Ferry.txt").write_text("Mine.")
    with pytest.raises(RagauditError, match="already there with other text"):
        import_cases(project, path, with_documents=True)


def test_a_field_that_only_stored_traces_have_is_not_called_unused(tmp_path):
    alone = Trace(question="How fast was the ferry?", answer="6 knots")
    stored = Trace(question="How fast?", answer="Fast", alone=alone)
    write_jsonl(tmp_path / "traces.jsonl", [stored.to_json()])
    source = Source(tmp_path / "traces.jsonl")
    assert list(read_traces(source)) == [stored]
    assert source.notes() == []
