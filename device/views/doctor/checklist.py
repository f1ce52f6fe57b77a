"""The checklist for commissioning a site, and for finding what is wrong with one. It changes nothing."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import msgspec

from dgamon.core.messages import Message, Words, tr
from dgamon.device.store.database import READ_ERRORS
from dgamon.device.views.doctor import board, monitors
from dgamon.device.views.doctor.inspection import RESTART, Finding, Inspection, UnknownError

STEPS = {
    "settings": board.check_settings,
    "permissions": board.check_permissions,
    "database": board.check_database,
    "disk": board.check_disk,
    "locale": board.check_locale,
    "clock": board.check_clock,
    "daemon": board.check_daemon,
    "link": monitors.check_links,
    "instrument": monitors.check_instruments,
    "calibration": monitors.check_calibrations,
    "carrier": monitors.check_carrier,
    "data": monitors.check_data,
    "limits": monitors.check_limits,
    "listeners": board.check_listeners,
}


class Check(msgspec.Struct, frozen=True):
    name: str
    result: Literal["pass", "fail", "skip"]
    detail: str | Message
    next_step: str | None = None


def examine(folder: Path, config: Path, *, probe: bool = True) -> list[Check]:
    """With `probe`, and the daemon down, each instrument is asked whether it is there."""
    with ExitStack() as stack:
        site = Inspection(folder, config, probe, stack)
        return [check for name, step in STEPS.items() for check in _run(name, step(site))]


def _failed(name: str, cause: Words, step: Words) -> Check:
    """A message stays a record, so that the support bundle can leave out what it quotes."""
    return Check(name, "fail", cause if isinstance(cause, Message) else tr(cause), tr(step))


def _run(name: str, findings: Iterator[Finding]) -> Iterator[Check]:
    try:
        for finding in findings:
            yield _failed(name, *finding) if isinstance(finding, tuple) else Check(name, "pass", tr(finding))
    except UnknownError as unknown:
        yield Check(name, "skip", str(unknown))
    except PermissionError as error:
        yield _failed(name, t"you may not read {error.filename}", t"run this again with sudo")
    except READ_ERRORS as error:
        yield _failed(name, t"cannot read the store: {error}", t"{RESTART}; it repairs what it can")
