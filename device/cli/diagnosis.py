"""`dgamon diagnose`."""

import sys
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from msgspec import structs

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES
from dgamon.core.kinds import USUAL, TankKind, kind_of
from dgamon.core.messages.json import encode_words
from dgamon.device.cli import options
from dgamon.device.cli.diagnosis_text import Pairs, print_rows, print_stories
from dgamon.device.cli.fault_models import chosen_model
from dgamon.device.cli.kind_options import kind_options, take_stated
from dgamon.device.cli.output import counted, print_wrapped
from dgamon.device.store.alarm_state import stated_kind
from dgamon.device.store.database import open_database
from dgamon.device.store.results import latest_reading
from dgamon.device.store.tanks import tanks_in_use
from dgamon.drivers.files.hints import TableHints

if TYPE_CHECKING:
    from dgamon.core.diagnosis.evidence import Evidence
    from dgamon.drivers.files.hints import DateOrder
    from dgamon.drivers.files.records import TableRow

BLOCK_ROWS = 1000


@click.command()
@click.argument("source", nargs=-1, metavar="[FILE | GAS=PPM...]")
@click.option(
    "--assume-fault", is_flag=True, help="Always name the likeliest fault, even for little or missing gas."
)
@click.option("--detail", is_flag=True, help="Show all the evidence for each row, as for a single sample.")
@click.option("--svg", type=options.FILE, help="Draw the samples on Duval's triangle and pentagon.")
@options.tank
@click.option("--model", "model_file", type=options.FILE, help="Use this model file, not the one in use.")
@click.option(
    "--oxygen",
    type=click.Choice(["low", "high"]),
    help="For the IEEE status: low is O2/N2 up to 0.2.  [default: as measured, or else high]",
)
@click.option("--age-years", type=options.Range(0, 150), help="The transformer's age, for the IEEE status.")
@kind_options
@options.date_options
@options.table_options
@options.data
@options.as_json
def diagnose(
    source: tuple[str, ...],
    assume_fault: bool,
    detail: bool,
    svg: Path | None,
    tank: str | None,
    model_file: Path | None,
    oxygen: Literal["low", "high"] | None,
    age_years: float | None,
    dates: DateOrder | None,
    timezone: str | None,
    hints: TableHints,
    data: Path,
    as_json: bool,
    **given: Any,
) -> None:
    """Name the fault in a table of ppm, typed values or the store.

    Given no file and no values, it takes each tank's latest reading.

    \b
    Examples:
      dgamon diagnose --tank Red
      dgamon diagnose lab.csv --svg duval.svg
      dgamon diagnose H2=620 CH4=325 C2H6=38 C2H4=181 C2H2=244
    """
    from dgamon.core.assessment.samples import for_kind
    from dgamon.core.diagnosis.evidence import weigh
    from dgamon.drivers.files.tables import read_samples
    from dgamon.drivers.files.typed import typed_sample

    if not source:
        samples = _latest(data, tank)
    elif len(source) == 1 and ("=" not in source[0] or Path(source[0]).is_file()):
        samples = read_samples(Path(source[0]), dates, timezone, hints=options.with_site_zone(hints))
    else:
        samples = [structs.replace(typed_sample(source), line=1)]
    if tank is not None:
        tanks = [name for name in dict.fromkeys(sample.tank for sample in samples) if name]
        if not (samples := [sample for sample in samples if sample.tank == tank]):
            named = t"the table names {tanks}" if tanks else t"the table names none"
            raise InputError(t"there is no tank {tank!r}; {named}")
    used, stated = chosen_model(model_file, data), take_stated(given)

    def kind(sample: TableRow) -> TankKind:
        return kind_of((sample.kind or {}) | stated) if sample.kind or stated else USUAL

    if svg:
        _draw(samples, kind(samples[-1]) if samples else USUAL, svg)

    def diagnosed() -> Pairs:
        found = weigh(samples, used, assume_fault=assume_fault, oxygen=oxygen, age_years=age_years)
        for sample, evidence in zip(samples, found, strict=True):
            yield sample, for_kind(evidence, sample, kind(sample), assume_fault=assume_fault)
        samples.clear()  # printing a long table needs their memory

    pairs = diagnosed()
    if as_json:
        _print_list(
            pairs if sys.stdout.isatty() else counted(pairs, len(samples), t"Diagnosing"), used.version
        )
    elif not source:
        print_stories(pairs, t"Run")
        click.echo()
        print_wrapped(
            t"This diagnosis is of all the gas in the oil. `dgamon status` also judges the added gas."
        )
    elif detail or len(samples) == 1:
        print_stories(pairs, t"Line" if len(samples) > 1 else None)
    else:
        print_rows(counted(pairs, len(samples), t"Diagnosing"))


def _print_list(pairs: Pairs, version: str) -> None:
    """As one JSON list, without holding all of it."""
    click.echo(b"[", nl=False)
    for number, block in enumerate(batched(pairs, BLOCK_ROWS, strict=False)):
        items = encode_words([_document(*pair, version) for pair in block])[1:-1]
        click.echo(b"," * bool(number) + items, nl=False)
    click.echo(b"]")


def _latest(data: Path, tank: str | None) -> list[TableRow]:
    """Each tank's latest reading, numbered by its run."""
    from dgamon.drivers.files.records import TableRow

    with open_database(data) as db:
        found = [r for name in tanks_in_use(db, tank) if (r := latest_reading(db, name))]
        kinds = {r.tank: stated_kind(db, r.tank) for r in found}
    if not found:
        raise InputError(t"there is no result yet; give a file, or a value for each gas")
    return [
        TableRow(
            r.run,
            dict.fromkeys(FAULT_GASES) | r.usable_ppm,
            {},
            r.tank,
            r.health,
            r.time,
            r.quality,
            flags=r.flags,
            kind=kinds[r.tank],
        )
        for r in found
    ]


def _draw(samples: list[TableRow], kind: TankKind, path: Path) -> None:
    from dgamon.drivers.duval_svg import sheet_svg

    if len(tanks := dict.fromkeys(sample.tank for sample in samples)) > 1:
        raise InputError(t"a drawing is of one tank; choose it with --tank: {list(tanks)[:12]}")
    ordered = sorted(samples, key=lambda sample: sample.time.timestamp() if sample.time else 0)
    path.write_text(sheet_svg([sample.ppm for sample in ordered if sample.quality != "invalid"], kind))


def _document(sample: TableRow, evidence: Evidence, version: str) -> dict[str, Any]:
    answer = evidence.diagnosis
    return {
        "line": sample.line,
        "sheet": sample.sheet or None,
        "tank": sample.tank or None,
        "time": sample.time,
        "ppm": sample.ppm,
        "family": answer.family,
        "fault": answer.fault,
        "reason": answer.reason,
        "candidates": answer.candidates,
        "probabilities": answer.probabilities,
        "mixed": answer.mixed,
        "methods": evidence.methods,
        "disagree": evidence.disagree,
        "dlt_722_code": evidence.dlt_722_code,
        "ieee_status": evidence.ieee.status,
        "ieee_reasons": evidence.ieee.reasons,
        "notes": evidence.notes,
        "nearest": evidence.nearest,
        "model": version,
    }
