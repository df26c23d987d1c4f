"""The `validation` section of params.yaml."""

from ragaudit.settings import Settings


class ValidationSettings(Settings):
    pass
