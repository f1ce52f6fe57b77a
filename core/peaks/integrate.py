"""Sharing the area out among peaks that touch.

Touching peaks form a group on one baseline. Its major peaks are parted by drop lines. The minor
ones ride on them: they are grouped again among themselves, skimmed off on their own tangents, and
taken out of the area of the peak that carries them.
"""

import numpy as np

from dgamon.core.peaks.baseline import (
    Chord,
    level_at,
    noise_over,
    own_chord,
)
from dgamon.core.peaks.groups import FIRST, GROUP_COLUMNS, LARGEST, LAST, SIZE, chord_of, find_groups, put
from dgamon.core.peaks.jit import kernel, leaf
from dgamon.core.peaks.seeds import APEX, LEFT, RIGHT, SIGN, sigma_of
from dgamon.core.peaks.shape import area_over, distance_to, is_clipped, rise_at, summit, valley
from dgamon.core.runs import Floats

# Columns of the result, in the order of Peak's fields.
TOP, START, END, HEIGHT, AREA, WIDTH, TAILING, BASE_START, BASE_END, CLARITY, FLAGS = range(11)
FUSED, RIDER, SATURATED, GAP, CUT_OFF = 1, 2, 4, 8, 16

# What carries a seed is another seed's index, or one of these.
ON_THE_GROUND, MEASURED = -1.0, -2.0

MINOR_SHARE, SHOULDER_SHARE = 0.04, 0.01  # of the group's largest area, each above its own tangent


@leaf
def _measure(
    signal: Floats, noises: Floats, seed: Floats, chord: Chord, first: int, last: int, row: Floats
) -> None:
    apex, rise = summit(signal, seed, chord, first, last)
    front = distance_to(signal, seed, chord, apex, 0.5 * rise, first)
    back = distance_to(signal, seed, chord, apex, 0.5 * rise, last)
    if np.isnan(front + back):  # a neighbour hides one side or both
        seen = 0.59 * (seed[RIGHT] - seed[LEFT])
        front = back = min(seen if np.isnan(front) else front, seen if np.isnan(back) else back)
    width = front + back
    row[TOP], row[START], row[END], row[WIDTH], row[TAILING] = apex, first, last, width, back / front
    row[HEIGHT], row[AREA] = seed[SIGN] * rise, area_over(signal, chord, first, last)
    row[BASE_START], row[BASE_END] = level_at(chord, first), level_at(chord, last)
    row[CLARITY] = rise / noise_over(noises, sigma_of(seed))
    flags = FUSED if first > chord[0] or last < chord[1] else 0
    if is_clipped(signal, seed[SIGN], apex, width, rise, noises[0]):
        flags |= SATURATED
    elif row[CLARITY] > 100 and width > 8:  # an amplifier's ceiling is flat but still noisy
        flat = True
        for quarter in range(-2, 3):
            position = min(max(int(apex + 0.5 * (back - front) + 0.13 * quarter * width), first), last)
            flat = flat and abs(rise_at(signal, seed, chord, position) - rise) < 0.005 * rise
        flags |= SATURATED if flat else 0
    if (first == 0 and apex < 1.5 * front) or (last == len(signal) - 1 and last - apex < 3 * back):
        flags |= CUT_OFF
    row[FLAGS] = flags


@leaf
def _is_notched(signal: Floats, seed: Floats, chord: Chord, one: Floats, two: Floats) -> bool:
    """Two like tops, closer than two peaks could be and still show a valley."""
    low, high = min(abs(one[HEIGHT]), abs(two[HEIGHT])), max(abs(one[HEIGHT]), abs(two[HEIGHT]))
    if low < 0.7 * high or one[END] != two[START]:
        return False
    front = distance_to(signal, seed, chord, one[TOP], 0.5 * high, int(one[START]))
    back = distance_to(signal, seed, chord, two[TOP], 0.5 * high, int(two[END]))
    return bool(two[TOP] - one[TOP] < 0.7 * (front + back))


@leaf
def _next_major(seeds: Floats, lone: Floats, group: Floats, start: int) -> int:
    """The group's first major peak from `start` on, or one past its last seed."""
    largest = seeds[int(group[LARGEST])]
    for i in range(start, int(group[LAST]) + 1):
        # A shoulder has little above its tangent, but only a large peak shows so close in.
        close = abs(seeds[i, APEX] - largest[APEX]) < 3.5 * sigma_of(largest)
        shoulder = close and sigma_of(seeds[i]) > 0.4 * sigma_of(largest)
        if lone[i, SIZE] >= (SHOULDER_SHARE if shoulder else MINOR_SHARE) * group[SIZE]:
            return i
    return int(group[LAST]) + 1


