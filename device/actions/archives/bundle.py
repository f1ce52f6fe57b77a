"""One archive for support: logs, settings, models and recent traces. It works on a broken site too."""

import os
import platform
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import msgspec

from dgamon.core.errors import InputError
from dgamon.core.locale import Locale, in_locale
from dgamon.core.messages import tr
from dgamon.core.messages.outputs import without_quotes
from dgamon.device.actions.archives.packing import packing
from dgamon.device.actions.archives.secrets import Censor
from dgamon.device.settings.named_files import TOML_KEYS, TRACE_KEYS, collect
from dgamon.device.store.alarms import all_alarms
from dgamon.device.store.analyses import load_run
from dgamon.device.store.database import ENGINE_VERSION, READ_ERRORS, Database, open_database
from dgamon.device.store.events import latest_events
from dgamon.device.store.intake import latest_rejected, latest_traced
from dgamon.device.store.models import all_states, list_models
from dgamon.device.store.results import Selection, readings, tank_names
from dgamon.device.views.doctor.checklist import examine
from dgamon.device.views.status import read_status

EVENTS, RESULTS, LOG_LINES, LOG_BYTES = 5000, 2000, 5000, 2**20
SPECIAL = 5  # the latest so many standards, blanks, runs that crashed the worker, and unreadable frames
QUOTING = {"doctor.json", "status.json", "logs/events.json"}  # their messages may quote the settings
LIBRARIES = "dgamon", "numpy", "numba", "pymodbus", "pyserial"  # the Debian package has no numba
SUPPORT = Locale()  # English and UTC, whatever the site speaks


class _Bundle:
    def __init__(self, content: Path) -> None:
        self.content, self.censor, self.missing = content, Censor(), list[str]()

    def add(self, name: str, content: bytes) -> None:
        (path := self.content / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def add_json(self, name: str, document: Any) -> None:
        with in_locale(SUPPORT):
            body = msgspec.json.encode(document, enc_hook=lambda m: str(without_quotes(m)))
        clean = msgspec.json.decode(body)
        clean = self.censor.document(clean) if name in QUOTING else clean
        self.add(name, msgspec.json.format(msgspec.json.encode(clean)))

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        try:
            yield
        except (InputError, *READ_ERRORS, PermissionError) as error:
            self.missing.append(self.censor.text(f"{name}: {error}"))


def write_bundle(folder: Path, config: Path, output: Path, traces: int) -> tuple[list[str], list[str]]:
    """The names of the files in it, and what could not be read."""
    if not folder.is_dir():
        raise InputError(t"there is no folder {folder}; name the daemon's data folder with --data")
    with packing(output) as content:
        bundle = _Bundle(content)
        with bundle.part("settings"):
            _add_settings(bundle, config)
        with bundle.part("logs"):
            _add_logs(bundle, folder)
        with bundle.part("doctor"), in_locale(SUPPORT):
            bundle.add_json("doctor.json", examine(folder, config, probe=False))
        with bundle.part("store"), open_database(folder) as db:
            _add_store(bundle, db, folder)
            _add_traces(bundle, db, traces)
        about = {
            "made": datetime.now(UTC),
            "versions": {name: each.version for name in LIBRARIES for each in distributions(name=name)}
            | {"python": platform.python_version(), "sqlite": ENGINE_VERSION},
            "system": platform.platform(),
            "up_days": time.monotonic() / 86_400,
            "disk_bytes": shutil.disk_usage(folder)._asdict(),
            "missing": bundle.missing,
        }
        bundle.add_json("about.json", about)
        names = sorted(str(path.relative_to(content)) for path in content.rglob("*") if path.is_file())
    return names, bundle.missing


def _add_settings(bundle: _Bundle, config: Path) -> None:
    files = collect(config, wanted=(TOML_KEYS | TRACE_KEYS).__contains__)
    base = Path(files[0].path).parent
    for number, file in enumerate(files):
        path = Path(file.path)
        name = path.relative_to(base) if path.is_relative_to(base) else Path(str(number), path.name)
        bundle.add(
            f"settings/{name}", bundle.censor.settings(file).encode() if file.is_toml else file.content
        )


def _add_logs(bundle: _Bundle, folder: Path) -> None:
    logs = {}
    for path in folder.glob("*.log"):
        with path.open("rb") as file:
            if file.seek(max(0, file.seek(0, os.SEEK_END) - LOG_BYTES)):
                file.readline()  # half a line could hold half a secret
            logs[path.name] = file.read()
    if shutil.which("journalctl"):
        command = ["journalctl", "--unit=dgamon", f"--lines={LOG_LINES}", "--output=short-iso", "--no-pager"]
        logs["journal.log"] = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    for name, content in logs.items():
        bundle.add(f"logs/{name}", bundle.censor.text(content.decode(errors="replace")).encode())


def _add_store(bundle: _Bundle, db: Database, folder: Path) -> None:
    parts: dict[str, Callable[[], object]] = {
        "status.json": lambda: read_status(db, folder),
        "logs/events.json": lambda: latest_events(db, EVENTS),
        "alarms.json": lambda: all_alarms(db),
        "results.json": lambda: list(readings(db, Selection(), last=RESULTS)),
        "models/trees.json": lambda: list_models(db, "tree"),
        "models/calibrations.json": lambda: list_models(db, "calibration"),
        "models/states.json": lambda: all_states(db),
    }
    for name, read in parts.items():
        with bundle.part(name):
            bundle.add_json(name, read())


def _add_traces(bundle: _Bundle, db: Database, count: int) -> None:
    """As files that `dgamon peaks` and `dgamon analyze` read."""
    runs = latest_traced(db, SPECIAL)
    for tank in tank_names(db):
        for kind, limit in {"sample": count, "standard": SPECIAL, "blank": SPECIAL}.items():
            runs |= latest_traced(db, limit, tank, kind)
    for alarm in all_alarms(db)[-SPECIAL:]:
        runs |= latest_traced(db, 2, alarm.tank, until=alarm.time)
    for run_id, tank, kind in runs:
        with bundle.part(tr(t"the trace of run {run_id}")):
            run, safe = load_run(db, run_id), "".join(c if c.isalnum() else "-" for c in tank)
            for channel in run.channels:
                label = "".join(filter(str.isalnum, channel.name))
                rows = (
                    f"{channel.start_s + index / channel.rate_hz:.10g},{'' if value != value else value}\n"
                    for index, value in enumerate(channel.signal.tolist())
                )
                name = f"{run.time:%Y%m%d%H%M%S}-{kind}-{run_id}{label and '_'}{label}.csv"
                bundle.add(f"traces/{safe}/{name}", f"time_s,signal\n{''.join(rows)}".encode())
    for digest, frame in latest_rejected(db, SPECIAL):
        bundle.add(f"traces/unreadable-{digest.hex()}.frame", frame)
