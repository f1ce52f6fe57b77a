"""Labelled fault cases, for training and testing a model."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from dgamon.core.diagnosis.cases import NO_FAULT, Cases, make_cases
from dgamon.core.diagnosis.faults import GASES, NAMES, complete_ppm, known_ppm
from dgamon.core.diagnosis.inputs import ALL_GASES, CARBON_OXIDES
from dgamon.core.diagnosis.model import LABEL_PATTERN, MAX_LABEL_LENGTH
from dgamon.core.errors import InputError
from dgamon.core.gases import Ppm
from dgamon.core.messages import tr
from dgamon.drivers.files import words
from dgamon.drivers.files.grid import Notify, line_in, warn
from dgamon.drivers.files.hints import NO_HINTS, TableHints
from dgamon.drivers.files.records import TableRow
from dgamon.drivers.files.tables import read_samples

_SPELLINGS = {code.casefold(): code for code in NAMES}


class CaseTable(NamedTuple):
    cases: Cases
    healthy: list[Ppm]  # the cases with no fault


def read_cases(
    paths: Sequence[Path],
    label_column: str | None = None,
    carbon_oxides: bool | None = None,
    known: Sequence[str] = (),
    *,
    hints: TableHints = NO_HINTS,
    note: Notify = warn,
) -> CaseTable:
    """CO and CO2 are used if `carbon_oxides` says so; by default, if every faulty case has both.

    Labels that differ only in case, spacing or Unicode form are one, spelt as in `known` if it is there.
    A fault's name in words becomes its code.
    """

    def wanted(header: str) -> bool:
        return header in ("source", "group") or _is_label(header, label_column)

    spellings, faulty, healthy = _SPELLINGS | {each.casefold(): each for each in known}, [], list[Ppm]()
    for path in paths:
        rows = read_samples(path, hints=hints, note=note, wanted=wanted)
        samples = [sample for sample in rows if sample.quality != "invalid"]
        header = _label_header(path, samples, label_column)
        for sample in samples:
            text = _label_text(path, sample, header)
            if text.casefold() not in spellings:
                spellings[text.casefold()] = words.meaning_of(text, words.LABELS) or text
            if (label := spellings[text.casefold()]) == NO_FAULT:
                healthy.append(sample.ppm)
            elif sample.lower_bounds:
                note(tr(t"{line_in(path, sample.line)}: skipped, because a gas is over range"))
            elif any(known_ppm(sample.ppm)):
                faulty.append((sample, label))
            else:
                note(tr(t"{line_in(path, sample.line)}: skipped, because it has a fault but no fault gas"))
    name = ", ".join(map(str, paths))
    complete = [pair for pair in faulty if complete_ppm(pair[0].ppm, CARBON_OXIDES)]
    if carbon_oxides is None:
        carbon_oxides = len(complete) == len(faulty)
    elif carbon_oxides and len(complete) < len(faulty):
        note(tr(t"{name}: skipped {len(faulty) - len(complete):,} cases that lack CO or CO2"))
        faulty = complete
        if not faulty:
            raise InputError(t"{name}: found no faulty case with CO and CO2")
    if not faulty:
        raise InputError(t"{name}: found no faulty case")
    ppm = np.array(
        [known_ppm(sample.ppm, ALL_GASES if carbon_oxides else GASES) for sample, _ in faulty], float
    )
    blank = np.isnan(ppm)
    if blank.all(axis=0).any():
        raise InputError(t"{name}: no case has a value for {GASES[blank.all(axis=0).argmax()]}")
    if blank.any():  # as published tables mean it
        note(tr(t"{name}: {blank.any(axis=1).sum():,} cases have a blank gas, which is taken as absent"))
    sources = [sample.other.get("source", "") for sample, _ in faulty]
    groups = [sample.other.get("group") or sample.tank for sample, _ in faulty]
    labels = [label for _, label in faulty]
    return CaseTable(make_cases(np.nan_to_num(ppm), labels, sources, groups, known), healthy)


def _label_text(path: Path, sample: TableRow, header: str) -> str:
    text = " ".join(normalize("NFKC", sample.other.get(header, "")).split())
    if len(text) > MAX_LABEL_LENGTH or not re.match(LABEL_PATTERN, text):
        raise InputError(
            t"{line_in(path, sample.line)}: the `{header}` column needs a label of 1 to {MAX_LABEL_LENGTH}"
            t" printable characters, not beginning with = + - or @, or {NO_FAULT} for no fault"
        )
    return text


def _is_label(header: str, wanted: str | None) -> bool:
    return header == wanted.lower() if wanted else words.LABEL_HEADER.are(header)


def _label_header(path: Path, samples: list[TableRow], wanted: str | None) -> str:
    headers = dict.fromkeys(header for sample in samples for header in sample.other)
    for header in sorted(headers, key=lambda each: (each != "label", each != "fault", each == "class")):
        if _is_label(header, wanted):
            return header
    if not samples:
        raise InputError(t"{path}: found no cases under the header")
    raise InputError(
        t"{path}: found no `{wanted or 'label'}` column; name the one with the faults by --label-column"
        t" (there are: {list(headers) or '-'})"
    )
