from random import Random

import pytest

from tests.kills import KILLS


@pytest.mark.parametrize("kill", KILLS)
def test_kills_lose_nothing_and_change_no_result(tmp_path, kill):
    counts = kill(tmp_path, Random(1), 4)
    print(counts)
    assert counts.total() == 4
