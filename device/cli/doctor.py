"""The checklist."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgamon.core.locale import in_utc
from dgamon.core.messages import Words, term, tr
from dgamon.core.text import one_line
from dgamon.device.cli import options
from dgamon.device.cli.archives import config_option, places
from dgamon.device.cli.output import (
    ATTENTION,
    print_json,
    print_line,
)
from dgamon.device.cli.wide import padded, wrap

if TYPE_CHECKING:
    from dgamon.device.views.doctor.checklist import Check

WIDTH, NAME_WIDTH, RESULT_WIDTH = 79, 11, 4
INDENT = RESULT_WIDTH + 2 + NAME_WIDTH + 1
COLOURS = {"pass": "green", "fail": "red", "skip": "yellow"}


def _wrapped(text: Words) -> str:
    return f"\n{' ' * INDENT}".join(wrap(one_line(tr(text)), WIDTH - INDENT))


def _print(check: Check) -> None:
    result = term(check.result, "result")
    result = padded(result.upper() if check.result == "fail" else result, RESULT_WIDTH)
    name = padded(term(check.name, "check"), NAME_WIDTH)
    print_line(f"{click.style(result, COLOURS[check.result])}  {name} {_wrapped(check.detail)}")
    if check.next_step:
        print_line(f"{padded(tr(t'next:'), INDENT - 1, '>')} {_wrapped(check.next_step)}")


@click.command()
@options.data
@config_option
@options.as_json
def doctor(data: Path, config: Path | None, as_json: bool) -> None:
    """Check the whole site, and say what to do about each failure.

    Exits with 3 if a check fails.

    Example: sudo dgamon doctor
    """
    from dgamon.device.views.doctor.checklist import examine

    with in_utc() if as_json else nullcontext():
        checks = examine(*places(data, config))
    failed = sum(check.result == "fail" for check in checks)
    if as_json:
        print_json({"failed": failed, "checks": checks})
    else:
        for check in checks:
            _print(check)
        print_line()
        print_line(t"{failed} of {len(checks)} checks failed." if failed else t"No check failed.")
    if failed:
        raise SystemExit(ATTENTION)
