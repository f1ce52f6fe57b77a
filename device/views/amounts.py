"""Ages, rates and forecasts, worded and rounded alike on every screen. Free of numpy."""

import math

from dgamon.core.messages import tr


def age_text(age_s: float) -> str:
    minutes = max(age_s, 0) / 60
    if minutes < 120:
        return tr(t"{minutes:.0f} min")
    return tr(t"{minutes / 60:.0f} h" if minutes < 2880 else t"{minutes / 1440:.0f} days")


def rate_parts(rate: float, uncertainty: float) -> tuple[str, str]:
    """Both to the decimals that the uncertainty allows. A rate that rounds to zero is never "-0"."""
    places = min(3, max(0, 1 - math.floor(math.log10(max(uncertainty, abs(rate) / 10, 1e-3)))))
    return f"{round(rate, places) + 0.0:+.{places}f}", f"{uncertainty:.{places}f}"


def rate_text(rate: float | None, uncertainty: float | None) -> str:
    return "?" if rate is None or uncertainty is None else " +/-".join(rate_parts(rate, uncertainty))


def days_to_limit_text(days: float | None) -> str:
    """Rounded up, so a limit that is not reached yet is never 0 days away."""
    return "" if days is None else tr(t"{math.ceil(days)} d")


def days_left_text(days: float | None) -> str:
    """Of a bottle of carrier gas."""
    if days is None:
        return tr(t"no forecast yet")
    return tr(t"EMPTY" if days == 0 else t"about {days:.0f} days left")
