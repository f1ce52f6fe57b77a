"""Tables as laboratories and other programs write them: other languages, helper columns, ids and hints."""

import zipfile
from collections import Counter
from datetime import date

import pytest

from dgamon.core.errors import InputError
from dgamon.drivers.files.cases import read_cases
from dgamon.drivers.files.hints import TableHints
from dgamon.drivers.files.records import stated_kinds
from dgamon.drivers.files.tables import read_history, read_samples
from tests.drivers.files.samples import saved, utc, workbook

GASES = "H2", "CH4", "C2H6", "C2H4", "C2H2", "CO", "CO2"


def read(tmp_path, content, *columns, encoding=None, reader=read_history):
    notes = []
    rows = reader(saved(tmp_path, content), hints=TableHints(columns, encoding), note=notes.append)
    return rows, "\n".join(notes)


@pytest.mark.parametrize(
    ("name", "tanks"),
    [
        ("serial-column.csv", {"U100": 3, "U200": 2}),
        ("toa-export.csv", {"U100 MAIN": 2, "U100 LTC MAIN": 2, "U200 MAIN": 1}),
        ("tank-case.csv", {"U1 MAIN": 2}),
        ("word-for-no-date.csv", {"U1": 3}),
    ],
)
def test_awkward_tanks(data, name, tanks):
    assert Counter(row.tank for row in read_history(data / "awkward" / name)) == tanks


@pytest.mark.parametrize(
    ("name", "gas", "ppm"),
    [
        ("misspelt-gas.csv", "C2H2", [150, 155]),
        ("unheaded-columns.xlsx", "H2", [50, 200]),
        ("note-beside-report.xlsx", "H2", [300, 90]),
        ("csv-in-one-column.xlsx", "H2", [500, 120]),
    ],
)
def test_awkward_values(data, name, gas, ppm):
    assert [row.ppm[gas] for row in read_samples(data / "awkward" / name)] == ppm


def test_an_awkward_spanish_monitor(data):
    latest, _, _ = read_history(data / "awkward/spanish-monitor.csv")
    assert (latest.time, latest.health.water_ppm) == (utc("2024-03-15 06:00"), 3)
    assert [latest.ppm[gas] for gas in ("H2", "C2H2", "CO")] == [12.5, 0, 410.2]


def test_an_awkward_word_costs_no_other_row_its_date(data):
    times = [row.time for row in read_samples(data / "awkward/word-for-no-date.csv")]
    assert times == [utc("2020-01-10"), utc("2021-01-10"), utc("2022-01-10"), None]


def test_awkward_chinese_labels(data):
    assert set(read_cases([data / "awkward/chinese-labels.csv"]).cases.labels) == {"PD", "D1", "D2", "T3"}


def test_a_utilitys_export_has_its_equipment_and_fluids(data):
    rows = read_history(data / "laboratory-fleet.csv")
    kinds = stated_kinds(rows)
    assert (len(kinds), {row.lab for row in rows}) == (195, {True})
    assert kinds["E001 LTC MAIN"] == {"equipment": "tap-changer", "fluid": "mineral", "breathing": "free"}
    assert Counter(row.kind["fluid"] for row in rows)["natural-ester"] == 15
    assert {kind["equipment"] for name, kind in kinds.items() if "OCB" in name} == {"other"}


