"""Giving a run a name of one's own."""

from contextlib import suppress

from ragaudit.core.errors import RagauditError, quoted
from ragaudit.experiments.kept import RunName, keep_for_good, name_events
from ragaudit.experiments.listing import ListedRun
from ragaudit.experiments.pairing import find_run
from ragaudit.storage.events import Author

LONGEST_NAME = 60


def name_run(listed: ListedRun, name: str, author: Author) -> None:
    """A named run is kept for good. An empty name takes the last one back."""
    project, name = listed.run.experiment.project, " ".join(name.split())
    if len(name) > LONGEST_NAME or ":" in name or not name.isprintable():
        raise RagauditError(
            f"{quoted(name)} cannot name a run. Use up to {LONGEST_NAME} printable characters, and no colon."
        )
    other = None
    with suppress(RagauditError):
        other = find_run(project, name) if name else None
    # The name of a variant or a revision goes on to mean whatever that holds next.
    if other and (other.id != listed.id or name != listed.label or name == other.variant):
        raise RagauditError(f"{quoted(name)} already stands for a run. Choose another name.")
    name_events(project).append(RunName(run=listed.id, name=name, author=author))
    if name:
        keep_for_good(listed.run, listed.started)
