"""The best area for each gas of a named run: the integrator's, or a fit where that does better."""

from typing import NamedTuple

from msgspec import structs

from dgamon.core.naming.namer import Naming, could_be
from dgamon.core.naming.tracks import Track
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak
from dgamon.core.peaks.fitting import Fit, Shape, Window, guess, guess_of

STRONG_SNR = 300  # above this, integrating a lone peak is as precise as fitting it, and assumes less
AGREEMENT = 0.04
GOOD_MISFIT = 4.0
_SPOILT = {"saturated", "gap", "cut_off"}
TAIL_SHARE = 0.1
PROBE_GAIN = 3.0  # times by which a hidden peak must improve the fit


class Area(NamedTuple):
    value: float  # positive, for a negative peak too
    flags: tuple[str, ...]
    form: tuple[float, float] | None = None  # width and tailing, free of the neighbours, if well seen
    floor_height: float = 0.0  # for an absent gas, the least that would have shown


def measure_areas(naming: Naming, detection: Detection) -> dict[str, Area]:
    """An absent gas has an area of 0."""
    tracks = {track.name: track for track in naming.tracks if track.is_named}
    shapes = {peak: guess_of(peak) for peak in detection.peaks}
    clear = {gas: peak for gas, peak in naming.peaks.items() if peak.snr >= CLEAR_SNR}
    areas = {}
    # Largest first: its fitted shape is then known when its small neighbours need its tail.
    for gas, peak in sorted(clear.items(), key=lambda item: -abs(item[1].area)):
        others = [shape for other, shape in shapes.items() if other is not peak]
        fit = _fit(peak, tracks[gas], detection, others)
        form = fit.shape.width_and_tailing if fit else None if peak.flags else (peak.width_s, peak.tailing)
        areas[gas] = Area(
            abs(fit.shape.whole_area if fit and _is_better(fit, peak) else peak.area), peak.flags, form
        )
        shapes[peak] = fit.shape if fit else shapes[peak]
    others_own = {*clear.values(), *naming.ghosts}
    for gas, track in tracks.items():
        if gas not in areas:
            # An unnamed or faint candidate in its place may be the gas itself, bent by a neighbour.
            others = [shapes[p] for p in shapes if p in others_own or not _in_place_of(p, track)]
            areas[gas] = _second_look(track, detection, others)
            if not areas[gas].value and any(_towers_over(peak, track) for peak in shapes):
                areas[gas] = Area(0.0, ("hidden",))
    return areas


def learn_profiles(naming: Naming, detection: Detection) -> Naming:
    """From a standard: give each strong peak's track its own shape, so that traces are fitted with it."""
    tracks = {track.name: track for track in naming.tracks}
    shapes = {peak: guess_of(peak) for peak in detection.peaks}
    for gas, peak in sorted(naming.peaks.items(), key=lambda item: -abs(item[1].area)):
        window = Window(
            detection, shapes[peak], [shape for other, shape in shapes.items() if other is not peak]
        )
        if peak.snr > STRONG_SNR and window.is_usable and not _SPOILT & set(peak.flags):
            shapes[peak] = shape = window.learn()
            if shape.profile:
                width_s, tailing = shape.width_and_tailing
                tracks[gas] = structs.replace(
                    tracks[gas], width_s=width_s, tailing=tailing, profile=shape.profile
                )
    return structs.replace(naming, tracks=tuple(tracks.values()))


def _usual(track: Track, apex_s: float, height: float, width_doubt: float) -> Shape:
    return guess(apex_s, height, track.width_s, track.tailing)._replace(
        width_doubt=width_doubt, profile=track.profile
    )


def _towers_over(peak: Peak, track: Track) -> bool:
    """Whatever a large peak on a gas's own time is, the gas cannot be called absent."""
    on_it = abs(peak.apex_s - track.retention_s) < 0.5 * peak.width_s
    return on_it and peak.width_s > 0.5 * track.width_s and peak.snr > 2 * STRONG_SNR


