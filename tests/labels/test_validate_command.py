import json

import pytest

from ragaudit.labels.content import side_of
from ragaudit.labels.table import read_verdict
from ragaudit.tables.writing import write_csv
from tests.support.commands import ragaudit
from tests.support.labelling import trace
from tests.support.model_server import ModelServer, verdict


def rows(count, wrong=(), **columns):
    """Every other answer is labelled fail. In `wrong`, the answer looks like the other kind."""
    return [
        {
            "question": trace(number).question,
            "contexts": [trace(number).retrieved[0].text],
            "answer": trace(number, grounded=(number % 2 == 0) != (number in wrong)).answer,
            "label": "Fail" if number % 2 else "Pass",
            **columns,
        }
        for number in range(count)
    ]


def validate(folder, table, *options, expect=0):
    write_csv(folder / "labelled.csv", table)
    arguments = ("labelled.csv", "--judge", "groundedness", "--cache", folder / "cache", "--json", *options)
    done = ragaudit("validate", *arguments, cwd=folder, expect=expect)
    return json.loads(done.stdout) if done.stdout else done.stderr


def counts(report):
    return [(report[name]["k"], report[name]["n"]) for name in ("tpr", "tnr")]


def test_outside_a_project_the_offline_judge_is_measured(tmp_path):
    table = rows(10, wrong={0, 1, 3})
    table[9]["label"] = ""
    report = validate(tmp_path, table)
    assert (counts(report), report["unlabelled"]) == ([(4, 5), (2, 4)], 1)
    assert report["standing"] == "too few labels: needs 20 more passes and 21 more fails"
    text = ragaudit("validate", "labelled.csv", "--judge", "groundedness", cwd=tmp_path).stdout
    assert "TNR 0.50 (0.15 to 0.85; 2/4)" in text


def test_enough_labels_that_show_a_poor_judge_exit_1(tmp_path):
    report = validate(tmp_path, rows(50, wrong=range(1, 20, 2)), expect=1)
    assert report["standing"] == "below the required rates: TNR under 0.8"


@pytest.mark.slow
def test_a_model_sees_no_label_and_no_other_column(tmp_path):
    with ModelServer(lambda call: verdict("Fail" if "777" in call.user else "Pass")) as server:
        table = rows(6, remark="told-you-so", expected_answer="kept-from-it")
        for _ in range(2):
            report = validate(tmp_path, table, "--model", "stand-in", "--base-url", server.url)
    assert (counts(report), len(server.calls)) == ([(3, 3), (3, 3)], 6)
    for call in server.calls:
        assert not any(word in call.user.lower() for word in ("told-you-so", "kept-from-it", "label", "fail"))


@pytest.mark.slow
def test_verdicts_made_elsewhere_are_replayed_and_unreadable_ones_are_errors(tmp_path):
    replies = ["Yes, it is.", "No.", "no, though close", "Nothing to go on.", "", "PASS"]
    table = [row | {"Their Reply": reply} for row, reply in zip(rows(6), replies, strict=True)]
    report = validate(tmp_path, table, "--verdicts", "Their Reply", expect=2)
    assert (counts(report), report["errors"]) == ([(1, 2), (1, 2)], 2)
    assert "Did you mean 'their_reply'" in validate(tmp_path, table, "--verdicts", "their rply", expect=2)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("**Yes**", "pass"),
        ("1", "pass"),
        ("0", "fail"),
        ("0.7", "error"),
        ("Undecided", "undecided"),
        ("Not sure, yes?", "error"),
    ],
)
def test_a_verdict_is_its_first_word(text, result):
    assert read_verdict(text).result == result


def test_a_rate_with_no_labels_is_null(tmp_path):
    assert validate(tmp_path, rows(1), expect=2)["tnr"] is None


@pytest.mark.slow
def test_labels_for_another_judge_and_bad_weights_are_refused(tmp_path):
    assert "no label for groundedness" in validate(tmp_path, rows(2, judge="correctness"), expect=2)
    assert "sampling_weight '-1'" in validate(tmp_path, rows(2, sampling_weight=-1), expect=2)


def test_it_is_no_way_round_the_record_of_judge_test(project):
    table = rows(20)
    table[0]["question"] = "When does the reading room close?"  # one of the prompt's examples
    write_csv(project.root / "labelled.csv", table)
    ragaudit("import", "labelled.csv", "--judge", "groundedness", cwd=project.root)
    report = validate(project.root, table)
    on_test = sum(side_of(row["question"]) == "test" for row in table[1:])
    assert (report["few_shot"], report["judge_test"]) == (1, on_test)
    assert report["tpr"]["n"] + report["tnr"]["n"] == 19 - on_test
