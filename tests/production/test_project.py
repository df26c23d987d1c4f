"""Logs in a project: importing, the stage, labels, and forgetting."""

import json
from datetime import date
from zipfile import ZipFile

import pandas as pd
import pytest
import yaml

from ragaudit.calls.sharing import sharing
from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import write_bytes
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.reviews import Review, Reviews, edit
from ragaudit.evaluators.judges import load_judges
from ragaudit.experiments.kept import keep_new_run
from ragaudit.experiments.pool import load_pool
from ragaudit.labels.exchange import export_labels
from ragaudit.labels.notes import read_notes
from ragaudit.labels.reading import Reading
from ragaudit.pipeline.estimate import forecast
from ragaudit.pipeline.stages import load_stage
from ragaudit.production.agreement import feedback_agreement
from ragaudit.production.cases import draft_case
from ragaudit.production.forgetting import forget, what_to_forget
from ragaudit.production.opening import project_logs, update
from ragaudit.production.pending import is_behind
from ragaudit.production.table import trace_table
from ragaudit.storage.events import Events
from ragaudit.storage.journal import restore_events
from ragaudit.storage.project import answers_file
from ragaudit.systems.run import run_cases
from tests.support.commands import commit_all, dvc, git, ragaudit, stages_run
from tests.support.labelling import ONE, group, queue_of
from tests.support.logs import WRONG, row, write
from tests.support.model_server import ModelServer, verdict
from tests.support.runs import score, store_run

MAIL = "ann@example.org"


def configure(project, **sections):
    path = project.root / "params.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | sections))
    return load_config(project)


def logs_of(project):
    return project_logs(project, load_config(project))


def imported(project, path, *options):
    return json.loads(ragaudit("import", path, "--json", *options, cwd=project.root).stdout)


def files_with(project, text):
    def content(path):
        return pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()

    return [path for path in project.root.rglob("*") if path.is_file() and text.encode() in content(path)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "options", "kind", "in_logs"),
    [
        ({"user_id": "u1"}, [], "logs", 2),
        ({"user_id": "u1"}, ["--as", "traces"], "traces", 2),
        ({}, [], "traces", 2),
        ({"timestamp": None, "trace_id": None}, [], "traces", 0),
    ],
)
def test_an_import_puts_no_users_text_into_git(project, tmp_path, more, options, kind, in_logs):
    log = write(tmp_path / "log.jsonl", [row(n, question=f"Berth {n} for {MAIL}?", **more) for n in range(2)])
    done = imported(project, log, *options)
    assert (done["kind"], done["added"], imported(project, log, *options)["added"]) == (kind, 2, 0)
    assert len(trace_table(logs_of(project))) == in_logs
    commit_all(project.root)
    git("grep", "-e", "Berth 1 for", "HEAD", cwd=project.root, expect=1)
    assert "parquet" not in git("ls-files", cwd=project.root).stdout
    assert {item.trace.question for item in load_pool(project)} == {
        f"Berth {n} for EMAIL-7301?" for n in range(2)
    }


@pytest.mark.slow
def test_a_bad_row_does_not_stop_an_import_of_a_log(project, tmp_path):
    done = imported(project, write(tmp_path / "log.jsonl", ['{"que', row(0), row(1)]))
    assert (done["kind"], done["added"], done["set_aside"]) == ("logs", 2, 1)


def test_a_test_run_with_times_stays_in_git(project, tmp_path):
    imported(project, write(tmp_path / "run.jsonl", [row(0, expected_answer="9:15")]))
    assert "data/traces/run.jsonl" in git("status", "-uall", cwd=project.root).stdout
    assert not logs_of(project).folder.parts()


def test_the_stage_runs_only_for_what_is_new(example, tmp_path):
    configure(example, production={"logs": str(tmp_path / "logs")})
    for day in (1, 2):
        write(tmp_path / "logs" / f"{day}.jsonl.gz", [row(n, day) for n in range(5)])
        done = dvc("repro", cwd=example.root)
        assert stages_run(done) == {"production"} and "5 new traces, 5 judged" in done.stdout
    assert stages_run(dvc("repro", cwd=example.root)) == set()


@pytest.fixture
def server():
    def respond(call):
        fails = "11:40" in call.user and load_judges(None)["groundedness"].question in call.system
        return verdict("Fail" if fails else "Pass", f"It is about {call.user[:150]}")

    with ModelServer(respond) as running:
        yield running


