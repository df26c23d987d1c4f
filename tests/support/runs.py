"""Invented scores, stored as the score stage stores them."""

from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Score, Verdict
from ragaudit.evaluators.protocol import JudgePin
from ragaudit.evaluators.totals import Totals
from ragaudit.experiments.results import workspace
from ragaudit.experiments.scoring import Scoring, write_results
from ragaudit.models.spend import Spend
from ragaudit.storage.project import manifest_file, traces_file
from ragaudit.systems.manifest import Manifest, Release

_RESULTS = {True: "pass", False: "fail"}


def score(case, result=True, *, by="model", judge="correctness", **fields):
    verdict = Verdict(result=_RESULTS.get(result, result), reason="", by=by)
    known = {"case_id": f"q{case}", "question": "?", "case_hash": "h", "verdicts": {judge: verdict}}
    return Score(**known | fields)


def scores(results, **fields):
    """A case for each result: True, False, "error" or "skip"."""
    return [score(case, result, **fields) for case, result in enumerate(results)]


def store_run(project, variant, scored, *, fingerprint="one", config=None, traces=()):
    manifest = Manifest(
        **dict.fromkeys(("run_id", "variant", "started_at", "config_hash"), variant),
        **dict.fromkeys(("git_commit", "answered_at", "tokens", "cost_usd")),
        **dict.fromkeys(("cases", "traces"), len(scored)),
        ragaudit=Release(version="0", code="0"),
        config=config or {},
        components={},
        corpus_sha256="c",
        dataset_sha256="d",
        cases_without_trace=0,
        errors=0,
    )
    manifest.save(project.root / manifest_file(variant))
    write_jsonl(project.root / traces_file(variant), (trace.to_json() for trace in traces))
    pin = JudgePin(fingerprint=fingerprint, by="model", model="a judge")
    judges, failures = dict.fromkeys(scored[0].verdicts, pin), Totals.of(scored).findings().failures
    scoring = Scoring(manifest=manifest, traces=len(scored), judges=judges, spend=Spend(), failures=failures)
    write_results(project, variant, scored, scoring)
    return workspace(project).run(variant)
