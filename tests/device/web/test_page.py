"""The page, in Chromium."""

import re
from contextlib import closing
from urllib.parse import parse_qs, urlencode

import pytest
from msgspec import structs
from playwright.sync_api import expect

from dgamon.core.alarms.limits import DEFAULT, PRESETS, TankLimits
from dgamon.core.assessment.verdict import HEADLINES
from dgamon.core.messages import Plain
from dgamon.core.messages.json import encode
from dgamon.core.messages.tanks import Tanks
from dgamon.core.results import OVER_RANGE, Result, Value
from dgamon.device.actions.recording import Recorder
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import IMPORTED
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.imports import add_tanks
from dgamon.device.store.work import Work, add_work
from tests.helpers import ask, dgamon
from tests.pages import DAY, HOSTILE, HOUR, NOW, chromium, fill, result_of, served, story, writing

VIEWS = "trends", "chromatogram", "diagnosis", "instrument", "log"
LONG = HOSTILE + " WWWW" * 200 + "W" * 300
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """T1 has traces. The hostile tank has the most of everything that a report must fit."""
    folder = tmp_path_factory.mktemp("site")
    ask("demo", "--days=2", "--data", folder)
    more = {"O2": 900.0, "N2": 50_000.0}
    fill(folder, HOSTILE, ((time, ppm | more) for time, ppm in story("D2", onset_day=20)))
    fill(folder, HOSTILE, [(NOW - DAY, {"H2": 20.0, "C2H2": 0.0, "CH4": 9000.0, "CO": 1.0})], lab=True)
    fill(folder, "silent", story(end=NOW - 3 * DAY))
    fill(folder, "new", [])
    fill(folder, "retired", story(days=9, end=NOW - 900 * DAY))
    with writing(folder) as db:
        db.execute("UPDATE tanks SET configured = 0 WHERE name = 'retired'")
        for i in range(8):
            add_work(db, Work(NOW - (70 + i) * DAY, HOSTILE, "note", HOSTILE, LONG))
            set_fault(db, "M", f"kind {i}", Plain.TEXT(text=LONG), HOSTILE)
        set_fault(db, "", "disk", Plain.TEXT(text=HOSTILE))
        add_event(db, HOSTILE, HOSTILE, Plain.TEXT(text=LONG))
        limits = TankLimits(DEFAULT.gases | PRESETS["dlt-220kv"].gases, LONG, 40.0)
        db.execute("UPDATE alarm_state SET limits = ? WHERE tank = ?", (encode(limits), HOSTILE))
        notes = Tanks.ONLY_HYDROGEN(), Tanks.MAYBE_WET(ppm=40)
        verdict = structs.replace(assessed(db, HOSTILE).verdict, notes=notes)
        db.execute("UPDATE alarm_state SET verdict = ? WHERE tank = ?", (encode(verdict), HOSTILE))
    return folder


@pytest.fixture
def visit(browser, folder):
    """Opens a page. Afterwards it must have run no user's text, logged no error and gone nowhere else."""
    pages, errors, requests = [], [], []

    def open_page(where="", **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on(
            "console",
            lambda line: re.search("Failed to load|readback", line.text) or errors.append(line.text),
        )
        page.on("request", lambda request: requests.append(request.url))
        page.clock.install()
        page.goto(client.url + where)
        return page

    with served(folder) as client:
        yield open_page
        for page in pages:
            assert page.evaluate("window.hit") is None
            page.close()
    assert errors == []
    assert all(url.startswith(client.url) for url in requests)


def go(page, **place):
    """Waits until the view is drawn."""
    page.evaluate("hash => { view.replaceChildren(); location.hash = hash }", urlencode(place))
    page.wait_for_selector("#view > *")
    expect(page.locator(".chart:empty")).to_have_count(0)
    expect(page.locator("#banner")).to_be_hidden()


def place(page):
    return {key: value for key, (value,) in parse_qs(page.evaluate("location.hash")[1:]).items()}


def test_the_overview_is_worst_first_and_stale_looks_stale(visit):
    page = visit()
    expect(page.locator(".tank h2")).to_have_text([HOSTILE, "silent", "new", "T1"])
    expect(page.locator(".tank .badge")).to_have_text(["Alarm", "Unknown", "Unknown", "Normal"])
    silent, fresh = page.locator(".tank").nth(1), page.locator(".tank").nth(3)
    expect(silent).to_contain_text("Stale: 3 days old")
    expect(silent.locator(".tile").first).to_have_css("filter", "grayscale(1)")
    expect(fresh.locator(".tile").first).to_have_css("filter", "none")
    expect(page.locator(".site-head")).to_contain_text(f"Device fault: {HOSTILE}")
    page.get_by_role("link", name="retired").click()
    expect(page.locator("canvas")).to_have_count(10)
    page.go_back()
    page.locator(".tank h2 a").first.click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    page.get_by_role("link", name="Report").click()
    expect(page.locator("article h1")).to_have_text([HOSTILE])


@pytest.mark.parametrize("device", [{"color_scheme": "dark"}, PHONE], ids=["desktop", "phone"])
def test_every_view_fits_and_keeps_text_as_text(visit, device):
    page = visit(**device)
    page.wait_for_selector(".tank")
    for where in [*({"tank": tank, "view": view} for tank in (HOSTILE, "T1", "new") for view in VIEWS), {}]:
        go(page, **where)
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], where
        assert page.locator("main img, main script").count() == 0
        assert not re.search(r"\b(null|undefined|NaN|false)\b|\[object", page.inner_text("main")), where
        if where == {"tank": HOSTILE, "view": "log"}:
            assert page.inner_text("#view").count(LONG) >= 9
    go(page, tank="<b>gone</b>")
    expect(page.locator("#head")).to_contain_text("No such tank: <b>gone</b>")


