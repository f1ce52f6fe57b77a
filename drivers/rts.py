"""RS-485 ports that RTS switches between sending and listening."""

from typing import TYPE_CHECKING, Literal

from dgamon.core.messages.links import Links

if TYPE_CHECKING:
    from serial import Serial

Rts = Literal["high", "low"]  # while sending


def switch_by_rts(port: Serial, level: Rts | None) -> None:
    """The kernel does it: a Python thread can be too late for the reply. Closes the port if it cannot."""
    if level:
        from serial.rs485 import RS485Settings

        try:
            port.rs485_mode = RS485Settings(level == "high", level == "low")
        except ValueError:
            port.close()
            raise ValueError(Links.NO_RS485()) from None
