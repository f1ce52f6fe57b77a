"""Tables over a limit are refused before they fill the memory."""

import struct

import pytest

from dgamon.core.errors import InputError
from dgamon.drivers.files import limits
from dgamon.drivers.files.tables import read_history
from tests.drivers.files.samples import saved


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize(
    ("limit", "most", "cause"),
    [
        ("MAX_READINGS", 19, "readings"),
        ("MAX_CELLS", 59, "cells"),
        ("MAX_DIFFERENT_CELLS", 40, "different values"),
    ],
)
def test_a_table_is_read_at_a_limit_and_refused_past_it(tmp_path, monkeypatch, quote, limit, most, cause):
    rows = (f"{quote}2024-01-{day:02}{quote},{day},5\n" for day in range(1, 21))
    path = saved(tmp_path, "date,H2,CH4\n" + "".join(rows))
    monkeypatch.setattr(limits, limit, most + 1)
    assert len(read_history(path)) == 20
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match=f"over the limit of .*{cause}"):
        read_history(path)


def test_an_endless_row_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: the row is over the limit"):
        read_history(saved(tmp_path, "date,H2,CH4\n" + "ab," * 400_000))


def test_an_xls_sheet_that_states_a_huge_size_is_not_opened(tmp_path):
    dimensions = struct.pack("<HHIIHHH", 0x200, 14, 0, 65536, 0, 256, 0)
    with pytest.raises(InputError, match="the workbook is over the limit"):
        read_history(saved(tmp_path, b"\xd0\xcf\x11\xe0" + dimensions, "old.xls"))


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_a_long_files_encoding_is_found_wherever_its_first_name_stands(tmp_path, encoding):
    rows = [f"T1,2024-01-01,1,2,{'x' * 2000}"] * 600 + ["一号主变压器,2024-01-01,3,4,"] * 3
    path = saved(tmp_path, "\n".join(["tank,date,H2,CH4,remark", *rows]).encode(encoding))
    assert read_history(path, note=len)[-1].tank == "一号主变压器"
