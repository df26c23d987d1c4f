import json
from collections import Counter
from statistics import mean

import pytest

from ragaudit.config.params import load_config
from ragaudit.config.validation import ValidationSettings
from ragaudit.core.files import read_jsonl, write_jsonl
from ragaudit.core.records import Passage
from ragaudit.evaluators.judges import Example, load_judges, save_judge
from ragaudit.experiments.pool import load_pool
from ragaudit.labels.agreement import agreements
from ragaudit.labels.book import tally
from ragaudit.labels.content import blind
from ragaudit.labels.pools import PooledAnswer
from ragaudit.labels.queue import Queue
from ragaudit.storage.project import HELDOUT
from tests.support.labelling import (
    MODEL,
    ONE,
    OTHER,
    add_traces,
    label,
    label_many,
    memory_book,
    queue_of,
    simulate,
    trace,
)


def store(project, *traces, name="more"):
    write_jsonl(project.data / "traces" / f"{name}.jsonl", (each.to_json() for each in traces))


@pytest.mark.slow
def test_a_judge_that_misses_four_failures_in_ten_is_reported_so():
    rates = [simulate(seed, size=600)[0].tnr.to_json() for seed in range(80)]
    assert mean(each["k"] / each["n"] for each in rates) > 0.68  # what the plain counts would claim
    assert mean(each["value"] for each in rates) == pytest.approx(0.6, abs=0.04)
    assert mean(each["low"] <= 0.6 <= each["high"] for each in rates) >= 0.9


def test_the_queue_draws_most_where_it_is_least_sure_and_still_finds_fails_for_validation():
    book, truth, candidates = memory_book(), {}, []
    for number in range(1000):
        verdict, chance = (
            ("fail", 0.02) if number < 80 else ("undecided", 0.5) if number < 380 else ("pass", 0.98)
        )
        content = book.judge.content(trace(number))
        truth[content] = number >= 380 or (number >= 80 and number % 2 == 0)
        candidates.append(PooledAnswer(content=content, trace=trace(number), verdict=verdict, chance=chance))
    queue = Queue(book, candidates, ONE, ValidationSettings())
    drawn = Counter(each.draw.stratum for each in label_many(queue, 100, truth))
    assert drawn["undecided"] > drawn["pass"] > drawn["fail"] >= 14
    weights = Counter()
    for each in queue.labels().values():
        weights[each.first.draw.stratum] += each.weight
    assert weights == pytest.approx({"fail": 8, "undecided": 30, "pass": 62})
    later = Counter(each.draw.stratum for each in label_many(queue, 20, truth))
    assert later["fail"] >= 9


def test_it_resumes_and_undo_brings_the_trace_back(project):
    add_traces(project, 50)
    queue = queue_of(project)
    offers = label(queue, 3)
    waiting = queue.draw(queue.labels())
    again = queue_of(project)
    assert again.draw(again.labels()) == waiting
    book = again.book
    assert not book.history(OTHER).done
    for offer in reversed(offers):
        book.log.undo(book.history(ONE).done[-1].id, ONE)
        assert queue.draw(queue.labels()) == offer == queue_of(project).again(book.history(ONE).undone[-1])
    assert not book.history(ONE).done


def test_what_looks_the_same_to_the_judge_is_labelled_once(project):
    elsewhere = [Passage(text="Another passage.", score=0.3)]
    store(project, trace(1, model="a", run_id="x"), trace(1, model="b"), trace(1, retrieved=elsewhere))
    assert len(label(queue_of(project, "correctness"), 9)) == 1
    assert len(label(queue_of(project, "groundedness"), 9)) == 2


def test_few_shot_questions_errors_and_exact_verdicts_are_not_offered(project):
    judge = load_judges(project)["groundedness"]
    example = Example(question="how deep is BERTH 1", passages=["x"], answer="y", reason="z", result="pass")
    save_judge(project, judge.model_copy(update={"examples": [example]}))
    store(project, trace(1), trace(2, error="timeout"), trace(3, answer="NO_RELEVANT_CONTEXT"), trace(4))
    assert [offer.trace for offer in label(queue_of(project), 9)] == [trace(4)]


def test_the_example_pool_joins_variants_and_imports_without_held_out_cases(example):
    held = list(read_jsonl(example.root / HELDOUT))
    store(example, trace(1), trace(2, question=held[0]["question"]), trace(3, case_id=held[1]["id"]))
    pool = load_pool(example)
    assert {source for item in pool for source in item.sources} == {
        *load_config(example).variants,
        "more (imported)",
        "production",
    }
    assert not {item.trace.question for item in pool} & {case["question"] for case in held}
    shown = json.dumps([blind(item.trace) for item in pool])
    assert not any(word in shown for word in ("one_passage", "tiny_chunks", '"score"', '"model"', "run_id"))


def test_a_models_labels_do_not_shorten_a_persons_queue_and_yield_to_the_first_of_theirs(project):
    add_traces(project, 10)
    label(queue_of(project, author=MODEL), 10)
    queue = queue_of(project)
    assert [queue.book.answer_key()[0], len(queue.book.answer_key()[1])] == ["model", 10]
    label(queue, 1)
    assert [queue.book.answer_key()[0], len(queue.book.answer_key()[1])] == ["person", 1]
    assert len(label(queue, 99)) == 9


def test_a_disagreement_counts_for_nothing_until_it_is_settled(project):
    add_traces(project, 10)
    first, second = queue_of(project), queue_of(project, author=OTHER)
    label(first, 10)
    assert second.draw(second.labels()) is None
    while offer := second.second_opinion(second.labels()):
        second.answer(offer, "fail" if offer.trace.question.endswith((" 0?", " 5?", " 7?")) else "pass")
    [agreement] = agreements(first.labels().values())
    assert (agreement.same.k, agreement.same.n) == (9, 10)
    assert agreement.kappa == pytest.approx((0.9 - 0.62) / (1 - 0.62))
    assert dict(tally(first.labels())) == {"passes": 7, "fails": 2}

    first.answer(first.unsettled(first.labels()), "skip")
    first.answer(first.unsettled(first.labels()), "fail")
    assert first.unsettled(first.labels()) is None
    assert dict(tally(first.labels())) == {"passes": 7, "fails": 3}
    assert agreements(first.labels().values()) == [agreement]


def test_skipped_traces_wait_and_come_round_in_turn(project):
    add_traces(project, 2)
    queue = queue_of(project)
    skipped = label(queue, 2, mark="skip")
    assert queue.draw(queue.labels()) is None
    for offer, mark in zip([*skipped, skipped[0]], ("skip", "pass", "fail"), strict=True):
        waiting = queue.unsettled(queue.labels())
        assert waiting.content == offer.content
        queue.answer(waiting, mark)
    assert dict(tally(queue.labels())) == {"passes": 1, "fails": 1}
