"""The report as Chromium prints it."""

import os
import re

import pytest
from msgspec import structs

from dgamon.core.alarms.limits import DEFAULT, PRESETS, TankLimits
from dgamon.core.messages import Plain
from dgamon.core.messages.json import encode
from dgamon.core.messages.tanks import Tanks
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.events import set_fault
from dgamon.device.store.work import Work, add_work
from tests.helpers import dgamon
from tests.pages import DAY, HOSTILE, NOW, chromium, fill, story, writing

LONG = HOSTILE + " WWWW" * 200 + "W" * 300
SPILLS = "e => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The hostile tank has the most of everything."""
    folder = tmp_path_factory.mktemp("site")
    more = {"O2": 900.0, "N2": 50_000.0}
    fill(folder, HOSTILE, ((time, ppm | more) for time, ppm in story("D2", onset_day=20)))
    fill(folder, HOSTILE, [(NOW - DAY, {"H2": 20.0, "C2H2": 0.0, "CH4": 9000.0, "CO": 1.0})], lab=True)
    fill(folder, "arcing", story("D2"))
    fill(folder, "silent", story(days=20, end=NOW - 3 * DAY))
    fill(folder, "new", [])
    with writing(folder) as db:
        for i in range(8):
            add_work(db, Work(NOW - (70 + i) * DAY, HOSTILE, "note", HOSTILE, LONG))
            set_fault(db, "M", f"kind {i}", Plain.TEXT(text=LONG), HOSTILE)
        limits = TankLimits(DEFAULT.gases | PRESETS["dlt-220kv"].gases, LONG, 40.0)
        db.execute("UPDATE alarm_state SET limits = ? WHERE tank = ?", (encode(limits), HOSTILE))
        notes = Tanks.ONLY_HYDROGEN(), Tanks.MAYBE_WET(ppm=40)
        verdict = structs.replace(assessed(db, HOSTILE).verdict, notes=notes)
        db.execute("UPDATE alarm_state SET verdict = ? WHERE tank = ?", (encode(verdict), HOSTILE))
    return folder


@pytest.fixture
def opened(browser, folder, tmp_path):
    page, requests, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("request", lambda request: requests.append(request.url))

    def open_report(*options, language="en"):
        dgamon(
            "report", "--data", folder, "--output", path, *options, env=os.environ | {"DGAMON_LANG": language}
        )
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert set(requests) == {path.as_uri()}


def sheets_of(page):
    sizes = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", page.pdf(prefer_css_page_size=True))
    assert all(abs(int(width) - 595) < 3 and abs(int(height) - 842) < 3 for width, height in sizes)
    return len(sizes)


@pytest.mark.parametrize(("language", "tag"), [("en", "en"), ("zh", "zh-Hans")])
def test_a_tank_takes_one_a4_sheet(opened, language, tag):
    for tank in "arcing", "silent", "new":
        page = opened("--tank", tank, language=language)
        assert page.evaluate("document.documentElement.lang") == tag
        for font in "", "DejaVu Sans":  # the widest that a reader is likely to fall back on
            page.evaluate("font => document.body.style.fontFamily = font", font)
            assert sheets_of(page) == 1, (tank, font)


def test_no_finding_is_cut_off_and_no_text_is_run(opened):
    page = opened()
    assert sorted(page.locator("h1").all_text_contents()) == sorted([HOSTILE, "arcing", "silent", "new"])
    assert page.locator("img, script").count() == 0
    crowded = page.locator("article", has_text=HOSTILE)
    assert crowded.locator("tbody tr").count() == 13
    assert crowded.locator("li", has_text=re.compile(r"^Fault \(kind \d\)")).count() == 8
    for font in "", "DejaVu Sans":
        page.evaluate("font => document.body.style.fontFamily = font", font)
        everything = "[...document.querySelectorAll('article, section, h1, li, p')]"
        assert page.evaluate(f"{everything}.filter({SPILLS}).map(e => e.outerHTML.slice(0, 80))") == []
