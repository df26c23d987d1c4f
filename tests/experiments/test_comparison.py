import json

import pytest

from ragaudit.config.gate import GateSettings
from ragaudit.core.records import Trace
from ragaudit.evaluators.retrieval import score_retrieval
from ragaudit.experiments.comparison import compare_runs, parameter_differences
from ragaudit.gate.regression import check_scores
from ragaudit.views.comparison import comparison_words
from tests.support.commands import commit_all, git, ragaudit
from tests.support.runs import store_run
from tests.support.unstored import all_judged as scores
from tests.support.unstored import judged as score

GOOD = [True] * 80 + [False] * 20
BAD = [False] * 20 + GOOD[20:]


@pytest.fixture
def compare(project):
    def run(before, after, **options):
        return compare_runs(store_run(project, "a", before), store_run(project, "b", after, **options))

    return run


def test_a_real_change_is_named_with_its_cases(compare):
    worse = compare(scores(GOOD), scores(BAD)).metrics["correctness"]
    assert (worse.finding, worse.improved) == ("worse", [])
    assert worse.worsened == [f"q{case}" for case in range(20)]
    assert worse.sentence.startswith("Worse: -0.20 (")
    assert compare(scores(BAD), scores(GOOD)).metrics["correctness"].finding == "better"


def test_retrieving_more_is_no_regression_unless_precision_is_the_primary_metric(project):
    def run(name, passages):
        retrieved = [{"text": "The ferry made 6 knots."}, *({"text": f"Other {n}."} for n in range(passages))]
        evidence = [{"quote": "The ferry made 6 knots."}]
        found = score_retrieval(Trace(question="?", answer="6", evidence=evidence, retrieved=retrieved))
        return store_run(
            project, name, [each.model_copy(update={"retrieval": found}) for each in scores(GOOD)]
        )

    few, many = run("few", 0), run("many", 7)
    assert compare_runs(few, many).metrics["precision"].finding == "worse"
    ragaudit("compare", "few", "many", cwd=project.root, expect=2)  # invented results are out of date
    ragaudit("compare", "few", "many", "--metric", "precision", cwd=project.root, expect=1)


def test_more_errors_are_worse_and_are_no_failures(compare):
    after = [score(case, "error", error="timeout") for case in range(20)] + scores(GOOD)[20:]
    found = compare(scores(GOOD), after).metrics
    assert (found["error_rate"].finding, len(found["error_rate"].worsened)) == ("worse", 20)
    assert (found["correctness"].finding, found["correctness"].difference.n) == ("cannot tell", 80)


