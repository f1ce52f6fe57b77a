"""The ratio methods, the key gas and the auxiliary ratios. Gases are in the order of GASES."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from math import inf, nan, nextafter

from dgamon.core.diagnosis.faults import GASES, complete_ppm
from dgamon.core.gases import Ppm
from dgamon.core.messages import tr

Range = tuple[float, float] | None  # both ends are inside; None is any value, an undefined one too
Table = tuple[tuple[str, tuple[Range, ...]], ...]


def _under(limit: float) -> Range:
    return 0, nextafter(limit, 0)


def _over(limit: float) -> Range:
    return nextafter(limit, inf), inf


# C2H2/C2H4, CH4/H2, C2H4/C2H6
IEC_60599: Table = (
    ("PD", (None, _under(0.1), _under(0.2))),
    ("D1", (_over(1), (0.1, 0.5), _over(1))),
    ("D2", ((0.6, 2.5), (0.1, 1), _over(2))),
    ("T1", (None, _over(1), _under(1))),
    ("T2", (_under(0.1), _over(1), (1, 4))),
    ("T3", (_under(0.2), _over(1), _over(4))),
)
ROGERS: Table = (  # cases 0 to 5
    ("N", (_under(0.1), (0.1, 1), _under(1))),
    ("PD", (_under(0.1), _under(0.1), _under(1))),
    ("D2", ((0.1, 3), (0.1, 1), _over(3))),
    ("T1", (_under(0.1), (0.1, 1), (1, 3))),
    ("T2", (_under(0.1), _over(1), (1, 3))),
    ("T3", (_under(0.1), _over(1), _over(3))),
)
DOERNENBURG_RATIOS = (("CH4", "H2"), ("C2H2", "C2H4"), ("C2H2", "CH4"), ("C2H6", "C2H2"))
DOERNENBURG: Table = (
    ("T", (_over(1), _under(0.75), _under(0.3), _over(0.4))),
    ("PD", (_under(0.1), None, _under(0.3), _over(0.4))),
    ("D", ((nextafter(0.1, 1), nextafter(1, 0)), _over(0.75), _over(0.3), _under(0.4))),
)
DOERNENBURG_L1_PPM = {"H2": 100, "CH4": 120, "C2H2": 1, "C2H4": 50, "C2H6": 65, "CO": 350}

# DL/T 722: each ratio's digit below 0.1, 1 and 3, and from 3 up; then the codes, with x for any digit.
DLT_EDGES, DLT_DIGITS = (0.1, 1, 3), ("0112", "1022", "0012")
DLT_CODES = {
    "000": "T1",  # editions differ on which of 000 and 001 is overheating below 150 C
    "001": "T1",
    "020": "T1",
    "021": "T2",
    "0x2": "T3",
    "010": "PD",
    "20x": "D1",
    "21x": "D1",
    "22x": "D1T",
    "10x": "D2",
    "11x": "D2",
    "12x": "D2T",
}

# The largest combustible gas, the least share of C2H2 beside it, and the fault. The first match counts.
KEY_GASES = (("C2H2", 0, "D"), ("H2", 0.05, "D"), ("H2", 0, "PD"), ("C2H4", 0, "T"), ("CO", 0, "P"))

# Numerator, denominator, range, a gas with the level that it must pass for the ratio to matter, meaning.
# The levels of CO and CO2 were not confirmed in a standard's text.
AUXILIARY = (
    ("CO2", "CO", _under(3), "CO", 1000, t"paper may be involved in a fault"),
    ("CO2", "CO", _over(10), "CO2", 10_000, t"paper may be ageing or mildly overheated"),
    ("O2", "N2", _under(0.3), "N2", 0, t"oxygen is being used up, unless the tank is sealed"),
    ("C2H2", "H2", _over(2), "C2H2", 1, t"oil or gas of the tap changer may reach the main tank"),
)


def ratio(top: float, bottom: float) -> float:
    """Rounded, so that 0.3 / 3 is on the limit of 0.1. 0 / 0 is undefined and lies in no range."""
    return round(top / bottom, 12) if bottom else inf if top else nan


def three_ratios(ppm: Sequence[float]) -> tuple[float, float, float]:
    h2, ch4, c2h6, c2h4, c2h2 = ppm
    return ratio(c2h2, c2h4), ratio(ch4, h2), ratio(c2h4, c2h6)


def _within(value: float, span: Range) -> bool:
    return span is None or span[0] <= value <= span[1]


def look_up(table: Table, ratios: Sequence[float]) -> str:
    """Where rows overlap, as D1 and D2 of IEC 60599 do, both are given: `D1|D2`."""
    found = []
    for fault, spans in table:
        for value, span in zip(ratios, spans, strict=False):
            if span and not span[0] <= value <= span[1]:
                break
        else:
            found.append(fault)
    return "|".join(found) or "ND"


def doernenburg(ppm: Sequence[float], co_ppm: float | None) -> str | None:
    """None if there is too little gas for the method."""
    gas = dict(zip(GASES, ppm, strict=True), CO=co_ppm or 0.0)
    level = {name: gas[name] / limit for name, limit in DOERNENBURG_L1_PPM.items()}
    if (
        max(level["H2"], level["CH4"], level["C2H2"], level["C2H4"]) > 2
        and max(level["C2H6"], level["CO"]) > 1
        and all(max(level[top], level[bottom]) > 1 for top, bottom in DOERNENBURG_RATIOS)
    ):
        return look_up(DOERNENBURG, [ratio(gas[top], gas[bottom]) for top, bottom in DOERNENBURG_RATIOS])
    return None


def dlt_code(ratios: Sequence[float]) -> str | None:
    if not all(value >= 0 for value in ratios):
        return None
    return "".join(row[bisect_right(DLT_EDGES, value)] for row, value in zip(DLT_DIGITS, ratios, strict=True))


@cache
def dlt_fault(code: str | None) -> str:
    forms = (code, f"{code[0]}x{code[2]}", f"{code[:2]}x") if code else ()
    return next((DLT_CODES[form] for form in forms if form in DLT_CODES), "ND")


def key_gas(ppm: Sequence[float], co_ppm: float | None) -> str:
    # Sound paper gives off more CO than many faults give of any gas, so only an unusual level counts.
    co_ppm = co_ppm if co_ppm and co_ppm > DOERNENBURG_L1_PPM["CO"] else 0.0
    gas = dict(zip(GASES, ppm, strict=True), CO=co_ppm)
    key = max(gas, key=gas.__getitem__)
    share = ratio(gas["C2H2"], sum(ppm))
    return next((fault for name, least, fault in KEY_GASES if name == key and share >= least), "ND")


def notes(sample: Ppm) -> list[str]:
    """What the auxiliary ratios suggest."""
    return [
        tr(
            t"{top}/{bottom} is {value:.3g}: {meaning}"
            if value < inf
            else t"{top} with no {bottom}: {meaning}"
        )
        for top, bottom, span, gas, least, meaning in AUXILIARY
        if (sample.get(gas) or 0) > least
        and (pair := complete_ppm(sample, (top, bottom)))
        and _within(value := ratio(*pair), span)
    ]
