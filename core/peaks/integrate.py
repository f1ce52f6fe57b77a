"""Sharing the area out among peaks that touch.

Touching peaks form a group on one baseline. Its major peaks are parted by drop lines. The minor
ones ride on them: they are grouped again among themselves, skimmed off on their own tangents, and
taken out of the area of the peak that carries them.
"""

import numpy as np

from dgamon.core.peaks.baseline import (
    STEP_GROWTH,
    Chord,
    first_step,
    level_at,
    noise_over,
    own_chord,
    reach,
    settle,
)
from dgamon.core.peaks.jit import kernel, leaf
from dgamon.core.peaks.seeds import APEX, LEFT, RIGHT, SIGN, height_of, sigma_of
from dgamon.core.peaks.shape import area_over, distance_to, is_clipped, rise_at, summit, valley
from dgamon.core.runs import Floats

# Columns of the result, in the order of Peak's fields.
TOP, START, END, HEIGHT, AREA, WIDTH, TAILING, BASE_START, BASE_END, CLARITY, FLAGS = range(11)
FUSED, RIDER, SATURATED, GAP, CUT_OFF = 1, 2, 4, 8, 16

MINOR_SHARE, SHOULDER_SHARE = 0.04, 0.01  # of the group's largest area, each above its own tangent


@leaf
def _is_ground(seed: Floats, neighbour: Floats) -> bool:
    """A low swell far wider than the peak beside it is that peak's baseline."""
    return sigma_of(seed) > 3 * sigma_of(neighbour) and height_of(seed) < 0.1 * height_of(neighbour)


@kernel
def _groups(
    signal: Floats, noises: Floats, seeds: Floats, own: list[Chord], sizes: Floats, first: int, last: int
) -> list[tuple[int, int, int, Chord]]:
    """Join neighbours that meet above their common baseline: (first, last, largest seed, chord)."""
    groups = [(first, first, first, own[first])]
    for i in range(first + 1, last + 1):
        start, largest, chord = i, i, own[i]
        while groups:
            other_start, end, other_largest, other = groups[-1]
            slack = 2 * min(first_step(seeds[end]), first_step(seeds[start]))
            slack += int(
                STEP_GROWTH * (other[1] - seeds[other_largest, APEX] + seeds[largest, APEX] - chord[0])
            )
            if seeds[end, SIGN] != seeds[i, SIGN] or chord[0] - other[1] > slack:
                break
            if _is_ground(seeds[end], seeds[start]) or _is_ground(seeds[start], seeds[end]):
                break
            leader = largest if sizes[largest] > sizes[other_largest] else other_largest
            front, back = other if other[0] <= chord[0] else chord, chord if chord[1] >= other[1] else other
            low, high = reach(seeds, other_start, -1, len(signal)), reach(seeds, i, 1, len(signal))
            joint = settle(signal, noises, seeds[leader], (front[0], back[1], front[2], back[3]), low, high)
            meeting = valley(signal, seeds[end], seeds[start], joint)
            rise = min(
                rise_at(signal, seeds[end], joint, meeting), rise_at(signal, seeds[start], joint, meeting)
            )
            if rise < 2 * noise_over(noises, first_step(seeds[leader])):
                break
            groups.pop()
            start, largest, chord = other_start, leader, joint
        groups.append((start, i, largest, chord))
    return groups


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
def _is_major(seeds: Floats, sizes: Floats, index: int, largest: int) -> bool:
    """A shoulder has next to nothing above its tangent, but only a large peak shows so close in."""
    sigma = sigma_of(seeds[largest])
    shoulder = (
        abs(seeds[index, APEX] - seeds[largest, APEX]) < 3.5 * sigma and sigma_of(seeds[index]) > 0.4 * sigma
    )
    return bool(sizes[index] >= (SHOULDER_SHARE if shoulder else MINOR_SHARE) * sizes[largest])


@kernel
def integrate(signal: Floats, noises: Floats, seeds: Floats) -> Floats:
    """One row per seed, in samples. A row with no area is not a peak."""
    rows, sizes = np.zeros((len(seeds), 11)), np.empty(len(seeds))
    own = [own_chord(signal, noises, seeds, i) for i in range(len(seeds))]
    for i, chord in enumerate(own):
        sizes[i] = max(0.0, seeds[i, SIGN] * area_over(signal, chord, chord[0], chord[1]))
    work = [(0, len(seeds) - 1, -1)]  # first seed, last seed, and the peak that carries them
    while work:
        low, high, carrier = work.pop()
        for first, last, largest, chord in _groups(signal, noises, seeds, own, sizes, low, high):
            majors = [i for i in range(first, last + 1) if _is_major(seeds, sizes, i, largest)]
            start, rider, previous = chord[0], first, -1
            for n, i in enumerate(majors):
                end = (
                    valley(signal, seeds[i], seeds[majors[n + 1]], chord) if n + 1 < len(majors) else chord[1]
                )
                end = max(end, start)
                _measure(signal, noises, seeds[i], chord, start, end, rows[i])
                area, owner = rows[i, AREA], i
                if previous >= 0 and _is_notched(signal, seeds[i], chord, rows[previous], rows[i]):
                    owner, rows[i, AREA] = previous, 0.0
                    _measure(signal, noises, seeds[owner], chord, int(rows[owner, START]), end, rows[owner])
                    rows[owner, TOP] = 0.5 * (rows[owner, TOP] + rows[i, TOP])
                    rows[owner, FLAGS] = int(rows[owner, FLAGS]) | FUSED
                if carrier >= 0:
                    rows[owner, FLAGS] = int(rows[owner, FLAGS]) | RIDER
                    rise = abs(rows[owner, HEIGHT])
                    ground = abs(level_at(chord, rows[owner, TOP]) - rows[carrier, BASE_START])
                    if rise < 0.01 * ground:  # the noise that large signals carry with them
                        rows[owner, AREA] = 0.0
                    else:
                        rows[carrier, AREA] -= area
                if rider < i:
                    work.append((rider, i - 1, owner))
                rider = i + 1
                stop = majors[n + 1] if n + 1 < len(majors) else last + 1
                while rider < stop and (seeds[rider, APEX] <= end or stop > last):
                    rider += 1
                if rider > i + 1:
                    work.append((i + 1, rider - 1, owner))
                start, previous = end, owner
    for i in range(len(seeds)):
        if seeds[i, SIGN] * rows[i, AREA] <= 0 or seeds[i, SIGN] * rows[i, HEIGHT] <= 0:
            rows[i, AREA] = 0.0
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
