"""What each run teaches the next fit: the gases' widths and shapes, and how the ground bends."""

from msgspec import structs

from dgamon.core.areas import parts
from dgamon.core.areas.fit import Fit, Model, solve
from dgamon.core.areas.parts import DEFORMED, UNMEASURED, VARIED, Part
from dgamon.core.areas.shapes import usual_shape
from dgamon.core.instrument import Background
from dgamon.core.naming.namer import Naming
from dgamon.core.naming.tracks import Track, reshape
from dgamon.core.peaks import CLEAR_SNR
from dgamon.core.peaks.model import SHAPE

# The newest run's weight in one gas's own width. Only a standard teaches a shape: in the samples, a
# neighbour's tail would learn to hide a trace that grows slowly.
SAMPLE_WEIGHT, STANDARD_WEIGHT = 0.02, 0.25
HALVING_STRAIN = 15.0  # a shape that changed so much teaches half as much; a ghost may have bent it
BEND_WEIGHT, BEND_FALL, BEND_RISE = 0.15, 1 / 3, 1.3  # broad ghosts must not teach the ground to follow them


def with_true_widths(naming: Naming, model: Model) -> Naming:
    """For the first standard. The detector cannot measure the width of a peak that touches another."""
    touching = [part for part in model.parts if part.gas and part.peak and part.peak.flags]
    if not touching:
        return naming
    freed = [parts.loosened(part, UNMEASURED) if part in touching else part for part in model.parts]
    tracks = {track.name: track for track in naming.tracks}
    for part in solve(model._replace(parts=freed)).parts:
        if part.gas and part.leeway is UNMEASURED:
            front, back = part.halves
            tracks[part.gas] = structs.replace(tracks[part.gas], width_s=part.width_s, tailing=back / front)
    return structs.replace(naming, tracks=tuple(tracks.values()))


def with_shapes(naming: Naming, fit: Fit, *, standard: bool, first: bool) -> Naming:
    """Let the tracks follow the peaks that were strong and settled, and so well seen."""
    tracks, forms, seen = naming.gases, {}, {}
    for part in fit.parts:
        gas, peak = part.gas, part.peak
        is_usual = part.leeway is not DEFORMED and (standard or part.leeway is not VARIED)
        if gas and peak and peak.snr > 3 * CLEAR_SNR and is_usual and not tracks[gas].doubt:
            forms[gas] = part.unit_s, tracks[gas].tailing if peak.flags else peak.tailing
            seen[gas] = part
    weight = 1.0 if first else STANDARD_WEIGHT if standard else SAMPLE_WEIGHT
    followed = [
        _taught(track, seen[track.name]) if standard and track.name in seen else track
        for track in reshape(naming.tracks, forms, weight)
    ]
    return structs.replace(naming, tracks=tuple(followed))


def _taught(track: Track, part: Part) -> Track:
    strain = part.strain + HALVING_STRAIN * (part.leeway is VARIED)
    weight = STANDARD_WEIGHT / (1 + strain / HALVING_STRAIN) if track.shape else 1.0
    shape = (1 - weight) * usual_shape(track) + weight * part.values[SHAPE:]
    return structs.replace(track, shape=tuple(shape.round(3).tolist()))


def with_bend(background: Background, fit: Fit) -> Background:
    found, usual = fit.ground_bend(), background.bend
    bend = usual * min(max(found / usual, BEND_FALL), BEND_RISE) ** BEND_WEIGHT if usual else found
    return structs.replace(background, bend=float(f"{bend:.3g}"))
