"""Stores to look at, the page's server, and clients for it."""

import base64
import http.client
import json
import shutil
import subprocess
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from dgamon.core.results import Result, Value
from dgamon.core.runs import Health
from dgamon.device.actions.recording import Recorder
from dgamon.device.settings.web import WebSettings
from dgamon.device.store.database import open_database, transaction
from dgamon.device.store.imports import add_tanks
from dgamon.device.web.service import serve_web
from dgamon.simulators.transformer import Transformer
from tests.helpers import need

NOW = datetime.now(UTC).replace(microsecond=0)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
HOSTILE = "<img src=x onerror=window.hit=1>\"'&#=?/</title><script>window.hit=1</script>"
NO_NAMES = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"  # so Chromium calls nobody


@contextmanager
def writing(folder):
    with closing(open_database(folder, create=True)) as db, transaction(db):
        yield db


def result_of(ppm, quality="good"):
    return Result(quality, () if quality == "good" else ("spoilt",), {g: Value(v) for g, v in ppm.items()})


def fill(folder, tank, readings, *, lab=False):
    """`readings` are (time, ppm) or (time, ppm, quality)."""
    with writing(folder) as db, Recorder(db) as recorder:
        add_tanks(db, "M", [tank])
        db.execute("UPDATE tanks SET configured = 1")
        db.execute("UPDATE monitors SET configured = 1, stale_after_ms = 25 * 3600000")
        health = Health(60.0, 9000.0, 45.0, 6.0)
        return [
            recorder.add_reading("M", tank, t, result_of(*rest), health, lab=lab) for t, *rest in readings
        ]


def story(fault="none", days=90, onset_day=60, end=NOW):
    """Four readings a day, with enough scatter not to look like a stuck instrument."""
    transformer = Transformer(fault, onset_day)
    for i in range(4 * days + 1):
        scatter = 1 + 0.01 * ((i * 7) % 5 - 2)
        yield (
            end - days * DAY + 6 * i * HOUR,
            {g: round(v * scatter, 2) for g, v in transformer.ppm(i / 4).items()},
        )


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Client:
    def __init__(self, address, tls=None):
        self.address, self.tls = address, tls
        self.url = f"http://{address}/"

    def get(self, path, *, password=None, method="GET", headers=(), **query):
        headers = dict(headers)
        if password is not None:
            headers["Authorization"] = "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()
        kind, options = (
            (http.client.HTTPSConnection, {"context": self.tls})
            if self.tls
            else (http.client.HTTPConnection, {})
        )
        with closing(kind(self.address, timeout=60, **options)) as connection:
            connection.request(method, f"{path}?{urlencode(query)}", headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def api(self, name, **query):
        answer = self.get(f"/api/{name}", **query)
        assert answer.status == 200, answer.text
        return json.loads(answer.text)


@contextmanager
def served(folder, **settings):
    with serve_web(folder, WebSettings(listen="127.0.0.1:0", **settings), folder) as listening:
        yield Client(listening["web"])


def served_alone(processes, folder):
    """By `dgamon page`. Gives its process too."""
    process = processes.start(
        "page", "--data", folder, "--listen=127.0.0.1:0", "--json", stdout=subprocess.PIPE
    )
    return Client(urlsplit(json.loads(process.stdout.readline())["url"]).netloc), process


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    need("Debian's chromium", path := shutil.which("chromium"))
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=[NO_NAMES])) as browser,
    ):
        yield browser
