"""From labels and a run's scores to a corrected rate."""

from random import Random

import pytest

from ragaudit.config.params import load_config
from ragaudit.core.records import Trace
from ragaudit.evaluators.judges import load_judges
from ragaudit.evaluators.panel import Panel
from ragaudit.evaluators.versions import VERSIONS
from ragaudit.experiments.corrected import corrected
from ragaudit.labels.book import Draw, entry
from ragaudit.labels.content import side_of
from ragaudit.labels.final import measure_judges
from ragaudit.labels.validation import validate_judges
from ragaudit.stats import rate
from ragaudit.storage.project import VALIDATION, traces_file
from tests.support.labelling import MODEL, ONE, label_many, queue_of, trace
from tests.support.runs import score, store_run

NAME = "groundedness"
JUDGE = load_judges(None)[NAME]
# A verdict, and what people say. The judge passes 0.4, and people 0.6.
KINDS = [("pass", True)] * 3 + [("pass", False), ("fail", False), ("fail", False)]
KINDS += [("undecided", True)] * 3 + [("undecided", False)]
TRUTH = {}


@pytest.fixture(autouse=True)
def fixed_draws(monkeypatch):
    """The rules' versions seed the queue, and a 95% interval misses the truth in some draws."""
    for rule in VERSIONS:
        monkeypatch.setitem(VERSIONS, rule, 1)


def answers(count=400, wording="", kinds=KINDS):
    made = []
    for number in range(count):
        result, passed = kinds[number % len(kinds)]
        each = trace(number, answer=f"Answer {number}{wording}.", case_id=f"q{number}")
        TRUTH[JUDGE.content(each)] = passed
        made.append((each, result))
    return made


def store(project, made, variant="baseline", **options):
    scores = [
        score(each.case_id[1:], result, judge=NAME, contents={NAME: JUDGE.content(each)[:16]})
        for each, result in made
    ]
    return store_run(project, variant, scores, traces=[each for each, _ in made], **options)


def draw(project, count, author=ONE):
    return label_many(queue_of(project, author=author), count, TRUTH)


def pick(project, traces: list[Trace], draws=None):
    """Labels that the queue did not draw, unless `draws` says so."""
    marks = ["pass" if TRUTH[JUDGE.content(each)] else "fail" for each in traces]
    given = zip(traces, marks, draws or [None] * len(traces), strict=True)
    queue_of(project).book.add([entry(each, mark, draw=how) for each, mark, how in given], ONE)


def holds(found, truth, width=0.25):
    return found.estimate.low < truth < found.estimate.high < found.estimate.low + width


def test_drawn_labels_of_both_sides_give_a_rate_at_once_with_no_traces_at_hand(project):
    run = store(project, answers())
    assert corrected(run, NAME).to_json() is None
    draw(project, 100)
    (project.root / traces_file("baseline")).unlink()
    found = corrected(run, NAME)
    assert holds(found, 0.6, width=0.2)
    assert (
        found.basis
        == "100 labels by people on this run, of which 100 were drawn at random and represent 300 more"
    )


def test_with_every_answer_labelled_it_is_peoples_own_rate(project):
    run = store(project, answers(60))
    draw(project, 60)
    plain = rate(36, 60)
    assert vars(corrected(run, NAME).estimate) == pytest.approx(
        {"value": 0.6, "low": plain.low, "high": plain.high}
    )


def test_the_forecast_of_labels_needed_comes_true(project):
    run = store(project, answers(1000))
    draw(project, 60)
    found = corrected(run, NAME)
    assert found.labels_for(0.05) is None
    draw(project, found.labels_for(0.12))
    narrowed = corrected(run, NAME).estimate
    assert narrowed.high - narrowed.low == pytest.approx(0.12, abs=0.015)


def test_judge_dev_labels_speak_only_for_a_judge_that_they_cannot_have_shaped(project):
    made = answers()
    store(project, made)
    on_test = sum(side_of(each.trace.question) == "test" for each in draw(project, 100))
    edited = store(project, made, fingerprint="edited since")
    assert corrected(edited, NAME).drawn == on_test < 100
    draw(project, 20)
    assert corrected(edited, NAME).drawn == on_test + 20


