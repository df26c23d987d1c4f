"""The `judge` section of params.yaml."""

from pydantic import Field

from ragaudit.config.models import Caps, ModelSettings
from ragaudit.config.parsing import parse_settings
from ragaudit.core.errors import RagauditError, out_of
from ragaudit.core.terminal import plain

# These describe one model at one address, and would be wrong for another.
_OF_ONE_MODEL = {"digest", "version", "price", "context_window"}


class JudgeSettings(ModelSettings, Caps):
    """The judges' model, and the caps on what all models together may spend."""

    max_error_rate: float = Field(0, ge=0, le=1)

    def overridden(self, where: object, **options: object) -> "JudgeSettings":
        """With those options that are not None. A key is never carried over to another address."""
        given = {name: value for name, value in options.items() if value is not None}
        changed = {
            name for name in ("model", "base_url") if given.get(name) not in (None, getattr(self, name))
        }
        dropped = (_OF_ONE_MODEL if changed else set()) | (
            {"api_key_env"} if "base_url" in changed else set()
        )
        kept = self.model_dump(exclude=dropped, exclude_unset=True)
        settings = parse_settings(JudgeSettings, kept | given, where)
        if "base_url" in given and settings.model is None:
            raise RagauditError(
                f"{where}: a base URL needs the name of the model at that address. Add the model."
            )
        return settings

    def check_errors(self, errors: int, verdicts: int, reasons: list[str]) -> None:
        if errors > self.max_error_rate * verdicts:
            raise RagauditError(
                f"{out_of(errors, verdicts, 'verdict', 'is an error', 'are errors')}. "
                f"The first: {plain(reasons[0])}\n"
                "A model's other replies are stored, so the next run asks only for what is missing. "
                "To go on without these, set judge.max_error_rate in params.yaml."
            )
