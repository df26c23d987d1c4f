import json
import shutil

import dvc.api as dvc_api
import pytest

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import read_json, read_jsonl
from ragaudit.experiments.history import find_experiment, list_experiments
from ragaudit.experiments.results import workspace
from ragaudit.storage.project import DEV, HELDOUT, Project, scores_file, traces_file
from tests.support.commands import dvc, ending_queue_workers, git, ragaudit, stages_run


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_the_weak_variants_retrieve_less(shared_example):
    runs = workspace(shared_example).runs
    hit_rate = {name: run.metrics["hit_rate"].rate.value for name, run in runs.items()}
    assert hit_rate["baseline"] > max(hit_rate["one_passage"], hit_rate["tiny_chunks"]) > 0


def test_runs_use_dev_cases_only(shared_example):
    dev, heldout = ({case["id"] for case in read_jsonl(shared_example.root / f)} for f in (DEV, HELDOUT))
    assert heldout and not dev & heldout
    for run in workspace(shared_example).runs.values():
        assert {trace.case_id for trace in run.traces().values()} == dev


def test_dvc_shows_rates_with_counts_and_intervals(shared_example):
    shown = json.loads(dvc("metrics", "show", "--json", cwd=shared_example.root).stdout)
    metrics = shown[""]["data"]["results/metrics/baseline.json"]["data"]
    hit_rate = metrics["hit_rate"]
    assert hit_rate["low"] < hit_rate["k"] / hit_rate["n"] < hit_rate["high"]
    assert metrics["groundedness"]["judged_by"] == "offline rule"


def test_only_what_changed_runs_again(example):
    unchanged = dvc("repro", cwd=example.root)
    assert stages_run(unchanged) == set()
    assert "Hit rate" in unchanged.stdout and "Next:" in unchanged.stdout
    assert git("status", "--porcelain", cwd=example.root).stdout == ""

    params = example.root / "params.yaml"
    edit(params, "one_passage: {retrieval: {top_n: 1}}", "one_passage: {retrieval: {top_n: 2}}")
    edit(params, "  tiny_chunks:", "  # tiny_chunks:")
    assert "params.yaml" in json.loads(ragaudit("status", "--json", cwd=example.root).stdout)["out_of_date"]
    assert stages_run(dvc("repro", cwd=example.root)) == {"run@one_passage", "score@one_passage"}
    assert "tiny_chunks" not in workspace(example).runs
    assert "tiny_chunks" in find_experiment(example, "HEAD").runs


def test_editing_the_dashboard_reruns_nothing_and_a_comment_changes_no_judge(example, tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("src", "stages", "dashboard", "template"):
        shutil.copytree(BUNDLE / name, checkout / name)
    shutil.copy(BUNDLE / "dvc.yaml", checkout)

    def after_editing(path):
        with (checkout / path).open("a") as file:
            file.write("# edited\n")
        return stages_run(dvc("repro", cwd=example.root, env={"PYTHONPATH": str(checkout / "src")}))

    assert after_editing("dashboard/overview/page.py") == set()
    assert after_editing("src/ragaudit/views/summary.py") == set()
    before = workspace(example).run("baseline").judges
    assert "score@baseline" in after_editing("src/ragaudit/core/errors.py")
    assert workspace(example).run("baseline").judges == before
    ragaudit("gate", "--against", "HEAD", cwd=example.root, env={"PYTHONPATH": str(checkout / "src")})


def test_experiments_run_plain_temporary_and_queued(example):
    def experiment(name, top_n, *options):
        dvc("exp", "run", "-n", name, "-S", f"system.retrieval.top_n={top_n}", *options, cwd=example.root)

    experiment("temporary", 7, "--temp")
    experiment("queued", 6, "--queue")
    with ending_queue_workers(example.root):
        dvc("exp", "run", "--run-all", cwd=example.root)
    experiment("plain", 8)

    listed = {each.name: each for each in list_experiments(example)}
    before = find_experiment(example, "HEAD").run("baseline").metrics["recall"].rate.value
    for name, top_n in (("temporary", 7), ("queued", 6), ("plain", 8)):
        run = listed[name].run("baseline")
        assert run.manifest.config["retrieval"]["top_n"] == top_n
        assert run.metrics["recall"].rate.value > before
        assert max(len(trace.retrieved) for trace in run.traces().values()) == top_n
        # We read git and the cache directly, and DVC does not promise their layout.
        for path, ours in ((scores_file, run.scores), (traces_file, run.traces().values())):
            theirs = dvc_api.read(path("baseline"), repo=str(example.root), rev=name).splitlines()
            assert [json.loads(line) for line in theirs] == [json.loads(each.to_line()) for each in ours]
    assert "hit_rate.value" in dvc("exp", "show", "--csv", cwd=example.root).stdout


def test_a_temporary_experiment_never_runs_on_part_of_the_corpus(example):
    (example.corpus / "new.md").write_text("A report that git does not track.")
    done = dvc("exp", "run", "--temp", cwd=example.root, expect=None)
    assert done.returncode and "corpus/new.md" in done.output and "git add" in done.output


def test_a_teammate_reads_traces_from_the_remote(example, tmp_path):
    dvc("remote", "add", "-d", "team", tmp_path / "remote", cwd=example.root)
    git("commit", "-qam", "Add a remote", cwd=example.root)
    git("clone", "-q", example.root, tmp_path / "clone")
    clone = Project.at(tmp_path / "clone")
    assert workspace(clone).run("baseline").scores == workspace(example).run("baseline").scores
    assert workspace(clone).run("baseline").traces() is None

    dvc("push", cwd=example.root)
    assert (
        find_experiment(clone, "HEAD").run("baseline").traces() == workspace(example).run("baseline").traces()
    )
    dvc("pull", cwd=clone.root)
    # Each machine reads the logs for itself.
    assert stages_run(dvc("repro", cwd=clone.root)) == {"production"}


def test_an_unknown_revision_or_variant_is_named(shared_example):
    with pytest.raises(RagauditError, match="Did you mean 'workspace'"):
        find_experiment(shared_example, "worksapce")
    with pytest.raises(RagauditError, match="Did you mean 'baseline'"):
        workspace(shared_example).run("basline")


def test_reproduce_says_what_differs(example):
    manifest = "results/runs/baseline/manifest.json"
    assert "Nothing differs" in ragaudit("reproduce", manifest, cwd=example.root).stdout

    edit(example.root / "params.yaml", "top_n: 4", "top_n: 9")
    (example.corpus / "new.md").write_text("One more report.")
    changes = json.loads(ragaudit("reproduce", manifest, "--json", cwd=example.root, expect=1).stdout)[
        "changes"
    ]
    assert {change["what"]: change["then"] for change in changes} == {
        "config.retrieval.top_n": 4,
        "corpus_sha256": read_json(example.root / manifest)["corpus_sha256"],
    }