def test_dragging_zooms_back_undoes_it_and_a_click_opens_the_run(visit):
    page = visit("#tank=T1")
    box = page.locator(".u-over").first.bounding_box()
    whole, y = page.inner_text(".span"), box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 0.2 * box["width"], y)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], y, steps=4)
    page.mouse.up()
    expect(page.locator(".span")).not_to_have_text(whole)
    assert place(page).keys() == {"tank", "since", "until"}
    page.go_back()
    expect(page.locator(".choice [aria-current]").first).to_have_text("3 months")
    page.locator(".u-over").first.click(position={"x": 2, "y": 20})
    expect(page.locator("#view h3").first).to_contain_text("run\u00a03")  # the first sample
    page.get_by_role("link", name="Latest").click()
    expect(page.locator("#view h3").first).to_contain_text("run\u00a010")
    plot = "document.querySelector('.chart').plot"
    assert page.evaluate(f"{plot}.series.length") == 3  # time, the last good run, this one
    page.get_by_role("button", name="CH₄").click()
    assert 60 < page.evaluate(f"{plot}.scales.x.min") < 99 < page.evaluate(f"{plot}.scales.x.max") < 150


def test_limits_alarms_and_lab_results_are_drawn(visit):
    page = visit()
    page.wait_for_selector(".tank")
    count_pixels = """([gas, rgb]) => {
        const canvas = document.querySelector(`[aria-label="${gas} over time"] canvas`);
        const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        return data.filter((_, i) => i % 4 == 0 && rgb.every((c, j) => Math.abs(data[i + j] - c) < 8)).length;
    }"""
    marks = [
        ("C2H2", [209, 35, 53]),
        ("C2H2", [124, 58, 237]),
        ("C2H2", [11, 127, 115]),
        ("CO2", [124, 58, 237]),
    ]
    go(page, tank=HOSTILE)
    assert [page.evaluate(count_pixels, mark) > 5 for mark in marks] == [True, True, True, False]


def test_it_follows_new_readings_and_owns_up_to_lost_contact(visit, folder):
    page = visit()
    expect(page.locator(".tank .badge").last).to_have_text("Normal")
    page.route("**/api/**", lambda route: route.abort())
    page.clock.fast_forward(16_000)
    expect(page.locator("#banner")).to_contain_text("No contact")
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    page.unroute("**/api/**")
    with writing(folder) as db:
        set_fault(db, "T1", "link", Plain.TEXT(text="the cable is out"))
    page.clock.fast_forward(16_000)
    expect(page.locator("#view")).to_contain_text("Instrument fault: the cable is out")
    expect(page.locator("#banner")).to_be_hidden()
    with writing(folder) as db:
        set_fault(db, "T1", "link", None)


def test_a_tank_leads_with_its_advice_and_says_what_its_values_are(browser, tmp_path):
    fill(tmp_path, "spoilt", [*story("D2", 40, 20, NOW - HOUR), (NOW, {"H2": None}, "invalid")])
    *before, (_, last) = story(days=40)
    fill(tmp_path, "over", before)
    with writing(tmp_path) as db, Recorder(db) as recorder:
        values = {gas: Value(ppm) for gas, ppm in last.items()} | {"C2H2": Value(500, flags=(OVER_RANGE,))}
        recorder.add_reading("M", "over", NOW, Result("suspect", (), values))
        add_tanks(db, IMPORTED, ["sampled"])
        for days, ppm in (400, 0.0), (9, 244.0):
            recorder.add_reading(
                IMPORTED, "sampled", NOW - days * DAY, result_of(last | {"C2H2": ppm}), lab=True
            )
    with served(tmp_path) as client, closing(browser.new_page()) as page:
        page.goto(client.url)
        spoilt, over = (
            page.locator(".tank", has=page.get_by_text(name, exact=True)) for name in ("spoilt", "over")
        )
        expect(spoilt.locator(".headline")).to_have_text(str(HEADLINES["urgent"]()))
        expect(spoilt.locator(".advice")).to_contain_text("C2H2 rose")
        expect(spoilt.locator(".dated")).to_have_text(
            f"Last good values, from {NOW - HOUR:%Y-%m-%d %H:%M} UTC"
        )
        assert "?" not in spoilt.locator(".tiles").inner_text()
        expect(over.locator(".tile", has_text="C₂H₂").locator(".value")).to_have_text("at least 500.0 ppm")
        go(page, tank="spoilt")
        expect(page.locator("tr", has_text="C₂H₂").locator("td").nth(2)).to_contain_text("+")
        go(page, tank="sampled")
        expect(page.locator(".age")).to_contain_text("laboratory samples only")
        expect(page.locator(".notices li").first).to_contain_text("laboratory")
        expect(page.locator("#head")).not_to_contain_text("Instrument fault")
        expect(page.locator(".series .value").last).to_have_text("244.0 ppm")
        expect(page.locator(".card", has_text="Laboratory results").locator("tbody tr")).to_have_count(2)


def test_a_browser_signs_in(browser, tmp_path):
    fill(tmp_path, "T", story(days=2))
    dgamon("password", "--data", tmp_path, input="pässword 1")
    with served(tmp_path) as client:
        page = browser.new_page(http_credentials={"username": "", "password": "pässword 1"})
        page.goto(f"{client.url}#tank=T")
        expect(page.locator("canvas")).to_have_count(10)
        page.close()


def test_an_incident_leads_with_its_messages_beneath(visit):
    page = visit()
    incident = page.locator(".site-head .incident").first
    expect(incident).to_contain_text("the transformer: sparking or arcing")
    expect(incident.locator("li").first).to_be_hidden()
    incident.locator("summary").click()
    expect(incident.locator("li").first).to_contain_text("C2H2 reached")
