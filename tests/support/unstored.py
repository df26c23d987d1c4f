"""A run that is only its scores, and scores that know what their judges saw."""

from dataclasses import dataclass, field

from ragaudit.core.records import Score, Trace, Verdict
from ragaudit.evaluators.failures import first_failure
from ragaudit.evaluators.protocol import JudgePin

_RESULTS = {True: "pass", False: "fail", None: "undecided"}


@dataclass
class Unstored:
    scores: list[Score]
    name: str = "run"
    cases_without_trace: int = 0
    model_versions: dict[str, str] = field(default_factory=dict)

    @property
    def judges(self):
        return dict.fromkeys(self.scores[0].verdicts, JudgePin(fingerprint="one", by="rule"))

    def measured_by(self, metric):
        return "offline rule"

    def is_validated(self, judge):
        return False


def judged(case, results, answer=None, leaning=None, **fields):
    """`results` is correctness, or results by judge: True, False, None for undecided, "skip" or "error".

    Scores with the same `answer` have the same content. By default it differs whenever the results do.
    """
    results = results if isinstance(results, dict) else {"correctness": results}
    verdicts = {
        judge: Verdict(result=_RESULTS.get(each, each), reason="", by="rule", leaning=leaning)
        for judge, each in results.items()
    }
    asked = Trace(
        question="?", answer="", answerable=fields.get("answerable", True), error=fields.get("error")
    )
    known = {
        "case_id": f"q{case}",
        "question": "?",
        "case_hash": "h",
        "verdicts": verdicts,
        "contents": {j: f"{case} {answer or (results, fields)}" for j in results if results[j] != "skip"},
        "failure": first_failure(asked, fields.get("retrieval"), verdicts, False),
    }
    return Score(**known | fields)


def all_judged(results, **fields):
    return [judged(case, each, **fields) for case, each in enumerate(results)]
