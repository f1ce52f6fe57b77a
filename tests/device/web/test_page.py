"""The page in a browser. The site is in Shanghai, and the browser is not."""

import re
from contextlib import closing
from datetime import datetime
from urllib.parse import parse_qs, urlencode
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs
from playwright.sync_api import expect

from dgamon.core.alarms.limits import DEFAULT, PRESETS, Limit, TankLimits
from dgamon.core.alarms.records import Alarm
from dgamon.core.assessment.verdict import HEADLINES
from dgamon.core.diagnosis.duval import TRIANGLE_1
from dgamon.core.gases import FAULT_GASES
from dgamon.core.locale import Locale, current_locale, in_locale, set_locale
from dgamon.core.messages import Plain
from dgamon.core.messages.faults import Faults
from dgamon.core.messages.json import encode
from dgamon.core.messages.tanks import Tanks
from dgamon.core.method import Limits
from dgamon.core.results import OVER_RANGE, Result, Value
from dgamon.core.runs import Health
from dgamon.device.actions import alarms, lab
from dgamon.device.actions.recording import Recorder
from dgamon.device.actions.work import log_work
from dgamon.device.store.alarm_state import assessed
from dgamon.device.store.alarms import IMPORTED, StoredChange, new_alarm, save_change, standing_alarms
from dgamon.device.store.browsing import find_run
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.imports import add_tanks
from dgamon.device.store.work import Work, add_work
from dgamon.drivers.files.records import TableRow
from tests.firefox import firefox
from tests.helpers import ask, dgamon, wait_for
from tests.pages import (
    DAY,
    HOSTILE,
    HOUR,
    NOW,
    chromium,
    fill,
    result_of,
    served,
    served_alone,
    story,
    writing,
)

VIEWS = "trends", "chromatogram", "diagnosis", "instrument", "log"
LONG = HOSTILE + " WWWW" * 200 + "W" * 300
PHONE = {"viewport": {"width": 390, "height": 740}, "is_mobile": True, "has_touch": True}
SHANGHAI = ZoneInfo("Asia/Shanghai")
OLD_GAS = {"CH4": 110.0, "C2H4": 70.0}  # of a hot spot that is long over
PLOT = "document.querySelector('.chart').plot"
NONSENSE = r"\b(null|undefined|NaN|false)\b|\[object"

expect.set_options(timeout=60_000)


def local(time):
    return f"{time.astimezone(SHANGHAI):%Y-%m-%d %H:%M}"


def add_hostile_tank(folder):
    more = {"O2": 900.0, "N2": 50_000.0}
    fill(folder, HOSTILE, ((time, ppm | more) for time, ppm in story("D2", onset_day=20)))
    fill(folder, HOSTILE, [(NOW - DAY, {"H2": 20.0, "C2H2": 0.0, "CH4": 9000.0, "CO": 1.0})], lab=True)
    with writing(folder) as db:
        for i in range(8):
            add_work(db, Work(NOW - (70 + i) * DAY, HOSTILE, "note", HOSTILE, LONG))
            set_fault(db, "M", f"kind {i}", Plain.TEXT(text=LONG), HOSTILE)
        set_fault(db, "", "disk", Plain.TEXT(text=HOSTILE))
        add_event(db, None, HOSTILE, Plain.TEXT(text=LONG))
        limits = TankLimits(DEFAULT.gases | PRESETS["dlt-220kv"].gases, LONG, 40.0)
        db.execute("UPDATE alarm_state SET limits = ? WHERE tank = ?", (encode(limits), HOSTILE))
        notes = Tanks.ONLY_HYDROGEN(), Tanks.MAYBE_WET(ppm=40)
        verdict = structs.replace(assessed(db, HOSTILE).verdict, notes=notes)
        db.execute("UPDATE alarm_state SET verdict = ? WHERE tank = ?", (encode(verdict), HOSTILE))


