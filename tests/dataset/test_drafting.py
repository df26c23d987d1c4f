import itertools
import json
import os
import shutil
from collections import Counter

import pytest

from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.dataset import reviews
from ragaudit.dataset.assembly import surroundings
from ragaudit.dataset.drafting import BATCH, MAX_FRUITLESS, draft
from ragaudit.dataset.plan import Cuts, coverage, tally
from ragaudit.storage.events import Events
from tests.dataset.support import (
    PERSON,
    PILOT,
    STRUCK,
    case,
    configure,
    dataset_of,
    write_cases,
    write_report,
)
from tests.support.drafter import scripted_draft
from tests.support.model_server import Answer, ModelServer


@pytest.fixture
def reports(project):
    shutil.copytree(BUNDLE / "corpus", project.corpus, dirs_exist_ok=True)
    return project


def run(project, url, count, plan=None, model="stand-in", judge=None, **settings):
    drafting = {"model": model, "base_url": url, "count": count, "retries": 0, **settings}
    config = configure(project, dataset={"draft": drafting, "plan": plan or {}}, judge=judge or {})
    return config, draft(project, config, dataset_of(project), order=str(count))


def test_follow_ups_are_drafted_for_their_share_of_the_plan(reports):
    def conversing(call):
        reply = json.loads(scripted_draft(call))
        if "follow_up" not in call.user:
            return json.dumps(reply)
        earlier = reply["answer"] if next(numbers) == 0 else "Smith."
        asked = reply["question"].replace("establish", "have as its author")
        return json.dumps(
            reply
            | {"earlier_question": asked, "earlier_answer": earlier, "follow_up": f"And {asked.split()[3]}?"}
        )

    numbers = itertools.count()
    plan = {"turn": {"first": 60, "follow_up": 40}, "question_type": {"factual": 1}}
    with ModelServer(conversing) as server:
        _, report = run(reports, server.url, 10, plan)
    assert report.rejections["the turn before gave the answer away"] == 1
    follow_ups = [each.case for each in dataset_of(reports).entries if each.case.history]
    assert [(each.question[:3], each.history[1].content) for each in follow_ups] == [("And", "Smith.")] * 4
    assert len({each.standalone_question for each in follow_ups}) == 4


def test_drafts_fill_the_plan_although_a_third_of_the_replies_are_useless(reports):
    def unreliable(call):
        return scripted_draft(call) if int(digest(call.user), 16) % 3 else "I would rather not."

    with ModelServer(unreliable) as server:
        config, report = run(reports, server.url, 100, {"audience": {"crew": 70, "lawyer": 30}})
    assert (report.drafts, report.short) == (100, 0)
    assert report.rejections["the reply was not the JSON asked for"] > 20

    dataset = dataset_of(reports)
    checked = [entry.checked for entry in dataset.entries]
    assert all(each.passed and all(each.found) for each in checked)
    cuts = Cuts(dataset.locator.corpus, config.system("baseline"))
    for name, values in coverage(config.dataset.targets, tally(checked, cuts)).items():
        for each in values:
            assert abs(each.count / each.total - each.target) <= 0.05, (name, each)
    for each in (each.case for each in checked if each.case.answerable):
        assert len(each.evidence) == (1 if each.dimensions["complexity"] == "single_span" else 2)
        across = each.dimensions["question_type"] == "multi_document"
        assert len({evidence.doc_id for evidence in each.evidence}) == 1 + across
    documents = Counter(each.found[0].doc_id for each in checked if each.found)
    assert len(documents) == len(dataset.locator.corpus)
    assert max(documents.values()) <= 12


def test_drafts_fill_the_gaps_that_existing_cases_leave(reports):
    facts = {"question_type": "factual"}
    write_cases(reports, [case(f"q{n}", f"What is item {n}?", dimensions=facts) for n in range(10)])
    with ModelServer(scripted_draft) as server:
        run(reports, server.url, 10, {"question_type": {"factual": 0.5, "cause": 0.5}})
    drafts = [entry.case for entry in dataset_of(reports).entries if entry.waiting]
    assert [each.dimensions["question_type"] for each in drafts] == ["cause"] * 10


