import json
import shutil

import pytest

from ragaudit.config.params import load_config
from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import file_digest, read_json, read_jsonl
from ragaudit.core.records import Trace
from ragaudit.corpus.evidence import fold
from ragaudit.corpus.extract import read_corpus
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.closed_book import closed_book
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.dataset.locating import Locator
from ragaudit.dataset.plan import Cuts, with_boundaries
from ragaudit.evaluators.protocol import Judged
from ragaudit.evaluators.scoring import each_score
from ragaudit.pipeline.stages import load_stage
from ragaudit.storage.project import CHECKS, DEV, HELDOUT, Project
from tests.dataset.support import (
    REPORT,
    STRUCK,
    case,
    configure,
    corpus_of,
    use_own_application,
    write_cases,
    write_report,
)
from tests.support.commands import commit_all, git, ragaudit
from tests.support.drafter import scripted_draft
from tests.support.model_server import ModelServer

RECORDED = {"kind": "recorded", "path": "traces.jsonl"}
CASES = [case(f"q{n}", f"How fast was ferry {n} going?", "6 knots", STRUCK) for n in range(10)]


def run_stages(project):
    for name in ("corpus", "draft", "dataset"):
        load_stage(name).main(project)


def pins(project):
    return [load_stage(name).pin(project, load_config(project)) for name in ("draft", "dataset")]


def ids(project, side):
    return {row["id"] for row in read_jsonl(project.root / side)}


def test_an_empty_dataset_says_how_to_get_cases(project):
    write_report(project)
    with pytest.raises(RagauditError, match=r"Write some.*ragaudit import.*dataset\.draft\.model"):
        run_stages(project)


def test_failing_cases_are_left_out_and_a_stage_does_not_change_its_own_pin(project):
    write_report(project)
    write_cases(project, [*CASES, case("bad", "Who steered?", "The cook", "The cook steered.")])
    with ModelServer(scripted_draft) as server:
        configure(project, dataset={"draft": {"model": "stand-in", "base_url": server.url, "count": 2}})
        before = pins(project)
        run_stages(project)
    assert pins(project) == before
    checks = read_json(project.root / CHECKS)
    assert [checks[name] for name in ("dev", "heldout", "left_out", "drafts_waiting")] == [7, 3, 1, 2]
    assert checks["sha256"]["heldout"] == file_digest(project.root / HELDOUT)
    assert heldout_questions(project) == {fold(row["question"]) for row in read_jsonl(project.root / HELDOUT)}


def test_cases_keep_their_sides_in_a_fresh_clone(project, tmp_path):
    write_report(project)
    write_cases(project, CASES)
    run_stages(project)
    commit_all(project.root)
    git("clone", "-q", project.root, tmp_path / "clone")
    clone = Project.at(tmp_path / "clone")
    shutil.rmtree(clone.root / "results")
    write_cases(clone, [*(case(f"n{n}", f"Who owned ferry {n}?") for n in range(9)), *CASES])
    configure(clone, dataset={"split": {"seed": 5}})
    run_stages(clone)
    assert ids(project, DEV) < ids(clone, DEV)
    assert ids(project, HELDOUT) < ids(clone, HELDOUT)


def test_each_heldout_measurement_is_counted_and_its_traces_stay_out_of_sight(project):
    write_report(project)
    write_cases(project, CASES)
    asked = use_own_application(project)
    first = ragaudit("final", "held-out", cwd=project.root)
    hidden = asked()
    assert {fold(question) for question in hidden} == heldout_questions(project)
    assert "first use" in first.stdout
    assert "not validated" in first.stdout

    second = ragaudit("final", "held-out", "--json", cwd=project.root)
    report = json.loads(second.stdout)
    assert report["uses"] == 2
    assert report["measurements"][0]["metrics"]["correctness"]["k"] == len(hidden) == 3
    assert asked() == []
    assert not any(question in first.output + second.output for question in hidden)
    holders = [path for path in project.root.rglob("*.json*") if "About 6 knots." in path.read_text()]
    assert {path.parent for path in holders} == {project.local / "heldout"}


def test_the_example_is_sound_split_and_shown_as_model_written(tmp_path):
    ragaudit("init", tmp_path / "example", "--example")
    example = Project.at(tmp_path / "example")
    config = load_config(example)
    dataset = load_dataset(example, Locator(read_corpus(BUNDLE / "corpus")), config.dataset)
    counts = dataset.counts
    assert dataset.problems == dataset.assignments == []
    assert counts.cases == counts.unreviewed == sum(counts.written_by.values()) >= 150
    assert 0.15 <= counts.unanswerable / counts.cases <= 0.2
    cuts = Cuts(dataset.locator.corpus, config.system("baseline"))
    assert {"inside", "crosses"} <= {cuts.boundary(entry.checked) for entry in dataset.included}
    assert closed_book(example, config, dataset.cases("dev")).not_recorded == 0


@pytest.mark.parametrize(
    ("system", "name"), [({"kind": "builtin"}, "chunk_boundary"), (RECORDED, "chunk_boundary_estimate")]
)
def test_scores_are_sliced_by_each_variants_own_cuts(project, system, name):
    variants = {"baseline": {"chunking": {"size": 1000}}, "tiny": {"chunking": {"size": 40}}}
    config = configure(project, system=system, variants=variants)
    unanswerable = case("u", "Who cooked?", answerable=False)
    traces = [Trace(question="", answer="").with_case(each) for each in (CASES[0], unanswerable)]
    scores = list(each_score(traces, [Judged({})] * 2, "No"))
    for variant, expected in {"baseline": "inside", "tiny": "crosses"}.items():
        sliced = with_boundaries(scores, traces, corpus_of(report=REPORT), config.system(variant))
        assert [score.dimensions for score in sliced] == [{name: expected}, {}]


def test_a_case_typed_into_the_file_gets_the_dimensions_of_the_projects_own_plan(project):
    configure(project, dataset={"plan": {"fleet": {"river_boats": 0.5, "ferries": 0.5}}})
    project.cases.write_text('{"question": "Who steered?", "Fleet": "River boats"}')
    [entry] = load_dataset(project, Locator({}), load_config(project).dataset).entries
    assert entry.case.dimensions == {"fleet": "river_boats"}