def add_arcing_tank(folder):
    """A young arc in oil that holds old gas, read by a monitor whose bottle has five days left."""
    with writing(folder) as db, Recorder(db) as recorder:
        add_tanks(db, "B", ["arcing"])
        for time, ppm in story("D2", days=40, onset_day=36):
            older = {gas: ppm[gas] + amount for gas, amount in OLD_GAS.items()}
            health = Health(60.0, Limits().carrier_min_kpa + 100 * (5 + (NOW - time) / DAY))
            recorder.add_reading("B", "arcing", time, result_of(ppm | older), health)
    with writing(folder) as db:
        trends = assessed(db, "arcing").trends
        trends["C2H2"] = structs.replace(trends["C2H2"], unconfirmed=True)
        trends["H2"] = structs.replace(trends["H2"], days_to_limit=7.2)
        trends["CO2"] = structs.replace(trends["CO2"], rate_ppm_day=-0.004, rate_uncertainty_ppm_day=2.0)
        limits = TankLimits(DEFAULT.gases | {"CH4": Limit(100, 150)}, "ours")
        row = encode(trends), encode(limits)
        db.execute("UPDATE alarm_state SET trends = ?, limits = ? WHERE tank = 'arcing'", row)


def add_doubtful_tanks(folder):
    fill(folder, "spoilt", [*story("D2", 40, 20, NOW - HOUR), (NOW, {"H2": None}, "invalid")])
    *before, (_, last) = story(days=40)
    fill(folder, "over", before)
    with writing(folder) as db, Recorder(db) as recorder:
        values = {gas: Value(ppm) for gas, ppm in last.items()}
        values |= {"C2H2": Value(500, flags=(OVER_RANGE,)), "C2H6": Value(None)}
        recorder.add_reading("M", "over", NOW, Result("suspect", (), values))
        add_tanks(db, IMPORTED, ["sampled"])
        for days, ppm in (400, 0.0), (9, 244.0):
            result = result_of(last | {"C2H2": ppm})
            recorder.add_reading(IMPORTED, "sampled", NOW - days * DAY, result, lab=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """T1 has traces: runs 3 to 10 are its samples."""
    folder = tmp_path_factory.mktemp("site")
    ask("demo", "--days=2", "--data", folder)
    add_arcing_tank(folder)
    fill(folder, "silent", story(days=20, end=NOW - 3 * DAY))
    fill(folder, "new", [])
    fill(folder, "retired", story(days=9, end=NOW - 900 * DAY))
    add_hostile_tank(folder)
    add_doubtful_tanks(folder)
    with writing(folder) as db:
        db.execute("UPDATE tanks SET configured = 0 WHERE name = 'retired'")
    return folder


@pytest.fixture(scope="module")
def client(folder):
    before = current_locale()
    set_locale(Locale("en", SHANGHAI))
    with served(folder) as client:
        yield client
    set_locale(before)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def screens(browser, client):
    """A desktop and a phone, which the tests share; and what went wrong on them."""
    pages, troubles = [], []
    for options in {}, PHONE | {"color_scheme": "dark"}:
        pages.append(page := browser.new_page(timezone_id="America/Los_Angeles", **options))
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("console", lambda c: re.search("Failed to load|readback", c.text) or troubles.append(c.text))
        page.on("request", lambda sent: sent.url.startswith(client.url) or troubles.append(sent.url))
        page.clock.install()
        page.goto(client.url)
        drawn(page)
    yield *pages, troubles
    for page in pages:
        page.close()


def checked(page, troubles):
    """Afterwards it must have run no user's text, logged no error and gone nowhere else."""
    troubles.clear()
    yield page
    page.unroute_all(behavior="ignoreErrors")
    assert page.evaluate("window.hit") is None
    assert troubles == []


@pytest.fixture
def page(screens):
    yield from checked(screens[0], screens[-1])


@pytest.fixture
def phone(screens):
    yield from checked(screens[1], screens[-1])


def drawn(page):
    page.wait_for_selector("#view[aria-busy=false], #banner:visible")
    assert page.locator("#banner").is_hidden(), page.inner_text("#banner")
    expect(page.locator(".chart:empty")).to_have_count(0)


def after(page, action):
    """Does something that changes the address, and waits until the view is drawn."""
    page.evaluate("view.ariaBusy = null")
    action()
    drawn(page)


def go(page, **place):
    hash = urlencode(place | {"n": page.evaluate("window.visits = (window.visits ?? 0) + 1")})
    after(page, lambda: page.evaluate("hash => { location.hash = hash }", hash))


def follow(page, name):
    after(page, page.locator("main").get_by_role("link", name=name, exact=True).first.click)


def refresh(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def place(page):
    return {
        key: value for key, (value,) in parse_qs(page.evaluate("location.hash")[1:]).items() if key != "n"
    }


def tank_card(page, name):
    return page.locator(".tank", has=page.get_by_role("heading", name=name, exact=True))


def card(page, heading):
    return page.locator("#view .card", has=page.locator("h3", has_text=heading))


def tile(tank, gas):
    return tank.locator(".tile").filter(has_text=re.compile(f"^{gas}(?![O₂])"))


def test_the_overview_is_worst_first_and_stale_looks_stale(page, client):
    go(page)
    states = {tank["name"]: tank["state"].title() for tank in client.api("overview")["tanks"]}
    expect(page.locator(".tank h2")).to_have_text(list(states))
    expect(page.locator(".tank .badge")).to_have_text(list(states.values()))
    assert list(states.items())[-3:] == [("silent", "Unknown"), ("new", "Unknown"), ("T1", "Normal")]
    assert states[HOSTILE] == "Alarm"
    expect(tank_card(page, "silent")).to_contain_text("Stale: 3 days old")
    expect(tank_card(page, "silent").locator(".tile").first).to_have_css("filter", "grayscale(1)")
    expect(tank_card(page, "T1").locator(".tile").first).to_have_css("filter", "none")
    expect(page.locator(".site-head")).to_contain_text(f"Device fault: {HOSTILE}")
    expect(page.locator(".site-head")).to_contain_text("The daemon is not running")
    follow(page, "retired")
    expect(page.locator("canvas")).to_have_count(10)
    after(page, page.go_back)
    follow(page, HOSTILE)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    page.get_by_role("link", name="Report").click()
    expect(page.locator("article h1")).to_have_text([HOSTILE])
    page.go_back()
    drawn(page)


@pytest.mark.parametrize("screen", ["page", "phone"])
def test_every_view_fits_and_keeps_text_as_text(request, screen):
    page = request.getfixturevalue(screen)
    too_low = """[...document.querySelectorAll('a, button, input, select, summary')]
        .filter(e => e.checkVisibility() && e.getBoundingClientRect().height < 44).map(e => e.outerHTML)"""
    places = [{"tank": "T1", "view": view} for view in VIEWS]
    places += [{"tank": HOSTILE, "view": view} for view in VIEWS if view != "chromatogram"]
    for where in [*places, {"tank": "new"}, {"tank": "new", "view": "diagnosis"}, {}]:
        go(page, **where)
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], where
        assert page.locator("main img, main script").count() == 0
        assert not re.search(NONSENSE, page.inner_text("main")), where
        assert screen == "page" or page.evaluate(too_low) == [], where
        if where == {"tank": HOSTILE, "view": "log"}:
            assert page.inner_text("#view").count(LONG) >= 9
    go(page, tank="<b>gone</b>")
    expect(page.locator("#head")).to_contain_text("No such tank: <b>gone</b>")


def test_a_tank_leads_with_its_action_and_incident_and_gives_its_diagnosis_once(page):
    go(page)
    spoilt = tank_card(page, "spoilt")
    lines = spoilt.locator(".advice > *").all_inner_texts()
    assert lines[0] == str(HEADLINES["urgent"]())
    assert "the transformer: sparking or arcing" in lines[1]
    assert spoilt.locator(".notices .alarm a").count() == 3
    assert spoilt.inner_text().count("high-energy discharge") == 1
    messages = spoilt.locator(".incident").first.locator("li")
    expect(messages.first).to_be_hidden()
    spoilt.locator("summary").first.click()
    expect(messages.first).to_contain_text("C2H2 reached")


def test_a_tank_says_what_its_values_are(page):
    go(page)
    spoilt, over = tank_card(page, "spoilt"), tank_card(page, "over")
    expect(spoilt.locator(".advice")).to_contain_text("C2H2 rose")
    expect(spoilt.locator(".dated")).to_have_text(f"Last good values, from {local(NOW - HOUR)} UTC+8")
    assert "?" not in spoilt.locator(".tiles").inner_text()
    expect(tile(over, "C₂H₂").locator(".value")).to_have_text("at least 500.0 ppm")
    assert tile(over, "C₂H₆").inner_text().split() == ["C₂H₆", "?", "ppm", "no", "value", "alarm", "175"]
    go(page, tank="spoilt")
    expect(page.locator("tr", has_text="C₂H₂").locator("td").nth(2)).to_contain_text("+")
    go(page, tank="sampled")
    expect(page.locator(".age")).to_contain_text("laboratory samples only")
    expect(page.locator(".notices li").first).to_contain_text("laboratory")
    expect(page.locator("#head")).not_to_contain_text("Instrument fault")
    expect(page.locator(".series .value").last).to_have_text("244.0 ppm")
    expect(card(page, "Laboratory results").locator("tbody tr")).to_have_count(2)
    follow(page, "Diagnosis")
    expect(page.locator(".figure circle[r='6']")).to_have_count(2)


def test_a_gas_keeps_its_rate_and_shows_all_that_it_is_judged_against(page):
    go(page)
    arcing = tank_card(page, "arcing")
    expect(tile(arcing, "C₂H₂")).to_contain_text(re.compile(r"\+[\d.]+ ± [\d.]+ ppm/day may be rising"))
    expect(tile(arcing, "C₂H₂").locator(".yardsticks > *")).to_have_text(["baseline 0", "alarm 2"])
    expect(tile(arcing, "CH₄").locator(".yardsticks")).to_contain_text("caution 100alarm 150")
    go(page, tank="arcing")
    expect(card(page, "Acetylene")).to_contain_text(re.compile(r"\+[\d.]+ ± [\d.]+ ppm/day may be rising"))
    expect(card(page, "Hydrogen")).to_contain_text(re.compile("to limit.*alarm 200"))


def test_rates_and_forecasts_read_as_in_status_and_a_low_bottle_warns(page, folder):
    status = dgamon("status", "--data", folder, "--tank", "arcing")
    rows = {line.split()[0]: line for line in status.splitlines() if re.match(r" *\w+ +[\d.]+ .*\+/-", line)}
    (days_left,) = re.findall("about 5 days left", status)
    go(page, tank="arcing")
    for gas, name in ("H2", "Hydrogen"), ("CO2", "Carbon dioxide"), ("C2H2", "Acetylene"):
        assert card(page, name).locator(".rate").inner_text().replace("± ", "+/-") in rows[gas]
    expect(card(page, "Carbon dioxide").locator(".rate")).to_have_text("+0.0 ± 2.0")
    expect(card(page, "Hydrogen")).to_contain_text("8 d to limit")
    assert rows["H2"].endswith("8 d")
    follow(page, "Instrument")
    expect(page.locator(".series.caution .foot")).to_have_text(days_left)
    for where in {"tank": "arcing"}, {}:
        go(page, **where)
        expect(page.locator("#head li.caution", has_text="Carrier gas")).to_contain_text(days_left)


def test_on_a_slow_link_no_name_stands_over_another_tanks_charts(page):
    go(page, tank="T1")
    held = []
    page.route("**/api/trends?*", lambda route: held.append(route))
    page.locator("#tanks").get_by_role("link", name="arcing").click()
    expect(page.locator("h1")).to_have_text("arcing")
    assert (page.locator("canvas").count(), page.inner_text("#view")) == (0, "Loading…")
    page.locator("#tanks").get_by_role("link", name="silent").click()
    wait_for(lambda: page.evaluate("0") or len(held) == 2)
    after(page, held[1].continue_)
    shown = page.inner_text("main")
    with page.expect_event("requestfinished"):  # the first answer comes last
        held[0].continue_()
    assert page.inner_text("main") == shown
    assert shown.startswith("silent")


def test_a_runs_address_shows_no_trace_under_another_name(page, folder):
    with writing(folder) as db:
        (run,) = db.execute("SELECT max(id) FROM runs WHERE tank = 'silent'").fetchone()
    go(page, tank="T1", view="chromatogram", id=run)
    expect(page.locator("#view")).to_have_text(f"Run {run} belongs to silent, not to T1")


def test_open_trends_follow_laboratory_results_and_notes(page, folder):
    go(page, tank="silent")
    with writing(folder) as db:
        lab.add_result(
            db,
            "silent",
            TableRow(0, dict.fromkeys(FAULT_GASES) | {"H2": 15.5}, {}, time=NOW - 5 * DAY),
            "Li",
            replace=False,
        )
    refresh(page)
    expect(card(page, "Laboratory results")).to_contain_text("15.5")
    log_work(folder, "note", "silent", None, "Li", "fans cleaned")
    refresh(page)
    expect(card(page, "Work and notes")).to_contain_text("fans cleaned")
    follow(page, "Log")
    expect(card(page, "Laboratory").locator("td")).to_have_text(
        [re.compile(r"\d:\d\d$"), re.compile("^Li added")]
    )


def test_work_long_after_the_last_reading_shows(page, folder):
    log_work(folder, "note", "retired", None, "Li", "scrapped")
    go(page, tank="retired")
    expect(page.locator("canvas")).to_have_count(10)
    expect(page.locator("#view")).to_contain_text("Work and notes after this period: 1")
    follow(page, "All")
    expect(card(page, "Work and notes")).to_contain_text("scrapped")


def test_the_log_tells_when_an_alarm_was_raised_and_who_did_what(page, folder):
    with writing(folder) as db:
        alarm = next(each for each in standing_alarms(db, "spoilt") if each.raised < each.time)
        (other,) = [each for each in standing_alarms(db, "spoilt") if each.gas == "CH4"]
        alarms.acknowledge(db, [alarm.id], "Wang")
        (muted,) = alarms.mute(db, [alarm.id], 5, "Zhao")
        (cleared,) = alarms.clear(db, [other.id], "Chen")
    go(page, tank="spoilt", view="log", list="alarms")
    row = page.locator("tr", has_text="Wang")
    expect(row.locator("td").nth(1)).to_have_text(local(alarm.raised))
    for words in f"{local(alarm.time)} escalated to alarm", f"muted by Zhao until {local(muted.muted_until)}":
        expect(row).to_contain_text(words)
    expect(row).to_contain_text(re.compile(r"\d\d:\d\d acknowledged by Wang"))
    expect(page.locator("#view")).to_contain_text(f"{local(cleared.cleared)} cleared by Chen")
    follow(page, local(alarm.raised))  # a monitor of ppm has no trace to lead to
    since, until = (datetime.fromisoformat(place(page)[end]) for end in ("since", "until"))
    assert since < alarm.raised < until


def test_the_log_has_filters_and_pages(page, folder):
    with writing(folder) as db:
        for i in range(260):
            news = Faults.OF_TANK(tank="new" if i % 2 else "over", news=Plain.TEXT(text=f"hint {i}"))
            add_event(db, "M", "suspicion" if i > 1 else "clock", news)
    rows = card(page, "Events").locator(".prose")
    go(page, tank="new", view="log")
    expect(rows).to_have_text([f"new: hint {i}" for i in range(259, 239, -2)])
    follow(page, "More")
    follow(page, "Older")
    follow(page, "Older")
    expect(rows.nth(29)).to_have_text("new: hint 1")
    expect(page.get_by_role("link", name="Older")).to_have_count(0)
    after(page, lambda: page.select_option("select", "clock"))
    expect(rows).to_have_text(["new: hint 1"])
    follow(page, "Whole device")
    expect(rows).to_have_text(["new: hint 1", "over: hint 0"])


@pytest.fixture
def t1_alarms(folder):
    """CO has been in alarm since before the first trace, and C2H2 since run 7. Gives the runs' times."""
    with writing(folder) as db:
        times = {run: find_run(db, run).time for run in range(3, 11)}
        for gas, since, time in ("CO", NOW - 99 * DAY, times[3]), ("C2H2", times[7], times[9]):
            alarm = new_alarm(db, "T1", Alarm(gas, "rise", "alarm", since, time, Plain.TEXT(text=gas)))
            save_change(db, StoredChange("raised", time, alarm))
    yield times
    with writing(folder) as db:
        db.execute("DELETE FROM alarms WHERE tank = 'T1'")


def test_an_alarms_link_opens_over_the_run_before_that_alarm(page, t1_alarms):
    go(page, tank="T1")
    follow(page, local(t1_alarms[9]))
    expect(page.locator("#view h3").first).to_contain_text("run 9")
    expect(page.locator("#view [aria-current]", has_text="alarm")).to_have_text("Before C₂H₂ alarm")
    expect(page.locator(".key:has(.aside)")).to_contain_text(local(t1_alarms[6]))
    follow(page, "Before CO alarm")
    expect(page.locator("#view")).to_contain_text(f"No good run from before {local(NOW - 99 * DAY)}")
    go(page, tank="T1", view="chromatogram")
    follow(page, "Before C₂H₂ alarm")
    expect(page.locator(".key:has(.aside)")).to_contain_text(local(t1_alarms[6]))


def drag(page):
    box = page.locator(".u-over").first.bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 0.2 * box["width"], y)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], y, steps=4)
    after(page, page.mouse.up)


