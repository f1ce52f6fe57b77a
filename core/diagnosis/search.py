"""Bayesian search: a Gaussian process over the settings, and expected improvement."""

from collections.abc import Callable, Mapping
from math import exp, log

from dgamon.core.errors import InputError

Space = Mapping[str, tuple[float, float]]  # a range above zero is searched on a log scale

WHOLE_NUMBERS = ("neighbours", "iterations")
RANDOM_TRIALS = 4


def maximise(
    merit: Callable[[Mapping[str, float]], float], space: Space, trials: int
) -> tuple[dict[str, float], float]:
    try:
        from bayes_opt import BayesianOptimization
        from bayes_opt.acquisition import ExpectedImprovement
    except ImportError:
        raise InputError(
            t"the search needs the `train` extra (pip install '.[train]' in the source); or give --trials 0"
        ) from None

    def settings(point: Mapping[str, float]) -> dict[str, float]:
        values = {name: exp(value) if space[name][0] > 0 else value for name, value in point.items()}
        return {name: float(round(v) if name in WHOLE_NUMBERS else f"{v:.3g}") for name, v in values.items()}

    bounds = {name: (log(low), log(high)) if low > 0 else (low, high) for name, (low, high) in space.items()}
    optimiser = BayesianOptimization(
        lambda **point: merit(settings(point)),
        bounds,
        ExpectedImprovement(xi=0.005),
        random_state=0,
        verbose=0,
        allow_duplicate_points=True,
    )
    # Accuracy on a few hundred cases is noisy; an exact fit to it would chase single cases.
    optimiser.set_gp_params(alpha=0.05, n_restarts_optimizer=1)
    optimiser.maximize(init_points=min(trials, RANDOM_TRIALS), n_iter=max(0, trials - RANDOM_TRIALS))
    best = optimiser.max
    assert best
    return settings(best["params"]), float(best["target"])
