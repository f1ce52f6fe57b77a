"""Our reader of netCDF against SciPy's."""

import io
from contextlib import suppress

import numpy as np
import pytest
from scipy.io import netcdf_file

from dgamon.drivers.files.netcdf import NetcdfError, read_netcdf


def assert_read_alike(data):
    (attributes, variables), peer = read_netcdf(data), netcdf_file(io.BytesIO(data))
    assert attributes.keys() == peer._attributes.keys()
    assert {name: (each.shape, each.tobytes()) for name, each in variables.items()} == {
        name: (each.data.shape, each.data.tobytes()) for name, each in peer.variables.items()
    }


def written(path, version=1, kinds="hfd"):
    with netcdf_file(path, "w", version=version) as file:
        file.title = "odd length!"
        file.createDimension("points", None)
        file.createDimension("three", 3)
        file.createVariable("fixed", "i", ["three", "three"])[:] = np.arange(9).reshape(3, 3)
        for kind in kinds:
            file.createVariable(kind, kind, ["points", "three"])[:] = np.arange(15).reshape(5, 3)
            file.variables[kind].unit = "mV"
    return path.read_bytes()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("kinds", ["", "h", "bhfd"])
def test_records_and_long_offsets(tmp_path, version, kinds):
    assert_read_alike(written(tmp_path / "run.cdf", version, kinds))


def test_a_real_file(data):
    assert_read_alike((data / "files/VARIAN1.CDF").read_bytes())


def test_damage_is_reported(tmp_path):
    data = written(tmp_path / "run.cdf")
    for length in range(4, len(data)):
        with pytest.raises(NetcdfError):
            read_netcdf(data[:length])
        with suppress(NetcdfError):
            variables = read_netcdf(data[:length] + b"\xff" + data[length + 1 :])[1]
            assert all(each.nbytes < len(data) for each in variables.values())
