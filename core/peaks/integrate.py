"""Sharing the area out among peaks that touch.

A group's major peaks are parted by drop lines. The minor ones ride on them: they are grouped again among
themselves, skimmed off, and taken out of the area of the peak that carries them.
"""

import numpy as np

from dgamon.core.peaks import noise_of_mean
from dgamon.core.peaks.baseline import Chord, level_at, within
from dgamon.core.peaks.groups import BREADTH, FIRST, GROUP_COLUMNS, LARGEST, LAST, SIZE, chord_of, join_all
from dgamon.core.peaks.jit import inline, kernel, leaf, pasted
from dgamon.core.peaks.lanes import Singles
from dgamon.core.peaks.seeds import APEX, CLIPPED, HEIGHT, LEFT, RIGHT, SIGMA, SIGN
from dgamon.core.peaks.shape import area_over, crossing, distance_to, rise_at, summit, valley
from dgamon.core.runs import Floats

# Columns of the result, in the order of Peak's fields.
TOP, START, END, RISE, AREA, WIDTH, TAILING, BASE_START, BASE_END, CLARITY, FLAGS = range(11)
FUSED, RIDER, SATURATED, GAP, CUT_OFF = 1, 2, 4, 8, 16

MEASURED = -1  # in place of the index of the seed that carries another

# A major peak is not much lower or narrower than its group's largest, and is more than a slight bend in it.
MAJOR_RISE, MAJOR_BREADTH, MAJOR_BEND = 0.07, 0.3, 0.05
STEEP = 5.0  # a flank that falls so many times in 1.5 sigmas adds less to a rider than a tangent cuts off
SLOPE_NOISE = 0.008  # of a sloping flank's rise: no real tail is smoother than this

_noise_of_mean = inline(noise_of_mean)


