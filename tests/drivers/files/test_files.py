"""Files as people really save them."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import netcdf_file

from dgamon.core.errors import InputError
from dgamon.core.peaks import detect
from dgamon.drivers.files.method import read_method
from dgamon.drivers.files.tables import read_samples
from dgamon.drivers.files.traces import group_runs, read_channels
from tests.drivers.files.samples import saved

TRACE = "time_s,signal\n0,1.5\n0.5,-2\n1,1200.25\n1.5,4\n"
TABLE = "H2,CH4,C2H6,C2H4,C2H2\n120.5,1500,0,33,\n"


def as_saved(text):
    header, *rows = text.splitlines()
    return [
        text,
        text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.upper().encode("utf-8-sig"),
        text.replace(",", "\t").encode("utf-16"),
        text.replace(",", ";").replace(".", ","),
        text.replace(",", " , ").replace("\n", ",,\n\n"),
        ("Umspannwerk Süd, 20 °C\n\n" + text).encode("cp1252"),
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in [header, *rows]),
        "\n".join(f"{note},{line}" for note, line in zip(["note", *"abcd"], [header, *rows], strict=False)),
    ]


@pytest.mark.parametrize(
    "content",
    [
        *as_saved(TRACE),
        TRACE.removeprefix("time_s,signal\n"),
        TRACE.replace("1200.25", '"1,200.25"'),
        "Signal (mV),Time (ms)\n4,1500\n1200.25,1000\n-2,500\n1.5,0\n1.5,0\n",
        "time,signal\n(ms),uV\n0,1.5\n500,-2\n1000,1200.25\n1500,4\n",
        "RT [min],FID\n0,1.5\n0.0083333,-2\n0.0166667,1200.25\n0.025,4\n",
    ],
)
def test_traces(tmp_path, content):
    channel = read_channels(saved(tmp_path, content), "s" if content[:2] == "0," else None)[0]
    assert (channel.rate_hz, channel.start_s, channel.signal.tolist()) == (2, 0, [1.5, -2, 1200.25, 4])


@pytest.mark.parametrize("hole", ["", "101,\n", "101,NaN\n"])
def test_a_lost_sample_keeps_its_place(tmp_path, hole):
    channel = read_channels(saved(tmp_path, f"time_s,signal\n100,1\n100.5,2\n{hole}101.5,4\n102,5\n"))[0]
    assert (channel.start_s, channel.rate_hz) == (100, 2)
    np.testing.assert_array_equal(channel.signal, [1, 2, np.nan, 4, 5])


@pytest.mark.parametrize(
    "steps_s", [np.random.default_rng(0).uniform(0.04, 0.16, 2000), np.repeat([0.05, 0.25], [1400, 600])]
)
def test_uneven_time_steps_give_the_right_area(tmp_path, steps_s):
    times_s = steps_s.cumsum()
    signal = 1000 * np.exp(-0.5 * ((times_s - 100) / 2) ** 2) + np.random.default_rng(1).normal(size=2000)
    rows = "".join(f"{t:.4f},{y:.3f}\n" for t, y in zip(times_s, signal, strict=True))
    (peak,) = detect(read_channels(saved(tmp_path, f"time_s,signal\n{rows}"))[0]).clear_peaks
    assert (peak.apex_s, peak.area, peak.flags) == (
        pytest.approx(100, abs=0.1),
        pytest.approx(5013, rel=0.01),
        (),
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no time and signal"),
        (b"\0\1\2\xff" * 50, "not a text file"),
        (b"CDF\x01\0\0", "damaged ANDI"),
        ("time_s,signal\n", "at least two"),
        (TRACE + "2,oops\n", "line 6: 'oops' is not a number"),
        (TRACE + ",3\n", "line 6: the time is missing"),
        (TRACE + "2,0,5\n", "line 6: the row has more cells"),
        (TRACE + "1.5,9\n", "two samples at 1.5 s"),
        (TRACE + "1e9,9\n", "over 4,000,000 samples"),
        ("time_s;signal\n0;1,234\n1;2\n", "may be 1234 or 1.234"),
        ("time_s,a,b\n0,1,2\n1,2,3\n", "which of a, b"),
        ("hours,signal\n0,1\n1,2\n", "no time and signal"),
    ],
)
def test_bad_traces_are_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_channels(saved(tmp_path, content))[0]


def test_an_andi_file_gives_its_makers_peaks(data):
    path = data / "files/VARIAN1.CDF"
    table = netcdf_file(path, mmap=False).variables
    peaks = detect(read_channels(path)[0]).clear_peaks
    ours = [
        min(peaks, key=lambda peak: abs(peak.apex_s - seconds))
        for seconds in table["peak_retention_time"].data
    ]
    assert [peak.apex_s for peak in ours] == pytest.approx(table["peak_retention_time"].data, abs=1)
    ratios = np.array([peak.area for peak in ours]) / table["peak_area"].data  # its areas are in another unit
    assert ratios / np.median(ratios) == pytest.approx(1, abs=0.15)


def test_channels_of_one_run_are_grouped():
    a, b, later, x, y = map(
        Path,
        ["20260101080000_A.csv", "20260101080000_B.csv", "20260102080000_A.csv", "run_x.csv", "run_y.csv"],
    )
    assert group_runs([y, later, b, x, a]) == [[a, b], [later], [y], [x]]
    assert group_runs([a, b], [""]) == [[a], [b]]


@pytest.mark.parametrize(
    "content",
    [
        *as_saved(TABLE),
        "Hydrogen (ppm),Methane (CH4),c₂h₆ µL/L,Ethylene,C2H2_ppm,CH4/H2\n120.5,1500,<0.5,33 ppm,n/a,12\n",
        "氢气,甲烷,乙烷,乙烯,乙炔\n120.5,1500,ND,33,-\n".encode("gb18030"),
        "```\ntank,H2,CH4,C2H6,C2H4,C2H2\n,-,-,-,-,-\nRed,120.5,1500,0,33\nTotal,120.5,1500,0,33,0\n```\n",
        "H2;CH4;C2H6;C2H4;C2H2\nppm;ppm;ppm;ppm;ppm\n120,5;1.500;0;33\n",
    ],
)
def test_tables(tmp_path, content):
    (sample,) = read_samples(saved(tmp_path, content))
    assert sample.ppm == {
        "H2": 120.5,
        "CH4": 1500,
        "C2H6": 0,
        "C2H4": 33,
        "C2H2": None,
        "CO": None,
        "CO2": None,
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n", "no header"),
        ("H2,CH4,Hydrogen\n1,2,3\n", "two columns hold H2"),
        (TABLE + "1,lots\n", "line 3"),
    ],
)
def test_bad_tables_are_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_samples(saved(tmp_path, content))


def test_a_method_with_every_part(tmp_path):
    for name in ("20260101080000_A.csv", "weak_A.csv", "blank.csv"):
        saved(tmp_path, TRACE, name)
    text = """
        standard = "20260101080000_A.csv"
        blank = "blank.csv"
        [peaks]
        hydrogen = { retention_s = 52, ppm = 100 }
        [[levels]]
        standard = "weak_A.csv"
        ppm = { h2 = 10 }
        [headspace]
        gas_to_oil_ratio = 0.4
        ostwald = { h2 = 0.06 }
    """
    method = read_method(saved(tmp_path, text.encode("utf-8-sig"), "method.toml"))
    assert (method.recipe.standard_ppm, method.recipe.channels) == ({"H2": 100}, ["A"])
    assert (method.levels[0].ppm, method.recipe.headspace.ostwald) == ({"H2": 10}, {"H2": 0.06})


@pytest.mark.parametrize(
    ("peaks", "cause"),
    [
        ("H2 = { retention = 52, ppm = 1 }", "unknown key `retention`"),
        ("H2 = { retention_s = 52, ppm = -1 }", "ppm"),
        ('H2 = { retention_s = "52", ppm = 1 }', "without quotes"),
        ('H2 = { retention_s = 52, response = "log" }', "'log'; choose from 'curve', 'linear', 'power'"),
        ("H2\xa0= { retention_s = 52, ppm = 1 }", "no-break space"),
        ("H2 = { retention_s = 52 }", "nothing would be measured"),
        ("H2 = { retention_s = 52, ppm = 1 }\nh2 = { retention_s = 60 }", "one gas twice"),
        ("H2 = { retention_s = 52, ppm = 1 }\nCO = { retention_s = 52 }", "same retention_s"),
        (
            "H2 = { retention_s = 52, ppm = 1 }\n[headspace]\ngas_to_oil_ratio = 1\nostwald = {}",
            "no coefficient for H2",
        ),
    ],
)
def test_bad_methods_are_named(tmp_path, peaks, cause):
    with pytest.raises(InputError, match=cause):
        read_method(saved(tmp_path, f"[peaks]\n{peaks}", "method.toml"))
