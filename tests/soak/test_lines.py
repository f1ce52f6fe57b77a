"""Long runs on bad lines, and long fuzzing. `pytest -s` shows the counts."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from dgamon.device.acquisition import reader as acquisition
from dgamon.device.cli.simulate import LINE_FAULTS
from dgamon.simulators import ptys
from tests.lines import LINES, fuzz_frames, fuzz_packets, survive

pytestmark = pytest.mark.soak

DAMAGED_PACKETS = 100_000
SEEDS = 4  # lines of each kind at once: they spend most of their time waiting


def test_100_000_damaged_packets_store_no_wrong_value(tmp_path, monkeypatch):
    monkeypatch.setattr(acquisition, "FIRST_BACKOFF_S", 0.01)
    monkeypatch.setattr(acquisition, "MAX_BACKOFF_S", 0.05)
    monkeypatch.setattr(ptys, "UNPLUGGED_S", 0.05)

    def run(gives, link, seed):
        (folder := tmp_path / f"{gives}-{link}-{seed}").mkdir()
        return survive(folder, gives, link, DAMAGED_PACKETS // (SEEDS * len(LINES)), seed, rate=0.3)

    with ThreadPoolExecutor(SEEDS * len(LINES)) as pool:
        jobs = {line: [pool.submit(run, *line, seed) for seed in range(SEEDS)] for line in LINES}
    results = {
        line: [sum(x, Counter()) for x in zip(*(job.result() for job in jobs[line]), strict=True)]
        for line in LINES
    }
    for line, (tally, kinds) in results.items():
        print(*line, {key: tally[key] for key in ("damaged", "stored", "wrong", "lost")}, dict(kinds))
    for (gives, _), (tally, kinds) in results.items():
        assert tally["wrong"] == 0 and tally["stored"] > 200 and set(kinds) == set(LINE_FAULTS)
        assert gives == "ppm" or tally["lost"] == 0  # a monitor of ppm overwrites what was not read in time


def test_the_frame_decoder_withstands_fuzzing():
    print(tally := fuzz_frames(300_000, seed=1))
    assert tally["believed"] == 0 and tally["damaged"] > 200_000


def test_the_packet_decoder_withstands_fuzzing():
    print(tally := fuzz_packets(1_000_000, seed=1))
    assert tally["believed"] == tally["missed"] == 0 and tally["damaged"] > 900_000