def test_drafting_more_keeps_what_exists_and_a_draft_enters_only_once_approved(reports):
    with ModelServer(scripted_draft) as server:
        run(reports, server.url, 5)
        dataset = dataset_of(reports)
        assert (dataset.counts.cases, dataset.counts.drafts_waiting) == (0, 5)
        first = dataset.entries[0]
        seen = surroundings(first.checked, dataset.locator)
        reviews.decide(Events(reports, reviews.Review), "approve", first.edited, seen, PERSON)
        run(reports, server.url, 8)
        run(reports, server.url, 8)
    assert len(server.calls) == 8
    after = dataset_of(reports)
    assert [entry.case for entry in after.entries[:5]] == [entry.case for entry in dataset.entries]
    assert (after.counts.written_by, after.counts.drafts_waiting) == ({"stand-in": 1}, 7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"lines": [99]}, "it cited a line that it was not shown"),
        ({"lines": "all"}, "it cited a line that it was not shown"),
        ({"question": None}, "it gave no usable question and answer"),
        ({"answer": "Purple elephants danced"}, "the answer was not in the evidence"),
        ({"answer": "Purple elephants danced", "lines": []}, "the answer was not in the evidence"),
    ],
)
def test_a_model_that_never_gives_a_case_stops_at_a_bound(reports, fields, reason):
    plan = {"question_type": {"factual": 1}, "complexity": {"single_span": 1}}
    with ModelServer(lambda call: json.dumps(json.loads(scripted_draft(call)) | fields)) as server:
        run(reports, server.url, 500, plan)
        _, report = run(reports, server.url, 500, plan)
    assert len(server.calls) < MAX_FRUITLESS + BATCH
    assert (report.drafts, report.short) == (0, 500)
    assert report.rejections == {reason: len(server.calls)}


def test_a_reply_that_cites_nothing_gets_the_line_that_holds_its_answer(project):
    write_report(project, f"{PILOT} {STRUCK}")
    reply = json.dumps({"question": "How fast was the boat going?", "answer": "6 knots", "lines": []})
    with ModelServer(lambda call: reply) as server:
        run(project, server.url, 1)
    assert [each.quote for each in dataset_of(project).entries[0].case.evidence] == [STRUCK]


@pytest.mark.slow
def test_a_server_that_is_down_is_an_error_and_no_shortfall(reports):
    with ModelServer(lambda call: Answer("Overloaded.", 503)) as server:
        with pytest.raises(RagauditError, match="Overloaded"):
            run(reports, server.url, 2)
        server.respond = scripted_draft
        assert run(reports, server.url, 2)[1].drafts == 2


@pytest.mark.slow
@pytest.mark.parametrize("status", [503, 500])
def test_an_outage_part_way_is_no_fault_of_the_model_and_the_next_run_goes_on(reports, status):
    down = Answer("Overloaded.", status, {"Retry-After": "0"})
    with ModelServer(lambda call: scripted_draft(call) if len(server.answered) < 5 else down) as server:
        for _ in range(2):
            with pytest.raises(
                RagauditError, match=r"(?s)server failed, with 5 of 7 .*Overloaded.*dvc repro"
            ):
                run(reports, server.url, 7)
        server.respond = scripted_draft
        _, report = run(reports, server.url, 7)
    assert (report.drafts, report.short, report.tries, report.rejections) == (7, 0, 7, {})
    assert len(server.answered) == 7


def test_the_cap_stops_drafting_and_nothing_is_paid_twice(reports):
    with ModelServer(scripted_draft) as server:
        with pytest.raises(RagauditError, match="cap of 40 calls"):
            run(reports, server.url, 50, judge={"max_calls": 40})
        assert dataset_of(reports).counts.drafts_waiting == BATCH
        _, report = run(reports, server.url, 50)
    assert report.drafts == len(server.calls) == 50


def test_one_short_chinese_document_gives_what_it_can(project):
    write_report(
        project, "渡轮于下午两点撞上北码头，当时航速约为六节。船上没有引航员，船长已连续工作十九个小时。"
    )
    with ModelServer(scripted_draft) as server:
        _, report = run(project, server.url, 6)
    entries = dataset_of(project).entries
    assert report.drafts == len(entries) > 0
    assert all(entry.checked.passed for entry in entries)
    assert {entry.case.dimensions.get("complexity") for entry in entries} <= {"single_span", None}


def test_drafting_needs_documents(project):
    with ModelServer(scripted_draft) as server, pytest.raises(RagauditError, match="no text to draft from"):
        run(project, server.url, 1)


def test_shares_that_do_not_add_up_are_refused(project):
    with pytest.raises(RagauditError, match=r"shares of phrasing add up to 0\.5"):
        configure(project, dataset={"plan": {"phrasing": {"close": 0.5}}})
    assert "phrasing" not in configure(project, dataset={"plan": {"phrasing": None}}).dataset.targets


@pytest.mark.slow
@pytest.mark.skipif(
    "RAGAUDIT_TEST_OLLAMA" not in os.environ, reason="set RAGAUDIT_TEST_OLLAMA to Ollama's address"
)
def test_a_real_small_model_gives_a_draft_or_a_reason(reports):
    url = f"{os.environ['RAGAUDIT_TEST_OLLAMA']}/v1"
    _, report = run(reports, url, 1, model="smollm2", max_tokens=300)
    assert report.drafts + sum(report.rejections.values()) == report.tries > 0
    assert all(all(entry.checked.found) for entry in dataset_of(reports).entries)