@pytest.mark.parametrize(
    ("header", "day", "encoding"),
    [
        (
            "Nº de serie;Fecha de análisis;Fecha de muestreo;Hidrógeno;METANO;Etano;Etileno (C2H4);"
            '"Acetileno\n(ppm)";Monoxido de Carbono;Dióxido de carbono;Contenido de agua',
            "15 de marzo de 2024",
            "cp1252",
        ),
        (
            "Equipamento;Data da análise;Data da coleta;Hidrogênio;Metano;Etano;Etileno;Acetileno;"
            "Monóxido de Carbono;Dióxido de Carbono;Teor de água (mg/kg)",
            "15/mar/2024",
            "cp1252",
        ),
        (
            "Nom du transformateur;Date d'analyse;Date de prélèvement;Hydrogène;Méthane;Ethane;Éthylène;"
            "Acétylène;Monoxyde de carbone;Dioxyde de carbone;Teneur en eau",
            "15 mars 2024",
            "cp1252",
        ),
        (
            "Зав. №;Дата анализа;Дата отбора;Водород, мкл/л;Метан;Этан;Этилен;Ацетилен;"
            "Оксид углерода;Диоксид углерода;Влагосодержание, г/т",  # noqa: RUF001
            "15 марта 2024 г.",  # noqa: RUF001
            "cp1251",
        ),
        ("Трансформатор;;Дата;Н2;СН4;С2Н6;С2Н4;С2Н2;СО;СО2;Н2О", "15.03.2024", "cp1251"),  # noqa: RUF001
    ],
)
def test_other_languages(tmp_path, header, day, encoding):
    (row,), _ = read(tmp_path, f"{header}\nT1;20.03.2024;{day};1,5;2;3;4;5;6;7;8\n".encode(encoding))
    assert (row.tank, row.time, row.health.water_ppm) == ("T1", utc("2024-03-15"), 8)
    assert [row.ppm[gas] for gas in GASES] == [1.5, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("head", ["date;H2, {0};C2H2 ({0})", "date;H2;C2H2\n;{0};{0}", ";{0}\ndate;H2;C2H2"])
def test_per_cent_by_volume(tmp_path, head):
    (row,), notes = read(tmp_path, head.format("% об.") + "\n2024-03-15;0,0123;<0,00005\n")  # noqa: RUF001
    assert (row.ppm["H2"], row.ppm["C2H2"], row.limit_ppm) == (123, 0, {"C2H2": 0.5})
    assert "converted to ppm" in notes


def test_per_cent_that_is_not_stated_is_refused(tmp_path):
    with pytest.raises(InputError, match="not in ppm"):
        read(tmp_path, "date,H2,CO2\n2024-03-15,0.0123,0.25\n")


def test_a_western_name_is_not_taken_for_russian(tmp_path):
    content = "tank,date,H2,CH4\n" + "Élévateur à côté,2024-03-15,1,2\n" * 40
    assert read(tmp_path, content.encode("cp1252"))[0][0].tank == "Élévateur à côté"


def test_an_exponent_may_have_either_decimal_mark(tmp_path):
    (row,), _ = read(tmp_path, "date;H2;CO2\n2024-03-15;1,5;2.100E+03\n")
    assert (row.ppm["H2"], row.ppm["CO2"]) == (1.5, 2100)


def test_helper_columns_are_named_and_change_nothing(tmp_path):
    header = "No.,Sample ID,date,H2,Etano,Tasa H2,H22,Methanol,Ethanol,C2H2/C2H4,,Remarks"
    rows, notes = read(
        tmp_path, f"{header}\n1,S1,2024-03-15,1,2,9,9,9,9,9,x,\n2,S2,2024-03-16,1,2,8,8,8,8,8,y,\n"
    )
    assert [{gas: ppm for gas, ppm in row.ppm.items() if ppm} for row in rows] == [{"H2": 1, "C2H6": 2}] * 2
    assert notes.endswith(
        "'No.', 'Sample ID', 'Tasa H2', 'H22', 'Methanol', 'Ethanol', 'C2H2/C2H4', number 11"
    )


@pytest.mark.parametrize("name", ["Acethylene", "Acetelene (ppm)", "Acetilene", "Azetylen"])
def test_a_misspelt_gas_is_read_and_named(tmp_path, name):
    (row,), notes = read(tmp_path, f"date,H2,CH4,{name}\n2024-03-15,1,2,150\n")
    assert (row.ppm["C2H2"], notes.endswith(f"{name!r} as C2H2")) == (150, True)


@pytest.mark.parametrize("name", ["C2H2 (GC 2)", "C2H22", "Acet ylene", "Actln C2H2", "Acetil", "C2H2val"])
def test_a_column_that_may_be_a_lacking_gas_stops_the_reading(tmp_path, name):
    text = f"date,H2,CH4,{name}\n2024-03-15,1,2,150\n"
    with pytest.raises(InputError, match="looks like C2H"):
        read(tmp_path, text)
    assert read(tmp_path, text, f"{name}=c2h2")[0][0].ppm["C2H2"] == 150
    assert read(tmp_path, text, "4=ignore")[0][0].ppm["C2H2"] is None


def two_units(header, names=("K7", "K9"), h2=(10, 900)):
    rows = (f"{names[n % 2]},2024-03-{n + 13},{h2[n % 2] + n},{h2[n % 2]}\n" for n in range(6))
    return f"{header},date,H2,CH4\n{''.join(rows)}"


@pytest.mark.parametrize(
    "header", ["equipnum", "S/N", "Transformer serial no.", "Código del equipo", "AssetID"]
)
def test_headers_of_an_id(tmp_path, header):
    assert [row.tank for row in read(tmp_path, two_units(header))[0]] == ["K7", "K9"] * 3


@pytest.mark.parametrize(
    "text",
    [
        two_units("Kennung"),
        two_units(""),
        two_units("Kennung", ("7", "9")),
        two_units("ID", ("7", "9"), (10, 10)),
        two_units("Location", h2=(10, 10)),
    ],
)
def test_a_column_that_may_be_an_id_stops_a_history(tmp_path, text):
    with pytest.raises(InputError, match=r"tell transformers apart.*--column \w+=tank"):
        read(tmp_path, text)
    assert len({row.tank for row in read(tmp_path, text, "1=tank")[0]}) == 2
    assert {row.tank for row in read(tmp_path, text, "1=ignore")[0]} == {""}
    assert len(read(tmp_path, text, reader=read_samples)[0]) == 6


@pytest.mark.parametrize(
    ("text", "tanks"),
    [
        ("unit,serial,{}\nT1,S1,{}\nT1,S2,{}\nT2,S3,{}", ["T1 S1", "T1 S2", "T2"]),
        ("equipnum,serialnum,{}\nT1,S1,{}\n,S1,{}\n,S3,{}", ["T1", "T1", "S3"]),
        ("asset,Type,{}\nT1,Transformer,{}\nT1,OLTC,{}\nt1 ,transformer,{}", ["T1", "T1 OLTC", "T1"]),
        ("Equipo,Serie,{}\nTrafo,S1,{}\nTrafo,S2,{}\nTrafo,S1,{}", ["S1", "S2", "S1"]),
        ("Transformer,,Gases\n,{}\nT1,{}\nT2,{}\nT3,{}", ["T1", "T2", "T3"]),
    ],
)
def test_names_from_several_columns(tmp_path, text, tanks):
    rows, _ = read(tmp_path, text.format("date,H2,CH4", *(f"2024-03-1{n},1,2" for n in range(3))))
    assert [row.tank for row in rows] == tanks


@pytest.mark.parametrize(
    "text",
    [
        "wer,date,wann,g1,g2\nT1,2020-01-01,2024-03-15,1,2\n",
        "wer,wann,gas,value\nT1,2024-03-15,g1,1\nT1,2024-03-15,g2,2\n",
        "wer,T1\nwann,2024-03-15\ng1,1\ng2,2\n",
    ],
)
def test_any_header_can_be_mapped_in_any_layout(tmp_path, text):
    (row,), _ = read(tmp_path, text, "Wer=tank", "wann=date", "g1=H2", "g2=acetylene")
    assert (row.tank, row.time, row.ppm["H2"], row.ppm["C2H2"]) == ("T1", utc("2024-03-15"), 1, 2)


@pytest.mark.parametrize(
    ("columns", "encoding", "cause"),
    [
        (["H2"], None, "not like HEADER=MEANING"),
        (["H2=gold"], None, "not like HEADER=MEANING"),
        (["H3=tank"], None, "no such column"),
        ([], "klingon", "not an encoding"),
        ([], "rot13", "not an encoding"),
        ([], "ascii", "not in ascii"),
    ],
)
def test_bad_hints_are_named(tmp_path, columns, encoding, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "tank,date,H2,CH4\nSüd,2024-03-15,1,2\n", *columns, encoding=encoding)


@pytest.mark.parametrize(("tank", "encoding"), [("Łódź Wschód", "cp1250"), ("Северная", "cp1251")])
def test_a_guessed_encoding_is_named_and_can_be_given(tmp_path, tank, encoding):
    content = f"tank,date,H2,CH4\n{tank},2024-03-15,1,2\n".encode(encoding)
    assert "give --encoding" in read(tmp_path, content)[1]
    (row,), notes = read(tmp_path, content, encoding=encoding)
    assert (row.tank, notes) == (tank, "")


def test_serial_numbers_that_count_the_rows_are_questioned(tmp_path):
    with pytest.raises(InputError, match="tell transformers apart"):
        read(tmp_path, "Serial No.,date,H2,CH4\n" + "".join(f"{n},2024-03-1{n},1,2\n" for n in (1, 2, 3)))


def test_rows_of_unknown_transformers_make_no_history(tmp_path):
    rows, notes = read(tmp_path, two_units("Serie", ("K7", "SIN DATO")))
    assert [row.tank for row in rows] == ["K7"] * 3
    assert "line 3, 5, 7: skipped" in notes


@pytest.mark.parametrize(("day", "tanks"), [(15, ["East A", "West A"]), (16, ["A", "A"])])
def test_sheets_with_the_same_phases(tmp_path, day, tanks):
    header, notes = ["phase", "date", "H2", "CH4"], []
    east, west = ["A", date(2024, 3, 15), 1, 2], ["A", date(2024, 3, day), 5, 2]
    path = workbook(tmp_path, East=[header, east], West=[header, west])
    assert [row.tank for row in read_history(path, note=notes.append)] == tanks
    assert notes[0].startswith("'East', 'West'")


def test_a_row_without_a_date_is_named(tmp_path):
    text = "fecha,H2,CH4\nSIN DATA,1,2\n15/03/2024,3,sin dato\n"
    (row,), notes = read(tmp_path, text)
    assert (row.time, row.ppm["CH4"], "line 2: skipped" in notes) == (utc("2024-03-15"), None, True)
    rows, notes = read(tmp_path, text + "31/02/2024,1,2\n", reader=read_samples)
    assert [row.time for row in rows] == [None, utc("2024-03-15"), None]
    assert "line 4: used without a time" in notes


@pytest.mark.parametrize("result", [b"", b"0"])
def test_a_formula_without_its_result_is_refused(tmp_path, result):
    def with_result(rows, value):
        path = workbook(tmp_path, Data=[["date", "H2", "C2H2", "sum"], rows])
        with zipfile.ZipFile(path) as book:
            members = {name: book.read(name) for name in book.namelist()}
        with zipfile.ZipFile(path, "w") as book:
            for name, xml in members.items():
                for empty in (b"<v></v>", b"<v/>", b"<v />"):
                    xml = xml.replace(empty, b"<v>%s</v>" % value)
                book.writestr(name, xml)
        return path

    day = date(2024, 3, 15)
    with pytest.raises(InputError, match=r"line 2: a formula has no saved result.*\(column C2H2\)"):
        read_history(with_result([day, 1, "=100+50", 2], result))
    assert read_history(with_result([day, 1, "=100+50", 2], b"150"))[0].ppm["C2H2"] == 150
    assert read_history(with_result([day, 1, 2, "=B2+C2"], result))[0].ppm["C2H2"] == 2
