"""Commissioning: finding the port, and what is on it."""

import re
import shlex
import sys
from itertools import product

import click

from dgamon.core.messages import paragraph, tr
from dgamon.device.cli import link_options, options
from dgamon.device.cli.output import (
    ATTENTION,
    print_answer,
    print_json,
    print_wrapped,
    progress_bar,
)
from dgamon.drivers.links.settings import LINKS, NETWORK_LINKS, PORT_LINKS

BAUDS = (19200, 9600, 38400, 115_200, 57600, 4800)


def _units(text: str) -> list[int]:
    spans = [re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", part.strip()) for part in text.split(",")]
    units = [unit for span in spans if span for unit in range(int(span[1]), int(span[2] or span[1]) + 1)]
    if not all(spans) or not units or not 1 <= min(units) <= max(units) <= 255:
        raise ValueError(tr(t"{text!r} is not a list of units from 1 to 255, such as 1-10,247"))
    return list(dict.fromkeys(units))


@click.command()
@click.argument("address", required=False)
@click.option("--link", "links", type=click.Choice(LINKS), multiple=True, help="[default: all that fit]")
@click.option("--baud", "bauds", type=int, multiple=True, default=BAUDS)
@click.option("--parity", "parities", type=link_options.PARITY, multiple=True, default=("N", "E", "O"))
@click.option("--units", type=_units, default="1-3,240,247", metavar="LIST")
@click.option("--timeout-s", type=options.Range(0.01, 60), help="For each try.  [default: 0.2, on TCP 1]")
@options.as_json
def probe(
    address: str | None,
    links: tuple[str, ...],
    bauds: tuple[int, ...],
    parities: tuple[str, ...],
    units: list[int],
    timeout_s: float | None,
    as_json: bool,
) -> None:
    """List the serial ports, or find what answers at ADDRESS. It only reads.

    ADDRESS is a serial port, or host:port. Stop the daemon first if it has that port, and any other master
    on the line. Exits 3 if nothing answers.

    \b
    Examples:
      dgamon probe
      dgamon probe /dev/ttyUSB0 --baud 9600 --units 1-247
    """
    from dgamon.drivers.links.probe import list_ports, scan

    ports = list_ports()
    if address is None:
        for port in [] if as_json else ports:
            click.echo(f"{port.device}  {port.description}".rstrip())
            if port.stable_name:
                click.echo(f"  {port.stable_name}")
        step = t"Next, `dgamon probe PORT`. In the settings, use a name under /dev/serial: it stays the same."
        advice = step if ports else t"There is no serial port. Is the adapter plugged in?"
        print_answer(as_json, {"ports": ports, "answers": []}, advice)
        return

    if serial := link_options.is_serial(address):
        choices = product(bauds, parities, links or PORT_LINKS)
    else:
        choices = product(bauds[:1], parities[:1], links or NETWORK_LINKS)
    wait_s = timeout_s or (0.2 if serial else 1.0)
    lines = [
        link_options.link_settings(link=link, address=address, baud=baud, parity=parity, timeout_s=wait_s)
        for baud, parity, link in choices
    ]
    with progress_bar(t"Trying") as progress:
        found = list(scan(lines, units, progress))
    stable = next((port.stable_name for port in ports if port.device == address), None) or address
    answers = []
    for settings, mailbox, text in found:
        keys = ["link", "unit"] + (["baud", "parity", "echo"] if not settings.on_network else [])
        line = {"address": stable} | {key: getattr(settings, key) for key in keys}
        flags = [
            f"--{key}" if x is True else f"--{key} {shlex.quote(str(x))}" for key, x in line.items() if x
        ]
        command = " ".join(["dgamon setup", *flags, *([] if mailbox else ["--gives ppm"])])
        answers.append(line | {"found": text, "next": command})
    if as_json:
        print_json({"ports": ports, "answers": answers})
    for answer in [] if as_json else answers:
        print_wrapped(t"Unit {answer['unit']} answers over {answer['link']}: {answer['found']}. Next:")
        first, marker, rest = str(answer["next"]).partition(" --link")  # two lines that paste as one
        click.echo(f"  {first} \\\n   {marker}{rest}")
    if not answers:
        if not as_json:
            wires = t"Try swapping the wires A and B." if serial else None
            nothing = t"Nothing answered at {address}. Check the monitor's power and cable."
            print_wrapped(paragraph(nothing, wires, t"Then try --units 1-247, or a longer --timeout-s."))
        sys.exit(ATTENTION)
