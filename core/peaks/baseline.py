"""Finding a peak's feet: a chord is lowered from its inflection points until both ends rest."""

import math

import numpy as np

from dgamon.core.peaks.jit import inline, leaf, pasted
from dgamon.core.peaks.lanes import Singles
from dgamon.core.peaks.pyramid import level_for, smoothed
from dgamon.core.peaks.seeds import APEX, FAINT_SNR, HEIGHT, LEFT, RIGHT, SIGMA, SIGN, SNR
from dgamon.core.runs import Floats

# A straight baseline: first sample, last sample, and its level at each.
type Chord = tuple[int, int, float, float]
# A foot's next step: its length, the pyramid's level that suits it, and the ground where it ends.
type _Step = tuple[int, int, float]

STEP_GROWTH = 0.12  # steps lengthen with distance, so that a slow tail stays above the noise
NEGLIGIBLE = 0.005  # of a peak's height: a dip this shallow does not stop its foot
NEIGHBOURS = 32  # seeds on each side that are looked at


@inline
def level_at(chord: Chord, position: float) -> float:
    return chord[2] + (chord[3] - chord[2]) * (position - chord[0]) / (chord[1] - chord[0])


@inline
def within(chord: Chord, first: int, last: int) -> Chord:
    """The same line, with other ends."""
    return first, last, level_at(chord, first), level_at(chord, last)


@inline
def spanning(one: Chord, two: Chord) -> Chord:
    """From the first foot of either to the last."""
    head, tail = one if one[0] <= two[0] else two, two if two[1] >= one[1] else one
    return head[0], tail[1], head[2], tail[3]


@inline
def step_at(seed: Floats, position: float) -> int:
    """The length of a foot's step."""
    distance = max(seed[LEFT] - position, position - seed[RIGHT]) + seed[SIGMA]
    return int(max(1.0, seed[SIGMA] * (1.0 if seed[SNR] < FAINT_SNR else 0.5), STEP_GROWTH * distance))


@inline
def _with_foot(chord: Chord, direction: int, position: int, level: float) -> Chord:
    return (chord[0], position, chord[2], level) if direction > 0 else (position, chord[1], level, chord[3])


@inline
def _next_step(pyramid: Singles, seed: Floats, foot: int, direction: int, limit: int) -> _Step:
    length = max(0, min(step_at(seed, foot), direction * (limit - foot)))
    level = level_for(length)
    return length, level, smoothed(pyramid, foot + direction * length, level)


@inline
def _advance(
    pyramid: Singles,
    noises: Floats,
    seed: Floats,
    top: float,
    chord: Chord,
    direction: int,
    next_step: _Step,
    low: int,
    high: int,
) -> Chord:
    """Move one foot a step outwards, unless it should stay."""
    sign, sigma = seed[SIGN], seed[SIGMA]
    foot, other = (chord[1], chord[0]) if direction > 0 else (chord[0], chord[1])
    room, other_room = (high - foot, other - low) if direction > 0 else (foot - low, high - other)
    step, level, ground = next_step
    if not step:
        return chord
    foot_level, slope = chord[3] if direction > 0 else chord[2], (chord[3] - chord[2]) / (chord[1] - chord[0])
    ahead = foot + direction * step
    moved = _with_foot(chord, direction, ahead, ground)
    drop = sign * (foot_level + slope * direction * step - ground)
    distance = max(seed[LEFT] - foot, foot - seed[RIGHT]) + sigma
    if distance < 2.5 * sigma:
        return moved if drop > 0 else chord
    height = sign * (top - foot_level - slope * (seed[APEX] - foot))
    if drop <= max(0.3 * noises[level], 2e-5 * height):
        return chord
    # A steep fall is an overloaded peak's flank, and a tail flattens. Ground that falls ever faster is a dome
    # in the baseline. So is ground that falls evenly, if slightly or also under the other foot.
    fall, span = drop / step, min(int(max(2 * sigma, 0.5 * distance)), room - step)
    steep = fall * (chord[1] - chord[0])
    if span <= step or steep > 0.6 * height:
        return moved
    further = sign * (ground + slope * direction * span - smoothed(pyramid, ahead + direction * span, level))
    if further < 0.8 * fall * span:
        return moved
    if further > fall * span + 3 * noises[level] * span / step:
        return chord
    span = min(span, other_room)
    behind = other - direction * span
    domed = (
        span > 0 and sign * (level_at(chord, behind) - smoothed(pyramid, behind, level)) > 0.3 * fall * span
    )
    return chord if domed or steep < 0.01 * height else moved


