"""The point list for people: as a table, as CSV, and as the manual shows it."""

from collections.abc import Iterator, Mapping
from typing import Any

from dgamon.core.messages import term, tr
from dgamon.drivers.files.cells import as_text
from dgamon.drivers.outputs.icd import device_of
from dgamon.drivers.outputs.points import POINTS, TEST_FLOAT, SitePoints

Row = dict[str, Any]

ADDRESSES = {
    "modbus": "{modbus_address}",
    "iec61850": "{iec61850_reference}",
    "dnp3": "{dnp3_type} {dnp3_index}",
    "iec104": "{iec104_address}",
}
NOTES = {
    "modbus": t"Modbus addresses are as on the wire, from 0. A flag is one register. Any other point is a "
    t"float in two registers. Registers 0 and 1 hold the test float {TEST_FLOAT}.",
    "iec61850": t"These are IEC 61850 data objects. `dgamon points icd` writes the model.",
    "dnp3": t"These are DNP3 analog and binary inputs. Divide each analog value by 1000, except a code.",
    "iec104": t"These are IEC 104 object addresses. A flag is a single point. Any other point is a float.",
}


def rows(names: Mapping[int, str], snapshot: SitePoints, ied: str) -> Iterator[Row]:
    for slot, tank in names.items():
        for point in POINTS if tank else ():
            shown = snapshot[slot].points[point.name] if snapshot else None
            yield {
                "tank": tank,
                "slot": slot,
                "point": point.name,
                "meaning": point.description,
                "unit": point.unit,
                "modbus_address": point.register(slot),
                "modbus_type": "uint16" if point.flag else "float32",
                "iec61850_reference": f"{ied}{device_of(slot)}/{point.data_object}",
                "dnp3_type": "BI" if point.flag else "AI",
                "dnp3_index": point.dnp3_index(slot),
                "dnp3_divisor": point.dnp3_scale,
                "dnp3_class": point.dnp3_class,
                "iec104_address": point.ioa(slot),
                "iec104_type": "M_SP" if point.flag else "M_ME float",
                "value": shown and shown.value,
                "quality": shown and shown.validity,
                "forced": bool(shown and shown.forced),
            }


def line(row: Row, protocol: str) -> list[str]:
    value = "" if not row["quality"] else "?" if row["value"] is None else f"{row['value']:.6g}"
    quality = term(row["quality"] or "", "validity")
    quality = tr(t"{quality} TEST") if row["forced"] else quality
    return [ADDRESSES[protocol].format(**row), row["point"], value, row["unit"], quality]


def csv_rows(listed: list[Row]) -> Iterator[list[object]]:
    yield list(listed[0])
    for row in listed:
        yield list((row | {"tank": as_text(row["tank"]), "forced": "yes" * row["forced"]}).values())


def markdown() -> str:
    """The manual's table. `python -m dgamon.device.outputs.listing` prints it."""
    lines = ["| Point | Meaning | Unit | Modbus | IEC 61850 | DNP3 | IEC 104 |", "|---" * 7 + "|"]
    for row in rows({1: "-"}, {}, ""):
        addresses = [address.format(**row).removeprefix(f"{device_of(1)}/") for address in ADDRESSES.values()]
        cells = [f"`{row['point']}`", row["meaning"], row["unit"], *addresses]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown())
