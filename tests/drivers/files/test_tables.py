"""Histories and laboratory tables: their layouts, headers, dates and workbooks."""

import csv
import zipfile
from datetime import UTC, date, datetime, time, timedelta, timezone

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgamon.core.errors import InputError
from dgamon.drivers.files.cells import as_text, from_text
from dgamon.drivers.files.tables import read_history, read_samples
from tests.drivers.files.samples import saved, utc, workbook


def brief(samples):
    return [(s.tank, f"{s.time:%Y-%m-%d %H:%M}", s.ppm["H2"], s.ppm["C2H2"]) for s in samples]


def dated(tmp_path, *cells, header="time", **options):
    text = f"{header};H2;CH4\n" + "".join(f"{cell};1;2\n" for cell in cells)
    return [sample.time for sample in read_history(saved(tmp_path, text), **options)]


TWO_TANKS = [("A", "2024-03-15 00:00", 10.5, 0), ("B", "2024-03-15 00:00", 20, 1.5)]


@pytest.mark.parametrize(
    "text",
    [
        "tank,date,H2,C2H2\nA,2024-03-15,10.5,ND\nB,2024-03-15,20,1.5\n",
        "Date,A: H2,A: C2H2,B: H2,B: C2H2,Peripherals:Analog: 1 (xxx)\n"
        "15/03/2024,10.5,0,20,1.5,\n1/1/2024,,,,,7\n",
        "date,A_H2,A_C2H2,B_H2,B_C2H2\n2024-03-15,10.5,0,20,1.5\n",
        "date,H2 (A),C2H2 (A),H2 (B),C2H2 (B)\n2024-03-15,10.5,0,20,1.5\n",
        "date,A - Hydrogen [ppm],A - Acetylene [ppm],B - Hydrogen [ppm],B - Acetylene [ppm]\n"
        "2024-03-15,10.5,0,20,1.5\n",
        ",A,,B,\ndate,H2,C2H2,H2,C2H2\n2024-03-15,10.5,0,20,1.5\n",
        "timestamp,asset,gas,value,unit\n2024-03-15,A,H2,10.5,ppm\n2024-03-15,B,H2,20,ppm\n"
        "2024-03-15,A,Acetylene,<1,ppm\n2024-03-15,B,Acetylene,1.5,ppm\n",
        "Oil report\nTransformer,,A,B,\nSample date,Unit,2024-03-15,2024-03-15,Limit\n"
        "Hydrogen,ppm,10.5,20,100\nAcetylene,ppm,<1,1.5,2\n",
        "Gases: H2, C2H2\n\nUnit No.;Next sample date;Report date;Sampled;H2;C2H2;Units\n"
        "A;2025-03-15;2024-03-20;15.03.2024;10,5;n.d.;ppm\nB;2025-03-15;2024-03-20;15.03.2024;20;1,5;ppm\n",
        "相别,试验日期,氢气(H2),乙炔C2H2含量,总烃,氢气注意值\nA,2024年3月15日,10.5,未检出,9,150\n"
        "B,2024年3月15日,20,1.5,9,150\n".encode("gb18030"),
        "tank,date,H2,C2H2,Co.,CO,H2 limit,H2 rate (ppm/day),Prev H2,H2O,C2H2/C2H4,H2 %,dH2,Max C2H2,TDCG\n"
        "A,2024-03-15,10.5,0,Acme,1,9,9,9,9,9,9,9,9,9\nB,2024-03-15,20,1.5,Acme,1,9,9,9,9,9,9,9,9,9\n",
        "tank,date,H2,C2H2,note\nA,2024-03-15,10.5,0,H2 up; CH4 up; CO up\nB,2024-03-15,20,1.5,CO|CO2|CH4\n",
        "sep=;\ntank;date;H2;C2H2\n# a remark\nA;2024-03-15;10.5;0\ntank;date;H2;C2H2\nB;2024-03-15;20;1.5\n",
        'tank,date,note,H2,C2H2\nA,2024-03-15,"two\nlines",10.5,0\nB,2024-03-15,,20,1.5\nEnd of report\n',
    ],
)
def test_layouts(tmp_path, text):
    assert brief(read_history(saved(tmp_path, text))) == TWO_TANKS


