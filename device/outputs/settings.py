"""The [outputs] table of the settings."""

from dgamon.core.method import Table


class OutputSettings(Table, frozen=True):
    pass