def test_dragging_zooms_back_undoes_it_and_a_click_opens_the_run(page):
    go(page, tank="T1")
    whole = page.inner_text(".span")
    drag(page)
    assert page.inner_text(".span") != whole
    assert place(page).keys() == {"tank", "since", "until"}
    after(page, page.go_back)
    expect(page.locator(".choice [aria-current]").first).to_have_text("3 months")
    after(page, lambda: page.locator(".u-over").first.click(position={"x": 2, "y": 20}))
    expect(page.locator("#view h3").first).to_contain_text("run 3")  # the first sample
    follow(page, "Latest")
    expect(page.locator("#view h3").first).to_contain_text("run 10")
    assert page.evaluate(f"{PLOT}.series.length") == 3  # time, the last good run, this one
    follow(page, "CH₄")
    assert 60 < page.evaluate(f"{PLOT}.scales.x.min") < 99 < page.evaluate(f"{PLOT}.scales.x.max") < 150


def test_a_trace_keeps_its_zoom(page):
    def span(scale):
        return page.evaluate(f"[{PLOT}.scales.{scale}.min, {PLOT}.scales.{scale}.max]")

    go(page, tank="T1", view="chromatogram")
    whole = span("x")
    drag(page)
    zoomed, height = span("x"), span("y")
    assert whole[0] < zoomed[0] < zoomed[1] < whole[1]
    follow(page, "\N{MULTIPLICATION SIGN} 100")
    magnified = span("y")
    assert span("x") == zoomed
    assert magnified[1] < height[1]
    page.reload()
    drawn(page)
    assert (span("x"), span("y")) == (zoomed, magnified)
    follow(page, "Month before")
    assert span("x") == zoomed
    follow(page, "Whole run")
    assert span("x") == whole


