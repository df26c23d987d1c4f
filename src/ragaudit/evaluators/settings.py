"""The `judge` section of params.yaml."""

from pydantic import Field

from ragaudit.errors import RagauditError
from ragaudit.models.settings import Caps, ModelSettings
from ragaudit.terminal import plain


class JudgeSettings(ModelSettings, Caps):
    """The judges' model, and the caps on what all models together may spend."""

    max_error_rate: float = Field(0, ge=0, le=1)

    def check_errors(self, errors: int, verdicts: int, reasons: list[str]) -> None:
        if errors > self.max_error_rate * verdicts:
            raise RagauditError(
                f"{errors:,} of {verdicts:,} verdicts are errors. The first: {plain(reasons[0])}\n"
                "A model's other replies are stored, so the next run asks only for what is missing. "
                "To go on without these, set judge.max_error_rate in params.yaml."
            )
