"""Peaks that touch, and the baseline that they share."""

from dgamon.core.peaks.baseline import STEP_GROWTH, Chord, first_step, noise_over, reach, settle
from dgamon.core.peaks.jit import inline, leaf
from dgamon.core.peaks.seeds import APEX, SIGN, height_of, sigma_of
from dgamon.core.peaks.shape import rise_at, valley
from dgamon.core.runs import Floats

# A table of groups has a chord in its first four columns, then these. A lone seed is a group too.
FIRST, LAST, LARGEST, SIZE = range(4, 8)
GROUP_COLUMNS = 8


@inline
def chord_of(group: Floats) -> Chord:
    return int(group[0]), int(group[1]), group[2], group[3]


@inline
def put(group: Floats, chord: Chord, first: int, last: int, largest: int, size: float) -> None:
    group[0], group[1], group[2], group[3] = chord
    group[FIRST], group[LAST], group[LARGEST], group[SIZE] = first, last, largest, size


@leaf
def _is_ground(seed: Floats, neighbour: Floats) -> bool:
    """A low swell far wider than the peak beside it is that peak's baseline."""
    return sigma_of(seed) > 3 * sigma_of(neighbour) and height_of(seed) < 0.1 * height_of(neighbour)


@leaf
def _is_level_between(signal: Floats, before: Floats, after: Floats, joint: Chord) -> bool:
    """Level ground between two peaks is a baseline that wanders: a tail would still be falling."""
    last = after[APEX] - 3.5 * sigma_of(after)
    first = max(0.35 * before[APEX] + 0.65 * last, before[APEX] + 3.5 * sigma_of(before))
    if last - first < min(sigma_of(before), sigma_of(after)):
        return False
    early, late = rise_at(signal, before, joint, int(first)), rise_at(signal, after, joint, int(last))
    return abs(early - late) < 0.3 * min(early, late)


@leaf
def _join(signal: Floats, noises: Floats, seeds: Floats, early: Floats, late: Floats) -> bool:
    """Take `late` into `early`, if they meet above their common baseline."""
    before, after = seeds[int(early[LAST])], seeds[int(late[FIRST])]
    one, two = chord_of(early), chord_of(late)
    tails = one[1] - seeds[int(early[LARGEST]), APEX] + seeds[int(late[LARGEST]), APEX] - two[0]
    slack = 2 * min(first_step(before), first_step(after)) + int(STEP_GROWTH * tails)
    if before[SIGN] != after[SIGN] or two[0] - one[1] > slack:
        return False
    if _is_ground(before, after) or _is_ground(after, before):
        return False
    first, last = int(early[FIRST]), int(late[LAST])
    largest = int(late[LARGEST] if late[SIZE] > early[SIZE] else early[LARGEST])
    front, back = one if one[0] <= two[0] else two, two if two[1] >= one[1] else one
    outer = front[0], back[1], front[2], back[3]
    low, high = reach(seeds, first, -1, len(signal)), reach(seeds, last, 1, len(signal))
    joint = settle(signal, noises, seeds[largest], outer, low, high)
    meeting = valley(signal, before, after, joint)
    rise = min(rise_at(signal, before, joint, meeting), rise_at(signal, after, joint, meeting))
    if rise < 2 * noise_over(noises, first_step(seeds[largest])):
        return False
    if _is_level_between(signal, before, after, joint):
        return False
    put(early, joint, first, last, largest, max(early[SIZE], late[SIZE]))
    return True


@leaf
def find_groups(signal: Floats, noises: Floats, seeds: Floats, lone: Floats, groups: Floats) -> int:
    """Join the `lone` groups, which are neighbours, into `groups`. Returns how many there are."""
    count = 0
    for i in range(len(lone)):
        for column in range(GROUP_COLUMNS):
            groups[count, column] = lone[i, column]
        while count and _join(signal, noises, seeds, groups[count - 1], groups[count]):
            count -= 1
        count += 1
    return count
