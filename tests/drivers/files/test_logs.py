import gzip
from datetime import UTC, datetime

import openpyxl
import pytest

from dgamon.core.bursts.logs import cut_into_bursts, labelled_bursts
from dgamon.core.bursts.records import BurstLine
from dgamon.core.errors import InputError
from dgamon.drivers.files.logs import read_log

LOG = """incident,group,time,text,count,label
a,North,2026-03-01 08:00:00,"Trip, zone 1",1,fault
b,South,2026-03-01 08:00:10,母线接地,,earth
a,NORTH,2026-03-01 08:00:30,Reclose,3,
"""
LINES = [[BurstLine("Trip, zone 1", 30, 1), BurstLine("Reclose", 0, 3)], [BurstLine("母线接地", 0, 1)]]


@pytest.fixture
def bursts_of(tmp_path):
    def read(content, **options):
        (path := tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
        return cut_into_bursts(read_log(path, **options))

    return read


@pytest.mark.parametrize(
    "content",
    [
        LOG,
        gzip.compress(LOG.encode(), mtime=0),
        "Alarms of March\n\n" + LOG.replace("text", "Message"),
        LOG.replace(LOG.split()[0], "事件编号,厂站,时间,告警内容,次数,标签").encode("gb18030"),
    ],
    ids=["plain", "gzip", "title", "chinese"],
)
def test_rows_become_bursts(bursts_of, content):
    assert labelled_bursts(bursts_of(content), pytest.fail) == (LINES, ["fault", "earth"], ["North", "South"])


def test_a_workbook_with_merged_cells_and_a_time_zone(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["incident", "time", "text"])
    for second, text in (0, "Trip"), (5, "Reclose"):
        book.active.append([7, datetime(2026, 3, 1, 8, 0, second), text])  # noqa: DTZ001
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "log.xlsx")
    (burst,) = cut_into_bursts(read_log(tmp_path / "log.xlsx", timezone="+08:00"))
    assert (burst.incident, burst.since) == ("7", datetime(2026, 3, 1, tzinfo=UTC))
    assert burst.lines == [BurstLine("Trip", 5, 1), BurstLine("Reclose", 0, 1)]


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_log_without_incidents_is_cut_by_each_groups_silences(bursts_of, newest_first):
    events = [("N", "00:00", "a"), ("N", "00:00", "b"), ("S", "00:30", "x"), ("N", "01:00", "c")]
    events += [("S", "01:31", "y"), ("N", "02:01", "d")]
    rows = [f"{group},2026-03-01 08:{clock},{text}" for group, clock, text in events]
    bursts = bursts_of("\n".join(["station,time,text", *(rows[::-1] if newest_first else rows)]))
    found = [(each.incident, "".join(line.text for line in each.lines)) for each in bursts]
    assert found == [("1", "abc"), ("2", "x"), ("3", "y"), ("4", "d")]


def test_bursts_unfit_for_training_are_counted(bursts_of):
    rows = ["1,a,Trip", "2,a,TRIP", "3,a,", "4,,Trip", "5,a,Trip", "5,a,Test"]
    notes, log = [], "\n".join(["time,incident,text,label", *(f"2026-03-01 08:00,{row}" for row in rows)])
    assert labelled_bursts(bursts_of(log), notes.append).labels == ["Trip", "Trip"]
    assert [note.partition("they have ")[2] for note in notes] == [
        "no label: 1. The first is incident 3.",
        "no text: 1. The first is incident 4.",
        "several labels: 1. The first is incident 5.",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("a,b\n1,2\n", "no header with message text"),
        ("incident,time,text\n", "no messages"),
        ("incident,text\n1,Trip", "no column of dates"),
        (LOG.replace("2026-03-01 08:00:10", "soon"), "line 3: 'soon' is not a date"),
        (LOG.replace(",3,", ",2.5,"), "line 4: the count '2.5'"),
        (LOG.replace("b,South", ",South"), "line 3: the incident is blank"),
        (LOG.replace("b,South", "a,South"), "incident a is in two groups"),
        (gzip.compress(LOG.encode(), mtime=0)[:-20], "cannot be unpacked"),
    ],
)
def test_a_bad_log_is_refused(bursts_of, content, cause):
    with pytest.raises(InputError, match=cause):
        bursts_of(content)