@pytest.mark.parametrize(
    "header",
    [
        "H2ppm,CH4ppm,C2H2ppm,CO2ppm,H2Oppm",
        "Hydrogen: ppm,Methane (ppm vol),C2 H2,C02,Moisture",
        "H2 (μL·L-1),CH4,C₂H₂*,CO 2,Water content (mg/kg)",
        "Main H2,Main CH4,Main C2H2,Main CO2,Water",
        "Wasserstoff,Methan,Acetylen,Kohlendioxid,H2O,Alarm limit: H2,Alarm limit: CH4,Ethanol,Cooling water",
    ],
)
def test_headers(tmp_path, header):
    notes, extra = [], ",9" * (header.count(",") - 4)
    (sample,) = read_history(
        saved(tmp_path, f"time,{header}\n2024-03-15,1,2,3,4,5{extra}\n"), note=notes.append
    )
    assert {gas: ppm for gas, ppm in sample.ppm.items() if ppm} == {"H2": 1, "CH4": 2, "C2H2": 3, "CO2": 4}
    assert (sample.health.water_ppm, [note.count("', '") for note in notes]) == (5, [3] * bool(extra))


def test_a_report_with_dates_across_its_top(tmp_path):
    text = "Transformer:,T1\nGas,Formula,15/03/2024,01/04/2024\nHydrogen,H2,1,2\nAcetylene,C2H2,<0.2,3\n"
    samples = read_history(saved(tmp_path, text))
    assert brief(samples) == [("T1", "2024-03-15 00:00", 1, 0), ("T1", "2024-04-01 00:00", 2, 3)]
    assert samples[0].limit_ppm == {"C2H2": 0.2}


def test_transformers_of_one_name_stay_apart(tmp_path):
    rows = "North,T1,Main,2024-03-15,1,2\nSouth,T1,Main,2024-03-15,1,2\nSouth,T1,OLTC,2024-03-15,1,2\n"
    samples = read_history(saved(tmp_path, f"Substation,Transformer ID,Compartment,Date,H2,CH4\n{rows}"))
    assert [sample.tank for sample in samples] == ["North T1 Main", "South T1 Main", "South T1 OLTC"]


