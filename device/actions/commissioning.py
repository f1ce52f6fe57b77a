"""The files that `dgamon setup` writes."""

import re
import shutil
import tempfile
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from dgamon.core.errors import InputError
from dgamon.core.gases import FAULT_GASES
from dgamon.device.host.files import write_whole
from dgamon.device.settings.file import read_settings
from dgamon.drivers.links.monitors import MONITOR_MODELS, profile_text

Peaks = dict[str, dict[str, float]]

METHOD_HEAD = """\
# For each gas: its retention time in a run of the standard gas, and its ppm on the certificate.
# Without a `standard` trace file, the instrument's first standard run calibrates it.
# standard = "20260101080000.csv"

"""
# The numbers of a skeleton are left out: an example's would give believable, wrong results.
METHOD_SKELETON = "[peaks]\n" + "".join(f"# {gas} = {{ retention_s = , ppm = }}\n" for gas in FAULT_GASES)
PROFILE_SKELETON = """\
# Fill this in from the monitor's manual, then prove it with `dgamon registers --expect H2=...`.
# read_from =        # "holding" (function 3) or "input" (function 4)
# first_register =   # the manual's number for the first register: 0, 1, 30001 or 40001
# type =             # "float32", "uint16", "int16", "uint32", "int32" or "float64"
# word_order =       # "high-first" or "low-first"
# scale = 1          # ppm per step
# missing = []       # values that stand for "not measured"
# water_ppm =        # or water_percent, of saturation
# oil_c =
# load =
# counter = { address = }                    # whichever tells a new reading, if any
# time = { address = , utc_offset_h = }
# status = { address = , failed_bits = [] }

[gases]              # the register of each
""" + "".join(f"# {gas} =\n" for gas in FAULT_GASES)
# Only for checking the rest of the settings while a skeleton is unfinished.
STAND_INS = {
    "method": "peaks.H2 = { retention_s = 1, ppm = 1 }",
    "profile": 'read_from = "input"\nfirst_register = 0\ntype = "uint16"\ngases.H2 = 0\ntank.address = 1',
}


class Plan(NamedTuple):
    files: dict[Path, str]
    unfinished: Path | None  # a skeleton that must be filled in before the daemon starts


def plan_files(
    config: Path,
    before: str,
    monitor: dict[str, Any],
    gives_ppm: bool,
    peaks: Peaks,
    model: str | None = None,
) -> Plan:
    """`before` is the text that the monitor's table follows. Raises InputError if the daemon would."""
    key, files, unfinished = "profile" if gives_ppm else "method", {}, None
    checked = monitor
    with tempfile.TemporaryDirectory() as scratch:
        if key not in monitor and not (gives_ppm and monitor["link"] == "folder"):
            stem = re.sub(r"\W+", "-", monitor["name"]).strip("-").lower()[:40] or "monitor"
            path = config.with_name(f"{stem}-{key}.toml")
            profile = profile_text(model) if model else PROFILE_SKELETON
            files[path] = profile if gives_ppm else METHOD_HEAD + _peaks_text(peaks)
            unfinished = None if peaks or (model and MONITOR_MODELS[model].complete) else path
            (trial := Path(scratch, path.name)).write_text(
                STAND_INS[key] if unfinished else files[path], "utf-8"
            )
            monitor, checked = monitor | {key: path.name}, monitor | {key: str(trial)}
        config.parent.mkdir(parents=True, exist_ok=True)
        # Beside the real one, because the paths in it are relative.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=config.parent, prefix=".setup-") as file:
            file.write(_with_monitor(before, checked))
            file.flush()
            try:
                read_settings(Path(file.name))
            except InputError as error:
                cause = str(error).replace(f"{file.name}: ", "").replace(f"{scratch}/", "")
                raise InputError(t"{cause}. Nothing was written.") from error
    return Plan(files | {config: _with_monitor(before, monitor)}, unfinished)


def _peaks_text(peaks: Peaks) -> str:
    return tomli_w.dumps({"peaks": peaks}) if peaks else METHOD_SKELETON


def _with_monitor(before: str, monitor: dict[str, Any]) -> str:
    return f"{before.rstrip()}\n\n[[monitor]]\n{tomli_w.dumps(monitor)}"


def write_keeping_old(path: Path, text: str) -> Path | None:
    """Returns the copy of the file that was there."""
    copy, mode = None, 0o640  # the daemon reads through its group, whatever the umask is
    if path.exists():
        copy = next(old for n in count(1) if not (old := path.with_name(f"{path.name}.old{n}")).exists())
        shutil.copy2(path, copy)
        mode = path.stat().st_mode & 0o777
    write_whole(path.resolve(), text.encode(), mode)
    return copy
