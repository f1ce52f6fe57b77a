"""Seeds that their surroundings show not to be peaks."""

import numpy as np

from dgamon.core.peaks.baseline import mean_at
from dgamon.core.peaks.jit import kernel, leaf
from dgamon.core.peaks.seeds import APEX, SIGN, copy_seed, height_of, sigma_of
from dgamon.core.runs import Floats


@leaf
def _is_valley(signal: Floats, seeds: Floats, index: int) -> bool:
    """Beside a peak, a dip is a negative peak only if it goes below the ground on both sides."""
    dip, crowded = seeds[index], False
    for other in seeds[max(0, index - 3) : index + 4]:
        near = abs(other[APEX] - dip[APEX]) < 4 * (sigma_of(other) + sigma_of(dip))
        crowded |= near and other[SIGN] > 0 and height_of(other) > 0.5 * height_of(dip)
    half = int(0.5 * sigma_of(dip))
    bottom = mean_at(signal, int(dip[APEX] + 0.5), half)
    for sigmas in range(-8, 9):
        position = min(max(int(dip[APEX] + sigmas * sigma_of(dip)), 0), len(signal) - 1)
        if crowded and abs(sigmas) >= 3 and mean_at(signal, position, half) < bottom + 0.05 * height_of(dip):
            return True
    return False


@leaf
def _is_hollow(signal: Floats, seed: Floats) -> bool:
    """A seed made of its neighbours' blur bends the wrong way when seen at its own width."""
    apex, aside = int(seed[APEX] + 0.5), max(1, int(sigma_of(seed) + 0.5))
    half = aside // 3
    sides = mean_at(signal, apex - aside, half) + mean_at(signal, apex + aside, half)
    return bool(seed[SIGN] * (2 * mean_at(signal, apex, half) - sides) <= 0)


@leaf
def _is_step(signal: Floats, seed: Floats) -> bool:
    """The corner of a step climbs on one side and stays level on the other."""
    sigma, apex = sigma_of(seed), int(seed[APEX] + 0.5)
    near, half = int(sigma) + 1, int(0.25 * sigma)
    if not 2.5 * near <= apex < len(signal) - 2.5 * near:
        return False
    top, far = mean_at(signal, apex, half), int(2.5 * near)
    for side in range(-1, 2, 2):
        climb = seed[SIGN] * (top - mean_at(signal, apex - side * far, half))
        level = mean_at(signal, apex + side * near, half)
        flat = abs(mean_at(signal, apex + side * far, half) - level) < 0.03 * climb
        if flat and seed[SIGN] * (top - level) < 0.03 * climb:
            return True
    return False


@leaf
def _is_swell(seed: Floats, neighbour: Floats) -> bool:
    """A coarse level can smear a faint seed into the taller peak beside it."""
    distance, ratio = abs(seed[APEX] - neighbour[APEX]), sigma_of(seed) / sigma_of(neighbour)
    reach = sigma_of(seed) + sigma_of(neighbour) * (2.0 if ratio > 2.5 else 1.3)
    return bool(ratio > 1.4 and distance < reach and height_of(seed) < height_of(neighbour))


@kernel
def resolve_conflicts(signal: Floats, seeds: Floats) -> Floats:
    """Drop steps and valleys. Of a seed in the top of another, a wrinkle goes, or else the hump under it."""
    dropped = np.zeros(len(seeds))
    for i, host in enumerate(seeds):
        if (
            _is_hollow(signal, host)
            or _is_step(signal, host)
            or (host[SIGN] < 0 and _is_valley(signal, seeds, i))
        ):
            dropped[i] = 1
            continue
        for direction in range(-1, 2, 2):
            j = i + direction
            if 0 <= j < len(seeds) and _is_swell(host, seeds[j]):
                dropped[i] = 1
            while 0 <= j < len(seeds) and abs(seeds[j, APEX] - host[APEX]) < 1.2 * sigma_of(host):
                if sigma_of(seeds[j]) < 0.5 * sigma_of(host):
                    wrinkle = seeds[j, SIGN] < 0 or height_of(seeds[j]) < 0.4 * height_of(host)
                    dropped[j if wrinkle else i] = 1
                j += direction
    kept, count = np.empty((len(seeds), 6)), 0
    for i in range(len(seeds)):
        if not dropped[i]:
            count = copy_seed(seeds, i, kept, count)
    return kept[:count]
