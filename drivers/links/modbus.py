"""The Modbus RTU and TCP links. The only module that uses pymodbus as a client."""

import logging
import struct
import time
from collections.abc import Callable

from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.exceptions import ConnectionException, ModbusException
from pymodbus.pdu import ModbusPdu

from dgamon.drivers.links.framed import open_port
from dgamon.drivers.links.mailbox import PORT_ERRORS, BadReplyError, Chunk, LinkError, Offer
from dgamon.drivers.links.settings import (
    CHUNK_HEAD_REGISTERS,
    OFFER_REGISTERS,
    SIGNATURE,
    LinkSettings,
    Profile,
    host_and_port,
)

# It logs every missed reply; the daemon reports each outage once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class ModbusMailbox:
    def __init__(self, settings: LinkSettings, profile: Profile) -> None:
        self._settings, self._profile = settings, profile
        self._client: ModbusSerialClient | ModbusTcpClient
        wait_s = settings.wait_s(2 * profile.window_registers + 20)
        # retries=0: with retries, one late reply answers the next request and shifts all that follow.
        if settings.link == "modbus-tcp":
            host, port = host_and_port(settings.address)
            self._client = ModbusTcpClient(host, port=port, timeout=wait_s, retries=0)
            if not self._client.connect():
                self._client.close()
                raise LinkError(f"cannot connect to {settings.address}")
        else:
            self._client = ModbusSerialClient(
                settings.address,
                baudrate=settings.baud,
                handle_local_echo=settings.echo,
                timeout=wait_s,
                retries=0,
            )
            self._client.socket = open_port(settings, wait_s)  # its own connect() hides why it failed

    def offer(self) -> Offer:
        signature, tag, size = self._profile.values(self._read(self._profile.offer, OFFER_REGISTERS))
        if signature != SIGNATURE:
            raise BadReplyError(
                f"register {self._profile.offer} holds {signature:#010x}, not {SIGNATURE:#010x}; "
                "check the profile's addresses and word order"
            )
        return Offer(tag, size)

    def read(self, offset: int) -> Chunk:
        self._write(self._profile.cursor, offset)
        words = self._read(self._profile.window, self._profile.window_registers)
        tag, offset = self._profile.values(words[:CHUNK_HEAD_REGISTERS])
        data = words[CHUNK_HEAD_REGISTERS:]
        return Chunk(tag, offset, struct.pack(f">{len(data)}H", *data))

    def acknowledge(self, tag: int) -> None:
        self._write(self._profile.acknowledge, tag)

    def measure_now(self, tank: int) -> None:
        self._write(self._profile.measure, tank)

    def close(self) -> None:
        self._client.close()

    def _read(self, address: int, count: int) -> list[int]:
        holding = self._profile.read_from == "holding"
        read = self._client.read_holding_registers if holding else self._client.read_input_registers
        words = self._ask(
            address, lambda: read(address, count=count, device_id=self._settings.unit)
        ).registers
        if len(words) != count:  # pymodbus lets this pass
            raise self._bad_reply(f"asked for {count} registers, got {len(words)}")
        return list(words)

    def _write(self, address: int, value: int) -> None:
        words, unit = self._profile.words(value), self._settings.unit
        reply = self._ask(address, lambda: self._client.write_registers(address, words, device_id=unit))
        if (reply.function_code, reply.address) != (16, address):
            raise self._bad_reply(f"the write to register {address} got another request's answer")

    def _ask(self, address: int, request: Callable[[], ModbusPdu]) -> ModbusPdu:
        try:
            reply = request()
        except (ConnectionException, *PORT_ERRORS) as error:
            raise LinkError(f"the connection to {self._settings.address} was lost") from error
        except ModbusException as error:
            raise self._bad_reply(
                f"no answer from unit {self._settings.unit} on {self._settings.address}"
            ) from error
        if reply.isError():
            code = getattr(reply, "exception_code", "?")
            raise self._bad_reply(
                f"register {address} was refused with exception {code}; check the unit and profile"
            )
        return reply

    def _bad_reply(self, message: str) -> BadReplyError:
        # Let a late reply land: pymodbus empties the port before it sends again.
        time.sleep(self._settings.timeout_s / 4)
        return BadReplyError(message)
