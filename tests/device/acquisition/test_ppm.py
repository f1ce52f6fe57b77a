"""Monitors that give only ppm: registers written by hand, behind a real Modbus server."""

import re
import subprocess
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import msgspec
import pytest
import tomli_w

from dgamon.core.errors import InputError
from dgamon.core.results import Value
from dgamon.device.acquisition import polling
from dgamon.device.actions.tanks import rename
from dgamon.device.store.alarms import standing_alarms
from dgamon.device.store.database import open_database
from dgamon.device.store.results import Selection, readings
from dgamon.drivers.links.mailbox import LinkError
from dgamon.drivers.links.points import Order, Point, blocks_of
from dgamon.drivers.links.ppm import decode, result_of
from dgamon.drivers.links.ppm_link import PpmLink
from dgamon.drivers.links.profiles import PpmProfile, read_profile
from dgamon.drivers.links.settings import LinkSettings
from dgamon.simulators.modbus_server import ppm_device, serve_modbus
from dgamon.simulators.ppm_monitor import PpmMonitor, default_profile, reading_of
from dgamon.simulators.schedule import Site, Slot
from tests.helpers import listening
from tests.lines import configure, events, faults, served
from tests.years import START

GASES = ["H2", "CO", "CO2", "CH4", "C2H4", "C2H6", "C2H2"]
BASE = {"read_from": "holding", "first_register": 0, "type": "uint16", "scale": 0.1, "max_gap": 20}
BASE |= {"gases": {gas: 10 + i for i, gas in enumerate(GASES)}}
COUNTER = {"counter": {"address": 0}}
ONE, TWO = [141, 2203, 19007, 93, 41, 62, 0], [152, 2214, 19018, 104, 52, 73, 11]


def ppm_of(words):
    return {gas: word / 10 for gas, word in zip(GASES, words, strict=True)}


class Bench:
    """A monitor whose registers the test sets, and a poller whose clock the test moves."""

    def __init__(self, stack, folder, monkeypatch):
        self.stack, self.folder, self.now_s, self.words = stack, folder, 0.0, [0] * 200
        self.on_read = lambda: None
        monkeypatch.setattr(polling, "time", SimpleNamespace(monotonic=lambda: self.now_s))

    def start(self, **tables):
        self.profile = msgspec.convert(BASE | tables, PpmProfile)
        settings = LinkSettings(link="modbus-tcp", address="127.0.0.1:0")
        address = self.stack.enter_context(listening(partial(serve_modbus, [ppm_device(self, 1)], settings)))
        keys = {"link": "modbus-tcp", "address": address, "profile": BASE | tables}
        (self.monitor,) = configure(self.folder, keys)
        self.db = self.stack.enter_context(closing(open_database(self.folder)))
        self.link = self.stack.enter_context(closing(PpmLink(self.monitor.settings, self.profile)))
        self.restart()

    def restart(self):
        self.poller = polling.Poller(self.monitor, self.profile)

    def read(self, bank, address, count):
        self.on_read()
        return self.words[address : address + count]

    def show(self, gases=(), head=(), for_s=1000):
        self.words[10 : 10 + len(gases)], self.words[: len(head)] = gases, head
        for _ in range(3):
            self.poller.poll(self.db, self.link)
            self.now_s += for_s / 3

    @property
    def readings(self):
        return list(readings(self.db, Selection()))

    @property
    def ppm(self):
        return [reading.ppm for reading in self.readings]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with ExitStack() as stack:
        yield Bench(stack, tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("kind", "word_order", "byte_order", "words", "value"),
    [
        ("float32", "high-first", "high-first", [0x449A, 0x5000], 1234.5),
        ("float32", "low-first", "high-first", [0x5000, 0x449A], 1234.5),
        ("float32", "high-first", "low-first", [0x9A44, 0x0050], 1234.5),
        ("float32", "low-first", "low-first", [0x0050, 0x9A44], 1234.5),
        ("float32", "high-first", "high-first", [0x3DCC, 0xCCCD], 0.1),
        ("float64", "low-first", "high-first", [0, 0, 0x4A00, 0x4093], 1234.5),
        ("uint32", "low-first", "high-first", [0x86A0, 0x0001], 100_000),
        ("int32", "high-first", "high-first", [0xFFFF, 0xFFFE], -2),
        ("int16", "low-first", "low-first", [0xFEFF], -2),
        ("calendar", "low-first", "high-first", [2026, 1, 2, 3, 4, 5], 1_767_323_045),
    ],
)
def test_each_type_and_order(kind, word_order, byte_order, words, value):
    point = Point("input", 7, kind, word_order, byte_order)
    registers = {("input", 7 + i): word for i, word in enumerate(words)}
    assert (point.decode(registers), point.encode(value)) == (value, registers)


