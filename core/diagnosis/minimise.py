"""L-BFGS-B (Byrd and others, 1995; Morales and Nocedal, 2011), in dense matrices: our problems are small."""

from collections import deque
from collections.abc import Callable, Sequence
from math import copysign, inf, sqrt
from typing import NamedTuple

import numpy as np

from dgamon.core.runs import Floats

type Loss = Callable[[Floats], tuple[float, Floats]]  # a value and its gradient

MEMORY, MOST_TRIALS, LEAST_GRADIENT = 10, 20, 1e-5
DESCENT, CURVATURE = 1e-3, 0.9  # of Wolfe's conditions


class _Trial(NamedTuple):
    step: float
    value: float
    slope: float


def minimise(
    loss: Loss,
    start: Floats,
    bounds: Sequence[tuple[float, float]] | None = None,
    iterations: int = 15_000,
    least_gain: float = 2.2e-9,
) -> Floats:
    """Ends early when a step gains less than the share `least_gain` of the loss."""
    low, high = np.array(bounds or [(-inf, inf)] * len(start), float).T
    x = np.clip(start, low, high)
    value, gradient = loss(x)
    moves = deque[tuple[Floats, Floats]](maxlen=MEMORY)
    for iteration in range(iterations):
        if np.abs(np.clip(x - gradient, low, high) - x).max() <= LEAST_GRADIENT:
            break
        direction = _direction(gradient, _hessian(moves, len(x)), low - x, high - x)
        longest = float(_steps_to_bounds(direction, low - x, high - x).min())
        step = 1.0
        if iteration == 0:
            step, longest = (1.0, 1.0) if bounds else (1 / float(np.linalg.norm(direction)), inf)
        found = _search_line(loss, x, direction, _Trial(0, value, float(gradient @ direction)), step, longest)
        if found is None:
            break
        move, turn, before = found[0] - x, found[2] - gradient, value
        if move @ turn > -1e-15 * (move @ gradient):
            moves.append((move, turn))
        x, value, gradient = found
        if before - value <= least_gain * max(abs(before), abs(value), 1):
            break
    return x


def _hessian(moves: Sequence[tuple[Floats, Floats]], size: int) -> Floats:
    """From the latest moves, each with the change of the gradient along it."""
    hessian = np.eye(size)
    if moves:
        move, turn = moves[-1]
        hessian *= turn @ turn / (move @ turn)
    for move, turn in moves:
        bent = hessian @ move
        hessian += np.outer(turn, turn / (turn @ move)) - np.outer(bent, bent / (bent @ move))
    return hessian


def _steps_to_bounds(direction: Floats, low: Floats, high: Floats) -> Floats:
    room = np.where(direction > 0, high, low)
    return np.asarray(np.divide(room, direction, out=np.full(len(room), inf), where=direction != 0))


def _direction(gradient: Floats, hessian: Floats, low: Floats, high: Floats) -> Floats:
    """Downhill along the bounds to the model's first minimum; then Newton's step in what is still free."""
    breaks, passed = _steps_to_bounds(-gradient, low, high), 0.0
    for end in np.unique(np.append(breaks, inf)):
        free = breaks >= end
        corner, down = np.clip(-passed * gradient, low, high), -gradient * free
        slope = (gradient + hessian @ corner) @ down
        further = -slope / (down @ hessian @ down) if slope < 0 else 0.0
        if passed + further < end:
            corner += further * down
            break
        passed = end
    newton = np.zeros(len(corner))
    newton[free] = np.linalg.solve(hessian[free][:, free], -(gradient + hessian @ corner)[free])
    if (projected := np.clip(corner + newton, low, high)) @ gradient < 0:
        return np.asarray(projected)
    return corner + newton * min(1.0, float(_steps_to_bounds(newton, low - corner, high - corner).min()))


def _search_line(
    loss: Loss, x: Floats, direction: Floats, first: _Trial, step: float, longest: float
) -> tuple[Floats, float, Floats] | None:
    """A point that meets Wolfe's strong conditions, or else the lowest one tried; with its loss."""
    best, beyond, lowest = first, None, None
    for _ in range(MOST_TRIALS):
        value, gradient = loss(point := x + step * direction)
        trial, before = _Trial(step, value, float(gradient @ direction)), best
        if value <= first.value + DESCENT * step * first.slope and value <= best.value:
            lowest, best = (point, value, gradient), trial
            if abs(trial.slope) <= -CURVATURE * first.slope or (step >= longest and trial.slope < 0):
                break
            if trial.slope * before.slope < 0:
                beyond = before
        else:
            beyond = trial
        step = _next_step(before, trial)
        if beyond is None:
            step = min(step if step > trial.step else inf, 5 * trial.step - 4 * before.step, longest)
        elif not min(best.step, beyond.step) < step < max(best.step, beyond.step):
            step = (best.step + beyond.step) / 2
    return lowest


def _next_step(a: _Trial, b: _Trial) -> float:
    """The minimum of the cubic through two trials, checked against a parabola's (More and Thuente, 1994)."""
    span, rise = b.step - a.step, b.value - a.value
    theta = a.slope + b.slope - 3 * rise / span if span else 0.0
    if not span or not (square := theta**2 - a.slope * b.slope) > 0:
        return inf
    root = copysign(sqrt(square), span)
    if not (divisor := b.slope - a.slope + 2 * root) or a.slope == b.slope:
        return inf
    cubic = b.step - span * (b.slope + root - theta) / divisor
    if rise > 0:
        parabola = a.step + span * a.slope / (a.slope - rise / span) / 2
        return cubic if abs(cubic - a.step) < abs(parabola - a.step) else (cubic + parabola) / 2
    secant = b.step + span * b.slope / (a.slope - b.slope)
    return max(cubic, secant, key=lambda each: abs(each - b.step))
