"""Traces that are read in pieces, and the limits of their size."""

import os
import threading
import tracemalloc

import numpy as np
import pytest

from dgamon.core.errors import InputError
from dgamon.drivers.files import pieces, sampling
from dgamon.drivers.files.plain_rows import plain_rows
from dgamon.drivers.files.traces import read_channels, read_run
from tests.drivers.files.samples import saved

SIGNAL = np.random.default_rng(0).integers(-999_999, 999_999, 3000) / 1000
ROWS = [f"{n / 8:.3f},{value:.3f}" for n, value in enumerate(SIGNAL)]
TRACE = "\n".join(["time_s,signal", *ROWS, ""])
GERMAN = TRACE.replace(",", ";").replace(".", ",")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4096)
    monkeypatch.setattr(sampling, "_BATCH", 700)


def edited(text, line, row):
    lines = text.split("\n")
    return "\n".join([*lines[: line - 1], row, *lines[line:]])


@pytest.mark.parametrize(
    "content",
    [
        TRACE,
        TRACE.rstrip(),
        GERMAN,
        *(TRACE.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",\n")),
        ("色谱图" * 50 + "\n" + TRACE).encode("utf-8-sig"),
        ("色谱图 样品\n" + TRACE).encode("gb18030"),
        TRACE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TRACE.replace(",", "  "),
        TRACE.removeprefix("time_s,signal\n"),
        edited(TRACE, 2000, f"time_s,signal\n# sample 2\n{ROWS[1998]}"),
        '"' + GERMAN.rstrip().replace(";", '";"').replace("\n", '"\n"') + '"\n',
    ],
    ids=lambda content: f"{len(content)}",
)
def test_a_long_trace_is_read_as_a_short_one(tmp_path, content):
    (channel,) = read_channels(saved(tmp_path, content), "s")
    assert (channel.rate_hz, channel.signal.tolist()) == (8, SIGNAL.tolist())


@pytest.mark.parametrize("title", range(0, 4096, 500))
def test_sections_span_pieces(tmp_path, title):
    body = TRACE.replace("time_s,signal", "Intensity Multiplier,2\nR.Time (min),Intensity")
    sections = [f"[Chromatogram (Ch{n})]\n{body}\n[Peak Table]\n1,2\n" for n in (1, 2)]
    channels = read_channels(saved(tmp_path, "[Header]\n" + "x\n" * (title // 4) + "".join(sections)))
    assert [(each.name, each.signal.tolist()) for each in channels] == [
        (name, (2 * SIGNAL).tolist()) for name in ("Ch1", "Ch2")
    ]


def test_counted_samples_span_pieces(tmp_path):
    counts = np.rint(SIGNAL * 1000).astype(int).tolist()
    text = "<RATE>=8Hz\n<SIZE>=3000\n" + "".join(f"{value},0\n" for value in counts)
    assert read_channels(saved(tmp_path, text))[0].signal.tolist() == counts


@pytest.mark.parametrize(
    ("text", "row", "cause"),
    [
        (TRACE, "249.75,oops", "line 2000: 'oops' is not a number"),
        (TRACE, ",1", "line 2000: the time is missing"),
        (TRACE, "249.75,1,2", "line 2000: the row has more cells"),
        (TRACE, "249.625,1", "two samples at 249.625 s"),
        (TRACE, "1" * 10_000, "a line is over the limit"),
        (GERMAN, "249,75;1.5", "line 2000: '1.5' has another decimal mark"),
    ],
    ids=lambda text: text[:12],
)
def test_a_late_fault_is_named(tmp_path, text, row, cause):
    with pytest.raises(InputError, match=cause):
        read_channels(saved(tmp_path, edited(text, 2000, row)))


@pytest.mark.parametrize(
    "text", ["1,2,3\n4\n", "1,2\n\n3,4\n", "1,\n", "1,2e999\n", "1,-\n", "1,2 \n", "1;2\n", ""]
)
def test_what_is_not_plain_is_left_to_the_general_reader(text):
    assert plain_rows(text, ",", 2, ".") is None


@pytest.mark.parametrize("jitter_s", [0, 0.05])
def test_a_hole_keeps_its_place_across_batches(tmp_path, jitter_s):
    times_s = np.delete(np.arange(3000) / 8 + jitter_s * (np.arange(3000) % 5 == 2), range(1391, 1410))
    rows = "".join(f"{time_s:.3f},{2 * time_s:.3f}\n" for time_s in times_s)
    (channel,) = read_channels(saved(tmp_path, f"time_s,signal\n{rows}"))
    lost = np.isnan(channel.signal)
    assert set(range(1391, 1410)) <= set(np.flatnonzero(lost)) <= set(range(1391, 1411))
    assert channel.signal[~lost] == pytest.approx(np.arange(3000)[~lost] / 4)


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (writer := threading.Thread(target=pipe.write_text, args=[GERMAN])).start()
    assert read_channels(pipe)[0].signal.tolist() == SIGNAL.tolist()
    writer.join()


def test_the_limit_is_of_the_whole_run(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SAMPLES", 5000)
    paths = [saved(tmp_path, TRACE, f"run_{name}.csv") for name in "AB"]
    assert len(read_run(paths[:1]).channels) == 1
    with pytest.raises(InputError, match=r"run_B\.csv: the run is over the limit of 5,000 samples"):
        read_run(paths)


@pytest.mark.parametrize(
    ("head", "rows"), [("time_s,signal\n", 6_000_000), ("<RATE>=8Hz\n<SIZE>=11000000\n", 1)]
)
def test_too_many_samples_are_refused_with_little_memory(tmp_path, head, rows):
    path = saved(tmp_path, head + "1,2\n" * rows)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over the limit of 4,000,000 samples"):
            read_channels(path)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