def test_requests_cover_only_what_is_asked_and_split_no_value():
    points = [Point("input", at, "float32") for at in (0, 2, 4, 6, 10)] + [Point("holding", 8, "uint16")]
    assert blocks_of(points, 7, 0) == [("holding", 8, 1), ("input", 0, 6), ("input", 6, 2), ("input", 10, 2)]
    assert blocks_of(points, 120, 2) == [("holding", 8, 1), ("input", 0, 12)]


@pytest.mark.parametrize("stamp", [COUNTER, {}], ids=["counter", "change"])
def test_each_reading_is_stored_once_across_restarts_and_reboots(bench, stamp):
    bench.start(**stamp)
    bench.show(ONE, [7])
    bench.restart()
    bench.show(ONE, [7])
    assert "unknown age" in faults(bench.db)["registers"]
    bench.show(TWO, [8])
    assert (bench.ppm, faults(bench.db)) == ([ppm_of(ONE), ppm_of(TWO)], {})
    bench.show([0] * 7, [0])  # it boots with empty registers
    assert ("not measured this tank" if stamp else "every gas reads zero") in faults(bench.db)["registers"]
    bench.restart()
    bench.show(TWO, [8])
    bench.show(TWO, [1])  # and again, with a counter that starts afresh
    assert bench.ppm[2:] == [dict.fromkeys(GASES)]
    bench.show(ONE, [2])
    assert (bench.ppm[3:], faults(bench.db)) == ([ppm_of(ONE)], {})


@pytest.mark.parametrize("order", ["counter first", "counter last", "no counter"])
def test_a_reading_that_is_written_gas_by_gas_is_not_torn(bench, order):
    bench.start(**({} if order == "no counter" else COUNTER))
    bench.show(ONE, [1])
    for i in range(8):
        bench.show(
            TWO[:i], [2 if order == "counter first" else 1], for_s=600 if order == "counter last" else 9
        )
    bench.show(TWO, [2])
    assert bench.ppm == [ppm_of(ONE), ppm_of(TWO)]


def test_a_reading_that_changes_between_two_requests_is_not_torn(bench):
    bench.start(settle_s=0, max_gap=0, max_registers=6)
    bench.words[10:17], changes = ONE, [TWO, ONE]

    def change():
        bench.words[10:17] = changes.pop() if changes else TWO

    bench.on_read = change
    bench.show()
    assert bench.ppm == [ppm_of(TWO)]


def test_replies_that_all_come_one_request_late_store_nothing(bench):
    bench.start(tank_offsets=[0, 100], settle_s=0)
    bench.words[110:117] = TWO
    read, late = bench.read, [TWO]
    bench.read = lambda *request: (late.append(read(*request)), late.pop(0))[1]
    bench.show(ONE)
    assert not [r for r in bench.readings if r.ppm != ppm_of(ONE if r.tank == "T1" else TWO)]


def test_a_tank_renamed_between_polls_takes_no_reading_twice_and_misses_none(bench):
    bench.start(**COUNTER)
    bench.show(ONE, [1])
    rename(bench.db, "T1", "North", "ann")
    bench.restart()
    bench.show(ONE, [1])
    bench.show(TWO, [2])
    assert [(each.tank, each.ppm) for each in bench.readings] == [
        ("North", ppm_of(each)) for each in (ONE, TWO)
    ]