@pytest.mark.parametrize("view", ["trends", "chromatogram"])
def test_zooming_by_keyboard_keeps_the_focus(page, view):
    go(page, tank="T1", view=view)
    page.get_by_label("Zoom in").focus()
    widths = []
    for _ in range(2):
        after(page, lambda: page.keyboard.press("Enter"))
        widths.append(page.evaluate(f"{PLOT}.scales.x.max - {PLOT}.scales.x.min"))
        expect(page.get_by_label("Zoom in")).to_be_focused()
    assert widths[1] == pytest.approx(widths[0] / 2, rel=0.01)


def test_duval_points_lie_in_the_zone_of_the_answer_beside_them(page, client):
    go(page, tank="arcing", view="diagnosis")
    zone_of_point = """svg => {
        const { cx, cy } = svg.querySelector("circle[r='6']");
        const at = new DOMPoint(cx.baseVal.value, cy.baseVal.value);
        return [...svg.querySelectorAll("polygon")].find(zone => zone.isPointInFill(at)).textContent;
    }"""
    zones = {}
    for name in "Duval triangle 1", "Duval pentagon 1":
        zones[name] = card(page, name).locator("svg").evaluate(zone_of_point)
        answer = page.locator("tr", has_text=name).locator("b").inner_text()
        assert zones[name].startswith(f"{answer}:")
        expect(page.locator(".key", has_text=zones[name])).to_be_visible()
    expect(page.locator(".key:has(.latest)")).to_have_text("last reading: the added gas")
    of_total = TRIANGLE_1.zone_of(client.api("diagnosis", tank="arcing")["reading"]["ppm"])
    assert not zones["Duval triangle 1"].startswith(of_total)


