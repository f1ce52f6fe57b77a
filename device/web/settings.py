"""The [web] table of the settings."""

from dgamon.core.method import Table


class WebSettings(Table, frozen=True):
    pass
