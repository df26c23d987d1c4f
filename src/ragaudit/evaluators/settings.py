"""The `judge` section of params.yaml."""

from pydantic import Field

from ragaudit.models.settings import Caps, ModelSettings


class JudgeSettings(ModelSettings, Caps):
    """The judges' model, and the caps on what all models together may spend."""

    max_error_rate: float = Field(0, ge=0, le=1)