@leaf
def _divide(
    signal: Floats, noises: Floats, seeds: Floats, lone: Floats, group: Floats, rows: Floats, carriers: Floats
) -> None:
    """Measure the group's major peaks, and give each minor one its carrier."""
    chord, last = chord_of(group), int(group[LAST])
    minor, start, previous = int(group[FIRST]), chord[0], -1
    carrier, major = int(carriers[minor]), _next_major(seeds, lone, group, minor)
    while major <= last:
        following = _next_major(seeds, lone, group, major + 1)
        end = max(
            start, valley(signal, seeds[major], seeds[following], chord) if following <= last else chord[1]
        )
        _measure(signal, noises, seeds[major], chord, start, end, rows[major])
        area, owner = rows[major, AREA], major
        if previous >= 0 and _is_notched(signal, seeds[major], chord, rows[previous], rows[major]):
            owner, rows[major, AREA] = previous, 0.0
            _measure(signal, noises, seeds[owner], chord, int(rows[owner, START]), end, rows[owner])
            rows[owner, TOP] = 0.5 * (rows[owner, TOP] + rows[major, TOP])
            rows[owner, FLAGS] = int(rows[owner, FLAGS]) | FUSED
        if carrier >= 0:
            rows[owner, FLAGS] = int(rows[owner, FLAGS]) | RIDER
            ground = abs(level_at(chord, rows[owner, TOP]) - rows[carrier, BASE_START])
            if abs(rows[owner, HEIGHT]) < 0.01 * ground:  # the noise that large signals carry with them
                rows[owner, AREA] = 0.0
            else:
                rows[carrier, AREA] -= area
        while minor < following and (minor <= major or seeds[minor, APEX] <= end or following > last):
            carriers[minor] = owner
            minor += 1
        carriers[major] = MEASURED
        start, previous, major = end, owner, following


@leaf
def _integrate(
    signal: Floats,
    noises: Floats,
    seeds: Floats,
    lone: Floats,
    groups: Floats,
    rows: Floats,
    carriers: Floats,
) -> None:
    for i in range(len(seeds)):
        chord = own_chord(signal, noises, seeds, i)
        put(lone[i], chord, i, i, i, max(0.0, seeds[i, SIGN] * area_over(signal, chord, chord[0], chord[1])))
    first = 0
    while first < len(seeds):
        last = first
        while last + 1 < len(seeds) and carriers[last + 1] == carriers[first]:
            last += 1
        if carriers[first] == MEASURED:
            first = last + 1
            continue
        # Each pass measures at least the largest of these, and leaves the rest for the next.
        for i in range(find_groups(signal, noises, seeds, lone[first : last + 1], groups)):
            _divide(signal, noises, seeds, lone, groups[i], rows, carriers)
    for i in range(len(seeds)):
        if not (seeds[i, SIGN] * rows[i, AREA] > 0 and seeds[i, SIGN] * rows[i, HEIGHT] > 0):
            rows[i, AREA] = 0.0


@kernel
def integrate(signal: Floats, noises: Floats, seeds: Floats) -> Floats:
    """One row per seed, in samples. A row with no area is not a peak."""
    rows, carriers = np.zeros((len(seeds), 11)), np.full(len(seeds), ON_THE_GROUND)
    lone, groups = np.empty((len(seeds), GROUP_COLUMNS)), np.empty((len(seeds), GROUP_COLUMNS))
    _integrate(signal, noises, seeds, lone, groups, rows, carriers)
    return rows


@kernel
def in_seconds(rows: Floats, step_s: float, start_s: float, min_snr: float) -> Floats:
    """The peaks among the rows, a column each."""
    columns, count = np.empty((rows.shape[1], len(rows))), 0
    for row in rows:
        if row[AREA] != 0 and row[CLARITY] >= min_snr:
            for field in range(len(row)):
                scale = step_s if field in (TOP, START, END, AREA, WIDTH) else 1.0
                columns[field, count] = row[field] * scale + (start_s if field <= END else 0.0)
            count += 1
    return columns[:, :count]
