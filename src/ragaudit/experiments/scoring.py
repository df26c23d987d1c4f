"""How a run was scored, and storing its results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from ragaudit.core.files import Json, digest, file_digest, write_json, write_jsonl
from ragaudit.core.records import Score
from ragaudit.core.stored import added
from ragaudit.evaluators.metrics import measure
from ragaudit.evaluators.protocol import JudgePin
from ragaudit.evaluators.totals import Findings, Totals
from ragaudit.models.spend import Spend
from ragaudit.storage.project import Project, metrics_file, scores_file, scoring_file, traces_file
from ragaudit.systems.manifest import Manifest

if TYPE_CHECKING:
    from ragaudit.evaluators.panel import Panel


def _version_for_each_judge(record: Json) -> Json:
    version = record["spend"].get("version")
    asked = [name for name, pin in record["judges"].items() if pin["model"] and version]
    return record | {"model_versions": dict.fromkeys(asked, version)}


class Scoring(Findings):
    upgrades = (_version_for_each_judge,)

    # A copy, so that these scores keep their own manifest when a later run stops half-way.
    manifest: Manifest
    # Finds the traces in DVC's cache.
    traces_md5: str | None = None
    # Of the scores without their timings, which differ whenever a question is asked again.
    scores_digest: str | None = added(None)
    judges: dict[str, JudgePin]
    # A hosted name is an alias. By judge, the version that answered to it.
    model_versions: dict[str, str] = {}
    spend: Spend
    model_errors: int = 0

    @classmethod
    def of(cls, manifest: Manifest, scores: Sequence[Score], panel: "Panel") -> Self:
        verdicts = (each for score in scores for each in score.verdicts.values())
        return cls(
            **dict(Totals.of(scores).findings()),
            manifest=manifest,
            judges=panel.pins(),
            model_versions=panel.model_versions,
            spend=panel.spend,
            model_errors=sum(each.result == "error" and each.by == "model" for each in verdicts),
        )


def write_results(project: Project, variant: str, scores: Sequence[Score], scoring: Scoring) -> None:
    metrics = {name: metric.to_json() for name, metric in measure(scores).items()}
    for name in metrics.keys() & scoring.judges.keys():
        metrics[name]["judged_by"] = scoring.judges[name].judged_by
    records = [score.to_json() for score in scores]
    write_jsonl(project.root / scores_file(variant), records, Score.upgrades)
    untimed = digest([each | {"latency_s": None, "first_token_s": None} for each in records])
    md5 = file_digest(project.root / traces_file(variant), "md5")
    scoring.model_copy(update={"traces_md5": md5, "scores_digest": untimed}).save(
        project.root / scoring_file(variant)
    )
    write_json(project.root / metrics_file(variant), metrics)