def test_typed_dates_open_that_period_in_the_sites_zone_with_its_own_values(page):
    go(page, tank="spoilt")
    acetylene, day = card(page, "Acetylene"), local(NOW - 30 * DAY)[:10]
    assert float(acetylene.locator(".value").inner_text().split()[0]) > 50
    page.get_by_label("First day").fill(day)
    page.get_by_label("Last day").fill(day)
    after(page, page.get_by_role("button", name="Show").click)
    midnight = datetime.fromisoformat(day).replace(tzinfo=SHANGHAI)
    assert [datetime.fromisoformat(place(page)[end]) for end in ("since", "until")] == [
        midnight,
        midnight + DAY,
    ]
    expect(page.locator(".span")).to_have_text(f"{day} 00:00 to {local(midnight + DAY)} (Asia/Shanghai)")
    expect(page.locator(".dated")).to_contain_text("An earlier period")
    expect(acetylene.locator(".value")).to_have_text("0 ppm")
    expect(acetylene.locator(".foot")).to_have_text(re.compile(rf"^{day} \d\d:\d\d UTC\+8$"))
    assert "ppm/day" not in page.inner_text("#view")
    ticks, labels = page.evaluate(f"[{PLOT}.axes[0]._splits, {PLOT}.axes[0]._values]")
    assert dict(zip(ticks, labels, strict=True))[(midnight + 12 * HOUR).timestamp()] == "12:00"
    assert ticks[0] == midnight.timestamp()


