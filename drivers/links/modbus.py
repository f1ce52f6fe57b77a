"""The Modbus RTU and TCP links. The only module that uses pymodbus as a client."""

import logging
import struct
import time
from collections.abc import Callable

from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ConnectionException, ModbusException
from pymodbus.pdu import ModbusPdu

from dgamon.drivers.links.framed import open_port
from dgamon.drivers.links.mailbox import PORT_ERRORS, BadReplyError, Chunk, LinkError, Offer, RefusalError
from dgamon.drivers.links.points import Bank
from dgamon.drivers.links.settings import (
    CHUNK_HEAD_REGISTERS,
    OFFER_REGISTERS,
    SIGNATURE,
    LinkSettings,
    Profile,
    host_and_port,
)

MAX_RTU_BYTES = 256
GATEWAY_CODES = (10, 11)  # a gateway's way to say that the unit is silent

# It logs every missed reply; the daemon reports each outage once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class _SerialClient(ModbusSerialClient):
    def recv(self, size: int | None) -> bytes:
        """Up to the silence that ends a frame.

        The library's own polls a silent port a thousand times a second, and times that by the wall
        clock: were the clock set back an hour meanwhile, it would wait for that hour.
        """
        assert self.socket
        data = more = self.socket.read(1)
        while more and len(data) < 2 * MAX_RTU_BYTES:
            time.sleep(self._recv_interval)
            data += (more := self.socket.read(self.socket.in_waiting))
        return data


class Bus:
    """One unit's registers. A request is made once; what to repeat is the caller's choice."""

    def __init__(self, settings: LinkSettings, most_registers: int) -> None:
        self._settings = settings
        self._client: ModbusSerialClient | ModbusTcpClient
        wait_s = settings.wait_s(2 * most_registers + 20)
        # retries=0: with retries, one late reply answers the next request and shifts all that follow.
        if settings.link == "modbus-tcp":
            host, port = host_and_port(settings.address)
            self._client = ModbusTcpClient(host, port=port, timeout=wait_s, retries=0)
            if not self._client.connect():
                self._client.close()
                raise LinkError(f"cannot connect to {settings.address}")
        else:
            self._client = _SerialClient(
                settings.address,
                baudrate=settings.baud,
                handle_local_echo=settings.echo,
                timeout=wait_s,
                retries=0,
            )
            self._client.socket = open_port(settings, wait_s)  # its own connect() hides why it failed

    def read(self, bank: Bank, address: int, count: int) -> list[int]:
        read = self._client.read_holding_registers if bank == "holding" else self._client.read_input_registers
        words = self._ask(
            address, lambda: read(address, count=count, device_id=self._settings.unit)
        ).registers
        if len(words) != count:  # pymodbus lets this pass
            raise self._bad_reply(f"asked for {count} registers, got {len(words)}")
        return list(words)

    def write(self, address: int, words: list[int], function: int = 16) -> None:
        client, unit = self._client, self._settings.unit
        request = {
            5: lambda: client.write_coil(address, bool(words[0]), device_id=unit),
            6: lambda: client.write_register(address, words[0], device_id=unit),
            16: lambda: client.write_registers(address, words, device_id=unit),
        }[function]
        reply = self._ask(address, request)
        if (reply.function_code, reply.address) != (function, address):
            raise self._bad_reply(f"the write to register {address} got another request's answer")

    def close(self) -> None:
        self._client.close()

    def _ask(self, address: int, request: Callable[[], ModbusPdu]) -> ModbusPdu:
        silence = f"no answer from unit {self._settings.unit} on {self._settings.address}"
        try:
            reply = request()
        except (ConnectionException, *PORT_ERRORS) as error:
            raise LinkError(f"the connection to {self._settings.address} was lost") from error
        except ModbusException as error:
            raise self._bad_reply(silence) from error
        if reply.isError():
            if (code := getattr(reply, "exception_code", "?")) in GATEWAY_CODES:
                raise self._bad_reply(silence)
            raise RefusalError(
                f"register {address} was refused with exception {code}; check the unit and profile"
            )
        return reply

    def _bad_reply(self, message: str) -> BadReplyError:
        # Let a late reply land: pymodbus empties the port before it sends again.
        time.sleep(self._settings.timeout_s / 4)
        return BadReplyError(message)


class ModbusMailbox:
    def __init__(self, settings: LinkSettings, profile: Profile) -> None:
        self._bus, self._profile = Bus(settings, profile.window_registers), profile

    def offer(self) -> Offer:
        profile = self._profile
        signature, tag, size = profile.values(
            self._bus.read(profile.read_from, profile.offer, OFFER_REGISTERS)
        )
        if signature != SIGNATURE:
            raise BadReplyError(
                f"register {profile.offer} holds {signature:#010x}, not {SIGNATURE:#010x}; "
                "check the profile's addresses and word order"
            )
        return Offer(tag, size)

    def read(self, offset: int) -> Chunk:
        profile = self._profile
        self._bus.write(profile.cursor, profile.words(offset))
        words = self._bus.read(profile.read_from, profile.window, profile.window_registers)
        tag, offset = profile.values(words[:CHUNK_HEAD_REGISTERS])
        data = words[CHUNK_HEAD_REGISTERS:]
        return Chunk(tag, offset, struct.pack(f">{len(data)}H", *data))

    def acknowledge(self, tag: int) -> None:
        self._bus.write(self._profile.acknowledge, self._profile.words(tag))

    def measure_now(self, tank: int) -> None:
        self._bus.write(self._profile.measure, self._profile.words(tank))

    def close(self) -> None:
        self._bus.close()
