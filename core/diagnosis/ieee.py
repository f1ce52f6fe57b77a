"""Tables 1 to 4 of IEEE C57.104-2019, and the DGA status that follows from them.

The numbers are those on which public implementations agree; the guide's own text was not consulted.
They describe laboratory samples, so the status of a monitor's reading is indicative.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from dgamon.core.gases import Ppm
from dgamon.core.messages import Message
from dgamon.core.messages.diagnosis import Diagnoses

Oxygen = Literal["low", "high"]

LOW_OXYGEN_RATIO = 0.2  # O2/N2, up to and including
MONTH_DAYS = 365.25 / 12
RECENT_SAMPLES = 6  # that a rate is taken from

# Gas: low oxygen at an age unknown, under 10, 10 to 30 and over 30 years; then the same for high oxygen.
_LEVELS_PPM = {
    1: {  # 90th percentile
        "H2": (80, 75, 75, 100, 40, 40, 40, 40),
        "CH4": (90, 45, 90, 110, 20, 20, 20, 20),
        "C2H6": (90, 30, 90, 150, 15, 15, 15, 15),
        "C2H4": (50, 20, 50, 90, 50, 25, 60, 60),
        "C2H2": (1, 1, 1, 1, 2, 2, 2, 2),
        "CO": (900, 900, 900, 900, 500, 500, 500, 500),
        "CO2": (9000, 5000, 10000, 10000, 5000, 3500, 5500, 5500),
    },
    2: {  # 95th percentile
        "H2": (200, 200, 200, 200, 90, 90, 90, 90),
        "CH4": (150, 100, 150, 200, 50, 60, 60, 30),
        "C2H6": (175, 70, 175, 250, 40, 30, 40, 40),
        "C2H4": (100, 40, 95, 175, 100, 80, 125, 125),
        "C2H2": (2, 2, 2, 4, 7, 7, 7, 7),
        "CO": (1100, 1100, 1100, 1100, 600, 600, 600, 600),
        "CO2": (12500, 7000, 14000, 14000, 7000, 5000, 8000, 8000),
    },
}
# Table 3. Gas: low oxygen, high oxygen. Any rise of C2H2 counts.
_RISES_PPM = {
    "H2": (40, 25),
    "CH4": (30, 10),
    "C2H6": (25, 7),
    "C2H4": (20, 20),
    "C2H2": (0, 0),
    "CO": (250, 175),
    "CO2": (2500, 1750),
}
# Table 4. Gas: low oxygen over 4 to 9 and 10 to 24 months; then the same for high oxygen.
_RATES_PPM_YEAR = {
    "H2": (50, 20, 25, 10),
    "CH4": (15, 10, 4, 3),
    "C2H6": (15, 9, 3, 2),
    "C2H4": (10, 7, 7, 5),
    "C2H2": (0, 0, 0, 0),
    "CO": (200, 100, 100, 80),
    "CO2": (1750, 1000, 1000, 800),
}


class Status(NamedTuple):
    status: int | None  # 1 routine, 2 investigate, 3 identify the fault and watch closely; None if unknown
    reasons: list[Message]


def oxygen_of(ppm: Ppm) -> Oxygen:
    """High when the ratio is unknown, as the guide advises."""
    o2, n2 = ppm.get("O2"), ppm.get("N2")
    return "low" if o2 is not None and n2 and 0 <= o2 <= LOW_OXYGEN_RATIO * n2 else "high"


def levels_ppm(table: Literal[1, 2], oxygen: Oxygen, age_years: float | None) -> dict[str, float]:
    band = 0 if age_years is None else 1 + (age_years >= 10) + (age_years > 30)
    return {gas: float(row[band + 4 * (oxygen == "high")]) for gas, row in _LEVELS_PPM[table].items()}


def rises_ppm(oxygen: Oxygen) -> dict[str, float]:
    """Table 3: from one sample to the next, however far apart."""
    return {gas: float(row[oxygen == "high"]) for gas, row in _RISES_PPM.items()}


def rates_ppm_year(oxygen: Oxygen, span_months: float) -> dict[str, float]:
    """Table 4: for the slope of 3 to 6 samples that span 4 to 24 months."""
    column = (span_months >= 10) + 2 * (oxygen == "high")
    return {gas: float(row[column]) for gas, row in _RATES_PPM_YEAR.items()}


@lru_cache
def _limits(oxygen: Oxygen, age_years: float | None) -> tuple[dict[str, float], ...]:
    return levels_ppm(1, oxygen, age_years), levels_ppm(2, oxygen, age_years), rises_ppm(oxygen)


@cache
def _over_table(gas: str, limit_ppm: float, table: int) -> Message:
    return Diagnoses.OVER_TABLE(gas=gas, limit_ppm=limit_ppm, table=table)


def _rate_ppm_year(series: list[tuple[float, float]]) -> float:
    from statistics import linear_regression  # 4 ms, and commands that only look need just the tables

    return 365.25 * linear_regression(*zip(*series, strict=True)).slope


def status(
    history: Sequence[tuple[float, Ppm]],
    oxygen: Oxygen | None = None,
    age_years: float | None = None,
    c2h2_noise_ppm: float = 0.5,
) -> Status:
    """The status of the last of a tank's samples, each given with its time in days.

    A rise or rate of C2H2 counts only if it comes to more than `c2h2_noise_ppm`. With an unknown gas
    the status is unknown, unless the others already make it 2 or 3.
    """
    today, latest = history[-1]
    oxygen = oxygen or oxygen_of(latest)
    typical, high, rises = _limits(oxygen, age_years)
    recent = history[-RECENT_SAMPLES:]
    has_rate = len(recent) >= 3 and today - recent[0][0] >= 4 * MONTH_DAYS
    found: list[tuple[int, Message]] = []
    unknown = []
    for gas in typical:
        if (ppm := latest.get(gas)) is None or ppm < 0:
            unknown.append(gas)
            continue
        noise_ppm = c2h2_noise_ppm if gas == "C2H2" else 0
        if ppm > typical[gas]:
            table, limit = (2, high[gas]) if ppm > high[gas] else (1, typical[gas])
            found.append((table + 1, _over_table(gas, limit, table)))
        for _, earlier in recent[-2::-1]:
            if (before := earlier.get(gas)) is not None and before >= 0:
                if (rise := ppm - before) > rises[gas] and rise > noise_ppm:
                    found.append((2, Diagnoses.ROSE(gas=gas, ppm=rise)))
                break
        if not has_rate:
            continue
        series = [(day, v) for day, each in recent if (v := each.get(gas)) is not None and v >= 0]
        series = [(day, value) for day, value in series if today - day <= 24 * MONTH_DAYS]
        if len(series) >= 3 and (months := (today - series[0][0]) / MONTH_DAYS) >= 4:
            rate = _rate_ppm_year(series)
            if rate > rates_ppm_year(oxygen, months)[gas] and rate * months / 12 > noise_ppm:
                found.append((3, Diagnoses.RISES(gas=gas, ppm_year=rate)))
    if not found:
        return Status(None, [Diagnoses.MISSING(gases=unknown)]) if unknown else Status(1, [])
    found.sort(key=lambda each: -each[0])
    return Status(found[0][0], [reason for _, reason in found])
