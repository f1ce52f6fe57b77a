"""A site's language and time zone. Light enough for every command to read at its start."""

import os
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from io import BytesIO
from pathlib import Path

from msgspec import Struct

from dgamon.core.errors import InputError
from dgamon.core.locale import Language, Locale, language_of
from dgamon.core.times import offset_text

SYSTEM_ZONE, SYSTEM_ZONE_NAME = Path("/etc/localtime"), Path("/etc/timezone")
# A zone file with no history, which a rule such as `CET-1CEST,M3.5.0,M10.5.0/3` may follow (RFC 8536).
_EMPTY_ZONE_FILE = 2 * (b"TZif2" + bytes(31) + b"\0\0\0\1\0\0\0\1" + bytes(7))


class StatedLocale(Struct, frozen=True):
    """The two keys at the top of the settings file."""

    language: Language = "en"
    time_zone: str | None = None  # None: the system's


def locale_of(stated: StatedLocale) -> Locale:
    """DGAMON_LANG overrides the stated language."""
    language = language_of(os.environ.get("DGAMON_LANG", "")) or stated.language
    return Locale(language, (stated.time_zone and named_zone(stated.time_zone)) or system_zone())


def checked_locale(settings: Path, stated: StatedLocale) -> StatedLocale:
    if (name := stated.time_zone) is not None and not named_zone(name):
        raise InputError(
            t"{settings}: `time_zone` cannot be {name!r}; give a name like Asia/Shanghai, or UTC"
        )
    return stated


def named_zone(name: str) -> tzinfo | None:
    if name in ("UTC", "Etc/UTC"):
        return UTC
    from zoneinfo import ZoneInfo

    with suppress(ValueError, KeyError, OSError):
        return ZoneInfo(name)
    return None


def system_zone() -> tzinfo:
    """As the C library finds it: from TZ, or else /etc/localtime, or else UTC."""
    given = os.environ.get("TZ", str(SYSTEM_ZONE)).removeprefix(":")
    if not given.startswith("/"):
        return named_zone(given or "UTC") or _unnamed_zone(_EMPTY_ZONE_FILE + b"\n%s\n" % os.fsencode(given))
    with suppress(OSError):  # one link only, since the next may lead to another city with the same clock
        if zone := named_zone(str(Path(given).readlink()).rpartition("zoneinfo/")[2]):
            return zone
    try:
        content = Path(given).read_bytes()
    except OSError:
        return UTC
    return named_zone(given.rpartition("zoneinfo/")[2]) or _copied_zone(content) or _unnamed_zone(content)


def _copied_zone(content: bytes) -> tzinfo | None:
    with suppress(OSError, ValueError):
        name = SYSTEM_ZONE_NAME.read_text().strip()
        if Path("/usr/share/zoneinfo", name).read_bytes() == content:
            return named_zone(name)
    return None


def _unnamed_zone(content: bytes) -> tzinfo:
    """It is called by its offsets in winter and summer."""
    from struct import error
    from zoneinfo import ZoneInfo

    try:
        zone, year = ZoneInfo.from_file(BytesIO(content)), datetime.now(UTC).year
    except ValueError, error:
        return UTC
    offsets = dict.fromkeys(offset_text(datetime(year, month, 1, tzinfo=zone)) for month in (1, 7))
    return ZoneInfo.from_file(BytesIO(content), key="/".join(offsets))
