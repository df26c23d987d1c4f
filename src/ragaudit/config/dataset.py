"""The `dataset` section of params.yaml."""

from typing import Annotated

from pydantic import ConfigDict, Field, field_validator

from ragaudit.config.models import ModelSettings
from ragaudit.config.parsing import Settings

Shares = dict[str, float]

UNANSWERABLE_TYPES = ("missing_detail", "out_of_corpus", "false_premise")
# Not in the default plan: follow-ups are drafted only for a system that holds conversations.
TURN, FIRST, FOLLOW_UP = "turn", "first", "follow_up"
DEFAULT_PLAN: dict[str, Shares] = {
    "question_type": {
        "factual": 0.35,
        "procedure": 0.10,
        "cause": 0.15,
        "comparison": 0.10,
        "multi_document": 0.12,
        **dict.fromkeys(UNANSWERABLE_TYPES, 0.06),
    },
    "complexity": {"single_span": 0.55, "multi_span": 0.30, "inference": 0.15},
    "phrasing": {"paraphrased": 0.75, "close": 0.25},
    "evidence_location": {"narrative": 0.60, "table": 0.20, "conclusions": 0.20},
    "chunk_boundary": {"inside": 0.90, "crosses": 0.10},
}


class DraftSettings(ModelSettings):
    count: int = Field(50, ge=0, le=10_000)


class SplitSettings(Settings):
    dev_share: float = Field(0.7, gt=0, le=1)
    seed: int = 0


class ClosedBookSettings(ModelSettings):
    enabled: bool = True
    recorded: str | None = None


class DatasetSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    plan: dict[str, dict[str, Annotated[float, Field(ge=0)]] | None] = Field(default_factory=dict)
    draft: DraftSettings = DraftSettings()
    split: SplitSettings = SplitSettings()
    closed_book: ClosedBookSettings = ClosedBookSettings()

    @field_validator("plan")
    @classmethod
    def _shares_add_up(cls, plan: dict[str, Shares | None]) -> dict[str, Shares | None]:
        for name, shares in plan.items():
            total = sum((shares or {}).values())
            if shares and not (abs(total - 1) <= 0.02 or abs(total - 100) <= 2):
                raise ValueError(
                    f"the shares of {name} add up to {total:g}. Make them add up to 1, or to 100."
                )
        return plan

    @property
    def targets(self) -> dict[str, Shares]:
        """The method's dimensions with the user's laid over them. A dimension set to null is dropped."""
        return {
            name: {value: share / sum(shares.values()) for value, share in shares.items()}
            for name, shares in (DEFAULT_PLAN | self.plan).items()
            if shares
        }
