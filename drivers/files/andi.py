"""ANDI/AIA chromatography files (netCDF 3)."""

from pathlib import Path

import numpy as np

from dgamon.core.errors import InputError
from dgamon.core.runs import Floats
from dgamon.drivers.files.netcdf import NetcdfError, read_netcdf
from dgamon.drivers.files.sampling import check_length


def read_andi(path: Path, data: bytes) -> tuple[Floats, Floats, str]:
    """The times, the signal, and what the file says of the unit of the times."""
    try:
        attributes, values = read_netcdf(data)
        check_length(path, max(values["ordinate_values"].size, np.size(values.get("raw_data_retention", 0))))
        signal = values["ordinate_values"].astype(np.float64)
        if "raw_data_retention" in values:
            times = values["raw_data_retention"].astype(np.float64)
        else:
            delay, interval = (
                float(f"{values.get(key, 0.0):.7g}")
                for key in ("actual_delay_time", "actual_sampling_interval")
            )
            times = max(delay, 0.0) + interval * np.arange(len(signal))
        unit = bytes(attributes.get("retention_unit", b"")).decode("latin-1").strip("\0 ")
    except KeyError:
        raise InputError(t"{path}: this netCDF file holds no chromatogram (ordinate_values)") from None
    except (NetcdfError, ValueError, TypeError) as error:
        raise InputError(t"{path}: this is a damaged ANDI file") from error
    if signal.ndim != 1 or times.shape != signal.shape or not np.isfinite(times).all():
        raise InputError(t"{path}: this is a damaged ANDI file")
    return times, signal, unit
