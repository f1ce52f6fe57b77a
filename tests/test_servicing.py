"""Calibrating, correcting and replacing parts, on a running daemon."""

import json
from collections import deque
from dataclasses import replace

import pytest
from msgspec import structs

from dgamon.core.analysis import Analyzer
from dgamon.core.interventions import Correction
from dgamon.core.runs import Health
from dgamon.drivers.frames import encode_run
from dgamon.simulators.chromatograph import COLUMN, STANDARD_PPM, Chromatograph
from dgamon.simulators.instrument import Instrument
from dgamon.simulators.schedule import Site
from dgamon.simulators.transformer import HEALTHY_PPM
from tests.helpers import command, dgamon, refusal, serving, wait_for
from tests.years import START, method_of, run_of

CLEAN = Chromatograph(ghosts=0, spikes=0)


def moved(gas, factor):
    return replace(CLEAN, column=COLUMN | {gas: COLUMN[gas]._replace(centre_s=factor * COLUMN[gas].centre_s)})


class Bench(Instrument):
    """Measures what the test says, and its standard when the daemon asks for one."""

    def __init__(self, processes):
        super().__init__(Site(START, last_day=0))
        self.processes, self.column, self.standard = processes, CLEAN, STANDARD_PPM
        self.queue, self.made, self.health = deque(), 0, Health()

    def offer(self):
        if not self._frame and self.queue:
            self._frame = self.queue.popleft()
        return super().offer()

    def measure_now(self, tank):
        if tank == 0:
            self.add(self.standard, "standard")

    def add(self, ppm, kind="sample"):
        self.made += 1
        run = run_of(self.column, ppm, self.made / 2)
        self.queue.append(encode_run(structs.replace(run, kind=kind, sequence=self.made, health=self.health)))

    def measure(self, ppm=HEALTHY_PPM, count=1):
        for _ in range(count):
            self.add(ppm)
        self.processes.wait_until_analysed(self.made)
        return self.processes.ask("export")[-1]


@pytest.fixture
def bench(processes):
    instrument = Bench(processes)
    link = processes.stack.enter_context(serving(instrument, "serial"))
    (processes.folder / "method.toml").write_text(CLEAN.method_toml())
    processes.configure({"link": "serial", "address": link.address})
    processes.daemon()
    assert processes.ask("calibrate")["adopted"]
    return instrument


def test_calibrating_with_a_certificate_a_bad_run_and_a_rollback(bench, processes):
    first = processes.ask("calibrations")[0]["version"]
    bench.standard = STANDARD_PPM | {"H2": 200}
    refused = command("calibrate", "--data", processes.folder)
    assert refused.returncode == 3 and "REFUSED: the response to H2 changed" in refused.stdout
    assert bench.measure()["quality"] == "suspect"

    mistyped = processes.ask("calibrate", "--certificate=hydrogen=230")
    assert mistyped["new_ppm_per_area"]["H2"] / mistyped["old_ppm_per_area"]["H2"] == pytest.approx(
        1.15, abs=0.03
    )
    assert bench.measure()["ppm"]["H2"] == pytest.approx(1.15 * HEALTHY_PPM["H2"], rel=0.04)
    processes.ask("reprocess")
    assert processes.ask("export")[-1]["ppm"]["H2"] == pytest.approx(1.15 * HEALTHY_PPM["H2"], rel=0.04)

    assert processes.ask("calibrate", "--rollback", first)["certificate_ppm"] == STANDARD_PPM
    bench.measure()
    processes.ask("reprocess")
    for reading in processes.ask("export"):
        assert (reading["quality"], reading["ppm"]["H2"]) == (
            "good",
            pytest.approx(HEALTHY_PPM["H2"], rel=0.04),
        )
    assert "not among the method's" in refusal("calibrate", "--certificate=O2=5", "--data", processes.folder)
    assert "no calibration" in refusal("calibrate", "--rollback=nothing", "--data", processes.folder)


