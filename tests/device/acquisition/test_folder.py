"""The folder link."""

import os
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import tomli_w

from dgamon.device.acquisition.watching import Watcher
from dgamon.device.actions.asking import request_runs
from dgamon.device.settings.file import read_settings
from dgamon.device.store.database import open_database
from dgamon.device.store.monitors import register
from dgamon.drivers.links.folder import kind_of, words_in
from dgamon.simulators.chromatograph import STANDARD_PPM, Chromatograph
from dgamon.simulators.transformer import HEALTHY_PPM
from tests.helpers import ask, wait_for
from tests.lines import acquiring, events, faults

NOW = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
HEADER = "time,tank,H2,CH4,C2H6,C2H4,C2H2,CO,CO2\n"


def trace(hours_ago, ppm=HEALTHY_PPM):
    channel = Chromatograph(hours_ago).trace(ppm, 0)
    times_s = np.arange(len(channel.signal)) / channel.rate_hz
    return "time_s,signal\n" + "".join(
        f"{t:.3f},{x:.2f}\n" for t, x in zip(times_s, channel.signal, strict=True)
    )


def stamp(hours_ago):
    return f"{NOW - timedelta(hours=hours_ago):%Y%m%d%H%M%S}"


def row(hours_ago, c2h2=0, tank="T1"):
    time, n = NOW - timedelta(hours=hours_ago), hours_ago % 7
    return f"{time:%Y-%m-%d %H:%M},{tank},{20 + n / 9:.2f},{9 + n / 20},5,3,{c2h2},{200 + n},{1500 + n}\n"


class Site:
    def __init__(self, folder, db):
        self.folder, self.db, self.drop = folder, db, folder / "drop"
        self.drop.mkdir()
        (folder / "method.toml").write_text(Chromatograph().method_toml())

    def start(self, time_zone=None, **keys):
        table = {"name": "T1", "link": "folder", "address": "drop", "settle_s": 0} | keys
        (self.folder / "dgamon.toml").write_text(
            tomli_w.dumps(({"time_zone": time_zone} if time_zone else {}) | {"monitor": [table]})
        )
        register(self.db, monitors := read_settings(self.folder / "dgamon.toml").monitors)
        self.watcher = Watcher(monitors[0], bool, bool)

    def gets(self, files, polls=2):
        """Returns the runs that are stored afterwards."""
        for name, text in files.items():
            (self.drop / name).write_text(text)
        for _ in range(polls):
            self.watcher.poll(self.db)
        query = "SELECT tank, kind, (? - time_ms) / 3600000 FROM runs ORDER BY id"
        return self.db.execute(query, (int(1000 * NOW.timestamp()),)).fetchall()


@pytest.fixture
def site(tmp_path):
    with closing(open_database(tmp_path, create=True)) as db:
        yield Site(tmp_path, db)


def test_each_trace_counts_once_in_order_with_its_kind_tank_and_zone(site):
    keys = {"method": "method.toml", "tanks": ["Red", "Blue"], "timezone": "+02:00"}
    site.start(**keys)
    files = {f"{stamp(4)}_blue.csv": trace(4), f"{stamp(8)}_Red.csv": trace(8), "report.pdf": "no trace"}
    files |= {f"{stamp(12)}_std.csv": trace(12, STANDARD_PPM), f".{stamp(2)}_Red.csv": "half"}
    runs = [("Red", "standard", 14), ("Red", "sample", 10), ("Blue", "sample", 6)]
    assert site.gets(files) == runs
    site.start(**keys)
    assert site.gets(files | {f"{stamp(8)}_Red (copy).csv": trace(8)}) == runs
    assert not faults(site.db) and len(list(site.drop.iterdir())) == 6


def test_the_sites_zone_is_for_new_tables_and_a_growing_one_stays_in_utc(site):
    site.start()
    assert site.gets({"old.csv": HEADER + row(50) + row(40)}) == [("T1", "sample", 50), ("T1", "sample", 40)]
    site.start(time_zone="Asia/Shanghai")
    assert site.gets({"old.csv": HEADER + row(50) + row(40) + row(30)})[2:] == [("T1", "sample", 30)]
    assert site.gets({"new.csv": HEADER + row(4)})[3:] == [("T1", "sample", 12)]
    assert not faults(site.db)


