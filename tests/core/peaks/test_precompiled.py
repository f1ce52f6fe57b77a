"""The Debian package's way of calling kernels. tests/soak runs the real extension."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from deploy import exercise
from dgamon.core.peaks.precompiled import EXTENSION, precompiled, symbol_of


def test_the_builds_sample_reaches_every_kernel_that_python_calls():
    assert "dgamon.core.peaks.model.shown_slopes(<f8*3,<f8*3,<f8*1,number)" in exercise.recorded_calls()


def test_the_build_fails_if_its_sample_misses_a_kernel(monkeypatch):
    monkeypatch.setattr(exercise, "exercise", lambda: None)
    with pytest.raises(LookupError, match=r"model\.linearise"):
        exercise.recorded_calls()


@pytest.fixture
def scale(monkeypatch):
    def scale(values, factor):
        assert values.flags.c_contiguous
        values *= factor

    exported = {symbol_of(scale, (np.zeros(1), 1.0)): lambda arguments: scale(*arguments)}
    monkeypatch.setitem(sys.modules, EXTENSION, SimpleNamespace(**exported))
    return precompiled(scale)


def test_an_array_with_gaps_is_read_and_filled_rightly(scale):
    table = np.ones((3, 2))
    scale(table[:, 1], 4)
    assert table.tolist() == [[1, 4]] * 3


@pytest.mark.parametrize("values", [np.ones(3, np.int64), np.ones(3, ">f8"), np.ones((3, 1)), [1.0]])
def test_an_array_of_another_kind_is_refused_and_not_misread(scale, values):
    with pytest.raises(TypeError, match="not compiled"):
        scale(values, 2.0)
