"""Peaks that touch, and the baseline that they share."""

import numpy as np
from numpy.typing import NDArray

from dgamon.core.peaks.baseline import Chord, level_at, limits, own_tangent, settle, spanning, step_at
from dgamon.core.peaks.jit import inline, leaf, pasted
from dgamon.core.peaks.lanes import Singles
from dgamon.core.peaks.pyramid import level_for
from dgamon.core.peaks.seeds import APEX, CLIPPED, HEIGHT, LEFT, RIGHT, SIGMA, SIGN, put_row
from dgamon.core.peaks.shape import area_over, distance_to, rise_at, summit, valley
from dgamon.core.runs import Floats

type Flags = NDArray[np.bool_]

# A group has a chord in its first four columns. Then come its first and last seed, the seeds that its feet
# belong to, and its largest seed, with that one's area and breadth (area over height) above its own tangent.
FIRST, LAST, FRONT, BACK, LARGEST, SIZE, BREADTH = range(4, 11)
GROUP_COLUMNS = 11

OWN_SIDE = 0.2  # of a seed's height, which neighbours exaggerate: a peak reaches so far past the baseline
RIPPLE = 0.01  # a large signal carries noise of up to this share of itself
TOUCH = 0.002  # of the smaller peak: a lower valley is on the baseline
MAX_PASSES = 4


@inline
def chord_of(group: Floats) -> Chord:
    return int(group[0]), int(group[1]), group[2], group[3]


@inline
def set_chord(group: Floats, chord: Chord) -> None:
    group[0], group[1], group[2], group[3] = chord


@inline
def _is_ground(seeds: Floats, swell: Floats, group: Floats) -> bool:
    """A low swell far wider than the peak beside it is that peak's baseline."""
    low = seeds[int(swell[LARGEST]), HEIGHT] < 0.1 * seeds[int(group[LARGEST]), HEIGHT]
    return bool(low and swell[BREADTH] > 3 * group[BREADTH])


@pasted
def _is_level_between(pyramid: Singles, before: Floats, after: Floats, joint: Chord) -> bool:
    """Level ground between two peaks is a baseline that wanders: a tail would still be falling."""
    first, last = 2.5 * before[RIGHT] - 1.5 * before[LEFT], 2.5 * after[LEFT] - 1.5 * after[RIGHT]
    first = max(first, 0.5 * (before[APEX] + last))
    if last - first < before[SIGMA] + after[SIGMA]:
        return False
    early, late = rise_at(pyramid, before, joint, first), rise_at(pyramid, after, joint, last)
    return max(early, late) < 1.25 * min(early, late, rise_at(pyramid, after, joint, 0.5 * (first + last)))


