"""The checklist."""

import re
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
from dgamon.device.cli.wide import padded, width_of, wrap

if TYPE_CHECKING:
    from dgamon.device.views.doctor.checklist import Check

WIDTH = 79
# A command that ends a text stays on one line, because its halves would run apart when pasted.
_LAST_COMMAND = re.compile(r"(?:^|(?<=[:\uff1a]) ?)(sudo (?:[^,;\uff0c\uff1b]|; sudo )*)$")
COLOURS = {"pass": "green", "fail": "red", "skip": "yellow"}


def _print(checks: list[Check]) -> None:
    results = {each: term(each, "result") for each in COLOURS} | {"fail": term("fail", "result").upper()}
    names = [term(check.name, "check") for check in checks]
    result_width, name_width = max(map(width_of, results.values())), max(map(width_of, names))
    indent = result_width + 2 + name_width + 1

    def beside(text: Words) -> str:
        words, *command = _LAST_COMMAND.split(one_line(tr(text)))[:2]
        return f"\n{' ' * indent}".join([*wrap(words, WIDTH - indent), *command])

    for check, name in zip(checks, names, strict=True):
        result = click.style(padded(results[check.result], result_width), COLOURS[check.result])
        print_line(f"{result}  {padded(name, name_width)} {beside(check.detail)}")
        if check.next_step:
            print_line(f"{padded(tr(t'next:'), indent - 1, '>')} {beside(check.next_step)}")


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
        _print(checks)
        print_line()
        print_line(t"{failed} of {len(checks)} checks failed." if failed else t"No check failed.")
    if failed:
        raise SystemExit(ATTENTION)
