"""Verdicts too plain to pay a model for. What is not certain is left to the model."""

from collections.abc import Iterator, Sequence

from ragaudit.core.records import Trace
from ragaudit.evaluators.protocol import Job, Judged
from ragaudit.evaluators.versions import VERSIONS

# The built-in judges that it can answer for, as long as their rubrics are unedited.
CERTAIN_JUDGES = ("correctness", "unnecessary_refusal")


class CertainRules:
    def identity(self, judge: str) -> object:
        return {"certain": VERSIONS["certain"]}

    def evaluate(self, jobs: Sequence[Job]) -> Iterator[Judged]:
        for trace, names in jobs:
            wanted = [name for name in names if name in CERTAIN_JUDGES]
            yield _certain(trace, wanted) if wanted and trace.accepted_answers else Judged({})


def _certain(trace: Trace, names: list[str]) -> Judged:
    # Imported here, so that a run with other judges never loads the rules.
    from ragaudit.evaluators.rules.follow_ups import with_earlier_words
    from ragaudit.evaluators.rules.plain import plain_verdicts

    verdicts, declines = plain_verdicts(trace)
    for reading in with_earlier_words(trace):
        still = {(name, each.result) for name, each in plain_verdicts(reading).verdicts.items()}
        verdicts = {name: each for name, each in verdicts.items() if (name, each.result) in still}
    return Judged({name: verdicts[name] for name in names if name in verdicts}, declines)
