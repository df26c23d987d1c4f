"""Two branches that change data/cases.jsonl."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.dataset.merging import merge_cases
from ragaudit.pipeline.scaffold import create_project
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases
from tests.dataset.support import dataset_of
from tests.support.commands import commit_all, git, ragaudit

QUESTIONS = {"a": "How fast was the ferry?", "b": "Who was aboard?", "c": "When did it rain?"}


def lines(**answers):
    rows = ({"id": key, "question": QUESTIONS[key], "reference": value} for key, value in answers.items())
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def merge(project, base, ours, theirs, expect=0):
    for content, command in ((base, "checkout -b other"), (theirs, "checkout -"), (ours, "merge other")):
        project.cases.write_bytes(content)
        commit_all(project.root)
        done = git(*command.split(), cwd=project.root, expect=expect if "merge" in command else 0)
    return done


NEIGHBOURS = (
    lines(a="old", b="old", c="old"),
    lines(a="new", b="old", c="old"),
    lines(a="old", b="new", c="old"),
)


def test_fixes_to_neighbouring_lines_both_count(project):
    merge(project, *NEIGHBOURS)
    assert project.cases.read_bytes() == lines(a="new", b="new", c="old")


@pytest.mark.slow
def test_a_project_in_a_subfolder_has_the_driver_too(project):
    inner = project.root / "my [evals]"
    create_project(inner, example=False)
    merge(Project.at(inner), *NEIGHBOURS)
    assert Project.at(inner).cases.read_bytes() == lines(a="new", b="new", c="old")


def test_without_the_driver_no_old_answer_is_used_and_upgrade_defines_it(project):
    (project.root / ".git/info/attributes").unlink()
    merge(project, *NEIGHBOURS)
    dataset = dataset_of(project)
    assert [entry.case.id for entry in dataset.included] == ["c"]
    assert {each.code for each in dataset.problems} == {"duplicate_id"}
    ragaudit("upgrade", cwd=project.root)
    assert "ragaudit-cases" in git("check-attr", "merge", "data/cases.jsonl", cwd=project.root).stdout


@pytest.mark.parametrize("ours", [lines(a="mine", b="old"), lines(b="old")])
def test_two_changes_to_one_case_are_a_conflict(project, ours):
    done = merge(project, lines(a="old", b="old"), ours, lines(a="theirs", b="old"), expect=1)
    assert "keep one line of each: a" in done.output
    assert "git conflict" in ragaudit("check", cwd=project.root, expect=2).stderr


def test_two_imports_that_number_their_rows_alike_both_stay(project):
    merge(project, b"", lines(a="mine"), lines(b="theirs").replace(b'"b"', b'"a"'))
    assert [case.expected_answer for case in read_cases(project.cases)] == ["mine", "theirs"]
    assert dataset_of(project).counts.cases == 2


@given(st.fixed_dictionaries({key: st.tuples(*[st.sampled_from([None, "x", "y"])] * 3) for key in QUESTIONS}))
def test_each_case_takes_the_side_that_changed_it(versions):
    files = [lines(**{key: each[at] for key, each in versions.items() if each[at]}) for at in range(3)]
    merged, conflicts = merge_cases(*files)
    rows = list(map(json.loads, merged.splitlines()))
    for key, (base, *sides) in versions.items():
        changed = set(sides) - {base}
        assert {row["reference"] for row in rows if row["id"] == key} == (changed or {base}) - {None}
        assert (key in conflicts) == (len(changed) == 2 and base is not None)