def test_values_that_never_change_do_not_look_healthy(bench):
    bench.start(**COUNTER, frozen_after=4)
    for count in range(1, 6):
        bench.show(ONE, [count])
        assert "registers" in faults(bench.db)
    bench.show(TWO, [6])
    assert faults(bench.db) == {}
    for count in range(7, 10):
        bench.show(TWO, [count])
    assert "same values" in faults(bench.db)["registers"]


def test_a_counter_that_is_none_and_registers_that_never_rest_are_faults(bench):
    bench.start(**COUNTER)
    bench.show(ONE, [5])
    bench.show(TWO, [5], for_s=4 * polling.UNANNOUNCED_S)
    assert "the counter does not" in faults(bench.db)["registers"]
    bench.show(TWO, [9])
    assert events(bench.db, "sequence") == ["3 runs after 5 never arrived"]
    for count in range(10, 130):
        bench.show(TWO, [count], for_s=9)
    assert "never stop changing" in faults(bench.db)["registers"]
    bench.show()
    assert (len(bench.ppm), faults(bench.db)) == (3, {})


def test_a_long_pause_between_polls_is_no_fault_and_misses_nothing(bench):
    bench.start(**COUNTER, settle_s=0.005)
    bench.show(ONE, [1])
    bench.now_s, bench.words[10:17], bench.words[0] = bench.now_s + 86_400, TWO, 2
    assert bench.poller.poll(bench.db, bench.link) == 0.005 < bench.monitor.settings.poll_s
    bench.show()
    assert len(bench.ppm) == 2 and "never stop changing" not in " ".join(events(bench.db, "registers"))


def test_a_sensor_that_reads_all_the_time_is_sampled(bench):
    bench.start(settle_s=0, gases={"H2": 10})
    for i in range(60):
        bench.show([100 + i], for_s=60)
    assert [ppm["H2"] for ppm in bench.ppm] == [10, 11, 12, 13, 14, 15]


def test_nonsense_that_keeps_changing_does_not_fill_the_store(bench):
    bench.start(settle_s=0, gases={"H2": 10}, scale=1e6)
    for i in range(60):
        bench.show([100 + i], for_s=60)
    assert bench.ppm == [{"H2": None}] * 6


def test_the_status_register(bench):
    bench.start(**COUNTER, status={"address": 1, "busy_bits": [0], "suspect_bits": [1], "failed_bits": [2]})
    bench.show(ONE, [1, 8])
    bench.show(TWO, [2, 1])
    assert len(bench.ppm) == 1
    bench.show(TWO, [2, 2])
    bench.show(TWO, [2, 4])  # a failure between readings
    assert "status bit 2" in faults(bench.db)["registers"]
    bench.show(ONE, [3, 4])
    bench.show(ONE, [3, 0])
    assert [reading.quality for reading in bench.readings] == ["good", "suspect", "invalid"]
    assert bench.ppm[2] == dict.fromkeys(GASES)


def test_marks_extras_and_values_that_are_blank_while_it_measures(bench):
    extras = {"water_ppm": 3, "oil_c": {"address": 4, "scale": 1, "offset": -273}, "oven_c": 5}
    bench.start(
        **extras,
        missing=[9999, -1],
        below_limit=[1],
        time={"address": 0, "utc_offset_h": 8},
        word_order="high-first",
    )
    stamp = divmod(int(START.timestamp()) + 8 * 3600, 65536)
    bench.show([9999] * 7, [*stamp, 0, 56, 318, 60_000])
    bench.show([141, 2203, 19007, 9999, 65535, 62, 1])
    blank, reading = bench.readings
    assert (blank.quality, blank.time, reading.quality) == ("invalid", START, "suspect")
    assert reading.ppm == ppm_of(ONE) | {"CH4": None, "C2H4": None}
    assert (reading.health.water_ppm, reading.health.oil_c, reading.health.oven_c) == (5.6, 45, None)
    assert 0 < (reading.time - START).total_seconds() < 1 and not events(bench.db, "clock")


