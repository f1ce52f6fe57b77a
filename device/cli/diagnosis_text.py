"""What `dgamon diagnose` prints for people."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING

import click

from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.opinions import TITLES
from dgamon.core.diagnosis.other_tanks import RULE_TITLES
from dgamon.core.diagnosis.words import chances_text, doubt_of, family_text, named
from dgamon.core.messages import Code, Words, tr
from dgamon.core.messages.diagnosis import Diagnoses
from dgamon.core.results import Diagnosis
from dgamon.core.text import one_line
from dgamon.core.times import time_text, zone_name, zoned_text
from dgamon.device.cli.output import print_table, wrapped
from dgamon.device.cli.wide import padded

if TYPE_CHECKING:
    from dgamon.core.diagnosis.evidence import Evidence
    from dgamon.core.diagnosis.similar import Similar
    from dgamon.drivers.files.records import TableRow

type Pairs = Iterator[tuple[TableRow, Evidence]]

_TRIANGLES = ("duval_triangle_1", "duval_triangle_2", "duval_triangle_3")
_STATUSES = {
    None: t"status unknown",
    1: t"status 1, routine",
    2: t"status 2, investigate",
    3: t"status 3, identify the fault and watch closely",
}
_IN_SHORT: dict[Code, Words] = {
    Diagnoses.TYPICAL: t"typical levels",
    Diagnoses.TRACE: t"trace only",
    Diagnoses.STRANGE: t"unlike any known case",
}


def print_rows(pairs: Pairs) -> None:
    rows, faults, summaries = list[tuple[str, ...]](), set[str](), dict[str, str]()
    for sample, evidence in pairs:
        answer, zone = evidence.diagnosis, next(filter(None, map(evidence.methods.get, _TRIANGLES)), None)
        time, status = time_text(sample.time) if sample.time else "", str(evidence.ieee.status or "?")
        summary = summaries.setdefault(text := _summary(answer), text)  # one copy of each
        rows.append((*_place(sample), time, answer.fault or "-", zone or "-", status, summary))
        faults.add(answer.fault or "")
    header = t"line", t"sheet", t"tank", t"time ({zone_name()})", t"fault", "Duval", "IEEE", t"diagnosis"
    shown = [index >= 4 or any(row[index] for row in rows) for index in range(len(header))]
    for number, row in enumerate(rows):
        rows[number] = tuple(compress(row, shown))
    print_table(list(compress(header, shown)), rows, "><")
    if legend := [t"{fault}: {fault:fault}" for fault in sorted(faults & NAMES.keys())]:
        click.echo("\n" + wrapped(t"{legend:; }. --detail shows the evidence."))


def _place(sample: TableRow) -> tuple[str, str, str]:
    sheet = one_line(sample.sheet) if sample.sheet != sample.tank else ""
    return str(sample.line), sheet, one_line(sample.tank)


def _summary(answer: Diagnosis) -> str:
    doubt = doubt_of(answer)
    if doubt and not answer.candidates:  # as in most rows of a history
        return tr(_IN_SHORT.get(doubt.code, doubt))
    parts = (
        family_text(answer),
        chances_text(answer),
        answer.mixed and t"mixed",
        doubt and _IN_SHORT.get(doubt.code, doubt),
    )
    return tr(t"{[part for part in parts if part]:; }")


def print_stories(pairs: Pairs, heading: Words | None) -> None:
    for index, (sample, evidence) in enumerate(pairs):
        click.echo("\n" * bool(index) + _story(sample, evidence, heading))


def _story(sample: TableRow, evidence: Evidence, heading: Words | None) -> str:
    answer, lines = evidence.diagnosis, list[str]()

    def say(head: Words, *texts: Words) -> None:
        lines.extend(wrapped(text, 22, padded(tr(head) * (i == 0), 20)) for i, text in enumerate(texts))

    if heading:
        time = zoned_text(sample.time) if sample.time else ""
        say(heading, t"{list(filter(None, (*_place(sample), time))):clauses}")
    if said := named(answer):
        say(t"Fault", said, *[t"with signs of both discharge and overheating"] * answer.mixed)
    if doubt := doubt_of(answer):
        say(t"But" if said else t"No fault named", doubt)
    for method, codes in evidence.methods.items():
        if codes:
            text = _either(*codes.split("|"))
            if method == "dlt_722" and evidence.dlt_722_code:
                text = f"{text} ({evidence.dlt_722_code})"
            say((TITLES | RULE_TITLES)[method], t"{text} <- differs" if method in evidence.disagree else text)
    say("IEEE C57.104", _STATUSES[evidence.ieee.status], *evidence.ieee.reasons)
    say(t"Notes", *evidence.notes)
    for index, near in enumerate(each for each in evidence.nearest if each.vote is None or each.vote >= 0.01):
        shares = " ".join(f"{gas} {percent:.0f}%" for gas, percent in near.percent.items())
        say("" if index else t"Similar cases", _cases_text(near), shares)
    return "\n".join(lines)


def _either(code: str, *others: str) -> str:
    text = tr(t"{code}, {code:fault}") if code in NAMES else code
    return tr(t"{text} or {_either(*others)}") if others else text


def _cases_text(near: Similar) -> Words:
    labels = [f"{count:.0f} {label}" for label, count in Counter(near.labels).most_common() if count > 0.5]
    if near.vote is None:
        return t"{labels}"
    return t"{labels}; {near.vote:.0%} of the vote, mostly for {near.fault}"
