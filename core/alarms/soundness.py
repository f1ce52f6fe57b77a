"""Telling a failing monitor, and degassed oil, from the transformer's own gas."""

from collections.abc import Mapping

from dgamon.core.alarms.baseline import MARGIN_SIGMAS, Baseline

FALLEN_SHARE = 0.5  # of its level; no gas leaves a closed tank that fast
VANISHED_SHARE = 0.1
RETURNED_SHARE = 0.15  # of the way back to the level before a fall
AIR_SHARE = 0.04
MOST = 0.6


def _is_plain(baseline: Baseline) -> bool:
    """There is enough of this gas for a fall to show."""
    return baseline.top_ppm > max(0.25 * baseline.least_ppm, MARGIN_SIGMAS * baseline.noise_ppm)


def have_fallen(ppm: Mapping[str, float], baselines: Mapping[str, Baseline]) -> bool:
    """Most gases at once: air in the sample, a failed extraction, or degassing."""
    low = [gas for gas, value in ppm.items() if value < FALLEN_SHARE * baselines[gas].top_ppm]
    if len(low) < 2:
        return False
    plain = [gas for gas in ppm if _is_plain(baselines[gas])]
    return sum(gas in low for gas in plain) >= max(2, MOST * len(plain))


def has_vanished(ppm: float, baseline: Baseline) -> bool:
    """One gas that has long been there, gone at once: its sensor or its peak is lost."""
    return (
        ppm < VANISHED_SHARE * baseline.top_ppm
        and baseline.lines[-1].ppm > baseline.least_ppm
        and _is_plain(baseline)
    )


def is_air(ppm: Mapping[str, float], former: Mapping[str, Baseline]) -> bool:
    """Next to nothing is left of what was there. Degassed oil gets more than this back from the paper."""
    gone = [
        ppm[gas] < AIR_SHARE * then.top_ppm for gas, then in former.items() if gas in ppm and _is_plain(then)
    ]
    return sum(gone) >= max(2, MOST * len(gone))


def have_returned(
    ppm: Mapping[str, float], baselines: Mapping[str, Baseline], former: Mapping[str, Baseline]
) -> bool:
    """The gases that fell leap back together, so the fall was the monitor's. A fault has its own mixture."""
    back = {
        gas: ppm[gas] - now_ppm > RETURNED_SHARE * (then.top_ppm - now_ppm)
        for gas, then in former.items()
        if gas in ppm
        and (now_ppm := baselines[gas].top_ppm) < FALLEN_SHARE * then.top_ppm
        and _is_plain(then)
    }
    oxides = [back[gas] for gas in ("CO", "CO2") if gas in back]  # which faults in the oil do not make
    return sum(back.values()) >= max(2, MOST * len(back)) and (any(oxides) if oxides else all(back.values()))
