"""The daemon's way with samples gives what numpy's does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgamon.drivers import plain_samples, samples
from dgamon.drivers.samples import LOST, Coding, Packed

WHOLE = st.lists(st.integers(LOST, 2**31 - 1) | st.sampled_from([LOST, 2**31 - 1, 0]), max_size=40)


@given(WHOLE, st.integers(0, 9))
def test_whole_numbers_lose_nothing(whole, decimals):
    sent, count = Packed(Coding.INT32, decimals, 0, np.array(whole, "<i4").tobytes()), len(whole)
    stored, expected = plain_samples.repack(sent, count), samples.unpack(sent, count)
    assert stored.coding == Coding.PACKED_INT32
    for packed in sent, stored:
        for unpack in samples.unpack, plain_samples.unpack:
            np.testing.assert_array_equal(unpack(packed, count), expected)


@pytest.mark.parametrize("decimals", [2, 15])
def test_a_trace_is_stored_as_small_as_numpy_packs_it(decimals):
    signal = np.random.default_rng(0).normal(size=500).cumsum().round(decimals)
    packed = samples.pack(signal)
    plain = [Packed(Coding.FLOAT64, 0, 0, signal.tobytes())]
    if decimals == 2:
        plain.append(Packed(Coding.INT32, 2, 0, np.rint(100 * signal).astype("<i4").tobytes()))
    for sent in packed, *plain:
        assert plain_samples.repack(sent, 500) == packed
        assert list(plain_samples.unpack(sent, 500)) == signal.tolist()


@pytest.mark.parametrize("coding", Coding)
def test_bytes_that_are_not_the_samples_are_refused(coding):
    with pytest.raises(ValueError, match="samples"):
        plain_samples.repack(Packed(coding, 0, 1, b"rubbish"), 2)
