from collections import Counter
from random import Random

import pytest

from tests.kills import kill_archives, kill_daemons, kill_migrations


@pytest.mark.soak
def test_a_thousand_kills_of_daemon_and_worker_and_more_of_other_commands(tmp_path):
    counts = Counter()
    for seed in range(10):
        for kill, number in (kill_daemons, 100), (kill_migrations, 10), (kill_archives, 10):
            counts += kill(tmp_path / f"{kill.__name__}-{seed}", Random(seed), number)
        print(f"\n{counts.total()} kills survived: {dict(sorted(counts.items()))}", flush=True)
