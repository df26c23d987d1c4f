"""Taking back a note or a label is an event too, which names the one that it undoes."""

from ragaudit.events import EventLog
from ragaudit.files import Json


def live_events(log: EventLog) -> list[Json]:
    """The events that have not been undone."""
    events = log.read()
    undone = {event["undo"] for event in events if "undo" in event}
    return [event for event in events if "undo" not in event and event["id"] not in undone]
