"""Gas names, in the order that every table shows them."""

from collections.abc import Mapping

FAULT_GASES = ("H2", "CO", "CO2", "CH4", "C2H4", "C2H6", "C2H2")

# A concentration is 0 below the detection limit and None when unknown.
Ppm = Mapping[str, float | None]

_SPELLINGS = {
    "H2": ("hydrogen", "氢气"),
    "CO": ("carbon monoxide", "一氧化碳"),
    "CO2": ("carbon dioxide", "二氧化碳"),
    "CH4": ("methane", "甲烷"),
    "C2H4": ("ethylene", "ethene", "乙烯"),
    "C2H6": ("ethane", "乙烷"),
    "C2H2": ("acetylene", "ethyne", "乙炔"),
    "O2": ("oxygen", "氧气"),
    "N2": ("nitrogen", "氮气"),
}
_FORMULAS = {word: gas for gas, words in _SPELLINGS.items() for word in (gas.lower(), *words)}


def formula_of(name: str) -> str | None:
    """The formula for a gas's name or formula in any case; None for anything else."""
    return _FORMULAS.get(" ".join(name.lower().split()))
