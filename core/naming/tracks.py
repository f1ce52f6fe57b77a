"""Where each gas is expected, and how that follows the instrument's drift."""

import math
from bisect import bisect
from collections.abc import Container, Mapping, Sequence
from statistics import median

from msgspec import Struct, structs

from dgamon.core.peaks import Peak

SETTLED = 3  # sightings in a row before a gas's own peak is believed; one ghost must not move it
OVERLOAD_SNR, OVERLOAD_SKEW = 300, 0.2
WIDTHS_PER_SKEW = 1.35  # how far overload moves the top, in the peak of Haarhoff and van der Linde (1966)
LOST = 0.04  # the wander of a gas that the standard did not show
SHARED_WEIGHT = 0.3  # of the newest run in the change of shape that all gases share


class Landmark(Struct, frozen=True, array_like=True):
    log_retention: float


class Track(Struct, frozen=True):
    """One peak of the method, followed from run to run."""

    name: str
    retention_s: float
    width_s: float  # 0 until the standard has shown it
    sign: int = 1
    area: float = 0.0  # in the last sample; 0 if absent
    tailing: float = 1.1
    shape: tuple[float, ...] = ()  # once a standard has shown it; see core/peaks/model.py
    standard_area: float = 0.0  # in the first standard; 0 if that is not known
    streak: int = SETTLED
    doubt: float = 0.0  # standard deviation of log retention, built up while unseen
    wander: float = 0.0  # how far the last standard found it from where the others' drift had carried it
    landmarks: tuple[Landmark, ...] = ()  # every track, when this one was last well seen

    @property
    def is_named(self) -> bool:
        """Unnamed peaks of the standard are followed too, so that they are not taken for a gas."""
        return not self.name.startswith("?")


def nearest_gas(tracks: Sequence[Track], time_s: float) -> Track:
    return min(
        (track for track in tracks if track.is_named), key=lambda track: abs(track.retention_s - time_s)
    )


def expected_width_s(tracks: Sequence[Track], retention_s: float) -> float:
    """The width of a real peak eluting at this time: between its neighbours', on a log scale."""
    known = [track for track in tracks if track.width_s and track.is_named]
    after = bisect([track.retention_s for track in known], retention_s)
    if after in (0, len(known)):
        return known[-1 if after else 0].width_s
    early, late = known[after - 1], known[after]
    share = (retention_s - early.retention_s) / (late.retention_s - early.retention_s)
    return float(early.width_s * (late.width_s / early.width_s) ** share)


def widening_of(peak: Peak, track: Track) -> float:
    """A change of flow stretches times and widths alike, so that does not count."""
    return peak.width_s / peak.apex_s / (track.width_s / track.retention_s)


def skew_of(peak: Peak, track: Track) -> float:
    """The log of its tailing over the usual."""
    return math.log(peak.tailing / track.tailing)


def may_overload(peak: Peak, track: Track) -> bool:
    """The track's shape is the standard's, so only a larger peak can have lost it to overload."""
    return bool(track.width_s) and peak.snr > OVERLOAD_SNR and abs(peak.area) > 2 * track.standard_area


def is_overloaded(peak: Peak, track: Track) -> bool:
    """Clipped, or large and lopsided. Its top and its shape are then not the gas's usual ones."""
    lopsided = may_overload(peak, track) and abs(skew_of(peak, track)) > OVERLOAD_SKEW
    return lopsided or (bool(track.width_s) and "saturated" in peak.flags)


def retention_of(peak: Peak, track: Track) -> tuple[float, float]:
    """Where the top would be without overload, and the standard deviation of that, in seconds."""
    blur_s = peak.width_s * (0.03 + 1.5 / peak.snr + 0.05 * bool(peak.flags))
    if track.width_s and "saturated" in peak.flags:
        return peak.apex_s, blur_s + abs(widening_of(peak, track) - 1) * track.width_s
    if not may_overload(peak, track):
        return peak.apex_s, blur_s
    # The top moves towards the steep side. A neighbour can make a slight skew too, and move nothing.
    shift_s = max(WIDTHS_PER_SKEW * skew_of(peak, track) * track.width_s, -0.5 * peak.apex_s)
    return peak.apex_s + shift_s, math.hypot(blur_s, 0.25 * shift_s, min(abs(shift_s), 0.3 * track.width_s))


def could_be(peak: Peak, track: Track, reach: float = 0.0) -> bool:
    """Is the peak within the range where this unseen gas may elute?"""
    retention_s, blur_s = retention_of(peak, track)
    reach_s = (3 * track.doubt + reach) * track.retention_s + max(0.5 * track.width_s, 2 * blur_s)
    return abs(retention_s - track.retention_s) < reach_s


