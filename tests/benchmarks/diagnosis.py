"""The diagnosis model beside scikit-learn and Duval's triangle, leaving one source out at a time."""

from collections import defaultdict

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dgamon.core.diagnosis.answer import diagnose
from dgamon.core.diagnosis.duval import TRIANGLE_1
from dgamon.core.diagnosis.model import GASES, default_model, features
from dgamon.core.diagnosis.train import MEANINGS, train
from dgamon.drivers.files.cases import read_cases
from tests.benchmarks.common import DATA, best_s


def main():
    ppm, labels, sources = map(np.array, read_cases(DATA / "fault-cases.csv"))
    x, right, sizes = features(ppm), defaultdict(list), []
    peers = {
        "extra trees": ExtraTreesClassifier(300, random_state=0),
        "scikit-learn NCA-kNN": make_pipeline(
            StandardScaler(), NeighborhoodComponentsAnalysis(4, random_state=0), KNeighborsClassifier()
        ),
    }
    for source in sorted(set(sources)):
        test, known = sources == source, (sources != source) & (labels != "T12")
        samples = [dict(zip(GASES, row, strict=True)) for row in ppm[test]]
        answers = diagnose(samples, train(ppm[~test], labels[~test].tolist()), assume_fault=True)
        sizes += [len(answer.candidates) for answer in answers]
        guesses = {
            name: [[fault] for fault in peer.fit(x[known], labels[known]).predict(x[test])]
            for name, peer in peers.items()
        }
        guesses["Duval triangle 1"] = [[TRIANGLE_1.zone(*row)] for row in ppm[test][:, [1, 3, 4]]]
        guesses["dgamon"] = [[answer.fault] for answer in answers]
        guesses["dgamon's candidate list"] = [answer.candidates for answer in answers]
        for name, lists in guesses.items():
            right[name] += [
                bool(set(each) & set(MEANINGS[label]))
                for each, label in zip(lists, labels[test], strict=True)
            ]
    for name, values in right.items():
        print(f"{name}: {np.mean(values):.1%} of {len(values)}")
    print(f"candidates per list: {np.mean(sizes):.2f}")
    ours = best_s(lambda: diagnose(samples[:1], default_model(), assume_fault=True), 200)
    peer = best_s(lambda: peers["scikit-learn NCA-kNN"].predict_proba(features(ppm[:1])), 200)
    print(f"one diagnosis: {1e6 * ours:.0f} us (scikit-learn NCA-kNN: {1e6 * peer:.0f} us)")