def test_tanks_that_share_one_block_of_registers(bench):
    bench.start(**COUNTER, tank={"address": 1, "first": 0})
    bench.show(ONE, [1, 0])
    bench.show(ONE, [1, 1])  # it has turned to the next tank, and still shows the first one's gases
    bench.show(TWO, [2, 1])
    bench.show(TWO, [2, 0])
    bench.show(ONE, [3, 77])
    assert sorted((r.tank, r.ppm["H2"]) for r in bench.readings) == [("T1", 14.1), ("T1/2", 15.2)]
    assert "tank 78" in events(bench.db, "registers")[-1]


def test_another_monitor_on_the_cable_gives_nothing(bench):
    bench.start(constant=[{"address": 0, "value": 4711}])
    with pytest.raises(LinkError, match="register 0 holds 4712, not 4711"):
        bench.show(ONE, [4712])
    assert bench.ppm == []


def judged(tables, words):
    profile = msgspec.convert(tables, PpmProfile)
    registers = {("holding", at): words.get(("holding", at), 0) for at in range(100)}
    return result_of(*decode(profile, registers)[0])[0]


def layout(kind, word_order, byte_order, shift=0):
    size = Point("holding", 0, kind).size
    tables = BASE | {"type": kind, "word_order": word_order, "byte_order": byte_order}
    gases = {gas: 10 + shift + size * i for i, gas in enumerate(GASES)}
    return tables | {"gases": gases, "scale": 1 if "float" in kind else 0.1}


@pytest.mark.parametrize("kind", ["float32", "uint32", "uint16"])
def test_a_wrong_order_is_never_believed_even_with_no_constant(kind):
    for day, right in product(range(20), product(get_args(Order), repeat=2)):
        true, tables, words = reading_of(Site(START), Slot(day)), layout(kind, *right), {}
        for gas, at in tables["gases"].items():
            words |= Point("holding", at, kind, *right).encode(true[gas] / tables["scale"])
        good = judged(tables, words)
        assert (good.quality, good.ppm["H2"]) == ("good", pytest.approx(true["H2"], abs=0.051))
        for wrong in product(get_args(Order), repeat=2):
            result = judged(layout(kind, *wrong), words)
            assert result == good or result.quality == "invalid"
        assert judged(layout(kind, *right, shift=1), words).quality != "good"


@pytest.mark.parametrize(
    ("kind", "keys", "raw", "least_ppm"),
    [
        ("uint16", {}, 65535, 6553.5),
        ("int16", {}, 32767, 3276.7),
        ("uint32", {}, 2**32 - 1, 1000),
        ("uint16", {"range_ppm": 500}, 65535, 500),
        ("uint16", {"range_ppm": 500}, 5000, 500),
        ("float32", {"range_ppm": 500}, float("inf"), 500),
        ("float32", {"range_ppm": 500, "over_range": [-2]}, -2, 500),
        ("uint16", {"range_ppm": 500, "over_range": [9999]}, 65535, None),
        ("uint16", {"missing": [65535]}, 65535, None),
        ("int16", {}, -32768, None),
    ],
)
def test_over_range_is_at_least_that_much(kind, keys, raw, least_ppm):
    tables, words = layout(kind, *["high-first"] * 2), {}
    for at, value in zip(tables["gases"].values(), [*ONE[:-1], raw], strict=True):
        words |= Point("holding", at, kind).encode(value)
    tables["gases"]["C2H2"] = {"address": at, **keys}
    result = judged(tables, words)
    assert result.quality == "suspect"
    assert result.values["C2H2"] == Value(least_ppm, flags=("over_range",) if least_ppm else ())
    assert ("at least" if least_ppm else "no value") in str(result.reasons[0])


def test_every_gas_at_the_maximum_is_no_data_but_an_arc_may_put_five_there(bench):
    bench.start(**COUNTER)
    bench.show([65535] * 7, [1])
    assert "no value for any gas" in faults(bench.db)["registers"]
    for count in 2, 3:
        bench.show([65535, 2203 + count, 19007, *[65535] * 4], [count])
    assert [(r.quality, len(r.flags)) for r in bench.readings] == [("invalid", 0), *[("suspect", 5)] * 2]
    assert "C2H2" in [alarm.gas for alarm in standing_alarms(bench.db, "T1")]


