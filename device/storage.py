"""The storage budget."""

from dgamon.core.method import Table


class StorageSettings(Table, frozen=True):
    pass
