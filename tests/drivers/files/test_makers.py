"""Makers' exports of traces, and times that state no unit."""

import numpy as np
import pytest
from scipy.io import netcdf_file

from dgamon.core.errors import InputError
from dgamon.core.peaks import detect
from dgamon.drivers.files.method import read_method
from dgamon.drivers.files.traces import read_channels
from tests.drivers.files.samples import saved
from tests.helpers import ask, refusal

A, B = [30, 5000, 80, 3000], [55, 2000]
EZCHROM = (
    "Maxchannels:\t2\nSample ID:\t7\nAcquisition Date and Time:\t1/15/2024 10:00:00 AM\n"
    "Sampling Rate:\t2,0\t4,0\tHz\n"
    "Total Data Points:\t2\t3\tPts.\nY Axis Multiplier:\t0,5\t1,0\n2\n4\n7\n8\n9\n"
)
PEAKSIMPLE = "<TYPE>=CHROM\n<RATE>=2Hz\n<SIZE>=2\n<SAMPLE>=7\n1,1\n2,2\nIPOINT=0\n".replace("\n", "\r\r\n")
SHIMADZU = (
    "[Header]\n[LC Chromatogram(Detector A-Ch1)]\nInterval(msec);500\nIntensity Multiplier;0,5\n"
    "R.Time (min);Intensity\n0,00000;2\n0,008333333333;4\n\n"
    "[LC Status Trace(Pump)]\nR.Time (min);Intensity\n0;5\n"
)


def peaks_of(channel):
    return [x for peak in detect(channel).clear_peaks for x in (peak.apex_s, peak.area)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chemstation.csv", {"": A}),
        ("peaksimple.asc", {"": A}),
        ("ezchrom.dat.asc", {"": A}),
        ("shimadzu-peak-table.txt", {"": A}),
        ("shimadzu-two-channels.txt", {"Ch1": A, "Ch2": B}),
        ("agilent-two-signals.csv", {"TCD1A": A, "FID2B": B}),
    ],
)
def test_each_makers_export(data, name, expected):
    found = {channel.name: peaks_of(channel) for channel in read_channels(data / "awkward" / name)}
    assert found == {channel: pytest.approx(peaks, rel=0.02) for channel, peaks in expected.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (EZCHROM, [(2, [1, 2]), (4, [7, 8, 9])]),
        (PEAKSIMPLE, [(2, [1, 2])]),
        (SHIMADZU, [(2, [1, 2])]),
        ('"","220.00000",\n"0","1",\n"0.008333333333","2",\n', [(2, [1, 2])]),
        ('#"FID1 - A"\n#Point,X(Minutes),Y(Response Units)\n0,0,1\n1,0.008333333333,2\n', [(2, [1, 2])]),
    ],
)
def test_messier_ones(tmp_path, text, expected):
    channels = read_channels(saved(tmp_path, text.encode("utf-16")))
    assert [(channel.rate_hz, channel.signal.tolist()) for channel in channels] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PEAKSIMPLE.replace("2,2", "2.100,2.100"), "says 2 samples, but it has 1"),  # a mark of thousands
        (EZCHROM.removesuffix("9\n"), "says 5 samples, but it has 4"),
        (EZCHROM.replace("\n7\n", "\n7,5\n"), "says 5 samples, but it has 4"),
        (EZCHROM.replace("\t4,0", ""), "each channel a rate"),
        (SHIMADZU.replace(";4", ";x"), "line 7: 'x' is not a number"),
        ('"Signal: a.ch"\n0,1\n1,2\n' * 2, "two channels have one name"),
        ("0,1\n1,2\n", "seconds or minutes"),
    ],
)
def test_bad_ones_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_channels(saved(tmp_path, text))


def test_a_spreadsheets_empty_cells_are_no_part_of_a_channels_name(tmp_path):
    text = "".join(f"Signal: a.D\\{name}.ch,,\n0,1,\n1,2,\n" for name in ("TCD1A", "FID2B"))
    assert [channel.name for channel in read_channels(saved(tmp_path, text))] == ["TCD1A", "FID2B"]


def test_a_time_with_no_unit_is_asked_for_or_told_by_the_method(data, tmp_path):
    path = data / "awkward/minutes-unstated.csv"
    assert "--time-unit" in refusal("peaks", path)
    (found,) = ask("peaks", path, "--time-unit=min")
    assert [x for peak in found["peaks"] for x in (peak["apex_s"], peak["area"])] == pytest.approx(
        A, rel=0.02
    )
    for last_peak_s, end_s in (80, 119.5), (1.3, 119.5 / 60):
        text = f'standard = "{path}"\npeaks.H2 = {{ retention_s = {last_peak_s}, ppm = 1 }}'
        method = read_method(saved(tmp_path, text, "method.toml"))
        assert method.standard.channels[0].end_s == pytest.approx(end_s, rel=1e-3)


@pytest.mark.parametrize(
    ("unit", "end_s"), [("Time in Minutes", 60), ("seconds", 1), ("ms", 0.001), (None, 1)]
)
def test_andi_says_its_unit(tmp_path, unit, end_s):
    with netcdf_file(tmp_path / "run.cdf", "w") as file:
        if unit:
            file.retention_unit = unit
        file.createDimension("points", 3)
        file.createVariable("ordinate_values", "f", ["points"])[:] = np.ones(3)
        file.createVariable("raw_data_retention", "f", ["points"])[:] = [0, 0.5, 1]
    assert read_channels(tmp_path / "run.cdf")[0].end_s == pytest.approx(end_s)