@inline
def _polish(
    pyramid: Singles, noises: Floats, seed: Floats, chord: Chord, direction: int, limit: int
) -> Chord:
    """Feel for the bottom of a narrow valley with ever shorter steps, while the noise allows."""
    foot = chord[1] if direction > 0 else chord[0]
    step = step_at(seed, foot) // 2
    for _ in range(3):
        level = level_for(step)
        lowest, deepest = chord, 3 * noises[level]
        for position in (foot - step, foot, foot + step):
            if direction * (limit - position) >= 0 and direction * (position - seed[APEX]) >= 1:
                ground = smoothed(pyramid, position, level)
                depth = seed[SIGN] * (level_at(chord, position) - ground)
                if depth > deepest:
                    lowest, deepest = _with_foot(chord, direction, position, ground), depth
        if lowest == chord:
            break
        chord, foot, step = lowest, lowest[1] if direction > 0 else lowest[0], step // 2
    return chord


@leaf
def settle(
    pyramid: Singles, noises: Floats, front: Floats, back: Floats, chord: Chord, low: int, high: int
) -> Chord:
    """Lower the chord until it is a tangent between low and high. Each end belongs to a seed."""
    front_top = smoothed(pyramid, front[APEX], level_for(0.5 * front[SIGMA]))
    back_top = smoothed(pyramid, back[APEX], level_for(0.5 * back[SIGMA]))
    front_step = _next_step(pyramid, front, chord[0], -1, low)
    back_step, length = _next_step(pyramid, back, chord[1], 1, high), 0
    while length != chord[1] - chord[0]:
        first, last, length = chord[0], chord[1], chord[1] - chord[0]
        chord = _advance(pyramid, noises, front, front_top, chord, -1, front_step, low, high)
        if chord[0] != first:
            front_step = _next_step(pyramid, front, chord[0], -1, low)
        chord = _advance(pyramid, noises, back, back_top, chord, 1, back_step, low, high)
        if chord[1] != last:
            back_step = _next_step(pyramid, back, chord[1], 1, high)
    return _polish(pyramid, noises, back, _polish(pyramid, noises, front, chord, -1, low), 1, high)


@leaf
def _obstacle(seeds: Floats, own: Floats, start: int, direction: int) -> int:
    """The first seed from `start` on that is taller than `own` or of the other sign; -1 if none is near.

    A smaller peak does not stop a foot, so no ripple can cut a giant short.
    """
    i, end = start, min(max(start + direction * NEIGHBOURS, -1), len(seeds))
    while i != end:
        if seeds[i, HEIGHT] >= own[HEIGHT] * (1.0 if seeds[i, SIGN] == own[SIGN] else NEGLIGIBLE):
            return i
        i += direction
    return -1


@leaf
def limits(seeds: Floats, first: int, last: int, front: int, back: int, length: int) -> tuple[int, int]:
    """How far the feet under the seeds from first to last may go. They belong to `front` and `back`."""
    low, high, span = 0.0, length - 1.0, np.inf
    for direction in range(-1, 2, 2):
        own = seeds[back if direction > 0 else front]
        index = _obstacle(seeds, own, last + 1 if direction > 0 else first - 1, direction)
        if index < 0:
            continue
        other = seeds[index]
        if other[SIGN] != own[SIGN]:  # no valley parts these, so they share the ground by their widths
            share = other[SIGMA] / (other[SIGMA] + own[SIGMA]) * abs(other[APEX] - own[APEX])
            limit = other[APEX] - direction * min(3 * other[SIGMA], share)
        elif other[LEFT] < own[APEX] < other[RIGHT]:
            # On the round top of a taller peak a chord never rests, so it stops before it takes much of that.
            span = min(span, max(3 * own[SIGMA], other[SIGMA] * math.sqrt(0.2 * own[HEIGHT] / other[HEIGHT])))
            continue
        else:
            limit = other[LEFT] if direction > 0 else other[RIGHT]
        low, high = (low, min(high, limit)) if direction > 0 else (max(low, limit), high)
    return int(max(low, seeds[first, APEX] - span)), int(min(high, seeds[last, APEX] + span + 1))


@pasted
def own_tangent(pyramid: Singles, noises: Floats, seeds: Floats, index: int) -> Chord:
    seed, length = seeds[index], len(pyramid) // 2
    first, last = max(0, int(seed[LEFT])), min(length - 1, int(seed[RIGHT]) + 1)
    level = level_for(step_at(seed, first))
    chord = (first, last, smoothed(pyramid, first, level), smoothed(pyramid, last, level))
    low, high = limits(seeds, index, index, index, index, length)
    return settle(pyramid, noises, seed, seed, chord, low, high)
