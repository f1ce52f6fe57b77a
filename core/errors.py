"""The one error that users are meant to read."""

from string.templatelib import Template

from dgamon.core.messages import Message, Plain, Words, tr


class InputError(Exception):
    """A file, setting or argument cannot be used. Give it a Message if it may end in the store."""

    def __init__(self, said: Words) -> None:
        super().__init__(tr(said) if isinstance(said, Template) else said)


def message_of(error: BaseException) -> Message:
    said = error.args[0] if error.args else None
    return said if isinstance(said, Message) else Plain.TEXT(text=str(error) or repr(error))
