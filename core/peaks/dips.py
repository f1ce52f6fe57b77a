"""Telling negative peaks from valleys, which bend just the same.

The positive peaks are grouped first, with no regard to any dip, so a valley can never cut one of them short.
"""

import numpy as np

from dgamon.core.peaks.baseline import spanning
from dgamon.core.peaks.groups import OWN_SIDE, Flags, chord_of, set_chord
from dgamon.core.peaks.jit import pasted
from dgamon.core.peaks.lanes import Singles
from dgamon.core.peaks.pyramid import level_for, smoothed
from dgamon.core.peaks.seeds import APEX, CLIPPED, HEIGHT, LEFT, RIGHT, SIGMA, SIGN
from dgamon.core.peaks.shape import rise_at
from dgamon.core.runs import Floats


@pasted
def add_negative_peaks(pyramid: Singles, seeds: Floats, groups: Floats, wanted: Flags) -> bool:
    """Want the dips that reach below the ground on both sides of all that they touch. Are there any?"""
    grounds, count, index = np.empty((len(seeds), 4)), 0, 0
    for seed in seeds:
        while index < len(groups) and groups[index, 1] < seed[APEX]:
            index += 1
        if seed[SIGN] < 0:
            first, last = int(seed[LEFT] - 2 * seed[SIGMA]), int(seed[RIGHT] + 2 * seed[SIGMA]) + 1
            level = level_for(0.5 * seed[SIGMA])
            chord = first, last, smoothed(pyramid, first, level), smoothed(pyramid, last, level)
        elif index < len(groups):
            chord = chord_of(groups[index])
        else:
            continue
        while count and chord[0] <= grounds[count - 1, 1]:
            count -= 1
            chord = spanning(chord_of(grounds[count]), chord)
        set_chord(grounds[count], chord)
        count += 1
    index, found = 0, False
    for i, seed in enumerate(seeds):
        if seed[SIGN] < 0:
            while grounds[index, 1] < seed[APEX]:
                index += 1
            depth = rise_at(pyramid, seed, chord_of(grounds[index]), seed[APEX])
            wanted[i] = seed[CLIPPED] > 0 or depth > OWN_SIDE * seed[HEIGHT]
            found |= wanted[i]
    return found