def test_a_new_column_starts_from_a_new_standard(bench, processes):
    first = processes.ask("calibrations")[0]["version"]
    bench.measure()
    column = {
        gas: each._replace(area_per_ppm=2 * each.area_per_ppm)
        for gas, each in moved("C2H2", 1.2).column.items()
    }
    bench.column = replace(CLEAN, column=column)
    processes.ask("log", "column-replaced", "--retention=C2H2=412")
    wait_for(lambda: bench.made == 3)
    ppm = HEALTHY_PPM | {"C2H2": 1.5}
    assert bench.measure(ppm)["ppm"] == pytest.approx(ppm, rel=0.05)
    before = [reading["ppm"] for reading in processes.ask("export")]
    processes.ask("reprocess")
    assert [reading["ppm"] for reading in processes.ask("export")] == before
    assert "earlier column" in refusal("calibrate", "--rollback", first, "--data", processes.folder)


def test_a_corrected_name_mends_the_past_and_the_runs_to_come(bench, processes):
    ppm = HEALTHY_PPM | {"C2H2": 1.5}
    bench.measure(count=2)
    bench.column = moved("C2H2", 1.2)
    assert not bench.measure(ppm, count=2)["ppm"]["C2H2"]
    peaks = processes.ask("trace", 4)["peaks"]
    number = next(n for n, peak in enumerate(peaks, 1) if 400 < peak["apex_s"] < 425)
    assert processes.ask("correct", 4, number, "acetylene")["reprocessed"] == 2
    bench.measure(ppm)
    assert [r["ppm"]["C2H2"] for r in processes.ask("export")] == pytest.approx(
        [0, 0, 1.5, 1.5, 1.5], rel=0.06
    )
    assert "from none to C2H2" in processes.ask("events", "--kind=correction")[0]["text"]
    drawn = dgamon("trace", "--gas=C2H2", "--against=2", "--data", processes.folder)
    assert "Run 6: sample of T1" in drawn and "Run 2: sample of T1" in drawn
    assert "peaks; `dgamon trace 4`" in refusal("correct", 4, 99, "H2", "--data", processes.folder)
    assert "not among" in refusal("correct", 4, 1, "argon", "--data", processes.folder)


def test_the_bottles_days_are_counted_from_its_own_fall(bench, processes):
    for kpa in [900, 800, *range(15_000, 14_000, -100)]:
        bench.health = Health(carrier_kpa=kpa)
        bench.add(HEALTHY_PPM)
    bench.measure(count=0)
    assert processes.ask("status")["monitors"][0]["bottle"] == {
        "pressure_kpa": 14_100,
        "empty_kpa": 100,
        "days_left": 70,
    }
    assert (
        json.loads(dgamon("log", "bottle-changed", "--json", "--data", processes.folder))[0]["tank"] == "T1"
    )
    assert processes.ask("status")["monitors"][0]["bottle"]["days_left"] is None


def with_ghost(ppm, day):
    """Something that is not acetylene, and elutes just after it."""
    column = {**COLUMN, "ghost": COLUMN["C2H2"]._replace(centre_s=353)}
    return run_of(replace(CLEAN, column=column), ppm | {"ghost": 2.0}, day)


def test_a_peak_called_no_gas_stays_so_and_hides_no_real_acetylene():
    def acetylene(*corrections):
        analyzer = Analyzer(method_of(CLEAN))
        outcomes = [
            analyzer.analyze(with_ghost(HEALTHY_PPM, day), corrections * (day == 1)) for day in range(1, 8)
        ]
        outcomes += [analyzer.analyze(run_of(CLEAN, HEALTHY_PPM | {"C2H2": ppm}, 8 + ppm)) for ppm in (0, 1)]
        return [outcome.result.ppm["C2H2"] for outcome in outcomes]

    assert acetylene()[6] == pytest.approx(2, rel=0.1)
    *ghostly, real = acetylene(Correction("", 357, None))
    assert not any(ghostly) and real == pytest.approx(1, rel=0.1)


def test_the_next_tree_learns_a_corrected_peak():
    odd = replace(CLEAN, column=COLUMN | {"C2H2": COLUMN["C2H2"]._replace(sigma_s=2.0)})
    ppm = HEALTHY_PPM | {"C2H2": 1.0}

    def named_next_month(*corrections):
        analyzer = Analyzer(method_of(CLEAN))
        analyzer.analyze(run_of(odd, ppm, 1), corrections)
        for day in range(2, 34):
            analyzer.analyze(run_of(CLEAN, HEALTHY_PPM, day))
        return "C2H2" in [peak.name for peak in analyzer.analyze(run_of(odd, ppm, 34)).peaks]

    assert not named_next_month()
    assert named_next_month(Correction("", odd.apex_s("C2H2", 1), "C2H2"))
