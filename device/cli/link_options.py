"""Link settings from the command line."""

from typing import Any

import click
import msgspec

from dgamon.drivers.links.settings import LinkSettings


def link_settings(**given: Any) -> LinkSettings:
    """Options that were left out, and so are None, take the defaults of the settings file."""
    try:
        return msgspec.convert(
            {key: value for key, value in given.items() if value is not None}, LinkSettings
        )
    except msgspec.ValidationError as error:
        raise click.UsageError(str(error).replace("$.", "--").replace("_", "-")) from error
