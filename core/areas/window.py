"""The stretches of a trace where the gases elute, averaged to the few points that a fit needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgamon.core.naming.tracks import Track
from dgamon.core.peaks import Detection
from dgamon.core.runs import Floats

# A place is a time counted in the widths of the gases that elute up to it.
POINTS_PER_WIDTH = 8
BEFORE, AFTER = 4.0, 6.0  # widths around each gas
KNOT_WIDTHS = 2.0  # between the knots of the ground, which must not follow a peak
CLIPPED = 0.95  # of a clipped peak's top


class Ground(NamedTuple):
    """The baseline as a cubic spline."""

    splines: Floats  # a row for each knot, and a column for each point
    bends: Floats  # from the levels at the knots to the curvature, with a row for each knot between two
    bend_times_s: Floats
    gaps_s: Floats  # from each of those knots to the next


class FitWindow(NamedTuple):
    times_s: Floats
    levels: Floats
    noises: Floats
    widths_s: Floats  # of a gas that would elute there
    ground: Ground
    noise: float  # the typical one

    def between(self, start_s: float, end_s: float) -> slice:
        return slice(*self.times_s.searchsorted((start_s, end_s)).tolist())


def window_of(detection: Detection, signal: Floats, tracks: Sequence[Track]) -> FitWindow | None:
    """None if the trace has no sample near any gas. `signal` is the detection's, less any memory."""
    channel, retentions_s = detection.channel, [track.retention_s for track in tracks]
    track_widths_s = [max(track.width_s, 2 / channel.rate_hz) for track in tracks]
    margin_s = 2 * AFTER * max(track_widths_s)
    grid_s = np.linspace(0.5 * min(retentions_s) - margin_s, 1.5 * max(retentions_s) + margin_s, 1000)
    grid = np.cumsum((grid_s[1] - grid_s[0]) / np.interp(grid_s, retentions_s, track_widths_s))

    def slots_of(track: Track) -> Floats:
        reach_s = 3 * track.doubt * track.retention_s
        first, last = np.interp((track.retention_s - reach_s, track.retention_s + reach_s), grid_s, grid)
        return np.arange(POINTS_PER_WIDTH * (first - BEFORE) // 1, POINTS_PER_WIDTH * (last + AFTER))

    slots = np.unique(np.concatenate([slots_of(track) for track in tracks]))
    edges_s = np.interp(np.column_stack([slots, slots + 1]) / POINTS_PER_WIDTH, grid, grid_s)
    edges = np.ceil((edges_s - channel.start_s) * channel.rate_hz).clip(0, len(signal)).astype(np.intp)
    edges = edges[edges[:, 0] < edges[:, 1]]
    edges = edges[_sums(_unknown(detection), edges) == 0]
    if len(edges) < POINTS_PER_WIDTH:
        return None
    counts = edges[:, 1] - edges[:, 0]
    times_s = channel.start_s + (edges[:, 0] + (counts - 1) / 2) / channel.rate_hz
    widths_s = np.interp(times_s, retentions_s, track_widths_s)
    # Neighbouring points share their noise, so each is given the error of its part in a mean.
    noises = np.interp(times_s, retentions_s, [detection.noise(track.width_s) for track in tracks])
    noises = np.maximum(noises * np.sqrt(np.maximum(widths_s / 2.355 * channel.rate_hz / counts, 1)), 1e-12)
    ground = _ground(times_s, grid / KNOT_WIDTHS, grid_s)
    return FitWindow(
        times_s, _sums(signal, edges) / counts, noises, widths_s, ground, float(np.median(noises))
    )


def _sums(values: Floats, edges: Floats) -> Floats:
    """From each first edge up to its second."""
    return np.add.reduceat(np.append(values, 0), edges.ravel().astype(np.intp))[::2]


def _unknown(detection: Detection) -> Floats:
    """1 for each sample that was lost, bridged as a glitch, or clipped."""
    channel = detection.channel
    unknown = channel.signal != detection.cleaned
    for peak in detection.peaks:
        if "saturated" in peak.flags:
            first, last = (round((s - channel.start_s) * channel.rate_hz) for s in (peak.start_s, peak.end_s))
            rises = (detection.cleaned[first : last + 1] - peak.baseline_start) / peak.height
            unknown[first : last + 1] |= rises > CLIPPED * rises.max(initial=0.0)
    return np.asarray(unknown, np.float64)


def _ground(times_s: Floats, grid: Floats, grid_s: Floats) -> Ground:
    """`grid` counts knots. There are none where there are no points."""
    places = np.interp(times_s, grid_s, grid)
    knots = np.unique(np.add.outer(np.unique(places // 1), (-1, 0, 1, 2)))
    far, near = (np.maximum(reach - abs(places - knots[:, None]), 0) for reach in (2, 1))
    knots_s = np.interp(knots, grid, grid_s)
    slopes = np.diff(np.eye(len(knots)), axis=0) / np.diff(knots_s)[:, None]
    inner = knots[2:] - knots[:-2] == 2
    gaps_s = (knots_s[2:] - knots_s[:-2])[inner] / 2
    bends = np.diff(slopes, axis=0)[inner] / gaps_s[:, None]
    return Ground((far * far * far - 4 * near * near * near) / 6, bends, knots_s[1:-1][inner], gaps_s)