def test_a_run_is_found_by_the_sites_time_and_sentences_are_in_it(page, folder):
    with writing(folder) as db:
        time = find_run(db, 5).time
    go(page, tank="T1", view="chromatogram")
    page.locator("input").fill(local(time).replace(" ", "T"))
    after(page, lambda: page.keyboard.press("Enter"))
    expect(page.locator("#view h3").first).to_contain_text(f"{local(time)} UTC+8run 5")
    go(page, tank="silent")
    expect(page.locator(".advice")).to_contain_text(f"{local(NOW - 3 * DAY)} UTC+8")
    expect(page.locator("#foot")).to_contain_text("Asia/Shanghai")


def test_limits_alarms_and_lab_results_are_drawn(page):
    count_pixels = """([gas, rgb]) => {
        const canvas = document.querySelector(`[aria-label="${gas} over time"] canvas`);
        const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
        return data.filter((_, i) => i % 4 == 0 && rgb.every((c, j) => Math.abs(data[i + j] - c) < 8)).length;
    }"""
    red, violet, green = [209, 35, 53], [124, 58, 237], [11, 127, 115]
    marks = [("C₂H₂", red), ("C₂H₂", violet), ("C₂H₂", green), ("CO₂", violet)]
    go(page, tank=HOSTILE)
    assert [page.evaluate(count_pixels, mark) > 5 for mark in marks] == [True, True, True, False]


