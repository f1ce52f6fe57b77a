"""An output in a process of its own, where nothing that it does can touch acquisition.

The daemon writes one line of orders to its input, and it leaves when that closes. It writes a line of JSON
for each report.
"""

import logging
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from dgamon.core.errors import message_of
from dgamon.core.locale import set_locale
from dgamon.core.messages import Message
from dgamon.core.messages.json import decode, encode
from dgamon.core.messages.outputs import Outputs
from dgamon.device.outputs.jobs import Job
from dgamon.device.outputs.running import run_output
from dgamon.device.settings.locale import locale_of
from dgamon.device.settings.outputs import OutputSettings
from dgamon.device.settings.place import stated_locale

SILENCE_S = 180.0  # a hung server would go on showing old values as good
LEAVING_S = 3.0


class _Orders(msgspec.Struct):
    folder: bytes
    base: bytes
    settings: OutputSettings
    descriptor: int | None  # the daemon keeps the listening socket, so the port outlives a crash


def run_in_child(name: str, job: Job, settings: OutputSettings, listening: socket.socket | None) -> None:
    descriptor = listening.fileno() if listening else None
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, name],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=[] if descriptor is None else [descriptor],
    ) as child:
        assert child.stdin and child.stdout
        try:
            orders = _Orders(bytes(job.folder), bytes(job.base), settings, descriptor)
            child.stdin.write(encode(orders) + b"\n")
            heard_s, trouble = time.monotonic(), None
            while not job.stopping.is_set():
                if select.select([child.stdout], [], [], 0.5)[0]:
                    if not (line := child.stdout.readline()):
                        if job.stopping.wait(0.2):  # a signal to the whole group can reach it first
                            return
                        raise ChildProcessError(trouble or Outputs.ENDED(status=child.wait()))
                    heard_s, trouble = time.monotonic(), None if line == b"null\n" else decode(line, Message)
                    job.report(trouble)
                elif time.monotonic() - heard_s > SILENCE_S:
                    raise TimeoutError(Outputs.HUNG())
        finally:
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(LEAVING_S)
            child.kill()


def main() -> None:
    for number in signal.SIGINT, signal.SIGTERM:  # the daemon says when
        signal.signal(number, signal.SIG_IGN)
    with suppress(PermissionError):
        os.nice(5)
    logging.disable(logging.CRITICAL)  # the libraries log each garbled frame, which would wear out the flash
    orders = decode(sys.stdin.buffer.readline(), _Orders)
    stopping = threading.Event()

    def follow_daemon() -> None:
        os.read(0, 1)
        stopping.set()
        time.sleep(LEAVING_S)
        os._exit(1)  # the daemon may be dead, and its successor needs the port

    def report(trouble: Message | None) -> None:
        with suppress(BrokenPipeError):
            os.write(1, encode(trouble) + b"\n")

    threading.Thread(target=follow_daemon, daemon=True).start()
    folder, base = (Path(os.fsdecode(path)) for path in (orders.folder, orders.base))
    set_locale(locale_of(stated_locale(folder)))
    listening = None if orders.descriptor is None else socket.socket(fileno=orders.descriptor)
    try:
        run_output(Job(folder, base, stopping, report), orders.settings.enabled[sys.argv[1]], listening)
    except Exception as error:
        report(message_of(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
