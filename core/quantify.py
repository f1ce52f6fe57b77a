"""One gas's value from a named run, with its detection limit, uncertainty and doubts."""

import math

from dgamon.core.calibration import Response
from dgamon.core.naming.tracks import Track
from dgamon.core.peaks import CLEAR_SNR, Detection, lost_samples
from dgamon.core.results import DOUBTS, Value
from dgamon.core.survey import Survey

AREA_PER_HEIGHT_WIDTH = 1.1  # a Gaussian has 1.064; tailing adds a little
REPEATABILITY = 0.01
MAX_UNCERTAINTY = 0.2  # of a good value, at about 95 %, from parting its peak alone
HIDDEN_LIMITS = 2.5  # a gas is unknown if so many times its usual detection limit could go unseen
# A neighbour only raises the limit, if what it could hide is under both of these.
SLIGHT_NOISES, SLIGHT_PPM = 25.0, 0.3  # times the noise of one sample; and less than a laboratory detects


def quantify(gas: str, survey: Survey, response: Response, factor: float, certificate: float) -> Value:
    """`factor` turns the standard's units into the result's; `certificate` is its relative uncertainty."""
    detection, naming, areas, _ = survey
    track = naming.gases[gas]
    found, doubt = areas[gas], naming.flags(gas)
    noise = detection.noise(track.width_s)
    area_per_height = AREA_PER_HEIGHT_WIDTH * track.width_s

    def ppm(area: float) -> float:
        return float(f"{factor * response.ppm(area):.6g}")

    limit_height = CLEAR_SNR * noise
    if not found.value:
        floor_height = max(limit_height, found.floor_height)
        if _is_unrecorded(track, detection, floor_height):
            return Value(None, flags=("unrecorded",))
        floor_ppm = ppm(floor_height * area_per_height)
        slight = floor_height < SLIGHT_NOISES * detection.noise(0.0) and floor_ppm < SLIGHT_PPM
        if found.flags or (floor_height > HIDDEN_LIMITS * limit_height and not slight):
            return Value(None, flags=found.flags or ("hidden",))
        return Value(0.0, floor_ppm)
    area, limit_ppm = found.value - response.blank_area, ppm(limit_height * area_per_height)
    if ppm(area) < limit_ppm and not set(found.flags) & set(DOUBTS):
        return Value(0.0, limit_ppm)
    spread = math.hypot(2.5 * noise * area_per_height, area * math.hypot(REPEATABILITY, found.uncertainty))
    sigma_ppm = math.hypot(
        ppm(area + spread) - ppm(area), ppm(area) * math.hypot(certificate, response.misfit)
    )
    if 2 * (ppm(area * (1 + found.uncertainty)) - ppm(area)) > max(MAX_UNCERTAINTY * ppm(area), limit_ppm):
        doubt += ("imprecise",)
    return Value(ppm(area), limit_ppm, float(f"{2 * sigma_ppm:.3g}"), found.flags + doubt)


def at_least(gas: str, survey: Survey, response: Response, factor: float) -> Value | None:
    """A lower bound, if the gas has clipped the detector. No doubt of its name may hide so much gas."""
    detection, naming, areas, background = survey
    area, flags = areas[gas].value, areas[gas].flags + naming.flags(gas)
    if not (area and "saturated" in flags):
        unclaimed = [
            abs(peak.area)
            for peak in detection.peaks
            if "saturated" in peak.flags
            and peak not in (*naming.peaks.values(), *naming.ghosts)
            and (track := min(naming.tracks, key=lambda each: abs(each.retention_s - peak.apex_s))).name
            == gas
            and abs(track.retention_s - peak.apex_s) < peak.width_s
        ]
        area, flags = background.prompt_share * max(unclaimed, default=0.0), ("saturated", "uncertain")
    return Value(float(f"{factor * response.ppm(area):.6g}"), flags=flags) if area else None


def _is_unrecorded(track: Track, detection: Detection, floor_height: float) -> bool:
    channel, reach_s = detection.channel, track.width_s + 2 * track.doubt * track.retention_s
    if not channel.start_s <= track.retention_s - reach_s < track.retention_s + reach_s <= channel.end_s:
        return True
    first, last = (
        round((track.retention_s + side - channel.start_s) * channel.rate_hz) for side in (-reach_s, reach_s)
    )
    raw, cleaned = channel.signal[first : last + 1], detection.cleaned[first : last + 1]
    lost_s = int(lost_samples(raw).sum()) / channel.rate_hz
    # A spike beside a narrow peak looks like a valve's swing, and both are bridged.
    erased_s = int((track.sign * (raw - cleaned) > floor_height).sum()) / channel.rate_hz
    return lost_s > 0.3 * track.width_s or erased_s > track.width_s
