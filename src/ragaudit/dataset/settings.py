"""The `dataset` section of params.yaml."""

from ragaudit.settings import Settings


class DatasetSettings(Settings):
    pass
