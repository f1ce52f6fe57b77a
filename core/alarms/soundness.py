"""Telling a failing monitor, and degassed oil, from the transformer's own gas."""

from collections.abc import Mapping

from dgamon.core.alarms.baseline import MARGIN_SIGMAS, Baseline
from dgamon.core.gases import reads_zero

FALLEN_SHARE = 0.5  # of its level; no gas leaves a closed tank that fast
VANISHED_SHARE = 0.1
RETURNED_SHARE = 0.15  # of the way back to the level before a fall
AIR_SHARE = 0.04
SPARED_SHARE = 0.8
MOST = 0.6
OXIDES_PPM, REGROWN_TIMES = {"CO": 20, "CO2": 400}, 1.5  # the least that shows them to come back


def is_dead(ppm: Mapping[str, float], baselines: Mapping[str, Baseline]) -> bool:
    """For a reading with no gas in it. Zeros that a small monitor may give are wrong if the oil had gas."""
    return not ppm or reads_zero(ppm) or any(each.top_ppm > each.least_ppm for each in baselines.values())


def _is_plain(baseline: Baseline) -> bool:
    """There is enough of this gas for a fall to show."""
    return (
        baseline.sure_ppm > 0.25 * baseline.least_ppm
        and baseline.sure_ppm > MARGIN_SIGMAS * baseline.noise_ppm
    )


def have_fallen(ppm: Mapping[str, float], baselines: Mapping[str, Baseline]) -> bool:
    """Most gases at once: air in the sample, a failed extraction, or degassing."""
    low = [gas for gas, each in baselines.items() if gas in ppm and ppm[gas] < FALLEN_SHARE * each.sure_ppm]
    if len(low) < 2:
        return False
    plain = [gas for gas, each in baselines.items() if gas in ppm and _is_plain(each)]
    return sum(gas in low for gas in plain) >= max(2, MOST * len(plain))


def is_any_spared(ppm: Mapping[str, float], baselines: Mapping[str, Baseline]) -> bool:
    """Degassing takes every gas. A failed column or detector takes only its own."""
    return any(
        SPARED_SHARE * each.sure_ppm < ppm.get(gas, 0.0)
        and each.sure_ppm > each.least_ppm
        and _is_plain(each)
        for gas, each in baselines.items()
    )


def has_vanished(ppm: float, baseline: Baseline) -> bool:
    """One gas gone at once: its sensor or its peak is lost."""
    return (
        ppm < VANISHED_SHARE * baseline.sure_ppm
        and baseline.sure_ppm > baseline.least_ppm
        and _is_plain(baseline)
    )


def is_air(ppm: Mapping[str, float], former: Mapping[str, Baseline]) -> bool:
    """Next to nothing is left of what was there. Degassed oil gets more than this back from the paper."""
    gone = [
        ppm[gas] < AIR_SHARE * then.top_ppm for gas, then in former.items() if gas in ppm and _is_plain(then)
    ]
    return sum(gone) >= max(2, MOST * len(gone))


def has_regrown(ppm: Mapping[str, float], low_ppm: Mapping[str, float]) -> bool:
    """After degassing, the paper gives its carbon oxides back. A monitor that has lost its gain stays low."""
    return any(
        ppm.get(gas, 0.0) > REGROWN_TIMES * low_ppm[gas] + least_ppm
        for gas, least_ppm in OXIDES_PPM.items()
        if gas in low_ppm
    )


def have_returned(
    ppm: Mapping[str, float], low_ppm: Mapping[str, float], former: Mapping[str, Baseline]
) -> bool:
    """The gases that fell leap back together, so the fall was the monitor's. A fault has its own mixture."""
    back = {
        gas: ppm[gas] - now_ppm > RETURNED_SHARE * (then.top_ppm - now_ppm)
        for gas, then in former.items()
        if gas in ppm and (now_ppm := low_ppm[gas]) < FALLEN_SHARE * then.top_ppm and _is_plain(then)
    }
    oxides = [back[gas] for gas in OXIDES_PPM if gas in back]  # which faults in the oil do not make
    return sum(back.values()) >= max(2, MOST * len(back)) and (any(oxides) if oxides else all(back.values()))
