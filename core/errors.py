"""The one error that users are meant to read."""


class InputError(Exception):
    """A file, setting or argument cannot be used. The message names the cause."""
