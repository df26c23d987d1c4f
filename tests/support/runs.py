"""Invented scores, stored as the score stage stores them."""

from ragaudit.evaluators.metrics import write_results
from ragaudit.experiments.results import workspace
from ragaudit.files import write_json, write_jsonl
from ragaudit.project import manifest_file, traces_file
from ragaudit.records import Score, Verdict

_RESULTS = {True: "pass", False: "fail"}


def score(case, result=True, *, by="model", judge="correctness", **fields):
    verdict = Verdict(result=_RESULTS.get(result, result), reason="", by=by)
    known = {"case_id": f"q{case}", "question": "?", "case_hash": "h", "verdicts": {judge: verdict}}
    return Score(**known | fields)


def scores(results, **fields):
    """A case for each result: True, False, "error" or "skip"."""
    return [score(case, result, **fields) for case, result in enumerate(results)]


def store_run(project, variant, scored, *, fingerprint="one", config=None, traces=()):
    manifest = {"config": config or {}, "components": {}, "corpus_sha256": "c", "dataset_sha256": "d"}
    write_json(project.root / manifest_file(variant), manifest)
    write_jsonl(project.root / traces_file(variant), (trace.to_json() for trace in traces))
    pin = {"fingerprint": fingerprint, "by": "model", "model": "a judge", "same_family": False}
    write_results(project, variant, scored, dict.fromkeys(scored[0].verdicts, pin), {})
    return workspace(project).run(variant)
