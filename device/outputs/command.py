"""Running the site's own command for each notification, at least once."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import msgspec

from dgamon.core.messages import Message
from dgamon.core.messages.outputs import Outputs
from dgamon.core.text import one_line
from dgamon.device.actions.announcing import (
    INCIDENT_FIELDS,
    Announcer,
    answer_test,
    incident_state,
    present_state,
)
from dgamon.device.actions.delivery import Delivery
from dgamon.device.actions.reminding import remind_after_reboot
from dgamon.device.outputs.feed import POLL_S
from dgamon.device.outputs.jobs import Job
from dgamon.device.settings.outputs import CommandSettings
from dgamon.device.store.database import Database, open_database
from dgamon.device.store.outputs import Notification

MAX_OUTPUT_BYTES = 200
# The daemon's own environment holds its line to the service manager.
INHERITED = ("PATH", "HOME", "LANG", "TZ", "USER", "TMPDIR")


class _StoppedError(Exception):
    """The change is taken up again at the next start."""


def follow_alarms(job: Job, settings: CommandSettings) -> None:
    with open_database(job.folder) as db, suppress(_StoppedError):
        announcer = Announcer(db, job.folder, settings)
        remind_after_reboot(db, announcer)
        send = partial(_send, job, settings, db)
        delivery = Delivery(announcer.waiting, settings.attempts, send, announcer.save)

        def test(user: str) -> Message | None:
            trouble = _test(job, settings, user)
            delivery.hurry()  # whoever tests it may have repaired it
            if not announcer.waiting:
                job.report(trouble)
            return trouble

        while not job.stopping.wait(2 * POLL_S):
            announcer.catch_up()
            if delivery.deliver() and (delivery.fault or not announcer.waiting):
                job.report(delivery.fault)
            answer_test(db, test)


def _send(job: Job, settings: CommandSettings, db: Database, notification: Notification) -> Message | None:
    fields = {
        "id": str(notification.id),
        "change": notification.change,
        "tank": notification.tank,
        "gas": notification.gas,
        "level": notification.level,
        "reason": str(notification.reason),
        "time": notification.time.isoformat(timespec="seconds"),
    }
    return _run(job, settings, fields | present_state(db, notification) | incident_state(db, notification))


def _test(job: Job, settings: CommandSettings, user: str) -> Message | None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    fields = dict.fromkeys(("id", "tank", "gas", "level", "worst", "state", "action", *INCIDENT_FIELDS), "")
    reason = str(Outputs.TEST_BY(user=user))
    return _run(job, settings, fields | {"change": "test", "reason": reason, "time": now})


def _run(job: Job, settings: CommandSettings, fields: dict[str, str]) -> Message | None:
    """What went wrong, if anything. Names and reasons go as data, never as arguments."""
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= {f"DGAMON_{name.upper()}": value for name, value in fields.items()}
    try:
        process = subprocess.Popen(
            settings.run,
            cwd=job.base,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # so that the time limit ends its children too
        )
    except OSError as error:
        return Outputs.CANNOT_RUN(program=settings.run[0], cause=error.strerror)
    assert process.stdin and process.stderr
    deadline_s, said = time.monotonic() + settings.timeout_s, b""
    with process:
        os.set_blocking(process.stderr.fileno(), False)
        with suppress(BrokenPipeError):
            process.stdin.write(msgspec.json.encode(fields) + b"\n")
        process.stdin.close()
        while True:
            ended = process.poll() is not None
            said = (said + (process.stderr.read(65536) or b""))[-MAX_OUTPUT_BYTES:]
            if ended:
                break
            if job.stopping.wait(0.02) or time.monotonic() > deadline_s:
                os.killpg(process.pid, signal.SIGKILL)
                if job.stopping.is_set():
                    raise _StoppedError
                return Outputs.TOO_SLOW(timeout_s=settings.timeout_s)
    words = one_line(said.decode(errors="replace"))
    code = Outputs.STATUS_AND_WORDS if words else Outputs.STATUS
    return code(status=process.returncode, words=words) if process.returncode else None
