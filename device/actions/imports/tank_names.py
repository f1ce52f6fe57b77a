"""Which of the store's tanks a file's readings belong to."""

from collections.abc import Callable, Sequence
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.device.store.imports import KnownTanks
from dgamon.drivers.files.cells import name_key

MAX_NAME = 64  # as in the settings
MAX_TANKS = 1000
MINGLED_PLACES = 10  # two sets of readings that take turns more often are of two transformers


def choose_tanks(
    path: Path, named: Sequence[str], asked: Sequence[str], site: KnownTanks, holder: Callable[[], str | None]
) -> dict[str, str]:
    """The store's name for each tank of the file that is wanted.

    `asked` holds each --tank: NAME, or OLD=NEW. `holder` finds a tank that has this file's readings already.
    """
    if len(named) > MAX_TANKS:
        raise InputError(t"{path} names over {MAX_TANKS:,} tanks; is its tank column a sample's number?")
    pairs = [(each, each) if each in (*named, *site.tanks) else _pair(each) for each in asked]
    if not pairs:
        chosen = {name: name or _for_unnamed(path, site, holder) for name in named}
    elif named == [""] and len(pairs) > 1:
        raise InputError(t"{path} names no tank; import it by itself, with one --tank")
    elif len(named) == len(pairs) == 1 and pairs[0][0] == pairs[0][1] and not _among(named[0], site.tanks):
        chosen = {named[0]: pairs[0][1]}
    else:
        chosen = {name: new for old, new in pairs if (name := _among(old, named)) is not None}
        if named and not chosen:
            raise InputError(
                t"{path} holds the tanks {_listed(named)}; pick one with --tank, or rename it as in"
                t" --tank '{named[0]}={pairs[0][1]}'"
            )
    return {name: _in_store(path, name, tank, site) for name, tank in chosen.items()}


def _pair(text: str) -> tuple[str, str]:
    old, sign, new = text.partition("=")
    return (old.strip(), new.strip()) if sign else (text, text)


def _among(name: str, names: Sequence[str]) -> str | None:
    alike = [each for each in names if name_key(each) == name_key(name)]
    return name if name in names else alike[0] if len(alike) == 1 else None


def _for_unnamed(path: Path, site: KnownTanks, holder: Callable[[], str | None]) -> str:
    if len(site.configured) == 1:
        return site.configured[0]
    if tank := holder():
        return tank
    if not site.tanks or path.stem in site.tanks:
        return path.stem[:MAX_NAME]
    raise InputError(t"{path} names no tank; say which with --tank (there are {_listed(site.tanks)})")


def _in_store(path: Path, name: str, tank: str, site: KnownTanks) -> str:
    if known := _among(tank, site.tanks):
        return known
    if site.configured:
        hint = f"'{name}={site.configured[0]}'" if name else site.configured[0]
        raise InputError(
            t"{path}: this site has no tank {tank!r}, only {_listed(site.configured)}."
            t" Say where its readings go, as in --tank {hint}, or use another --data folder"
        )
    if not is_tank_name(tank):
        raise InputError(
            t"{path}: {tank[:80]!r} cannot name a tank; use 1 to {MAX_NAME} printable characters"
        )
    return tank


def is_tank_name(text: str) -> bool:
    return 0 < len(text) <= MAX_NAME and text.replace("\xa0", "").replace("\u3000", "").isprintable()


def _listed(names: Sequence[str]) -> list[str]:
    return [*map(repr, names[:12]), *["..."] * (len(names) > 12)]
