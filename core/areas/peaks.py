"""The peaks as a fit sees them, for naming them again.

Beside a neighbour, the detector misplaces a peak, gives it a false width, or misses it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from dgamon.core.areas.fit import Fit
from dgamon.core.areas.parts import DEFORMED, Part
from dgamon.core.areas.shapes import CORE, half_widths, usual_levels
from dgamon.core.naming.tracks import Track, nearest_gas
from dgamon.core.peaks import CLEAR_SNR, Detection, Peak
from dgamon.core.peaks.model import STEP

SPOILT = {"saturated", "gap", "cut_off"}  # the fit would have to guess the rest of such a peak


def _is_within(ratio: float, times: float) -> bool:
    return 1 / times < ratio < times


def peak_of(part: Part, fit: Fit, tracks: Sequence[Track], detection: Detection) -> Peak | None:
    """The detector's own, unless it is clearly wrong. Of foreign peaks, only those that could be a gas."""
    seen = part.peak
    if part.leeway is DEFORMED or (seen and SPOILT & set(seen.flags)):
        return seen
    track = next((each for each in tracks if each.name == part.gas), None) or nearest_gas(tracks, part.apex_s)
    # A track has the width and the tailing that the detector gives its usual shape.
    front, back = np.divide(part.halves, usual := half_widths(usual_levels(track)))
    width_s, tailing = part.width_s / sum(usual), float(track.tailing * back / front)
    height = part.sign * part.height
    is_near = abs(part.apex_s - track.retention_s) < 3 * track.width_s
    if not (part.gas or (is_near and _is_within(width_s / track.width_s, 2))) or (
        seen
        and abs(part.apex_s - seen.apex_s) < 0.15 * width_s
        and _is_within(width_s / seen.width_s, 1.12)
        and _is_within(height / seen.height, 1.25)
        and _is_within(tailing / seen.tailing, 1.2)
    ):
        return seen
    channel = detection.channel
    start_s = max(part.apex_s - 1.5 * width_s, channel.start_s)
    end_s = min(part.apex_s + 2 * width_s, channel.end_s)
    before, after = np.interp((start_s, end_s), fit.window.times_s, fit.baseline).tolist()
    area = height * part.unit_s * STEP * float(part.levels[CORE].sum())
    snr = part.height / max(detection.noise(width_s), 1e-12)
    return Peak(part.apex_s, start_s, end_s, height, area, width_s, tailing, before, after, snr, ("fused",))


def with_peaks(detection: Detection, peaks: Mapping[Part, Peak | None]) -> Detection:
    """Each part's peak in place of the detector's. A new one also replaces any faint candidate near it."""
    fitted = {part.peak for part in peaks}
    new = [peak for peak in peaks.values() if peak and peak not in fitted]
    kept = [
        peak
        for peak in detection.peaks
        if peak in peaks.values()
        or (peak not in fitted and all(abs(peak.apex_s - each.apex_s) > 0.5 * each.width_s for each in new))
    ]
    return structs.replace(detection, peaks=sorted([*kept, *new], key=lambda peak: peak.apex_s))


def with_names(fit: Fit, peaks: Mapping[Part, Peak | None], named: Mapping[str, Peak]) -> Fit | None:
    """The same fit with the new peaks. None if the namer takes other peaks for the gases than it does."""
    gases = {part.gas: peak for part, peak in peaks.items() if part.gas and peak and peak.snr >= CLEAR_SNR}
    if gases != named:
        return None
    parts = [replace(part, peak=named.get(part.gas) if part.gas else peak) for part, peak in peaks.items()]
    return replace(fit, model=fit.model._replace(parts=parts))