@pasted
def _join(pyramid: Singles, noises: Floats, seeds: Floats, early: Floats, late: Floats) -> bool:
    """Take `late` into `early`, if they overlap or meet above their common baseline."""
    one, two = chord_of(early), chord_of(late)
    before, after = seeds[int(early[LAST])], seeds[int(late[FIRST])]
    back, front = seeds[int(early[BACK])], seeds[int(late[FRONT])]
    slack = step_at(back, one[1]) + step_at(front, two[0])
    if back[SIGN] != front[SIGN]:
        slack += int(2 * max(back[SIGMA], front[SIGMA]))
    if two[0] - one[1] > slack:
        return False
    overlap = one[1] > after[APEX] or two[0] < before[APEX]
    apart = not overlap and before[SIGN] == after[SIGN]
    if apart and (_is_ground(seeds, early, late) or _is_ground(seeds, late, early)):
        return False
    larger = late if late[SIZE] > early[SIZE] else early
    head, tail = early if one[0] <= two[0] else late, late if two[1] >= one[1] else early
    largest, sign = int(larger[LARGEST]), seeds[int(larger[LARGEST]), SIGN]
    lead = largest if seeds[int(head[FRONT]), SIGN] == sign else int(head[FRONT])
    rear = largest if seeds[int(tail[BACK]), SIGN] == sign else int(tail[BACK])
    joint = spanning(one, two)
    if joint != chord_of(larger) or before[SIGN] != after[SIGN]:
        low, high = limits(seeds, int(early[FIRST]), int(late[LAST]), lead, rear, len(pyramid) // 2)
        joint = settle(pyramid, noises, seeds[lead], seeds[rear], joint, low, high)
    if apart:
        level = level_for(0.25 * slack)
        rise = min(
            before[SIGN] * (one[3] - level_at(joint, one[1])),
            before[SIGN] * (two[2] - level_at(joint, two[0])),
        )
        least = max(4 * noises[level], TOUCH * min(before[HEIGHT], after[HEIGHT]))
        if rise < least or _is_level_between(pyramid, before, after, joint):
            return False
    set_chord(early, joint)
    early[LAST], early[FRONT], early[BACK] = late[LAST], lead, rear
    early[LARGEST], early[SIZE], early[BREADTH] = largest, larger[SIZE], larger[BREADTH]
    return True


@leaf
def join_all(pyramid: Singles, noises: Floats, seeds: Floats, lone: Floats, groups: Floats) -> int:
    """Join the `lone` groups, which are neighbours, into `groups`. Returns how many there are."""
    count = 0
    for group in lone:
        count = put_row(groups, count, group)
        while count > 1 and _join(pyramid, noises, seeds, groups[count - 2], groups[count - 1]):
            count -= 1
    return count


@inline
def _number(group: Floats, index: int) -> None:
    group[FIRST] = group[LAST] = group[FRONT] = group[BACK] = group[LARGEST] = index


@leaf
def _stand_alone(pyramid: Singles, noises: Floats, seeds: Floats, index: int, group: Floats) -> None:
    seed, chord = seeds[index], own_tangent(pyramid, noises, seeds, index)
    set_chord(group, chord)
    _number(group, index)
    group[SIZE] = max(0.0, seed[SIGN] * area_over(pyramid, chord, chord[0], chord[1]))
    group[BREADTH] = group[SIZE] / max(rise_at(pyramid, seed, chord, seed[APEX]), 0.1 * seed[HEIGHT])


@pasted
def _is_notch(pyramid: Singles, before: Floats, after: Floats, chord: Chord) -> bool:
    """Two like tops with a dip between them, closer than two peaks with their outer flanks could be."""
    far = after[LEFT] - before[RIGHT] > 0.7 * (before[SIGMA] + after[SIGMA])
    if far or before[CLIPPED] or after[CLIPPED] or before[SIGN] != after[SIGN]:
        return False
    if min(before[HEIGHT], after[HEIGHT]) < 0.2 * max(before[HEIGHT], after[HEIGHT]):
        return False
    middle = valley(pyramid, before, after, chord)
    one, first = summit(pyramid, before, chord, chord[0], middle)
    two, second = summit(pyramid, after, chord, middle, chord[1])
    low, high = min(first, second), max(first, second)
    if low < 0.7 * high or rise_at(pyramid, before, chord, middle) > 0.985 * low:
        return False
    front = distance_to(pyramid, before, chord, one, 0.5 * high, chord[0])
    back = distance_to(pyramid, after, chord, two, 0.5 * high, chord[1])
    return bool(two - one < 0.8 * front and two - one < 0.8 * back)


@leaf
def _sift(pyramid: Singles, seeds: Floats, lone: Floats, groups: Floats) -> tuple[int, bool]:
    """Keep the seeds that their group's baseline shows to be peaks.

    Returns how many, and whether one that went had shaped a baseline.
    """
    count, stale = 0, False
    for group in groups:
        chord, first = chord_of(group), count
        sign = seeds[int(group[LARGEST]), SIGN]
        for i in range(int(group[FIRST]), int(group[LAST]) + 1):
            seed = seeds[i]
            if group[FIRST] < group[LAST] and not seed[CLIPPED]:
                rise = rise_at(pyramid, seed, chord, seed[APEX])
                # A valley does not reach its side of the baseline, and a ripple is nothing beside its host.
                if not OWN_SIDE * seed[HEIGHT] < rise < seed[HEIGHT] / RIPPLE:
                    stale |= seed[SIGN] != sign or i == group[LARGEST]
                    continue
                if count > first and _is_notch(pyramid, seeds[count - 1], seed, chord):
                    seeds[count - 1, RIGHT], stale = seed[RIGHT], True
                    continue
            put_row(lone, count, lone[i])
            _number(lone[count], count)
            count = put_row(seeds, count, seed)
        group[FIRST], group[LAST] = first, count - 1
    return count, stale


@pasted
def find_groups(
    pyramid: Singles, noises: Floats, candidates: Floats, wanted: Flags
) -> tuple[Floats, Floats, Floats]:
    """The wanted seeds that are peaks, each of them as a group by itself, and the groups that they form."""
    seeds, count, joined = np.empty(candidates.shape), 0, 0
    lone, groups = np.empty((len(seeds), GROUP_COLUMNS)), np.empty((len(seeds), GROUP_COLUMNS))
    for i in range(len(candidates)):
        count = put_row(seeds, count, candidates[i]) if wanted[i] else count
    for remaining in range(MAX_PASSES - 1, -1, -1):
        for i in range(count):
            _stand_alone(pyramid, noises, seeds[:count], i, lone[i])
        joined = join_all(pyramid, noises, seeds[:count], lone[:count], groups)
        count, stale = _sift(pyramid, seeds, lone, groups[:joined]) if remaining else (count, False)
        if not stale:
            break
    return seeds[:count], lone[:count], groups[:joined]
