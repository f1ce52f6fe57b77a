"""Points and test values as people type them."""

import difflib
from contextlib import suppress

from dgamon.core.errors import InputError
from dgamon.drivers.outputs.points import POINTS, ScadaPoint

MAX_FORCED = 1e6


def point_named(name: str) -> ScadaPoint:
    by_name = {point.name.lower(): point for point in POINTS}
    if point := by_name.get(name.strip().lower()):
        return point
    near = [by_name[each].name for each in difflib.get_close_matches(name.lower(), by_name)]
    if near:
        raise InputError(t"there is no point {name!r}; try {near: or }")
    raise InputError(t"there is no point {name!r}; `dgamon points` lists them")


def assignment(text: str) -> tuple[str, float | None]:
    name, equals, word = text.partition("=")
    if not equals:
        raise InputError(t"{text!r} has no value; write it like C2H2=12.5")
    point, word = point_named(name), word.strip().lower()
    if point.name == "test":
        raise InputError(t"the test flag cannot be forced; it is on while another point is")
    if choices := ("off", "on") if point.flag else point.codes:
        numbers = {key.lower(): n for n, choice in enumerate(choices) for key in (choice, str(n))}
        if word in numbers:
            return point.name, float(numbers[word])
    else:
        with suppress(ValueError):
            if abs(float(word)) <= MAX_FORCED:
                return point.name, float(word)
    if word == "unknown":
        return point.name, None
    if expected := [choice for choice in choices if choice != "unknown"]:
        raise InputError(t"{point.name} cannot be {word!r}; give {expected} or unknown")
    raise InputError(t"{point.name} cannot be {word!r}; give a number like 12.5, up to a million, or unknown")
