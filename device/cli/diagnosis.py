"""`dgamon diagnose`."""

import gc
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from msgspec import structs

from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.other_tanks import RULE_TITLES
from dgamon.core.diagnosis.words import chances_text, doubt_of, family_text, named
from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES
from dgamon.core.kinds import USUAL, TankKind, kind_of
from dgamon.core.messages import Message
from dgamon.core.text import one_line
from dgamon.core.times import time_text
from dgamon.device.cli import options
from dgamon.device.cli.fault_models import chosen_model
from dgamon.device.cli.kind_options import kind_options, take_stated
from dgamon.device.cli.output import print_json, print_table, print_wrapped, wrapped
from dgamon.device.store.alarm_state import stated_kind
from dgamon.device.store.database import open_database
from dgamon.device.store.results import latest_reading
from dgamon.device.store.tanks import tanks_in_use
from dgamon.drivers.files.hints import TableHints

if TYPE_CHECKING:
    from dgamon.core.diagnosis.evidence import Evidence
    from dgamon.drivers.files.days import DateOrder
    from dgamon.drivers.files.records import TableRow

_TRIANGLES = ("duval_triangle_1", "duval_triangle_2", "duval_triangle_3")
_STATUSES = {
    None: "unknown",
    1: "1, routine",
    2: "2, investigate",
    3: "3, identify the fault and watch closely",
}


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
@click.option("--age-years", type=options.Range(0, 150), help="The transformer's, for the IEEE status.")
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
        samples = read_samples(Path(source[0]), dates, timezone, hints=hints)
    else:
        samples = [structs.replace(typed_sample(source), line=1)]
    if tank is not None:
        tanks = ", ".join(dict.fromkeys(sample.tank for sample in samples))
        if not (samples := [sample for sample in samples if sample.tank == tank]):
            raise InputError(t"there is no tank {tank!r}; the table names {tanks or 'none'}")
    gc.disable()  # a long table makes millions of small objects, and no cycles
    used = chosen_model(model_file, data)
    found = weigh(samples, used, assume_fault=assume_fault, oxygen=oxygen, age_years=age_years)
    stated = take_stated(given)
    kinds = [kind_of((sample.kind or {}) | stated) for sample in samples]
    found = [for_kind(*each, assume_fault=assume_fault) for each in zip(found, samples, kinds, strict=True)]
    if svg:
        _draw(samples, kinds[-1] if kinds else USUAL, svg)
    pairs = list(zip(samples, found, strict=True))
    if as_json:
        print_json([_document(sample, evidence, used.version) for sample, evidence in pairs])
    elif detail or len(pairs) == 1 or not source:
        heading = "Run" if not source else "Line" if len(pairs) > 1 else ""
        click.echo("\n\n".join(_story(sample, evidence, heading) for sample, evidence in pairs))
        if not source:
            click.echo()
            print_wrapped("This is of all the gas in the oil. `dgamon status` judges new gas too.")
    else:
        _print_rows(pairs)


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
        raise InputError(t"a drawing is of one tank; choose it with --tank: {', '.join(list(tanks)[:12])}")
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


def _place(sample: TableRow) -> dict[str, str]:
    time = time_text(sample.time) if sample.time else ""
    sheet = sample.sheet if sample.sheet != sample.tank else ""
    return {
        "line": str(sample.line),
        "sheet": one_line(sheet),
        "tank": one_line(sample.tank),
        "time (UTC)": time,
    }


def _print_rows(pairs: list[tuple[TableRow, Evidence]]) -> None:
    from dgamon.core.diagnosis.answer import STRANGE, TRACE, TYPICAL

    short = {TYPICAL: "typical levels", TRACE: "trace only", STRANGE: "unlike any known case"}
    places = [_place(sample) for sample, _ in pairs]
    shown = [key for key in ("line", "sheet", "tank", "time (UTC)") if any(place[key] for place in places)]
    rows = []
    for place, (_, evidence) in zip(places, pairs, strict=True):
        answer, zone = evidence.diagnosis, next(filter(None, map(evidence.methods.get, _TRIANGLES)), None)
        doubt = doubt_of(answer)
        words = (
            family_text(answer),
            chances_text(answer),
            "mixed" * answer.mixed,
            short.get(doubt, str(doubt)) if doubt else "",
        )
        cells = (
            answer.fault or "-",
            zone or "-",
            str(evidence.ieee.status or "?"),
            "; ".join(filter(None, words)),
        )
        rows.append([*(place[key] for key in shown), *cells])
    print_table([*shown, "fault", "Duval", "IEEE", "diagnosis"], rows, "><")
    if faults := sorted({e.diagnosis.fault for _, e in pairs if e.diagnosis.fault} & set(NAMES)):
        legend = "; ".join(f"{fault}: {NAMES[fault]}" for fault in faults)
        click.echo("\n" + wrapped(f"{legend}. --detail shows the evidence."))


def _story(sample: TableRow, evidence: Evidence, heading: str) -> str:
    from dgamon.core.diagnosis.opinions import TITLES

    answer, lines = evidence.diagnosis, list[str]()

    def say(head: str, *texts: str | Message) -> None:
        lines.extend(wrapped(text, 22, f"{head * (i == 0):<20}") for i, text in enumerate(texts))

    if heading:
        say(heading, ", ".join(filter(None, _place(sample).values())))
    if said := named(answer):
        say("Fault", said, *["with signs of both discharge and overheating"] * answer.mixed)
    if doubt := doubt_of(answer):
        say("But" if said else "No fault named", doubt)
    for method, text in evidence.methods.items():
        if text:
            code = f" ({evidence.dlt_722_code})" * (method == "dlt_722" and bool(evidence.dlt_722_code))
            differs = " <- differs" * (method in evidence.disagree)
            say((TITLES | RULE_TITLES)[method], " or ".join(map(_named, text.split("|"))) + code + differs)
    say("IEEE C57.104", f"status {_STATUSES[evidence.ieee.status]}", *evidence.ieee.reasons)
    say("Notes", *evidence.notes)
    for index, near in enumerate(each for each in evidence.nearest if each.vote is None or each.vote >= 0.01):
        shares = " ".join(f"{gas} {percent:.0f}%" for gas, percent in near.percent.items())
        labels = ", ".join(f"{n:.0f} {label}" for label, n in Counter(near.labels).most_common() if n > 0.5)
        vote = "" if near.vote is None else f"; {near.vote:.0%} of the vote, mostly for {near.fault}"
        say("Similar cases" * (index == 0), labels + vote, shares)
    return "\n".join(lines)


def _named(code: str) -> str:
    return f"{code}, {NAMES[code]}" if code in NAMES else code
