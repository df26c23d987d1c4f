"""One cap on what all models may spend, over a whole `dvc repro` or a whole command."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ragaudit.config.models import Caps
from ragaudit.config.params import load_config
from ragaudit.config.parsing import Settings
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import digest, read_json, write_json
from ragaudit.models.spend import dollars
from ragaudit.storage.project import Project

_GO_ON = "Every reply so far is stored: run it again to go on with a fresh allowance, or raise {}."
_ALLOWANCE = "RAGAUDIT_ALLOWANCE"


class CapReached(RagauditError):
    """No fault of what was being asked, and the end of all asking."""


class Budget:
    """A call reserves the most that it could cost before it is sent, so the cap holds at any concurrency."""

    def __init__(self, caps: Caps, ledger: Path | None = None) -> None:
        self.caps = caps
        self._ledger = ledger
        earlier = read_json(ledger) if ledger and ledger.exists() else {}
        self.calls: int = earlier.get("calls", 0)
        self.cost_usd: float = earlier.get("cost_usd", 0)
        self._reserved: list[float] = []

    def reserve(self, most: float, expected: float) -> bool:
        """False when there is no room until a call in flight is settled. Raises when there never will be.

        `expected` is less than `most` where the cost is known only from replies. Near the cap, such calls
        go one at a time for as long as `expected` fits.
        """
        if self.caps.max_calls is not None and self.calls >= self.caps.max_calls:
            raise CapReached(
                f"Stopped at the cap of {counted(self.caps.max_calls, 'call')}. "
                f"{_GO_ON.format('judge.max_calls')}"
            )
        cap = self.caps.max_cost_usd
        if most and cap is not None and self.cost_usd + sum(self._reserved) + most > cap:
            if self._reserved:
                return False
            if round(self.cost_usd + expected, 12) > cap:
                advice = _GO_ON if expected <= cap else "Raise {}, or lower max_tokens."
                raise CapReached(
                    f"Stopped at the cost cap of {dollars(cap)}: {dollars(self.cost_usd)} is spent and the "
                    f"next call could cost {dollars(expected)}. {advice.format('judge.max_cost_usd')}"
                )
        self.calls += 1
        self._reserved.append(most)
        return True

    def settle(self, most: float, cost_usd: float) -> None:
        self._reserved.remove(most)
        self.cost_usd += cost_usd

    def save(self) -> None:
        """Hand what is spent on to the next stage."""
        if self._ledger:
            write_json(self._ledger, {"calls": self.calls, "cost_usd": self.cost_usd})


def _ledger(project: Project) -> Path:
    # Keyed on the root, so that experiments which run side by side have an allowance each.
    return project.local / "budgets" / f"{digest(str(project.root))[:16]}.json"


def start_budget(project: Project) -> None:
    """Begin a `dvc repro` with nothing spent."""
    _ledger(project).unlink(missing_ok=True)


def project_budget(project: Project, caps: Caps | None = None) -> Budget:
    """The budget that every model in this process shares, and within `dvc repro` every stage."""
    if allowance := os.environ.get(_ALLOWANCE):
        return _within(allowance)
    caps = caps or load_config(project).judge
    # It matters whether the user set a cap, or only has the default.
    given = caps.model_dump(include=set(Caps.model_fields), exclude_unset=True)
    return _shared(project, **given)


@cache
def _shared(project: Project, **given: float | None) -> Budget:
    ledger = _ledger(project) if "DVC_STAGE" in os.environ else None
    return Budget(Caps.model_validate(given), ledger)


class _Allowance(Settings):
    caps: Caps
    ledger: Path


@cache
def _within(allowance: str) -> Budget:
    given = _Allowance.model_validate_json(allowance)
    return Budget(given.caps, given.ledger)


@contextmanager
def one_allowance(project: Project, caps: Caps) -> Iterator[Callable[[], Budget]]:
    """One cap for this process and then for the experiments that it starts. Yields what reads the total."""
    given = Caps(**caps.model_dump(include=set(Caps.model_fields), exclude_unset=True))
    ledger = project.local / "budgets" / f"{os.urandom(8).hex()}.json"
    os.environ[_ALLOWANCE] = _Allowance(caps=given, ledger=ledger).model_dump_json(exclude_unset=True)
    try:
        yield lambda: Budget(given, ledger)
    finally:
        del os.environ[_ALLOWANCE]
        ledger.unlink(missing_ok=True)