def _in_place_of(peak: Peak, track: Track) -> bool:
    return (peak.width_s > 0.5 * track.width_s or peak.snr < CLEAR_SNR) and could_be(peak, track)


def _fit(peak: Peak, track: Track, detection: Detection, others: list[Shape]) -> Fit | None:
    """The fit, if it can be believed."""
    if _SPOILT & set(peak.flags):
        return None
    # A faint or crowded peak shows its shape badly, so the gas's usual shape counts. Overload changes it.
    starts = [_usual(track, peak.apex_s, peak.height, 0.06)]
    if peak.snr > STRONG_SNR and peak.width_s > 1.15 * track.width_s:
        starts.append(guess_of(peak))
    windows = [Window(detection, start, others) for start in starts]
    fit = min(
        (window.fit() for window in windows if window.is_usable), key=lambda fit: fit.misfit, default=None
    )
    if fit is None or fit.shape.whole_area * peak.area <= 0:
        return None
    in_place = abs(fit.shape.centre_s - peak.apex_s) < 3 * max(fit.shape.sigma_s, peak.width_s / 2)
    # Even a rough fit beats a tangent that cuts a third off.
    return fit if in_place and fit.misfit < GOOD_MISFIT * (4 if "rider" in peak.flags else 1) else None


def _is_better(fit: Fit, peak: Peak) -> bool:
    """A strong lone peak keeps the integrator's area, unless a close fit shows its baseline to be wrong."""
    if peak.flags or peak.snr < STRONG_SNR:
        return True
    return abs(fit.shape.whole_area / peak.area - 1) > AGREEMENT * max(1.0, fit.misfit)


def _second_look(track: Track, detection: Detection, others: list[Shape]) -> Area:
    """Before a gas is called absent, fit its shape where it belongs.

    A trace on a steep tail has no top of its own, and may not bend the tail enough for the detector.
    """
    limit = CLEAR_SNR * detection.noise(track.width_s)
    doubt_s = max(track.doubt * track.retention_s, 0.1 * track.width_s)
    least = _usual(track, track.retention_s, track.sign * limit, 0.05)
    window = Window(detection, least._replace(centre_doubt_s=doubt_s), others, doubt_s)
    if not window.is_usable:
        return Area(0.0, ())
    fit = window.probe()
    height = track.sign * fit.shape.level(fit.shape.centre_s + 0.5 * fit.shape.sigma_s)
    in_place = abs(fit.shape.centre_s - least.centre_s) < 2.5 * doubt_s
    centre_s = fit.shape.centre_s if in_place and height > limit else least.centre_s
    cover = sum(abs(other.level(centre_s)) for other in others)
    alike = 0.8 < fit.shape.sigma_s / least.sigma_s < 1.25
    # Real tails are not quite the model's, so a small share of one proves nothing.
    floor = max(limit, TAIL_SHARE * cover, *(other.unexplained(centre_s) for other in others))
    if in_place and height > floor and fit.gain > PROBE_GAIN:
        sure = alike and fit.misfit < GOOD_MISFIT
        return Area(abs(fit.shape.whole_area), ("second_look",)) if sure else Area(0.0, ("hidden",))
    # Under the top of a peak as wide as itself, a gas leaves no mark at all.
    buried = any(
        abs(other.centre_s - least.centre_s) < 1.5 * max(other.sigma_s, least.sigma_s)
        and 0.6 < other.sigma_s / least.sigma_s < 3
        and abs(other.level(least.centre_s)) > 2 * limit
        for other in others
    )
    crowded = (
        fit.misfit > GOOD_MISFIT
        and cover > 2 * limit
        and any(abs(other.centre_s - least.centre_s) < 1.5 * least.sigma_s for other in others)
    )
    return Area(0.0, ("hidden",) if buried or crowded else (), floor_height=floor)
