import json
from random import Random

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.production.comparing import compare
from ragaudit.production.summary import summarise
from ragaudit.views import production as views
from tests.support.commands import ragaudit
from tests.support.logs import GOOD, WRONG, judged_logs, row, write

REFUSAL = "I don't know."
HOSTILE = "a|b **c** <img src=x> @someone \x1b[31m"


def traffic(days=16, traces=150, **fields):
    """Each of `fields` is a function of the day, a seeded generator and the fields before it."""
    random = Random(0)
    for day in range(1, days + 1):
        for number in range(traces):
            made = {}
            for name, make in fields.items():
                made[name] = make(day, random, made)
            yield row(number, day, **made)


def summary_of(tmp_path, rows, topics=False, **settings):
    with judged_logs(write(tmp_path / "log.jsonl", rows), **settings) as logs:
        return summarise(logs, None, topics=topics)


@pytest.fixture(scope="module")
def regressed(tmp_path_factory):
    rows = traffic(
        version=lambda day, *_: "1" if day < 13 else "2",
        dimensions=lambda _, random, __: {"plan": random.choice([HOSTILE, "free", "team"])},
        answer=lambda day, random, made: (
            REFUSAL
            if random.random() < (0.6 if day >= 13 and made["dimensions"]["plan"] == HOSTILE else 0.05)
            else GOOD
        ),
    )
    return write(tmp_path_factory.mktemp("logs") / "log.jsonl.gz", rows)


def test_an_alert_exits_1_outside_a_project_and_names_slice_and_version(regressed, tmp_path):
    report = tmp_path / "report.md"
    done = ragaudit("monitor", regressed, regressed, "--json", "--markdown", report, "--no-topics", expect=1)
    found = json.loads(done.stdout)
    assert [(each["period"], each["traces"]) for each in found["periods"]] == [
        (f"2026-03-{day:02}", 150) for day in range(1, 17)
    ]
    alert = next(each for each in found["alerts"] if each["metric"] == "refusal_rate")
    assert (alert["period"], alert["since"], alert["slice"]) == (
        "2026-03-13",
        "2026-03-13",
        f"plan={HOSTILE}",
    )
    assert alert["version"] == {"slice": "version=2", "before": 0, "after": 1}
    assert r"a\|b \*\*c\*\* \<img src=x\> @" + "\u2060someone" in report.read_text()
    assert "\x1b" not in report.read_text()


def test_weeks_start_on_monday_and_old_alerts_can_be_left_out(regressed):
    options = ["--by", "week", "--since", "2026-03-16", "--before", "version=1", "--after", "version=2"]
    found = json.loads(ragaudit("monitor", regressed, *options, "--no-topics", "--json").stdout)
    assert [(each["period"], each["versions"]) for each in found["periods"]] == [
        ("2026-02-23", {"1": 150}),
        ("2026-03-02", {"1": 1050}),
        ("2026-03-09", {"1": 600, "2": 450}),
        ("2026-03-16", {"2": 150}),
    ]
    assert found["alerts"] == []
    assert found["comparison"]["refusal_rate"]["finding"] == "worse"


def test_what_cannot_be_examined_exits_2(regressed, project):
    assert "Name the logs" in ragaudit("monitor", expect=2).output
    assert "no logs yet" in ragaudit("monitor", cwd=project.root, expect=2).output
    assert "not a day" in ragaudit("monitor", regressed, "--since", "May", expect=2).output
    assert "overwrite" in ragaudit("monitor", regressed, "--markdown", regressed, expect=2).output


def test_one_trace_is_enough_for_a_report(tmp_path):
    assert "No alert in 1 trace" in ragaudit("monitor", write(tmp_path / "log.jsonl", [row(1)])).stdout


def test_a_changed_mix_is_no_alert_and_a_comparison_says_so(tmp_path):
    rows = traffic(
        dimensions=lambda day, random, _: {
            "kind": "hard" if random.random() < (0.1 if day < 13 else 0.7) else "easy"
        },
        answer=lambda _, random, made: (
            REFUSAL if random.random() < (0.5 if made["dimensions"]["kind"] == "hard" else 0.02) else GOOD
        ),
    )
    summary = summary_of(tmp_path, rows, judged_per_day=0)
    [change] = summary.findings.mix_changes
    assert (summary.findings.alerts, change.mix.slice, change.since) == ([], "kind=hard", "2026-03-13")
    assert views.alert_title(summary.traffic, change).startswith("Changed mix: Refusals")

    def refusals(before, after):
        return compare(summary.traffic, before, after).metrics["refusal_rate"][-2:]

    assert refusals(["..2026-03-12"], ["2026-03-13.."]) == ("worse", "kind")
    assert refusals(["..2026-03-12", "kind=hard"], ["2026-03-13..", "kind=hard"]) == ("cannot tell", None)
    against_the_rest = compare(summary.traffic, [], ["kind=hard"])
    assert (sum(against_the_rest.traces), against_the_rest.shared) == (2400, against_the_rest.traces[1])
    for before, message in (
        ("kind=hrad", "kind=hard"),
        ("2027-01-01", "no trace"),
        ("2026-13-01", "not a day"),
    ):
        with pytest.raises(RagauditError, match=message):
            refusals([before], ["kind=easy"])


def test_judged_rates_are_weighted_and_slower_answers_raise_an_alert(tmp_path):
    rows = traffic(
        answer=lambda _, random, __: WRONG if random.random() < 0.1 else GOOD,
        feedback=lambda _, __, made: "down" if made["answer"] == WRONG else None,
        latency_s=lambda day, random, _: random.uniform(1, 2 if day < 13 else 3),
    )
    summary = summary_of(tmp_path, rows, judged_per_day=30)
    everything = summary.traffic.select([])
    grounded = summary.traffic.rates(everything)["groundedness"]
    assert grounded.k / grounded.n < 0.7 < grounded.low < 0.9 < grounded.high
    assert summary.traffic.failure_modes(everything)["not_grounded"].value == pytest.approx(
        1 - grounded.value
    )
    assert [(each.metric, each.since) for each in summary.findings.alerts] == [("slow", "2026-03-13")]


ASKED = [
    ["How do I reset my password for account {}?", "I forgot the password of login {}"],
    ["When is the refund for order {} paid?", "Can I get a refund on invoice {}?"],
    ["如何修改第{}号订单的收货地址?", "收货地址写错了{}"],
]


def test_topics_place_the_questions_that_were_not_embedded(tmp_path, monkeypatch):
    monkeypatch.setattr("ragaudit.production.topics._SAMPLE", 12)
    rows = [
        row(n, question=ASKED[n % 3][n % 2].format(n), answer=REFUSAL if n % 3 == 1 else GOOD, session_id=n)
        for n in range(300)
    ]
    history = [{"role": "user", "content": rows[1]["question"]}, {"role": "assistant", "content": REFUSAL}]
    rows.append(row(999, question="And why?", answer=REFUSAL, history=history, session_id=1))
    topics = summary_of(tmp_path, rows, topics=True, judged_per_day=0).findings.topics
    refunds = [each for each in topics if "refund" in each.name]
    assert sum(each.traces for each in refunds) == 101
    assert {each.metrics["flagged"].value for each in refunds} == {1}
    assert sum(each.traces for each in topics if "password" in each.name) == 100
    assert not any(each.uncovered or each.missing_from_dataset for each in topics)
