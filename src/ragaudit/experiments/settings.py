"""The `gate` section of params.yaml."""

from ragaudit.settings import Settings


class GateSettings(Settings):
    pass
