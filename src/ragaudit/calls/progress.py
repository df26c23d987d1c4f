"""Progress: a bar on a terminal or in a notebook, and otherwise a line in the log now and then."""

import asyncio
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from ragaudit.core.errors import counted

_LOG_EVERY_S = 30
_log = logging.getLogger(__name__)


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
        return f"{self.done:,}/{self.total:,}, {rate:,.1f} a second, {counted(self.errors, 'error')}{note}"

    async def show(self) -> None:
        """Until cancelled. Work that is over in a moment shows nothing."""
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            await asyncio.sleep(0.3)
            await self._draw()
        while True:
            await asyncio.sleep(_LOG_EVERY_S)
            _log.info("%s: %s", self.label, self)

    async def _draw(self) -> None:
        from rich import progress as bars
        from rich.console import Console

        text = bars.TextColumn("{task.description}", markup=False)
        label = bars.TextColumn(self.label, markup=False)
        columns = (label, bars.BarColumn(20), bars.TimeRemainingColumn(), text)
        bar = bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
        task = bar.add_task(str(self), total=self.total)

        async def keep_drawing(redraw: Callable[[], None]) -> None:
            try:
                while True:
                    bar.update(task, completed=self.done, description=str(self))
                    redraw()
                    await asyncio.sleep(0.25)
            finally:
                bar.update(task, completed=self.done, description=str(self))
                redraw()

        if bar.console.is_jupyter:
            # rich's own live display would need ipywidgets.
            from IPython.display import DisplayHandle

            output = DisplayHandle()  # type: ignore[no-untyped-call]
            output.display(bar)  # type: ignore[no-untyped-call]
            await keep_drawing(lambda: output.update(bar))  # type: ignore[no-untyped-call]
        elif bar.console.is_terminal:
            with bar:
                await keep_drawing(bar.refresh)