def test_findings_allow_for_the_noise_of_other_metrics(compare):
    def side(lost, parity):
        noise = [
            {f"j{j}": case // 10 != j + 1 or case % 2 == parity for j in range(8)} for case in range(100)
        ]
        return scores([{"correctness": case >= lost} | noise[case] for case in range(100)])

    assert compare(scores(GOOD), scores([False] * 6 + GOOD[6:])).metrics["correctness"].finding == "worse"
    found = compare(side(0, 0), side(6, 1)).metrics["correctness"]
    assert found.difference.p_value < 0.05 < found.adjusted_p
    assert found.finding == "cannot tell"
    assert found.difference.low < 0 < found.difference.high
    assert f"would show a change of {found.detectable:.2g} or more" in found.sentence
    assert found.more_cases(found.detectable) == 0 < found.more_cases(0.05) < found.more_cases(0.02)


def test_a_drop_that_only_the_gates_narrower_test_shows_is_said_to_be_one(compare):
    before, after = scores(GOOD), scores([False] * 22 + GOOD[22:80] + [True] * 11 + GOOD[91:])
    comparison = compare(before, after)
    failed = [each for each in check_scores(before, after, GateSettings()) if each.status == "fail"]
    assert [name for name, each in comparison.metrics.items() if each.fails_gate] == [c.name for c in failed]
    assert "would fail on: Correctness, No failure." in comparison_words(comparison)
    assert all(check.difference.high < 0 for check in failed)


def test_no_change_is_called_detectable_that_could_not_happen(compare):
    found = compare(scores([True, False] * 4), scores([False, True] + [True, False] * 3))
    assert found.metrics["correctness"].sentence.endswith("are too few to show a change.")


def test_only_shared_cases_are_compared(compare):
    after = [score(0, False, case_hash="edited"), *scores(GOOD)[3:], score("new", False)]
    found = compare(scores(GOOD), after)
    assert (found.cases.removed, found.cases.added, found.cases.edited) == (["q1", "q2"], ["qnew"], ["q0"])
    assert "Compared on the 97 they share" in found.cases.sentence
    assert found.metrics["correctness"].before == found.metrics["correctness"].after


def test_runs_without_a_shared_case_are_not_comparable(compare):
    found = compare(scores(GOOD), [score("other", True)])
    assert {each.finding for each in found.metrics.values()} == {"not comparable"}


def test_one_name_answered_by_two_versions_is_two_judges(project):
    def run(variant, results, version):
        stored = store_run(project, variant, scores(results))
        stored.scoring.model_versions["correctness"] = version
        return stored

    before = run("a", GOOD, "v1")
    assert compare_runs(before, run("b", BAD, "v1")).metrics["correctness"].finding == "worse"
    found = compare_runs(before, run("c", BAD, "v2")).metrics["correctness"]
    assert found.sentence == "Not comparable: the judge's model was v1 in one run and v2 in the other."


def test_different_judges_are_never_compared(compare):
    found = compare(scores(GOOD), scores(BAD), fingerprint="two")
    assert found.metrics["correctness"].finding == "not comparable"
    assert found.metrics["correctness"].difference is None
    assert found.finding == "not comparable"
    assert found.metrics["error_rate"].finding == "cannot tell"
    assert list(parameter_differences([found.before, found.after])) == ["judge.correctness"]


def test_repeats_are_one_case_and_show_what_is_flaky(compare):
    before = [score(case, True, repeat=repeat) for case in range(10) for repeat in range(20)]
    after = [
        score(case, case > 1 or repeat % 2 == 0, repeat=repeat) for case in range(10) for repeat in range(20)
    ]
    found = compare(before, after)
    assert (found.metrics["correctness"].finding, found.metrics["correctness"].difference.n) == (
        "cannot tell",
        10,
    )
    assert (found.noise[0]["correctness"].flaky, found.noise[1]["correctness"].flaky) == ([], ["q0", "q1"])
    # Two cases of ten, each with a variance of 5/19, in each of two runs.
    assert found.noise[1]["correctness"].spread == pytest.approx(1.96 * (4 * 5 / 19) ** 0.5 / 10, rel=1e-3)


def test_latency_and_cost_are_unknown_unless_every_answer_has_them(compare):
    before = [score(case, True, latency_s=case + 1, cost_usd=0.01) for case in range(20)]
    old, new = compare(before, [score(0, True, latency_s=1, cost_usd=1), *scores([True] * 20)[1:]]).usage
    assert (old.median_latency_s, old.p95_latency_s, old.mean_cost_usd) == (10.5, 19, pytest.approx(0.01))
    assert (new.median_latency_s, new.mean_cost_usd) == (None, None)


def test_the_command_takes_revisions_and_variants(project):
    store_run(project, "baseline", scores(GOOD), config={"top_n": 4})
    commit_all(project.root)
    store_run(project, "baseline", scores(BAD), config={"top_n": 1})
    store_run(project, "other", scores(GOOD), config={"top_n": 4})

    def compare(*sides, expect):
        return ragaudit("compare", *sides, cwd=project.root, expect=expect)

    shown = compare("HEAD", expect=1).stdout
    assert "system.top_n: 4 -> 1" in shown
    assert shown.startswith(
        "Worse: the share of traces with no failure was 0.80 and is 0.60, a change of -0.20 ("
    )
    assert "System errors" not in shown
    assert "System errors" in compare("HEAD", "--all", expect=1).stdout
    assert compare("HEAD", "--metric", "correctness", expect=1).stdout.startswith("Worse: Correctness was")
    assert "Did you mean 'correctness'" in compare("HEAD", "--metric", "corectness", expect=2).stderr
    with (project.root / "params.yaml").open("a") as params:
        params.write("  primary_metric: error_rate\n")
    assert compare("HEAD", expect=1).stdout.startswith("Cannot tell: System errors was 0.00")
    found = json.loads(compare("HEAD:baseline", "other", "--json", expect=2).stdout)
    assert found["metrics"]["correctness"]["finding"] == "cannot tell"
    assert "did not finish" in found["out_of_date"]
    assert "variants are: baseline, other" in compare("otter", expect=2).stderr
    git("tag", "other", cwd=project.root)
    assert "both a variant and a revision" in compare("other", expect=2).stderr
