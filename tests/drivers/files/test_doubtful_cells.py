"""Cells whose meaning only the rest of their table shows."""

import pytest

from dgamon.core.errors import InputError
from dgamon.drivers.files.cases import read_cases
from dgamon.drivers.files.tables import read_samples
from tests.drivers.files.samples import saved


def read_co2(tmp_path, cells, h2="12,5"):
    notes, text = [], "H2;CH4;CO2\n" + "".join(f"{h2};3;{cell}\n" for cell in cells.split())
    return [row.ppm["CO2"] for row in read_samples(saved(tmp_path, text), note=notes.append)], notes


@pytest.mark.parametrize(("cells", "h2"), [("2050 2,100 2180,5", "12,5"), ("2050 2.100 2180.5", "12.5")])
def test_a_stray_mark_of_thousands_is_read_like_its_neighbours_and_named(tmp_path, cells, h2):
    values, (note,) = read_co2(tmp_path, cells, h2)
    assert values == [2050, 2100, 2180.5] and "line 3" in note


@pytest.mark.parametrize(
    ("cells", "h2", "value"),
    [
        ("2,05 2,100 2,2", "12,5", 2.1),
        ("2050,125 2,100 2180,250", "12,5", 2.1),
        ("3,512 2,100 9,750", "0,125", 2.1),
        ("40 2.100 900", "12.5", 2.1),
        ("950 2.100 1800", "12,5", 2100),
    ],
)
def test_a_cell_in_the_way_of_its_file_is_as_written(tmp_path, cells, h2, value):
    values, notes = read_co2(tmp_path, cells, h2)
    assert (values[1], notes) == (value, [])


def test_a_point_in_a_file_parted_by_commas_is_always_a_decimal_one(tmp_path):
    rows = read_samples(saved(tmp_path, "H2,CO2\n9.5,3000\n9.5,3300\n9.5,1.145\n9.5,1250\n"))
    assert rows[2].ppm["CO2"] == 1.145


@pytest.mark.parametrize("cells", ["40 2,100 900", "2,100 2,150 2,180", "2,05 2.100 2,2"])
def test_a_cell_that_the_file_does_not_explain_is_refused(tmp_path, cells):
    with pytest.raises(InputError, match=r"may be 2\.1 or 2100"):
        read_co2(tmp_path, cells)


@pytest.mark.parametrize(
    ("c2h2", "kept"), [(["", "", "3"], [0, 0, 3]), (["", "ND", "3"], [0, 3]), (["-1", "2", "3"], [2, 3])]
)
def test_a_blank_gas_is_absent_only_where_the_table_has_no_other_word_for_that(tmp_path, c2h2, kept):
    notes, text = [], "H2,CH4,C2H6,C2H4,C2H2,label\n" + "".join(f"9,8,7,6,{cell},D1\n" for cell in c2h2)
    assert read_cases([saved(tmp_path, text)], note=notes.append).cases.ppm[:, 4].tolist() == kept
    assert len(notes) == 1
