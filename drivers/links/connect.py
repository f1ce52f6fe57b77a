"""Opening whichever link the settings name."""

from dgamon.drivers.links.framed import SerialMailbox
from dgamon.drivers.links.mailbox import Mailbox
from dgamon.drivers.links.settings import LinkSettings, Profile


def connect(settings: LinkSettings, profile: Profile) -> Mailbox:
    if settings.link == "serial":
        return SerialMailbox(settings)
    from dgamon.drivers.links.modbus import ModbusMailbox  # pymodbus costs memory that a serial site can keep

    return ModbusMailbox(settings, profile)
