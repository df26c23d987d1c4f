"""The `validation` section of params.yaml."""

from pydantic import Field

from ragaudit.config.parsing import Settings


class ValidationSettings(Settings):
    """What a judge must show on judge-test to count as validated."""

    min_passes: int = Field(25, gt=0)
    min_fails: int = Field(25, gt=0)
    min_tpr: float = Field(0.8, ge=0, le=1)
    min_tnr: float = Field(0.8, ge=0, le=1)
    min_decided: float = Field(0.5, ge=0, le=1)