def test_values_are_kept_as_written(tmp_path):
    text = (
        "time,H2,CH4,O2,N2,Moisture (%RS),Water (mg/kg),Top oil temp (°C),Quality\n"
        "2024-03-15,0.001,-999,900,61000,4,7.5,-5,OK\n2024-03-16,0,0,0,0,,,,odd\n2024-03-17,,,,,,,,bad\n"
    )
    first, second, third = read_history(saved(tmp_path, text))
    assert [first.ppm[gas] for gas in ("H2", "CH4", "O2", "N2", "CO")] == [0.001, -999, 900, 61000, None]
    assert (first.health.water_ppm, first.health.oil_c, first.quality) == (7.5, -5, "good")
    assert (second.ppm["H2"], second.quality, third.ppm["H2"], third.quality) == (
        0,
        "suspect",
        None,
        "invalid",
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_micro_sign_is_not_taken_for_chinese(tmp_path, encoding):
    text = "time,A: H2 (µL/L),A: C2H2 (µL/L)\n" + "2024-03-15,1,2\n" * 50
    assert brief(read_history(saved(tmp_path, text.encode(encoding))))[0] == ("A", "2024-03-15 00:00", 1, 2)


@pytest.mark.parametrize("rows", [1, 2, 3, 10])
@pytest.mark.parametrize(
    ("tank", "encoding"),
    [("Süd", "cp1252"), ("São Paulo", "cp1252"), ("Hyvinkää", "utf-8"), ("东郊1号", "gb18030")],
)
def test_a_name_in_a_short_table_is_not_garbled(tmp_path, tank, encoding, rows):
    text = "tank,time,H2,C2H2\r\n" + f"{tank},2024-03-15 08:00,1,2\r\n" * rows
    assert read_history(saved(tmp_path, text.encode(encoding)))[0].tank == tank


def test_a_monitor_of_hydrogen_alone(tmp_path):
    assert brief(read_history(saved(tmp_path, "time,Hydrogen\n2024-03-15,4\n"))) == [
        ("", "2024-03-15 00:00", 4, None)
    ]


def test_no_row_with_values_is_dropped_in_silence(tmp_path):
    text = (
        "tank,date,H2,CH4\n# 1,2024-03-15,ND,ND\n#2,2024-03-15,1,2\nTotal,2024-03-15,1,2\n"
        "Average,,1,2\n,Max,1,2\n"
    )
    notes = []
    samples = read_history(saved(tmp_path, text), note=notes.append)
    assert [sample.tank for sample in samples] == ["# 1", "#2", "Total"]
    assert [note.split(", ")[1] for note in notes] == [
        "line 5: skipped 'Average'",
        "line 6: skipped 'Max'",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("H2,CH4\n1,2\n", "no column of dates"),
        ("date,H2,CH4\n2024-03-15,1,2\n\n,1,2\n", "line 4: the date is missing"),
        ("date,H2,CH4\n# 2024-03-15,1,2\n", "line 2: .* is not a date"),
        ("date,H2,CH4\n2024-03-15,>much,2\n", r"line 2: '>much' is not a number \(column H2\)"),
        ("date,H2,CH4\n2024-03-15,1,2e6\n", "more than all of the sample"),
        ("date,H2,CH4\n2024-03-15,1,2,5\n", "line 2: the row has more cells"),
        ("date;H2;CH4\n2024-03-15;1,5;2,5\n2024-03-16;1.5;2\n", "line 3: '1.5' has another decimal mark"),
        ("date,H2 (ppb),CH4 (ppb)\n2024-03-15,1,2\n", "not in ppm"),
        ("date,H2,CH4\n,%,%\n2024-03-15,1,2\n", "not in ppm"),
        ("date,H2,CH4,Unit\n2024-03-15,1,2,%\n", "the unit is %"),
        ("tank,date,H2,CH4\nA,2024-03-15,1,2\n,2024-03-16,1,2\n", "line 3: the tank's name is missing"),
        ('date,H2,CH4,note\n2024-03-15,1,2,"open\n2024-03-16,1,2,\n', "line 2: a quotation mark"),
        (
            "date,H2,CH4,CO\n2024-03-15,1,2,3\n2024-03-16,1,3\n2024-03-17,1,2,3\n",
            "line 3: the row has fewer cells",
        ),
        ("Received date,Report date,H2,CH4\n2024-03-15,2024-03-16,1,2\n", "Name the right one `sample date`"),
        ("date,gas,value\n2024-03-15,H2,1\n2024-03-15,H2,2\n", "line 3: H2 has a second value"),
        ("date,gas,value\n2024-03-15,H2,1\n2024-03-15,CH4,x\n", "line 3: 'x' is not a number"),
        ("date,H2,CH4" + ",x" * 2000 + "\n", "over the limit"),
        (b"PK\x03\x04 and no more", "not a readable workbook"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a readable workbook"),
        ('[{"H2": 1}]', "not what `dgamon export --json` writes"),
    ],
)
def test_bad_histories_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_history(saved(tmp_path, text))


@pytest.mark.parametrize(
    "cell",
    [
        *[
            "2024-03-15 14:30",
            "2024-03-15T14:30:00Z",
            "2024-03-15 22:30:00+08:00",
            "2024/3/15 14:30",
            "15/03/2024 14:30",
            "3/15/2024 2:30 PM",
            "3/15/24 2:30:00 pm",
            "15.03.2024 14.30",
            "15.03.2024, 14:30 Uhr",
            "15-Mar-24 14:30",
            "15 March 2024 14:30 UTC",
            "Mar 15, 2024 2:30 p.m.",
            "Friday, March 15th, 2024 at 14:30",
            "14:30 15/03/2024",
            "Fri Mar 15 14:30:00 GMT 2024",
            "Fri, 15 Mar 2024 09:30:00 -0500",
            "15MAR2024:14:30:00",
            "2024年3月15日 14:30",
            "2024年03月15日14时30分",
            "2024/3/15 下午2:30",
            "20240315143000",
            "20240315T143000Z",
            "45366.604167",
            "45366,604167",
            "1710513000",
            "1710513000000",
            "2024-03-15 20:00 UTC+5:30",
            "'2024-03-15 14:30",
        ]
    ],
)
def test_spellings_of_a_time(tmp_path, cell):
    assert dated(tmp_path, cell) == [utc("2024-03-15 14:30")]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Date;Time", "15/03/2024;14:30"),
        ("Time;Date", "2:30 PM;Mar 15 2024"),
        ("Date;Time", "45366;0,604166667"),
        ("Date;Time", "20240315;143000"),
        ("Date;Time", "2024-03-15;1430"),
        ("Date;Time", "15.03.2024;14.30"),
        ("Date;Hour", "2024-03-15;14:30"),
        ("Year;Month;Day;Hour;Minute", "2024;3;15;14;30"),
        ("Test date;Test time;Sample date;Sample time", "2024-03-20;09:00;2024-03-15 00:00:00;14:30"),
        ("Local time;Time (UTC)", "2024-03-15 15:30;2024-03-15 14:30"),
        ("Time (UTC+8)", "2024-03-15 22:30"),
        ("Time;UTC offset", "2024-03-15 22:30;+08:00"),
        ("", "2024-03-15 14:30"),
        ("Horodatage", "15/03/2024 14:30"),
    ],
)
def test_columns_of_time(tmp_path, header, cells):
    assert dated(tmp_path, cells, header=header) == [utc("2024-03-15 14:30")]


