"""The printable report."""

from datetime import datetime
from pathlib import Path

import click

from dgamon.core.errors import InputError
from dgamon.core.locale import in_locale
from dgamon.core.typed_times import parse_time
from dgamon.device.cli import options
from dgamon.device.cli.locale import site_locale
from dgamon.device.cli.output import print_json, print_line, print_wrapped
from dgamon.device.store.database import reading
from dgamon.device.store.results import check_tank


@click.command()
@options.data
@options.tank
@click.option("--days", type=click.IntRange(1, 36_500), default=90, help="How far the charts reach back.")
@click.option("--output", type=options.FILE, default="report.html", help="An HTML file, or - to print it.")
@click.option("--as-of", type=parse_time, metavar="TIME", help="Use only the readings up to this time.")
@options.as_json
def report(
    data: Path, tank: str | None, days: int, as_of: datetime | None, output: Path, as_json: bool
) -> None:
    """Write a report: keep running, derate or switch out.

    It is one HTML file that needs no other, and prints on one A4 sheet for each tank, worst first.
    A tank with many findings takes a second sheet.

    Example: dgamon report --tank T1 --output t1.html
    """
    from dgamon.device.views.report.evidence import gather
    from dgamon.device.views.report.sheet import report_html

    to_stdout = str(output) == "-"
    if to_stdout and as_json:
        raise InputError(t"--json needs standard output to itself; name a file with --output")
    if not to_stdout and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(t"the report is HTML, so {output} should end in .html; a browser prints it to PDF")
    with options.open_assessed(data) as db, reading(db):
        check_tank(db, tank)  # in the console's language
        with in_locale(site_locale()):
            tanks = gather(db, data, tank, days, as_of)
            page = report_html(tanks).encode()
    if to_stdout:
        click.echo(page, nl=False)
        return
    output.write_bytes(page)
    if as_json:
        sheets = [
            {"tank": e.tank.name, "state": e.tank.state, "action": e.tank.action, "outlook": e.outlook}
            for e in tanks
        ]
        print_json({"output": str(output), "tanks": sheets})
    else:
        for each in tanks:
            print_wrapped(t"{each.tank.name}: {each.outlook.headline}.")
        print_line(t"Wrote {output}; open it in a browser to print it.")