def follow(
    tracks: Sequence[Track], found: Mapping[int, Peak], in_doubt: Container[str], *, standard: bool
) -> tuple[Track, ...]:
    """Move the tracks that were well seen to their peaks, and carry the others along with them."""
    moved, anchors = [], []
    for i, track in enumerate(tracks):
        peak = found.get(i)
        if not standard and (peak or track.name not in in_doubt):
            streak = min(track.streak + 1, SETTLED) if peak else 0
            track = structs.replace(track, area=abs(peak.area) if peak else 0.0, streak=streak)
        if peak and (standard or track.streak == SETTLED) and not is_overloaded(peak, track):
            track = _moved(track, peak.apex_s, 0.0)
            anchors.append(i)
        moved.append(track)
    if anchors:
        moved = _with_wander(tracks, moved, anchors) if standard else moved
        now = _landmarks(moved)
        moved = [t if i in anchors else _carried(t, i, now, anchors) for i, t in enumerate(moved)]
    now = _landmarks(moved)
    return tuple(structs.replace(t, landmarks=now) if i in anchors else t for i, t in enumerate(moved))


def with_landmarks(tracks: Sequence[Track]) -> tuple[Track, ...]:
    """In order of time, with drift counted from now."""
    ordered = sorted(tracks, key=lambda track: track.retention_s)
    return tuple(structs.replace(track, landmarks=_landmarks(ordered)) for track in ordered)


def _with_wander(before: Sequence[Track], after: Sequence[Track], anchors: list[int]) -> list[Track]:
    """A standard shows every gas. One that has moved by itself since it was last seen may go on moving."""
    moves = {i: math.log(after[i].retention_s / before[i].retention_s) for i in anchors}
    common = median(moves.values())
    wanders = [min(abs(moves[i] - common), LOST) if i in moves else LOST for i in range(len(after))]
    return [structs.replace(t, wander=round(x, 4) * t.is_named) for t, x in zip(after, wanders, strict=True)]


def reshape(
    tracks: Sequence[Track], forms: Mapping[str, tuple[float, float]], own_weight: float
) -> tuple[Track, ...]:
    """Follow the measured widths and tailings.

    A column ages for all gases together. One peak that changes alone is more likely bent by a ghost.
    """
    changes = {
        t.name: (forms[t.name][0] / t.width_s, forms[t.name][1] / t.tailing)
        for t in tracks
        if t.name in forms
    }
    if not changes:
        return tuple(tracks)
    shared = [median(each) for each in zip(*changes.values(), strict=True)]
    reshaped = []
    for track in tracks:
        wider, skewer = (
            common ** max(SHARED_WEIGHT, own_weight) * (own / common) ** own_weight
            for common, own in zip(shared, changes.get(track.name, shared), strict=True)
        )
        reshaped.append(structs.replace(track, width_s=track.width_s * wider, tailing=track.tailing * skewer))
    return tuple(reshaped)


def _landmarks(tracks: Sequence[Track]) -> tuple[Landmark, ...]:
    return tuple(Landmark(round(math.log(track.retention_s), 5)) for track in tracks)


def _moved(track: Track, retention_s: float, doubt: float) -> Track:
    width_s = track.width_s * retention_s / track.retention_s
    return structs.replace(track, retention_s=retention_s, width_s=width_s, doubt=doubt)


def _carried(track: Track, index: int, now: Sequence[Landmark], anchors: list[int]) -> Track:
    """Give an unseen gas the drift that its neighbours have had since it was last seen."""
    then = [landmark.log_retention for landmark in track.landmarks]
    weights = [1 / (0.01 + (then[j] - then[index]) ** 2) for j in anchors]

    def mean(values: Sequence[float]) -> float:
        return sum(w * value for w, value in zip(weights, values, strict=True)) / sum(weights)

    shifts = [now[j].log_retention - then[j] for j in anchors]
    shift = mean(shifts)
    # Drift often grows along the chromatogram. Go half the way with that trend, and doubt the rest.
    offsets = [then[j] - then[index] for j in anchors]
    offset = mean(offsets)
    slope = mean([(x - offset) * (s - shift) for x, s in zip(offsets, shifts, strict=True)])
    trend = -offset * slope / (mean([(x - offset) ** 2 for x in offsets]) + 0.003)
    # It also differs by gas: by as much as it does among the others, and by a share of the whole.
    squares = [(s - shift) ** 2 for s in shifts]
    spread = math.sqrt(0.6 * mean(squares) + 0.4 * sum(squares) / len(squares))
    doubt = math.hypot(0.005, track.wander, spread, min(0.15 * abs(shift), 0.01), 0.5 * trend)
    return _moved(track, math.exp(then[index] + shift + 0.5 * trend), doubt)