def test_a_trace_waits_until_it_is_whole(site):
    site.start(method="method.toml")
    name, whole = f"{stamp(4)}.csv", trace(4)
    for size in 2000, 4000:
        assert not site.gets({name: whole[:size]}, polls=1) and not faults(site.db)
    assert not site.gets({}) and "before the method's last peak" in faults(site.db)["file"]
    assert len(site.gets({name: whole})) == 1 and not faults(site.db)


def test_a_file_rests_for_settle_s(site):
    site.start(method="method.toml", settle_s=3600)
    assert not site.gets({f"{stamp(4)}.csv": trace(4)}, polls=3)


def test_one_name_may_hold_each_new_run_but_a_run_that_grows_is_the_same(site):
    site.start(method="method.toml")
    assert len(site.gets({"last.csv": trace(4).rpartition("\n")[0].rpartition("\n")[0]})) == 1
    assert len(site.gets({"last.csv": trace(4)})) == 1
    assert len(site.gets({"last.csv": trace(5)})) == 2


def test_a_bad_file_is_a_fault_once_and_blocks_nothing(site):
    keys = {"method": "method.toml", "tanks": ["Red", "Blue"]}
    site.start(**keys)
    assert not site.gets({os.fsdecode(b"\xff_Red.csv"): "nothing", f"{stamp(9)}_Red.csv": "nothing"})
    assert "found no time and signal" in faults(site.db)["file"]
    assert not site.gets({f"{stamp(8)}.csv": trace(8)}) and "one of Red, Blue" in faults(site.db)["file"]
    assert len(site.gets({f"{stamp(4)}_Red.csv": trace(4)})) == 1 and not faults(site.db)
    site.start(**keys)
    assert len(site.gets({})) == 1 and not faults(site.db)


def test_a_growing_table_raises_alarms_and_a_late_row_does_not_hide_them(site):
    site.start()
    table = HEADER + "".join(map(row, range(400, 12, -4)))
    count = len(site.gets({"log.csv": table}))
    assert ask("tanks", "--data", site.folder)[0]["state"] != "alarm"
    assert len(site.gets({"log.csv": table + row(8, 30) + row(4, 45)})) == count + 2
    assert len(site.gets({"late.csv": HEADER + row(18)})) == count + 3
    (tank,) = ask("status", "--data", site.folder)["monitors"][0]["tanks"]
    assert (tank["state"], tank["latest"]["ppm"]["C2H2"]) == ("alarm", 45) and not faults(site.db)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [(row(4, tank="T9"), "readings of T9"), (row(8, 3), "other values"), (row(-99), "future")],
)
def test_a_table_never_mixes_in_what_does_not_belong(site, odd, cause):
    site.start()
    site.gets({"a.csv": HEADER + row(8)})
    assert site.gets({"b.csv": HEADER + odd}) == [("T1", "sample", 8)]
    assert cause in faults(site.db)["file"]


def test_a_missing_folder_is_a_link_fault_until_it_comes(tmp_path):
    with acquiring(tmp_path, {"link": "folder", "address": "drop", "settle_s": 0}) as db:
        assert "cannot read the folder" in wait_for(lambda: faults(db))["link"]
        (tmp_path / "drop").mkdir()
        wait_for(lambda: not faults(db))
        request_runs(db, None, "ann")
        wait_for(lambda: any("cannot be asked" in text for text in events(db, "measure")))


def test_names_are_matched_as_whole_words():
    tanks = ["T1", "T10", "T1-A", "Red", "1号"]
    names = "20260101_t10", "T1-A_20260101", "altered", "20260101red", "11号", "T1_red"
    assert [words_in(name, tanks) for name in names] == [["T10"], ["T1-A"], [], ["Red"], [], ["Red", "T1"]]
    kinds = [kind_of(name) for name in ("STD01", "local", "2026_标气", "Blank_std", "chemical")]
    assert kinds == ["standard", "sample", "standard", "blank", "sample"]


def test_a_column_can_be_mapped_and_an_unused_one_is_named_once(site):
    site.start(columns=["Gas 5=C2H2"])
    header = HEADER.replace("C2H2", "Gas 5").replace("\n", ",Operator\n")
    assert len(site.gets({f"{n}.csv": header + row(n).replace("\n", ",Ann\n") for n in (8, 4)})) == 2
    zone, column = sorted(events(site.db, "file"), key=lambda text: "operator" in text.lower())
    assert "read as UTC" in zone and "operator" in column.lower()
