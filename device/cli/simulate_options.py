"""The options of `simulate` that shape its traces."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from dgamon.device.cli.options import Misuse, Range

if TYPE_CHECKING:
    from dgamon.simulators.chromatograph import Chromatograph

DAYS = Range(0, 36_500)
SHAPE_NAMES = ("tailing", "two-tails", "fronting", "log-normal")  # here too, so that help needs no numpy

# Each is `--name DAY SIZE`, and a field of the simulator's `Changes`.
CHANGES = {
    "gain_step": ("FACTOR", Range(0, 10), "Every peak is so many times as large."),
    "gain_drift": ("FACTOR", Range(0.01, 10), "The same, by this factor each year."),
    "leak": ("FACTOR", Range(0.01, 1), "The standard weakens by this factor each week."),
    "flow_jump": ("FACTOR", Range(0.25, 4), "Retention times jump by this factor."),
    "crowding": ("FACTOR", Range(0, 1), "C2H2's gap to its neighbour shrinks to this."),
    "stranger": ("FACTOR", Range(0.5, 1.5), "A foreign peak, at C2H2's time by this factor."),
    "air": ("FACTOR", Range(0, 1000), "An air peak, so many times the standard's CO."),
    "ghosts": ("COUNT", click.IntRange(1, 20), "So many ghost peaks that stay for months."),
}
TRAITS: dict[str, tuple[click.ParamType[Any], str]] = {
    "shape": (click.Choice(SHAPE_NAMES), "Of the peaks.  [default: tailing]"),
    "overload": (Range(0.01, 1e6), "Peaks overload above so many times the standard's ppm."),
    "full_scale": (Range(0, 2**23 - 1), "The detector clips at this signal."),
    "sensor_exponent": (Range(0.3, 1.5), "The signal grows as ppm to this power."),
    "sensor_memory": (Range(0, 0.9), "The share of the signal that comes late."),
    "noise": (Range(0.1, 1000), "In counts.  [default: 3]"),
    "noise_memory_s": (Range(0.01, 10), "How long noise is correlated.  [default: 0.49]"),
}


def trace_options[F: Callable[..., Any]](command: F) -> F:
    random = click.option("--random-instrument", is_flag=True, help="Draw another instrument from the seed.")
    traits = [click.option(_flag(name), type=kind, help=text) for name, (kind, text) in TRAITS.items()]
    changes = [
        click.option(_flag(name), type=(DAYS, kind), metavar=f"DAY {size}", multiple=True, help=text)
        for name, (size, kind, text) in CHANGES.items()
    ]
    for option in reversed([random, *traits, *changes]):
        command = option(command)
    return command


def refuse_trace_options(given: Mapping[str, Any]) -> None:
    """For a monitor that makes no traces of its own, where they would do nothing."""
    for name in ("random_instrument", *TRAITS, *CHANGES):
        if given[name] if name not in TRAITS else given[name] is not None:
            raise Misuse(t"{_flag(name)} needs simulated traces, not ppm or recorded files")


def chromatograph_of(given: Mapping[str, Any]) -> Chromatograph:
    from dgamon.simulators.changes import Changes
    from dgamon.simulators.chromatograph import Chromatograph
    from dgamon.simulators.draw import random_chromatograph
    from dgamon.simulators.shapes import SHAPES

    base = random_chromatograph(given["seed"]) if given["random_instrument"] else Chromatograph(given["seed"])
    return _with_given(
        base,
        shape=SHAPES.get(given["shape"]),
        capacity=given["overload"],
        noise=given["noise"],
        noise_memory_s=given["noise_memory_s"],
        detector=_with_given(
            base.detector,
            exponent=given["sensor_exponent"],
            memory=given["sensor_memory"],
            full_scale=given["full_scale"],
        ),
        changes=Changes(**{name: given[name] for name in CHANGES}),
    )


def _with_given[T: Any](record: T, **fields: Any) -> T:
    return replace(record, **{name: value for name, value in fields.items() if value is not None})


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
