"""The profiles that we ship, on registers laid out by hand as the makers' manuals say."""

import math
import struct
import tomllib
from collections import defaultdict
from contextlib import closing

import msgspec
import pytest

from dgamon.device.settings.file import read_settings
from dgamon.drivers.links.monitors import MONITOR_MODELS, profile_text
from dgamon.drivers.links.ppm import check_constants, decode, result_of
from dgamon.drivers.links.ppm_link import PpmLink
from dgamon.drivers.links.profiles import PpmProfile
from dgamon.drivers.links.settings import LinkSettings
from dgamon.simulators.ppm_monitor import PpmMonitor, reading_of
from dgamon.simulators.schedule import Site
from tests.helpers import ask
from tests.lines import served
from tests.years import START


def profile_of(model, **keys):
    return msgspec.convert(
        {"word_order": "low-first"} | tomllib.loads(profile_text(model)) | keys, PpmProfile
    )


def registers(bank, values):
    """By their addresses on the wire. A float takes two, low word first."""
    words = defaultdict(int)
    for at, value in values.items():
        each = struct.unpack("<2H", struct.pack("<f", value)) if isinstance(value, float) else [value]
        words |= {(bank, at + i): word for i, word in enumerate(each)}
    return words


def read(profile, words):
    check_constants(profile, words)
    return result_of(*decode(profile, words)[0])


OPT100 = {2: 1, 20: 9.0, 22: 0.5, 24: 4.0, 26: 6.0, 28: 200.0, 30: 1800.0, 34: 14.0, 36: 5.0}
OPT100 |= {201: 0x02D2, 202: 0x4996}


def test_opt100():
    result, health = read(profile := profile_of("vaisala-opt100"), registers("holding", OPT100))
    assert result.ppm == {"CH4": 9, "C2H2": 0.5, "C2H4": 4, "C2H6": 6, "CO": 200, "CO2": 1800, "H2": 14}
    assert (result.quality, health.water_ppm, health.oil_c) == ("good", 5, None)
    changes = {0: 1}, {2: 0}, {2: 0xFFFF}, {22: math.nan}
    qualities = [read(profile, registers("holding", OPT100 | each))[0].quality for each in changes]
    assert qualities == ["invalid", "suspect", "good", "suspect"]


@pytest.mark.parametrize(
    ("status", "h2", "water"), [(0, 25, 7.5), (1 << 6, 25, 7.5), (1 << 2, 25, None), (1 << 4, None, 7.5)]
)
def test_mht410(status, h2, water):
    words = registers("holding", {0: 25.0, 264: 75, 269: 41, 512: status})
    result, health = read(profile_of("vaisala-mht410"), words)
    assert (result.ppm["H2"], health.water_ppm, health.oil_c) == (h2, water, 41)


def test_coresense_m10():
    result, health = read(
        profile_of("abb-coresense-m10"), registers("holding", {56: 4, 61: 30, 91: 8, 111: 55})
    )
    assert (result.ppm, health.water_ppm, health.oil_c) == ({"H2": 30, "C2H6": 8}, 4, 55)


def test_msense_does_not_pass_off_its_last_valid_value():
    words = registers("input", {0: 150.0, 2: 40.0, 4: 6.0, 6: 50.0}) | registers("discrete", {14: 1, 16: 1})
    result, health = read(profile_of("mr-msense-dga"), words)
    assert (result.quality, result.ppm, health.water_ppm) == ("suspect", {"H2": None, "CO": 150}, 6)
    assert "H2 as not valid, which can mean that it is over range" in str(result.reasons[0])


@pytest.mark.parametrize(("unit", "steps"), [("s", 1), ("ms", 1000)])
def test_a_time_of_64_bits(unit, steps):
    profile = profile_of(
        "vaisala-opt100", time={"address": 301, "type": "uint64", "unit": unit, "utc_offset_h": 1}
    )
    for raw, time_ms in (1_800_000_000 * steps, 1_799_996_400_000), (2**64 - 1, 10**14):
        words = registers("holding", OPT100 | {300 + i: raw >> 16 * i & 0xFFFF for i in range(4)})
        assert decode(profile, words)[0][0].time_ms == time_ms


@pytest.mark.parametrize("model", MONITOR_MODELS)
def test_each_is_read_from_the_simulator(model):
    profile, site = profile_of(model, pause_s=0), Site(START, last_day=0.1)
    true = reading_of(site, next(slot for slot in site.slots() if slot.kind == "sample"))
    with (
        served(PpmMonitor(site, profile), "modbus-tcp") as address,
        closing(PpmLink(LinkSettings(link="modbus-tcp", address=address), profile)) as link,
    ):
        result, _ = result_of(*link.look()[0])
    assert result.quality == "good"
    assert result.ppm == pytest.approx({gas: true[gas] for gas in profile.gases}, abs=0.5)


def test_setup_offers_them_and_says_which_need_filling_in(tmp_path):
    setup = "setup", "--config", (config := tmp_path / "dgamon.toml"), "--address=/dev/none"
    assert ask(*setup, "--model=vaisala-opt100", "--baud=9600")["ready"]
    ((settings, _, profile, *_),) = read_settings(config).monitors
    assert (settings.link, settings.unit, settings.baud, settings.parity) == ("modbus-rtu", 240, 9600, "E")
    assert profile == profile_of("vaisala-opt100")
    assert not ask(*setup, "--add", "--name=T2", "--model=abb-coresense-m10")["ready"]
    assert all("Not tried on hardware" in profile_text(model) for model in MONITOR_MODELS)
