import pytest

from ragaudit.config.gate import UsageLimits
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Score
from ragaudit.tuning.limits import broken_limit, read_limits


def scores(slow, of=40):
    blank = {"question": "", "case_hash": "", "verdicts": {}}
    return [Score(case_id=str(n), latency_s=3 if n < slow else 1, **blank) for n in range(of)]


@pytest.mark.parametrize(
    ("name", "by_chance", "clearly"), [("p95_latency_s", 4, 10), ("median_latency_s", 23, 32)]
)
def test_latency_disqualifies_early_only_when_it_is_clearly_over(name, by_chance, clearly):
    assert broken_limit(scores(by_chance), {name: 2}, all_cases=False) is None
    assert "over the limit of 2 s" in broken_limit(scores(by_chance), {name: 2}, all_cases=True)
    assert broken_limit(scores(clearly), {name: 2}, all_cases=False)
    assert broken_limit(scores(1), {name: 2}, all_cases=True) is None


def test_options_are_laid_over_the_gates_limits():
    gate = UsageLimits(p95_latency_s=5, mean_tokens=900)
    assert read_limits(gate, ["p95_latency_s=2"]) == {"p95_latency_s": 2, "mean_tokens": 900}
    with pytest.raises(RagauditError, match="Did you mean 'p95_latency_s'"):
        read_limits(gate, ["p95_latency=2"])
