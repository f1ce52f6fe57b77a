"""Labelled fault cases, for training and testing a model."""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from dgamon.core.diagnosis.cases import NO_FAULT, Cases, make_cases
from dgamon.core.diagnosis.faults import GASES, NAMES, complete_ppm, known_ppm
from dgamon.core.diagnosis.inputs import ALL_GASES, CARBON_OXIDES
from dgamon.core.diagnosis.model import LABEL_PATTERN, MAX_LABEL_LENGTH
from dgamon.core.errors import InputError
from dgamon.core.gases import Ppm
from dgamon.core.messages import tr
from dgamon.core.runs import Floats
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

    headers: list[str] = []

    def wanted(header: str) -> bool:
        headers.append(header)
        return header in ("source", "group") or _is_label(header, label_column)

    spellings, faulty, healthy = _SPELLINGS | {each.casefold(): each for each in known}, [], list[Ppm]()
    for path in paths:
        headers.clear()
        rows = read_samples(path, hints=hints, note=note, wanted=wanted)
        samples = [sample for sample in rows if sample.quality != "invalid"]
        if not samples:
            raise InputError(t"{path}: found no cases under the header")
        header = _label_header(path, headers, label_column)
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
    gases = ALL_GASES if carbon_oxides else GASES
    written = np.array([[sample.ppm[gas] for gas in gases] for sample, _ in faulty], float)
    sources = np.array([sample.other.get("source", "") for sample, _ in faulty])
    if (never := ~(written >= 0).any(axis=0)).any():
        raise InputError(t"{name}: no case has a value for {gases[never.argmax()]}")
    unknown = _with_unknown_gas(written, sources)
    if unknown.all():
        raise InputError(t"{name}: every case lacks a gas; write 0 or ND for a gas that was not detected")
    if unknown.any():
        note(
            tr(
                t"{name}: skipped {unknown.sum():,} cases with an unknown gas;"
                t" write 0 or ND for a gas that was not detected"
            )
        )
    faulty, ppm = list(compress(faulty, ~unknown)), written[~unknown]
    if blank := np.isnan(ppm).any(axis=1).sum():
        note(
            tr(
                t"{name}: {blank:,} cases have a blank gas, which is taken as absent, because their"
                t" table seldom writes 0"
            )
        )
    groups = [sample.other.get("group") or sample.tank for sample, _ in faulty]
    labels = [label for _, label in faulty]
    return CaseTable(
        make_cases(np.nan_to_num(ppm), labels, sources[~unknown].tolist(), groups, known), healthy
    )


def _with_unknown_gas(ppm: Floats, sources: NDArray[np.str_]) -> NDArray[np.bool_]:
    """Published tables leave a gas blank if it was not detected. A source that writes 0 for that does not."""
    members, unknown = np.unique(sources, return_inverse=True)[1], (ppm < 0).any(axis=1)
    for column in ppm.T:
        blanks, zeros = (np.bincount(members, cells) for cells in (np.isnan(column), column == 0))
        is_unmeasured = (zeros >= blanks) | (blanks == np.bincount(members))
        unknown |= np.isnan(column) & is_unmeasured[members]
    return np.asarray(unknown)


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


def _label_header(path: Path, headers: list[str], wanted: str | None) -> str:
    for header in sorted(headers, key=lambda each: (each != "label", each != "fault", each == "class")):
        if _is_label(header, wanted):
            return header
    raise InputError(
        t"{path}: found no `{wanted or 'label'}` column; name the one with the faults by --label-column"
        t" (there are: {headers or '-'})"
    )
