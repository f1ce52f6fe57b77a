"""Debian's Firefox, driven by its own Marionette protocol. Playwright drives only its own build."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.helpers import PATIENCE_S, need, wait_for

PREFERENCES = {  # Marionette's own turn off updates and telemetry
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,",
    "dom.ipc.processPrelaunch.enabled": False,
}


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # the greeting
        self._ask("NewSession")

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))

    def _ask(self, command, **values):
        body = json.dumps([0, 1, f"WebDriver:{command}", values]).encode()
        self._stream.write(b"%d:%s" % (len(body), body))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result

    def open(self, url):
        self._ask("Navigate", url=url)

    def run(self, script):
        return self._ask("ExecuteScript", script=script, args=[])["value"]


@contextmanager
def firefox(profile):
    need("Debian's firefox-esr", program := shutil.which("firefox-esr") or shutil.which("firefox"))
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    port = profile / "MarionetteActivePort"
    with subprocess.Popen(
        [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
        env=os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
    ) as process:
        try:
            wait_for(lambda: process.poll() is not None or (port.exists() and port.read_text()))
            address = "127.0.0.1", int(port.read_text())
            with socket.create_connection(address, PATIENCE_S) as link, link.makefile("rwb") as stream:
                yield Marionette(stream)
        finally:
            process.terminate()