def test_labelling_only_the_undecided_is_enough_and_says_what_it_assumes(project):
    run = store(project, made := answers())
    undecided = [each for each, result in made if result == "undecided"]
    pick(project, undecided[:60])
    assert corrected(run, NAME).estimate is None
    pick(project, undecided[60:])
    found = corrected(run, NAME)
    assert found.estimate.value == pytest.approx(0.4 + 0.3)
    assert "assumes that the judge is right in its 240 other verdicts" in found.basis


@pytest.mark.slow
@pytest.mark.parametrize("first", [True, False])
def test_labels_that_were_picked_out_do_not_bias_the_rest(project, first):
    run = store(project, made := answers(1000))
    missed = [each for each, result in made if result != "fail" and not TRUTH[JUDGE.content(each)]]
    if first:
        pick(project, missed)
    draw(project, 150)
    pick(project, missed)
    assert corrected(run, NAME).estimate.value == pytest.approx(0.6, abs=0.05)


def test_runs_share_labels_and_each_gets_its_own_rate(project):
    good = answers()
    worse = good[:200] + answers(wording=", reworded", kinds=[("undecided", False), ("pass", False)])[200:]
    runs = store(project, good), store(project, worse, "worse")
    draw(project, 200)
    assert holds(corrected(runs[0], NAME), 0.6)
    assert holds(corrected(runs[1], NAME), 0.3)


@pytest.mark.slow
def test_a_small_run_gets_its_share_of_labels_beside_a_large_one(project):
    small, _ = store(project, answers(100)), store(project, answers(2000, ", in production"), "traffic")
    draw(project, 60)
    assert corrected(small, NAME).drawn >= 20


def test_labels_do_not_speak_for_answers_that_came_after_them(project):
    store(project, good := answers())
    draw(project, 100)
    broken = answers(wording=", reworded", kinds=[("undecided", False)])
    assert holds(corrected(store(project, good[:390] + broken[390:]), NAME), 0.585)
    run = store(project, good[:200] + broken[200:])
    assert corrected(run, NAME).basis == "no label covers 200 answers of this run yet"
    draw(project, 30)
    assert holds(corrected(run, NAME), 0.3)


def test_labels_from_the_queue_of_0_1_0_count_by_their_recorded_chances(project):
    run = store(project, made := answers(1000))
    random, traces, draws = Random(0), [], []
    # Its judge failed every real failure and nothing else, so half of the labels are fails.
    left = {kind: [each for each, _ in made if TRUTH[JUDGE.content(each)] == kind] for kind in (True, False)}
    for number in range(200):
        stratum = left[number % 2 == 0]
        draws.append(Draw(stratum="any", chance=0.5 / len(stratum), out_of=1000 - number))
        traces.append(stratum.pop(random.randrange(len(stratum))))
    pick(project, traces, draws)
    found = corrected(run, NAME)
    assert holds(found, 0.6)
    assert found.drawn == sum(side_of(each.question) == "test" for each in traces)
    assert corrected(store(project, made[:300] + answers(1000, ", reworded")[300:]), NAME).estimate is None


def test_a_models_labels_never_pass_for_peoples(project):
    run = store(project, answers())
    draw(project, 100, MODEL)
    found = corrected(run, NAME).to_json()
    assert (found["labelled_by"], found["basis"][:21]) == ("model", "100 labels by a model")
    draw(project, 1)
    assert corrected(run, NAME).estimate is None


@pytest.mark.slow
@pytest.mark.parametrize("guessing", [False, True])
def test_a_run_with_no_labels_of_its_own_is_corrected_by_judge_test(project, guessing):
    # The rule passes 0.8. People fail those that it fails, and a quarter of the rest.
    traces = [trace(number, grounded=number % 5 > 0) for number in range(800)]
    marks = ["pass" if (number % 2 if guessing else number % 5 > 1) else "fail" for number in range(400)]
    queue_of(project).book.add(list(map(entry, traces, marks)), ONE)
    config = load_config(project)
    measure_judges(project, config, [NAME])
    validate_judges(project, config).save(project.root / VALIDATION)
    panel = Panel.for_project(project, config)
    scores = panel.score(traces[400:])
    found = corrected(
        store_run(project, "baseline", scores, fingerprint=panel.pins()[NAME].fingerprint), NAME
    )
    if guessing:
        assert (found.estimate, "better than chance" in found.basis) == (None, True)
    else:
        assert holds(found, 0.6, width=0.35)
        assert "Rogan-Gladen" in found.basis
    assert corrected(store_run(project, "baseline", scores, fingerprint="edited"), NAME).estimate is None