def test_dates_that_could_be_read_two_ways(tmp_path):
    with pytest.raises(InputError, match=r"line 3: .*2024-02-01 \(--dates dmy\).*2024-01-02 \(--dates mdy"):
        dated(tmp_path, "01/01/2024", "01/02/2024")
    (sample, _) = read_samples(tmp_path / "file.csv")
    assert (sample.time, sample.ppm["H2"]) == (None, 1)
    assert dated(tmp_path, "01/02/2024", dates="mdy") == [utc("2024-01-02")]
    assert dated(tmp_path, "01/02/2024", "13/02/2024")[0] == utc("2024-02-01")
    assert dated(tmp_path, "01/02/2024", "01/13/2024")[0] == utc("2024-01-02")
    assert dated(tmp_path, "2024-01-02", dates="dmy") == [utc("2024-01-02")]
    with pytest.raises(InputError, match="--dates ymd"):
        dated(tmp_path, "15/03/24")
    assert dated(tmp_path, "15/03/24", dates="ymd") == [utc("2015-03-24")]


def test_a_blank_row_may_show_the_order_of_dates(tmp_path):
    (sample,) = read_history(saved(tmp_path, "date,H2,CH4\n13/01/2024,,\n01/02/2024,1,2\nfooter,,\n"))
    assert sample.time == utc("2024-02-01")


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, "line 4: .* not in the order of the other dates"),
        (["13/01/2024"], {"dates": "mdy"}, "not in the order that --dates gives"),
        (["2024-02-30"], {}, "not a date"),
        (["2024-03-15 25:00"], {}, "not a date"),
        (["March 2024"], {}, "not a date"),
        (["15 March"], {}, "not a date"),
        (["1900-01-01"], {}, "not between"),
        (["2024-03-15 14:30 CST"], {}, "name it with --timezone"),
        (["2024-03-15"], {"timezone": "Mars/Olympus"}, "not a time zone"),
        (["2024-03-15"], {"timezone": "../../etc"}, "not a time zone"),
        (["2024-03-31 01:30"], {"timezone": "Europe/London"}, "line 2: .* did not exist"),
    ],
)
def test_bad_dates_are_named(tmp_path, cells, options, cause):
    with pytest.raises(InputError, match=cause):
        dated(tmp_path, *cells, **options)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("minutes", [20, 60])
def test_the_hour_that_comes_twice(tmp_path, step, minutes):
    from zoneinfo import ZoneInfo

    times = [utc("2024-10-26 22:10") + timedelta(minutes=minutes * n) for n in range(16)][::step]
    local = [f"{each.astimezone(ZoneInfo('Europe/London')):%d/%m/%Y %H:%M}" for each in times]
    assert dated(tmp_path, *local, timezone="Europe/London") == times


def test_zones(tmp_path):
    notes = []
    cells = "2024-10-27 01:30 GMT", "2024-10-27 01:30 BST", "2024-07-01 12:00+03:00", "2023-10-29 01:30"
    assert dated(tmp_path, *cells, timezone="Europe/London", note=notes.append) == [
        utc(text) for text in ("2024-10-27 01:30", "2024-10-27 00:30", "2024-07-01 09:00", "2023-10-29 00:30")
    ]
    assert len(notes) == 1
    assert "line 5: 2023-10-29 01:30 came twice" in notes[0]
    assert dated(tmp_path, "2024-07-01 12:00", timezone="-05:00") == [utc("2024-07-01 17:00")]


