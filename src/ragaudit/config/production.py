"""The `production` section of params.yaml."""

from datetime import UTC, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator

from ragaudit.config.parsing import Settings


class ProductionSettings(Settings):
    """Which logs the pipeline reads, how, and how much of them the judges see."""

    # Files and folders. Those that `ragaudit import` brought in need not be listed.
    logs: Annotated[list[str], BeforeValidator(lambda each: [each] if isinstance(each, str) else each)] = []
    columns: dict[str, str] = {}
    sheet: str | None = None
    # Where a day begins, and the zone of a time that names none.
    timezone: str = "UTC"
    judged_per_day: int = Field(200, ge=0)

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            name == "UTC" or ZoneInfo(name)
        except (LookupError, ValueError, OSError):
            raise ValueError(f"'{name}' is no time zone. Write it like Europe/Berlin or UTC.") from None
        return name

    @property
    def zone(self) -> tzinfo:
        return UTC if self.timezone == "UTC" else ZoneInfo(self.timezone)