def with_model(project, server, tmp_path, caps=None, **production):
    judge = {"model": "stand-in", "base_url": server.url, **(caps or {})}
    return configure(project, judge=judge, production={"logs": str(tmp_path / "logs"), **production})


def test_a_model_sees_masked_text_and_is_paid_once(project, server, tmp_path):
    config = with_model(project, server, tmp_path, judged_per_day=10)
    said = {"answer": f"Write to {MAIL}.", "contexts": [f"Write to {MAIL} or ring +44 20 7946 0958."]}
    write(tmp_path / "logs" / "a.jsonl", [row(n, **said) for n in range(50)])
    [foreseen] = [line.estimate.calls for line in forecast(project, config) if line.stage == "production"]
    assert update(project, config)[1] == 10 and not is_behind(project, config)
    assert len(server.calls) == foreseen
    sent = json.dumps([call.body for call in server.calls])
    assert "EMAIL-7301" in sent and MAIL not in sent and "7946" not in sent
    server.calls.clear()
    write(tmp_path / "logs" / "b.jsonl", [row(49, **said), row(0, 2, answer=WRONG), row(1, 2, contexts=[])])
    assert is_behind(project, config) and update(project, config)[1] == 2
    assert server.calls and all("on day 1" not in call.user for call in server.calls)
    assert trace_table(logs_of(project)).failure.dropna().tolist() == [
        "not_grounded",
        "passages_insufficient",
    ]


def test_the_sample_shrinks_to_the_budget_and_still_stands_for_every_day(project, server, tmp_path):
    write(tmp_path / "logs" / "a.jsonl", [row(n, day) for day in (1, 2) for n in range(100)])
    with pytest.raises(RagauditError, match="no room"):
        update(project, with_model(project, server, tmp_path, {"max_calls": 10}))
    assert not server.calls
    update(project, with_model(project, server, tmp_path, {"max_calls": 150}))
    assert 80 <= len(server.calls) <= 150
    assert trace_table(logs_of(project)).groupby("day").weight.sum().round(6).tolist() == [100, 100]


def label_all(project):
    queue = queue_of(project)
    while offer := queue.draw(queue.labels()):
        queue.answer(offer, "fail" if offer.trace.answer == WRONG else "pass")
    return queue


def test_labels_lead_back_and_show_how_feedback_agrees(project, tmp_path):
    thumbs = ["down"] * 3 + ["up", "down", "up", "up", None]
    rows = [row(n, feedback=each, **({"answer": WRONG} if n < 4 else {})) for n, each in enumerate(thumbs)]
    (logs := logs_of(project)).add([write(tmp_path / "log.jsonl", rows)])
    assert feedback_agreement(project, logs, trace_table(logs)) == []
    exported = export_labels([label_all(project).book])
    assert {each["trace_id"]: each["label"] for each in exported} == {
        f"req-1-{n}": "fail" if n < 4 else "pass" for n in range(8)
    }
    [found] = feedback_agreement(project, logs, trace_table(logs))
    assert [(each.k, each.n) for each in (found.down_fails, found.up_passes)] == [(3, 4), (2, 3)]


def test_forgetting_a_user_leaves_nothing_but_what_git_has(project, server, tmp_path):
    hers = [row(n, user_id=MAIL, question=f"Is my zebra number {n} aboard?") for n in range(6)]
    log = write(tmp_path / "logs" / "a.jsonl", [*hers, *(row(n, user_id="bob") for n in range(6, 10))])
    update(project, config := with_model(project, server, tmp_path))
    imported(project, log, "--as", "traces")
    label_all(project)
    reading = Reading(project, load_pool(project), ONE)
    for item in reading.items:
        reading.write(item, f"Odd: {item.trace.question}")
    group(project, {"Odd": reading.notes()})
    load_stage("validate").main(project)
    assert project.root / "results/replies/validate.jsonl" in files_with(project, "zebra")
    commit_all(project.root)

    assert "6 traces" in ragaudit("forget", "--user", MAIL, "--dry-run", cwd=project.root).stdout
    done = json.loads(ragaudit("forget", "--user", MAIL.upper(), "--json", cwd=project.root).stdout)
    restore_events(project)
    server.calls.clear()
    log.touch()
    assert update(project, config)[0].forgotten == 6 and not server.calls
    assert done["traces"] == 6 and files_with(project, "zebra") == []
    in_git = git("grep", "-l", "zebra", "HEAD", cwd=project.root).stdout.replace("HEAD:", "").split()
    assert in_git and sorted(done["still_in_git"]) == sorted(in_git) and done["log_files"] == [str(log)]
    assert len(queue_of(project).labels()) == len(read_notes(project)) == 4
    assert trace_table(logs_of(project)).weight.tolist() == [1] * 4


