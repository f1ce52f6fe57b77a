import csv
from itertools import product

import numpy as np
import pytest

from dgamon.core.diagnosis import nca
from dgamon.core.diagnosis.answer import diagnose
from dgamon.core.diagnosis.duval import TRIANGLE_1
from dgamon.core.diagnosis.faults import FAULTS
from dgamon.core.diagnosis.model import default_model, features
from dgamon.core.diagnosis.train import MEANINGS, MIN_CASES, train
from dgamon.drivers.files.cases import read_cases
from dgamon.simulators.transformer import HEALTHY_PPM, Transformer
from tests.helpers import ask


def test_the_nca_objective_and_gradient_match_plain_loops(monkeypatch):
    monkeypatch.setattr(nca, "BLOCK_CELLS", 100)
    random = np.random.default_rng(0)
    x, y, weights, a = (
        random.normal(size=(25, 4)),
        random.integers(3, size=25),
        random.random(25),
        random.normal(size=(4, 2)),
    )

    def plain(a):
        total = 0
        for i in range(25):
            near = {j: np.exp(-np.sum(((x[i] - x[j]) @ a) ** 2)) for j in range(25) if j != i}
            total += weights[i] * sum(p for j, p in near.items() if y[j] == y[i]) / sum(near.values())
        return total

    value, gradient = nca.objective(a, x, np.eye(3)[y], weights)
    assert value == pytest.approx(plain(a))
    numeric = [(plain(a + step) - plain(a - step)) / 2e-6 for step in 1e-6 * np.eye(8).reshape(8, 4, 2)]
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-6)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_simulated_fault_is_named(fault):
    (answer,) = diagnose([Transformer(fault, onset_day=0).ppm(60)], default_model())
    assert (answer.fault, answer.reason) == (fault, None)
    assert sum(answer.probabilities.values()) == pytest.approx(1, abs=1e-3)


def test_no_fault_is_named_for_little_or_unknown_gas_unless_assumed(tmp_path):
    (healthy,) = diagnose([HEALTHY_PPM], default_model())
    assert (healthy.fault, healthy.reason) == (None, "every fault gas is within its typical level")
    (tmp_path / "lab.csv").write_text("H2,CH4,C2H6,C2H4,C2H2\n900,300,40,500,\n0,0,0,0,0\n")
    unknown, _ = ask("diagnose", tmp_path / "lab.csv")
    assert (unknown["fault"], unknown["reason"], unknown["ppm"]["C2H2"]) == (None, "no value for C2H2", None)
    assert all(
        row["fault"] in FAULTS and row["reason"]
        for row in ask("diagnose", tmp_path / "lab.csv", "--assume-fault")
    )


def test_the_triangles_zones_tile_it():
    for a, b in product(np.arange(0, 100.5, 0.5), repeat=2):
        if a + b <= 100:
            zones = [
                z
                for z, *spans in TRIANGLE_1.zones
                if all(lo <= v < hi for v, (lo, hi) in zip((a, b, 100 - a - b), spans, strict=True))
            ]
            assert len(zones) == 1


def test_the_triangle_on_published_examples(data):
    with (data / "worked-examples.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 18
    assert [TRIANGLE_1.zone(*(float(row[gas]) for gas in ("ch4", "c2h4", "c2h2"))) for row in rows] == [
        row["triangle1"] for row in rows
    ]


def test_the_shipped_model_is_what_training_gives_and_holds_no_case(data):
    ppm, labels, _ = read_cases(data / "fault-cases.csv")
    shipped = default_model()
    agreement = train(ppm, labels).probabilities(ppm).argmax(axis=1) == shipped.probabilities(ppm).argmax(
        axis=1
    )
    assert agreement.mean() > 0.95
    assert min(shipped.prototype_cases) >= MIN_CASES
    cases = features(ppm) @ np.array(shipped.projection)
    assert np.abs(cases[:, None] - np.array(shipped.prototypes)).max(axis=2).min() > 0.002


def test_it_beats_the_triangle_on_sources_it_has_not_seen(data):
    ppm, labels, sources = map(np.array, read_cases(data / "fault-cases.csv"))
    ours, duval = [], []
    for source in set(sources):
        model = train(ppm[sources != source], labels[sources != source].tolist())
        for row, label in zip(ppm[sources == source], labels[sources == source], strict=True):
            ours.append(model.labels[model.probabilities(row[None]).argmax()] in MEANINGS[label])
            duval.append(TRIANGLE_1.zone(row[1], row[3], row[4]) in MEANINGS[label])
    assert np.mean(ours) > max(0.65, np.mean(duval) + 0.05)
