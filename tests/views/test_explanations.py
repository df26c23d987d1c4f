from ragaudit.core.bundle import BUNDLE
from ragaudit.evaluators.metrics import EXACT, higher_is_better
from ragaudit.views.explanations import explain


def test_every_metric_that_ships_has_its_own_sentence():
    judges = [
        path.stem for folder in ("data", "template") for path in (BUNDLE / folder).glob("judges/*.yaml")
    ]
    assert len(judges) >= 7
    for metric in (*EXACT, *judges):
        assert "judge passed" not in explain(metric), metric
        assert ("Lower is better" in explain(metric)) != higher_is_better(metric), metric
    assert explain("polite") == "The share of answers that the polite judge passed."