def test_forgetting_takes_a_drafted_case_along(project, tmp_path):
    (logs := logs_of(project)).add(
        [write(tmp_path / "log.jsonl", [row(0, user="ann", question="Is my zebra aboard?"), row(1)])]
    )
    for trace in logs.traces(trace_table(logs).id).values():
        draft_case(Events(project, Review), trace, None, [], ONE)
    done = forget(project, logs, what_to_forget(logs, "ann", None, None))
    assert len(done.cases) == 1 and done.without_user == 1 and files_with(project, "zebra") == []
    assert files_with(project, "ferry 1 leave")


@pytest.mark.slow
def test_forgetting_takes_the_kept_runs_that_asked_a_drafted_case(project, tmp_path):
    (logs := logs_of(project)).add(
        [write(tmp_path / "log.jsonl", [row(0, user="ann", question="Is my zebra aboard?")])]
    )
    [trace] = logs.traces(trace_table(logs).id).values()
    case = draft_case(Events(project, Review), trace, None, [], ONE).case
    for variant, asked in (("hers", {"case_id": case.id, "question": case.question}), ("other", {})):
        store_run(project, variant, [score(0, **asked)])
        keep_new_run(project, variant)
    forget(project, logs, what_to_forget(logs, "ann", None, None))
    kept = [ZipFile(path) for path in project.local.rglob("*.zip")]
    assert len(kept) == 1 and not any(b"zebra" in kept[0].read(name) for name in kept[0].namelist())


@pytest.mark.parametrize("kind", ["python", "builtin"])
def test_forgetting_takes_every_stored_answer_to_a_drafted_case(project, tmp_path, kind):
    (logs := logs_of(project)).add(
        [write(tmp_path / "log.jsonl", [row(0, user="ann", question="Is my zebra aboard?"), row(1)])]
    )
    (project.root / "app.py").write_text("def ask(question):\n    return question.upper()\n")
    (project.corpus / "ferry.txt").write_text("The ferry leaves at 9:15 with all aboard.")
    log = Events(project, Review)
    for trace in logs.traces(trace_table(logs).id).values():
        case = draft_case(log, trace, None, [], ONE).case
        edit(log, case, case.model_copy(update={"question": f"{case.question} Tell me."}), ONE)
    cases = [each for event in log.read() for each in (event.case, Reviews(log.read()).edited(event.case))]
    with ModelServer(lambda call: call.user.upper()) as server:
        system = {"function": "app:ask"}
        if kind == "builtin":
            system = {
                "llm": {"model": "stand-in", "base_url": server.url},
                "retrieval": {"search": "keyword"},
            }
        # Also the answers of a version that is gone.
        for version in ("1", "2"):
            system |= {"version": version} if kind == "python" else {"generation": {"system_prompt": version}}
            settings = configure(project, system={"kind": kind, **system}).system("baseline")
            with sharing(project, answers_file("baseline")):
                run_cases(project, settings, cases, project_corpus(project), "baseline")
    cached = project.root / ".dvc/cache/files/md5/00/0"
    write_bytes(cached, (project.root / answers_file("baseline")).read_bytes())
    assert cached in files_with(project, "ZEBRA")
    forget(project, logs, what_to_forget(logs, "ann", None, None))
    assert files_with(project, "ZEBRA") == []
    assert project.root / answers_file("baseline") in files_with(project, "FERRY 1 LEAVE")


def test_forgetting_days_follows_the_time_zone(project, tmp_path):
    configure(project, production={"timezone": "America/New_York"})
    logs, log = logs_of(project), write(tmp_path / "log.jsonl", [row(0, day) for day in range(1, 6)])
    logs.add([log])
    assert forget(project, logs, what_to_forget(logs, None, date(2026, 3, 1), date(2026, 3, 2))).traces == 2
    assert logs.add([log]).added == 0
    assert trace_table(logs).trace_id.tolist() == ["req-1-0", "req-4-0", "req-5-0"]
    with pytest.raises(RagauditError, match="Say whose"):
        what_to_forget(logs, None, None, None)
