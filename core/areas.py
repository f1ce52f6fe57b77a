"""The best area for each gas of a named run: the integrator's, or a fit where that does better."""

from typing import NamedTuple

from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import Track
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak
from dgamon.core.peaks.fitting import Fit, Shape, Window, guess, guess_of

STRONG_SNR = 300  # above this, integrating a lone peak is as precise as fitting it, and assumes less
AGREEMENT = 0.04
GOOD_MISFIT = 4.0
PROBE_GAIN = 4.0  # times by which a hidden peak must improve the fit


class Area(NamedTuple):
    value: float  # positive, for a negative peak too
    flags: tuple[str, ...]


def measure_areas(naming: Naming, detection: Detection) -> dict[str, Area]:
    """Gases that are absent are left out."""
    tracks = {track.name: track for track in naming.tracks if track.is_named}
    shapes = {peak: guess_of(peak) for peak in detection.peaks}
    areas = {}
    # Largest first: its fitted shape is then known when its small neighbours need its tail.
    for gas, peak in sorted(naming.peaks.items(), key=lambda item: -abs(item[1].area)):
        areas[gas] = Area(abs(peak.area), peak.flags)
        del shapes[peak]
        window = Window(detection, _expected(peak, tracks[gas]), list(shapes.values()))
        shapes[peak] = guess_of(peak)
        if window.is_usable and not {"saturated", "gap", "cut_off"} & set(peak.flags):
            fit = window.fit()
            if _is_believable(fit, peak):
                shapes[peak] = fit.shape
                if _is_needed(fit, peak):
                    areas[gas] = Area(abs(fit.shape.area), peak.flags)
    for gas, track in tracks.items():
        if gas not in areas and (area := _hidden_area(track, detection, list(shapes.values()))):
            areas[gas] = Area(area, ("rider",))
    return areas


def _expected(peak: Peak, track: Track) -> Shape:
    """A faint or crowded peak shows its shape badly, so there the gas's usual shape counts."""
    if peak.snr > STRONG_SNR and not peak.flags and peak.width_s > track.width_s:
        return guess_of(peak)
    return guess(peak.apex_s, peak.height, track.width_s, track.tailing)._replace(width_doubt=0.12)


def _is_believable(fit: Fit, peak: Peak) -> bool:
    in_place = abs(fit.shape.centre_s - peak.apex_s) < 3 * max(fit.shape.sigma_s, peak.width_s / 2)
    # Even a rough fit beats a tangent that cuts a third off.
    allowed = 8 * GOOD_MISFIT if "rider" in peak.flags else GOOD_MISFIT
    return in_place and 0.1 < fit.shape.area / peak.area < 10 and fit.misfit < allowed


def _is_needed(fit: Fit, peak: Peak) -> bool:
    return bool(peak.flags) or peak.snr < STRONG_SNR or abs(fit.shape.area / peak.area - 1) > AGREEMENT


def _hidden_area(track: Track, detection: Detection, others: list[Shape]) -> float | None:
    """A trace on a steep tail has no top of its own, and may not even bend the tail enough to be seen."""
    limit = CLEAR_SNR * detection.noise(track.width_s)
    doubt_s = max(track.doubt * track.retention_s, 0.1 * track.width_s)
    flanks = [other for other in others if abs(other.level(other.centre_s)) > 20 * limit]
    if not any(
        abs(other.level(track.retention_s + side * track.width_s)) > limit
        for other in flanks
        for side in (-1, 1)
    ):
        return None
    least = guess(track.retention_s, track.sign * limit, track.width_s, track.tailing)
    window = Window(detection, least._replace(centre_doubt_s=doubt_s, width_doubt=0.05), others, doubt_s)
    if not window.is_usable:
        return None
    fit = window.probe()
    height = track.sign * fit.shape.level(fit.shape.centre_s + 0.5 * fit.shape.sigma_s)
    cover = sum(abs(other.level(fit.shape.centre_s)) for other in others)
    in_place = abs(fit.shape.centre_s - least.centre_s) < 3 * doubt_s
    alike = 0.8 < fit.shape.sigma_s / least.sigma_s < 1.25
    convincing = fit.gain > PROBE_GAIN and fit.misfit < GOOD_MISFIT and height > max(limit, 0.1 * cover)
    return abs(fit.shape.area) if in_place and alike and convincing else None
