"""The instrument's end of the Modbus links. The only module that uses pymodbus as a server."""

import asyncio
import logging
import struct
from collections.abc import Callable
from typing import Any

from pymodbus import FramerType
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException
from pymodbus.server import ModbusSerialServer, ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from dgamon.core.errors import InputError
from dgamon.drivers.addresses import address_of
from dgamon.drivers.links.points import Bank
from dgamon.drivers.links.settings import OFFER_REGISTERS, SIGNATURE, LinkSettings, Profile, host_and_port
from dgamon.drivers.rtu import READ_BITS
from dgamon.simulators.instrument import Instrument
from dgamon.simulators.ppm_monitor import PpmMonitor

BANKS: dict[int, Bank] = {1: "coil", 2: "discrete", 3: "holding", 4: "input"}  # by function
Written = list[int] | list[bool] | None

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


def serve_modbus(
    devices: list[SimDevice],
    settings: LinkSettings,
    ready: Callable[[str], None],
    done: Callable[[], bool],
) -> None:
    async def serve() -> None:
        asyncio.get_running_loop().set_exception_handler(_pass_over_garbage)
        server: ModbusTcpServer | ModbusSerialServer
        if settings.on_network:
            framer = FramerType.SOCKET if settings.link == "modbus-tcp" else FramerType.RTU
            server = ModbusTcpServer(devices, framer=framer, address=host_and_port(settings.address))
        else:
            server = ModbusSerialServer(
                devices,
                port=settings.address,
                baudrate=settings.baud,
                parity=settings.parity,
                stopbits=settings.stop_bits,
                ignore_missing_devices=True,  # on a shared line, a unit must keep silent for the others
            )
        if not await server.listen():
            raise InputError(t"cannot listen on {settings.address}; is it there, and free?")
        transport: Any = server.transport
        ready(address_of(transport.sockets[0]) if settings.on_network else settings.address)
        while not done():
            await asyncio.sleep(0.05)
        await server.shutdown()

    asyncio.run(serve())


def _pass_over_garbage(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """On a malformed request pymodbus closes the connection, which is right, with a traceback."""
    if not isinstance(context.get("exception"), ModbusException):
        loop.default_exception_handler(context)


def ppm_device(monitor: PpmMonitor, unit: int) -> SimDevice:
    async def action(
        function: int, first: int, address: int, count: int, registers: list[int], written: Written
    ) -> ExcCodes | None:
        command = monitor.profile.measure
        if function in READ_BITS:  # the library takes 16 bits from each register that it offers here
            bits = [monitor.read(BANKS[function], address + i, 1) for i in range(16 * count)]
            if bits[0] is None:
                return ExcCodes.ILLEGAL_ADDRESS
            number = sum(bit[0] << i for i, bit in enumerate(bits) if bit)
            for i in range(count):
                registers[address - first + i] = number >> 16 * i & 0xFFFF
        elif function in BANKS:
            words = monitor.read(BANKS[function], address, count)
            if words is None:
                return ExcCodes.ILLEGAL_ADDRESS
            registers[address - first : address - first + count] = words
        elif not command or (function, address) != (command.function, command.address):
            return ExcCodes.ILLEGAL_ADDRESS
        elif written:
            monitor.measure_now(written[0])
        return None

    ends = [address + size for _, address, size in monitor.profile.blocks()]
    end = max(*ends, monitor.profile.measure.address + 1 if monitor.profile.measure else 0)
    return SimDevice(unit, [SimData(0, count=end, datatype=DataType.REGISTERS)], action=action)


def mailbox_device(instrument: Instrument, unit: int, profile: Profile) -> SimDevice:
    cursor = 0

    async def action(
        function: int, first: int, address: int, count: int, registers: list[int], written: Written
    ) -> ExcCodes | None:
        nonlocal cursor
        if written is not None:
            if len(written) != 2 or address not in (profile.cursor, profile.acknowledge, profile.measure):
                return ExcCodes.ILLEGAL_ADDRESS
            (value,) = profile.values(list(written))
            if address == profile.cursor:
                cursor = value
            else:
                (instrument.acknowledge if address == profile.acknowledge else instrument.measure_now)(value)
            return None
        if function != (3 if profile.read_from == "holding" else 4):
            return ExcCodes.ILLEGAL_FUNCTION
        if address == profile.offer:
            words = profile.words(SIGNATURE, *instrument.offer())
        elif address == profile.window:
            tag, offset, data = instrument.read(cursor, profile.chunk_bytes)
            padded = data.ljust(profile.chunk_bytes, b"\0")
            words = [*profile.words(tag, offset), *struct.unpack(f">{len(padded) // 2}H", padded)]
        else:
            return ExcCodes.ILLEGAL_ADDRESS
        registers[address - first : address - first + len(words)] = words
        return None

    blocks = [(profile.offer, OFFER_REGISTERS), (profile.window, profile.window_registers)]
    blocks += [(address, 2) for address in (profile.cursor, profile.acknowledge, profile.measure)]
    low, high = min(address for address, _ in blocks), max(address + count for address, count in blocks)
    return SimDevice(unit, [SimData(low, count=high - low, datatype=DataType.REGISTERS)], action=action)
