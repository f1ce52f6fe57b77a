"""A thousand kills of the daemon and the worker, and a hundred of each other kind."""

from random import Random

import pytest

from tests.kills import KILLS, kill_daemons


@pytest.mark.soak
@pytest.mark.parametrize("kill", KILLS)
@pytest.mark.parametrize("seed", range(10))
def test_kills_lose_nothing_and_double_nothing(tmp_path, kill, seed):
    number = 100 if kill is kill_daemons else 10
    counts = kill(tmp_path, Random(seed), number)
    print(f"\n{counts.total()} kills survived: {dict(sorted(counts.items()))}", flush=True)
    assert counts.total() == number