@given(
    st.lists(
        st.datetimes(*map(datetime.fromisoformat, ["1971-01-01", "2026-01-01"]), timezones=st.just(UTC)),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(
        [
            ("%d/%m/%Y %H:%M:%S", "dmy"),
            ("%m-%d-%y %I:%M:%S %p", "mdy"),
            ("%y.%m.%d %H:%M:%S", "ymd"),
            ("%a %d %b %Y %H:%M:%S", None),
            ("%B %d, %Y %H:%M:%S", None),
        ]
    ),
    st.integers(-11, 12),
)
def test_times_come_back_as_strftime_wrote_them(tmp_path_factory, times, spelling, hours):
    cells = [each.astimezone(timezone(timedelta(hours=hours))).strftime(spelling[0]) for each in times]
    read = dated(tmp_path_factory.getbasetemp(), *cells, dates=spelling[1], timezone=f"{hours:+}")
    assert read == [each.replace(microsecond=0) for each in times]


@given(st.text("=+-@';\t\r\n\" a"))
def test_a_name_stays_text_and_comes_back(name):
    assert from_text(as_text(name)) == name
    for part in as_text(name).replace("\t", ";").replace("\r", ";").replace("\n", ";").split(";"):
        assert not part.lstrip(' "').startswith(tuple("=+-@"))


def test_a_workbook(tmp_path):
    rows = [
        ["Oil analysis"],
        [],
        [None, "Tank", "Date", "Time", "H2", "C2H2"],
        [None, 1, date(2024, 3, 15), time(14, 30), 1.234, "<0,5"],
        [None, None, 45367, 0.5, "2,5", 1e-7],
    ]
    samples = read_history(workbook(tmp_path, merged=["B4:B5"], Results=rows))
    assert brief(samples) == [("1", "2024-03-15 14:30", 1.234, 0), ("1", "2024-03-16 12:00", 2.5, 1e-7)]
    assert [sample.line for sample in samples] == [4, 5]


def test_every_sheet_is_read_or_named(tmp_path):
    header, notes = ["Date", "H2", "C2H2"], []
    path = workbook(
        tmp_path,
        Cover=[["Oil analysis"]],
        A=[header, [date(2024, 3, 15), 10.5, 0]],
        Limits=[header[1:], [100, 2]],
        B=[header, [date(2024, 3, 15), 20, 1.5]],
    )
    assert brief(read_history(path, note=notes.append)) == TWO_TANKS
    assert ["Cover" in notes[0], "Limits" in notes[1]] == [True, True]
    with pytest.raises(InputError, match=r"sheet 'B', line 2: '#DIV/0!'"):
        read_history(workbook(tmp_path, A=[header], B=[header, [date(2024, 3, 15), "#DIV/0!", 1]]))


def test_dates_that_a_spreadsheet_half_converted_are_refused(tmp_path):
    """With the wrong locale it swaps day and month where it can, and leaves the rest as text."""
    rows = [["Date", "H2", "CH4"], [date(2024, 11, 3), 1, 2], ["13/03/2024", 1, 2]]
    with pytest.raises(InputError, match="swapped"):
        read_history(workbook(tmp_path, Data=rows))


def test_workbooks_that_would_fill_the_memory_are_refused(tmp_path):
    path = workbook(tmp_path, Data=[["H2", "CH4"], [1, 2]])
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(65 * 2**20))
    for each in path, tmp_path / "far.xlsx":
        with pytest.raises(InputError, match="over the limit"):
            read_samples(each)


def test_the_published_histories_load_untouched(data):
    paths = sorted((data / "histories").glob("*.csv"))
    assert paths
    for path in paths:
        expected = [
            (tank, when, float(cell), float(row[f"{tank}: Oxygen (ppm)"]), float(row[f"{tank}: Water (ppm)"]))
            for row in csv.DictReader(path.read_text().splitlines())
            for name, cell in row.items()
            if cell and name.endswith(": Hydrogen (ppm)")
            for tank, when in [(name.split(":")[0], row["Timestamp"])]
        ]
        assert expected == [
            (s.tank, f"{s.time:%d/%m/%Y %H:%M}", s.ppm["H2"], s.ppm["O2"], s.health.water_ppm)
            for s in read_history(path)
        ]
