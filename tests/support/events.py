from ragaudit.storage.events import Event


class Remark(Event):
    """A kind of event that no stage reads."""

    folder = "remarks"

    text: str
