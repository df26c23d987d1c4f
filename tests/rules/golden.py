"""The verdicts that each version of a built-in rule gave on a fixed set of traces.

After raising a version in evaluators/versions.py, record it: python -m tests.rules.golden
"""

import json
from pathlib import Path

from ragaudit.core.records import Trace
from ragaudit.evaluators.certain import CERTAIN_JUDGES, CertainRules
from ragaudit.evaluators.exact import DEFAULT_REFUSAL, ExactChecks
from ragaudit.evaluators.judges import BUILT_IN, load_judges
from ragaudit.evaluators.offline import OfflineRules
from ragaudit.evaluators.protocol import Job
from ragaudit.evaluators.versions import VERSIONS

HERE = Path(__file__).parent
GOLDEN = HERE / "golden_verdicts.json"


def traces():
    """Each stored trace as it is, and with what the exact checks look for."""
    for number, trace in enumerate(Trace.load_lines(HERE / "golden_traces.jsonl")):
        yield trace
        for answer in (DEFAULT_REFUSAL, f"'{DEFAULT_REFUSAL.lower()}.'", " ") if number % 5 == 0 else ():
            for retrieved in (trace.retrieved, (trace.retrieved or [])[1:], [], None):
                yield trace.model_copy(update={"answer": answer, "retrieved": retrieved})
        for change in (
            ({"retrieved": []}, {"error": "down"}, {"context_cut": True}) if number % 5 == 1 else ()
        ):
            yield trace.model_copy(update=change)


def verdicts():
    """By rule, the first letter of each result, and "-" where it is left to the judge."""
    jobs = [Job(trace, list(BUILT_IN)) for trace in traces()]
    exact = list(ExactChecks(load_judges(None), DEFAULT_REFUSAL).evaluate(jobs))
    rules = list(OfflineRules(DEFAULT_REFUSAL).evaluate(jobs))
    certain = list(CertainRules().evaluate(jobs))

    cited = [
        Job(trace.model_copy(update={"answer": f"{trace.answer} [{1 + number % 2}]"}), ["citations"])
        for number, (trace, _) in enumerate(jobs[:300])
    ]

    def letters(rows, name):
        return "".join(row.verdicts[name].result[0] if name in row.verdicts else "-" for row in rows)

    return {
        "exact": "".join(letters(exact, name) for name in BUILT_IN),
        "citations": letters(list(OfflineRules(DEFAULT_REFUSAL).evaluate(cited)), "citations"),
        "certain": "".join(letters(certain, name) for name in CERTAIN_JUDGES),
    } | {name: letters(rules, name) for name in BUILT_IN}


if __name__ == "__main__":
    golden = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    for rule, results in verdicts().items():
        # A version that is recorded is never written again.
        golden.setdefault(rule, {}).setdefault(str(VERSIONS[rule]), results)
    GOLDEN.write_text(json.dumps(golden, indent=1) + "\n")