def test_only_a_chromatograph_is_offered_traces_and_its_drift_lists_the_gases_it_sees(page):
    go(page, tank="arcing", view="chromatogram")
    expect(page.locator(".tabs a")).to_have_text(["Trends", "Diagnosis", "Instrument", "Log"])
    assert "hromatogram" not in page.inner_text("main") + page.inner_html("#head")
    go(page, tank="T1", view="instrument")
    keys = card(page, "Retention drift").locator(".key").all_inner_texts()
    assert [re.fullmatch(r"(\S+) \D?\d\.\d %", key)[1] for key in keys] == [
        "H₂",
        "CO",
        "CO₂",
        "CH₄",
        "C₂H₄",
        "C₂H₆",
    ]


def test_it_follows_the_store_and_says_when_dgamon_does_not_answer(page, folder):
    go(page)
    page.route("**/api/**", lambda route: route.abort())
    page.clock.fast_forward(16_000)
    expect(page.locator("#banner")).to_contain_text("dgamon does not answer")
    assert "monitor" not in page.inner_text("#banner")
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
    page.unroute("**/api/**")
    with writing(folder) as db:
        set_fault(db, "T1", "link", Plain.TEXT(text="the cable is out"))
    page.clock.fast_forward(16_000)
    expect(page.locator("#view")).to_contain_text("Instrument fault: the cable is out")
    expect(page.locator("#banner")).to_be_hidden()
    with writing(folder) as db:
        set_fault(db, "T1", "link", None)


