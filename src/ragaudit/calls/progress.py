"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import asyncio
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

_LOG_EVERY_S = 30


@dataclass
class Progress:
    label: str
    total: int
    note: Callable[[], str] | None
    done: int = 0
    errors: int = 0
    started: float = field(default_factory=monotonic)

    def __str__(self) -> str:
        rate = self.done / (monotonic() - self.started)
        note = f", {self.note()}" if self.note else ""
        return f"{self.done:,}/{self.total:,}, {rate:,.1f} a second, {self.errors:,} errors{note}"

    async def show(self) -> None:
        """Until cancelled."""
        while not sys.stderr.isatty():
            await asyncio.sleep(_LOG_EVERY_S)
            print(f"{self.label}: {self}", file=sys.stderr, flush=True)
        await asyncio.sleep(0.3)
        from rich import progress as bars
        from rich.console import Console

        text = bars.TextColumn("{task.description}", markup=False)
        label = bars.TextColumn(self.label, markup=False)
        columns = (label, bars.BarColumn(20), bars.TimeRemainingColumn(), text)
        with bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task("", total=self.total)
            while True:
                bar.update(task, completed=self.done, description=str(self), refresh=True)
                await asyncio.sleep(0.25)