@leaf
def _measure(pyramid: Singles, seed: Floats, chord: Chord, first: int, last: int, row: Floats) -> None:
    apex, rise = summit(pyramid, seed, chord, first, last)
    front = distance_to(pyramid, seed, chord, apex, 0.5 * rise, first)
    back = distance_to(pyramid, seed, chord, apex, 0.5 * rise, last)
    if np.isnan(front + back):  # a neighbour hides one side or both
        seen = 0.59 * (seed[RIGHT] - seed[LEFT])
        front = back = min(seen if np.isnan(front) else front, seen if np.isnan(back) else back)
    row[TOP], row[START], row[END], row[WIDTH], row[TAILING] = apex, first, last, front + back, back / front
    row[RISE], row[AREA] = seed[SIGN] * rise, area_over(pyramid, chord, first, last)
    row[BASE_START], row[BASE_END] = level_at(chord, first), level_at(chord, last)
    flags = FUSED if first > chord[0] or last < chord[1] else 0
    if (first == 0 and apex < 1.5 * front) or (last == len(pyramid) // 2 - 1 and last - apex < 3 * back):
        flags |= CUT_OFF
    row[FLAGS] = flags | (SATURATED if seed[CLIPPED] else 0)


@leaf
def _next_major(
    pyramid: Singles, seeds: Floats, lone: Floats, chord: Chord, largest: int, start: int, last: int
) -> int:
    """The first major peak from `start` on, or one past the last seed."""
    for i in range(start, last + 1):
        if i == largest or seeds[i, CLIPPED]:
            return i
        rise = rise_at(pyramid, seeds[i], chord, seeds[i, APEX])
        if (
            rise > MAJOR_RISE * rise_at(pyramid, seeds[largest], chord, seeds[largest, APEX])
            and lone[i, BREADTH] > MAJOR_BREADTH * lone[largest, BREADTH]
            and seeds[i, HEIGHT] > MAJOR_BEND * rise
        ):
            return i
    return last + 1


@leaf
def _divide(
    pyramid: Singles,
    noises: Floats,
    seeds: Floats,
    lone: Floats,
    chord: Chord,
    first: int,
    last: int,
    flags: int,
    noise: float,
    rows: Floats,
    carriers: Floats,
) -> float:
    """Measure the major peaks from first to last, and give each minor one its carrier. Returns their area."""
    largest = first
    for i in range(first, last + 1):
        largest = i if lone[i, SIZE] > lone[largest, SIZE] else largest
    minor, start, total = first, chord[0], 0.0
    major = _next_major(pyramid, seeds, lone, chord, largest, first, last)
    while major <= last:
        following, end = _next_major(pyramid, seeds, lone, chord, largest, major + 1, last), chord[1]
        if following <= last:
            end = min(max(start, valley(pyramid, seeds[major], seeds[following], chord)), end)
        _measure(pyramid, seeds[major], chord, start, end, rows[major])
        own_noise = _noise_of_mean(noises, seeds[major, SIGMA])
        rows[major, CLARITY] = abs(rows[major, RISE]) / np.hypot(noise, own_noise)
        rows[major, FLAGS], total = int(rows[major, FLAGS]) | flags, total + rows[major, AREA]
        while minor < following and (minor <= major or seeds[minor, APEX] <= end or following > last):
            carriers[minor] = major
            minor += 1
        carriers[major] = MEASURED
        start, major = end, following
    return total


@leaf
def _skim(pyramid: Singles, seeds: Floats, riders: Floats, row: Floats) -> tuple[Chord, int, float]:
    """The baseline of riders, their flag, and the noise that their carrier brings.

    It is their tangent, unless that cuts much off and the flanks beside them end steeply under them.
    """
    tangent, seed = chord_of(riders), seeds[int(riders[LARGEST])]
    ground = int(row[START]), max(int(row[END]), int(row[START]) + 1), row[BASE_START], row[BASE_END]
    dropped = within(ground, tangent[0], tangent[1])
    front, back = seed[SIGN] * (tangent[2] - dropped[2]), seed[SIGN] * (tangent[3] - dropped[3])
    high, aside = max(front, back), 1.5 * seed[SIGMA]
    if (
        0.02 * seed[HEIGHT] < high < 2 * seed[HEIGHT]
        and (front < 0.2 * high or rise_at(pyramid, seed, ground, tangent[0] - aside) > STEEP * front)
        and (back < 0.2 * high or rise_at(pyramid, seed, ground, tangent[1] + aside) > STEEP * back)
    ):
        return dropped, FUSED, 0.0
    return tangent, RIDER, SLOPE_NOISE * min(0.5 * (front + back), 2 * abs(front - back))


@pasted
def integrate(pyramid: Singles, noises: Floats, seeds: Floats, lone: Floats, groups: Floats) -> Floats:
    """One row per seed, in samples. A row with no area is not a peak."""
    rows, carriers = np.empty((len(seeds), 11)), np.empty(len(seeds))
    for group in groups:
        chord, first = chord_of(group), int(group[FIRST])
        start = chord[0]  # each stretch of one sign is divided by itself
        for i in range(first, int(group[LAST]) + 1):
            if i == group[LAST] or seeds[i + 1, SIGN] != seeds[i, SIGN]:
                end = chord[1] if i == group[LAST] else crossing(pyramid, seeds[i], seeds[i + 1], chord)
                start = min(start, chord[1] - 1)
                end = min(max(end, start + 1), chord[1])
                _divide(
                    pyramid, noises, seeds, lone, within(chord, start, end), first, i, 0, 0.0, rows, carriers
                )
                first, start = i + 1, end
    first, riders = 0, np.empty((len(seeds), GROUP_COLUMNS))
    while first < len(seeds):
        last, carrier = first, int(carriers[first])
        while last + 1 < len(seeds) and carriers[last + 1] == carrier:
            last += 1
        if carrier == MEASURED:
            first = last + 1
            continue
        # Each pass measures at least the largest of these, and leaves the rest for the next.
        for group in riders[: join_all(pyramid, noises, seeds, lone[first : last + 1], riders)]:
            chord, flags, noise = _skim(pyramid, seeds, group, rows[carrier])
            low, high = int(group[FIRST]), int(group[LAST])
            area = _divide(pyramid, noises, seeds, lone, chord, low, high, flags, noise, rows, carriers)
            rows[carrier, AREA] -= area
    for i in range(len(seeds)):
        if not (seeds[i, SIGN] * rows[i, AREA] > 0 and seeds[i, SIGN] * rows[i, RISE] > 0):
            rows[i, AREA] = 0.0
    return rows


@kernel
def in_seconds(rows: Floats, step_s: float, start_s: float, origin: float, min_snr: float) -> Floats:
    """The peaks among the rows."""
    peaks, count = np.empty(rows.shape), 0
    for row in rows:
        if row[AREA] != 0 and row[CLARITY] >= min_snr:
            for field in range(FLAGS + 1):
                scale = step_s if field in (TOP, START, END, AREA, WIDTH) else 1.0
                offset = start_s if field <= END else origin if field in (BASE_START, BASE_END) else 0.0
                peaks[count, field] = row[field] * scale + offset
            count += 1
    return peaks[:count]