def test_on_a_phone_a_tank_opens_at_its_top_and_no_laboratory_gas_is_out_of_sight(phone):
    go(phone)
    after(phone, tank_card(phone, "sampled").locator(".tiles").tap)
    assert phone.evaluate("scrollY") == 0
    acetylene = card(phone, "Laboratory results").locator("td[data-heading='C₂H₂']").first
    expect(acetylene).to_have_text("244.0")
    box = acetylene.bounding_box()
    assert box["x"] + box["width"] < 390
    assert acetylene.evaluate("cell => getComputedStyle(cell, '::before').content") == '"C₂H₂"'


def test_the_switch_to_chinese_is_remembered_and_the_report_follows_it(browser, client):
    with in_locale(Locale("zh")):
        headline = str(HEADLINES["urgent"]())
    with closing(browser.new_context()) as context:
        page = context.new_page()
        page.goto(f"{client.url}#tank=spoilt")
        page.get_by_role("button", name="中文").click()
        expect(page.locator(".tabs a").first).to_have_text("趋势")
        page = context.new_page()
        page.goto(f"{client.url}#tank=spoilt")
        expect(page.locator(".headline")).to_have_text(headline)
        expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")
        page.get_by_role("link", name="报告").click()
        expect(page.locator("article")).to_contain_text(headline)


def test_a_chinese_site_opens_in_chinese_after_signing_in(browser, processes):
    folder = processes.folder
    fill(folder, "T", story(days=2))
    dgamon("password", "--data", folder, input="pässword 1")
    (folder / "dgamon.toml").write_text('language = "zh"\ntime_zone = "Europe/London"')
    credentials = {"username": "", "password": "pässword 1"}
    with closing(browser.new_page(http_credentials=credentials)) as page:
        url = served_alone(processes, folder)[0].url
        page.goto(f"{url}#tank=T&since=2026-03-29T00:59Z&until=2026-03-29T01:00Z")  # the clocks go forward
        expect(page.locator(".span")).to_have_text("2026-03-29 00:59 至 2026-03-29 02:00 (Europe/London)")
        page.get_by_role("button", name="English").click()
        page.get_by_role("link", name="Week").click()
        expect(page.locator("canvas")).to_have_count(10)


def test_every_view_works_in_firefox(client, tmp_path):
    with firefox(tmp_path) as fox:

        def visit(script):
            fox.run(f"document.getElementById('view').ariaBusy = null; {script}")
            wait_for(lambda: fox.run("return !banner.hidden || view.ariaBusy == 'false'"))
            wait_for(lambda: fox.run("return !document.querySelector('.chart:empty')"))
            assert fox.run("return banner.hidden || banner.innerText") is True
            assert fox.run("return document.documentElement.scrollWidth <= innerWidth")
            text = fox.run("return document.body.innerText")
            assert not re.search(NONSENSE, text)
            return text

        fox.open(client.url)
        wait_for(lambda: fox.run("return document.querySelector('.tank') != null"))
        wanted = {"trends": 10, "chromatogram": 1, "diagnosis": 0, "instrument": 3, "log": 0}
        for view, charts in wanted.items():
            assert "(Asia/Shanghai)" in visit(f"location.hash = 'tank=T1&view={view}'")
            assert fox.run("return document.querySelectorAll('canvas').length") == charts
        assert "Duval pentagon 1" in visit("location.hash = 'tank=arcing&view=diagnosis'")
        visit("const zoom = document.querySelector('[title=\"Zoom in\"]'); zoom.focus(); zoom.click()")
        assert fox.run("return document.activeElement.title") == "Zoom in"
        fox.run("document.querySelector('#language button').click()")
        wait_for(lambda: fox.run("return document.querySelector('.tabs a')?.innerText") == "趋势")