def test_one_undeclared_mark_does_not_hide_acetylene():
    tables, words = layout("float32", *["high-first"] * 2), {}
    for at, ppm in zip(tables["gases"].values(), [14, 220, 9.9e37, -0.2, 4, 6, 35], strict=True):
        words |= Point("holding", at, "float32").encode(ppm)
    result = judged(tables, words)
    assert (result.quality, result.ppm["CO2"], result.ppm["CH4"], result.ppm["C2H2"]) == (
        "suspect",
        None,
        None,
        35,
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"type": "float32"}, "set word_order"),
        ({"type": "float32", "word_order": "low-first"}, "H2 and CO overlap"),
        ({"first_register": 40001}, "H2 is outside"),
        ({"gases": {"H2": 1, "hydrogen": 2}}, "one gas twice"),
        ({"gases": {"C2H3": 1}}, "'C2H3' under"),
        ({"gases": {}}, "is empty"),
        ({"tank_offsets": [0, 3]}, "overlap"),
        ({"status": {"address": 0}}, "say what the status means"),
        ({"time": {"address": 0}}, "missing key `utc_offset_h`"),
        ({"first_register": None}, "missing key `first_register`"),
        ({"over_range": [9999]}, "top of each gas's range: H2"),
        ({"sacle": 1}, "unknown key `sacle`"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, change, cause):
    (path := tmp_path / "p.toml").write_text(
        tomli_w.dumps({k: x for k, x in (BASE | change).items() if x is not None})
    )
    with pytest.raises(InputError, match=cause):
        read_profile(path)


@pytest.mark.parametrize("text", ["", "# to be filled in\n"])
def test_an_empty_profile_is_not_the_default_one(tmp_path, text):
    (path := tmp_path / "profile.toml").write_text(text)
    with pytest.raises(InputError, match="is empty"):
        read_profile(path)


@pytest.mark.parametrize("link", ["modbus-rtu", "modbus-tcp"])
def test_an_independent_master_reads_the_simulators_floats(mbpoll, link):
    site = Site(START)
    with served(PpmMonitor(site, msgspec.convert(default_profile(1), PpmProfile)), link) as address:
        host, _, port = address.partition(":")
        target = ["-p", port, host] if port else ["-m", "rtu", "-P", "none", host]
        options = ["mbpoll", "-0", "-1", "-B", "-r", "6", "-c", "7", "-t", "3:float"]
        text = subprocess.run([*options, *target], capture_output=True, text=True, check=True).stdout
    true = reading_of(site, next(slot for slot in site.slots() if slot.kind == "sample"))
    assert list(map(float, re.findall(r"\]:\s+(\S+)", text))) == [true[gas] for gas in GASES]


def test_from_registers_to_an_alarm_and_a_diagnosis_without_numba(processes):
    arguments = ["--ppm", "--link=modbus-tcp", "--address=127.0.0.1:0", "--tanks=2", "--speed=inf", "--stay"]
    processes.simulator(*arguments, "--days=5", "--fault=D2", "--onset-day=3", "--setup", processes.folder)
    daemon = processes.daemon()
    processes.wait_until_analysed(40)
    arcing, healthy = processes.ask("status")["monitors"][0]["tanks"]
    assert (arcing["state"], arcing["latest"]["diagnosis"]["fault"], healthy["alarms"]) == ("alarm", "D2", [])
    assert healthy["latest"]["ppm"]["N2"] == pytest.approx(52_000, rel=0.05)
    assert 3 < healthy["latest"]["health"]["water_ppm"] < 8
    assert "llvmlite" not in Path(f"/proc/{daemon.pid}/maps").read_text()
    daemon.kill()
    daemon.wait()
    processes.daemon()
    processes.ask("measure-now", "--tank=T1/2")
    processes.wait_until_analysed(41)
    assert len(processes.ask("export", "--tank=T1/2")) == 21
