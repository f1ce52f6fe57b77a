"""Each learner against a plain or independent reference."""

import tracemalloc

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from dgamon.core.diagnosis import gp, inputs, machines, nca, neighbours, twin
from dgamon.core.diagnosis.calibrate import calibrate, fit_fusion
from dgamon.core.diagnosis.cases import folds, make_cases
from dgamon.core.diagnosis.clusters import HIDING_CASES, cluster
from dgamon.core.diagnosis.minimise import minimise
from dgamon.core.diagnosis.predictors import gaussian, softmax
from dgamon.core.diagnosis.search import maximise
from dgamon.core.diagnosis.train import METHODS
from dgamon.core.diagnosis.voters import SPARE_SHARE
from tests.core.diagnosis.samples import cases_of, simulated


def scores_of(predictor, ppm):
    return predictor.scores(ppm, inputs.features(ppm))


def slopes(function, at, step=1e-5):
    steps = step * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + each) - function(at - each)) / (2 * step) for each in steps], at.shape)


def test_the_nca_objective_and_gradient_match_plain_loops(monkeypatch):
    monkeypatch.setattr(nca, "BLOCK_CELLS", 100)
    random = np.random.default_rng(0)
    x, weights, a = random.normal(size=(60, 4)), random.random(60), random.normal(size=(4, 2))
    classes = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]])[random.choice([0, 0, 1, 2, 3], 60)]

    def plain(a):
        total = 0
        for i in range(60):
            near = {j: np.exp(-np.sum(((x[i] - x[j]) @ a) ** 2)) for j in range(60) if j != i}
            total += (
                weights[i] * sum(p for j, p in near.items() if classes[j] @ classes[i]) / sum(near.values())
            )
        return total

    value, gradient = nca.objective(x, classes, weights)(a)
    assert value == pytest.approx(plain(a), rel=1e-5)
    np.testing.assert_allclose(gradient, slopes(plain, a), atol=1e-4)


def test_nca_needs_no_matrix_of_all_pairs():
    random = np.random.default_rng(0)
    x, classes = random.normal(size=(5000, 8)), np.eye(3)[random.integers(3, size=5000)]
    tracemalloc.start()
    nca.objective(x, classes, np.ones(5000))(np.eye(8, 4))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1500 * len(x)


def test_the_association_start_is_a_factor_of_the_supports():
    start = nca.association_start(np.array([[9.0, 9, 0], [9, 0, 0], [0, 9, 9], [0, 0, 0]]), 3)
    np.testing.assert_allclose(start @ start.T, np.array([[2, 1, 0], [1, 2, 1], [0, 1, 1]]) / 4, atol=1e-12)


def test_the_papers_vote_is_scikit_learns_on_the_same_projection():
    ppm, labels = simulated(25, scatter=0.7)
    cases, (new, _) = cases_of(ppm, labels), simulated(20, seed=1, scatter=0.7)
    ours = neighbours.fit_paper(cases, neighbours=5)
    known, unseen = (np.log1p(np.c_[each, each[:, 1:].sum(axis=1)]) @ ours.projection for each in (ppm, new))
    theirs = KNeighborsClassifier(5).fit(known, cases.classes.argmax(axis=1)).predict_proba(unseen)
    assert np.mean(np.abs(softmax(scores_of(ours, new)) - theirs).max(axis=1) < 0.01) > 0.95


def test_the_vote_matches_its_plain_formula():
    ppm, labels = simulated([10, 20, 30, 10, 20, 30], scatter=0.6)
    fitted, x = neighbours.fit_voters(cases_of(ppm, labels)), inputs.features(ppm)
    z = x[:, inputs.columns("blend", x.shape[1])] @ fitted.projection
    near = (1 + ((z[:, None] - [each.point for each in fitted.voters]) ** 2).sum(axis=2)) ** -4
    votes = near @ [each.votes for each in fitted.voters]
    votes += SPARE_SHARE * votes.sum(axis=1, keepdims=True)
    votes /= 1 + (x[:, inputs.FIVE_ROOTS] ** 2 @ np.transpose(fitted.foreign)) ** 8
    np.testing.assert_allclose(scores_of(fitted, ppm), np.log(votes), atol=1e-8)
    np.testing.assert_allclose(fitted.ballots(x).sum(axis=1), softmax(np.log(votes)), atol=1e-9)


def test_the_cost_moves_close_answers_from_mild_faults_to_severe_ones():
    cases, (new, _) = cases_of(*simulated(40, scatter=0.8)), simulated(100, seed=1, scatter=0.8)
    free, costly = (
        np.isin(scores_of(neighbours.fit_voters(cases, cost=cost), new).argmax(axis=1), [0, 3])
        for cost in (1, neighbours.PLAYING_DOWN_COST)
    )
    assert (free & ~costly).any() and not (costly & ~free).any()


@pytest.fixture
def two_classes():
    random = np.random.default_rng(0)
    x = random.normal(size=(30, 3))
    return x, np.sign(np.sin(2 * x[:, 0]) + 0.4 * random.normal(size=30))


def test_the_gp_matches_a_general_minimiser_and_quadrature(two_classes):
    (x, y), prior = two_classes, gp.Prior(0.3, 1.5, np.array([1.5, 0.7, 1.0]))
    points = np.vstack([x, [0.2, -0.4, 0.1]])
    full = 1.5**2 * np.exp(-0.5 * (((points[:, None] - points) * prior.scales) ** 2).sum(axis=2))
    k, cross = full[:-1, :-1], full[-1, :-1]
    factor = np.linalg.cholesky(k)
    best = optimize.minimize(
        lambda v: v @ v / 2 - stats.norm.logcdf(y * (0.3 + factor @ v)).sum(), np.zeros(30)
    )
    latent, mode = 0.3 + factor @ best.x, gp.find_mode(k, 0.3, y)
    np.testing.assert_allclose(mode.latent, latent, atol=1e-3)
    w = -sum(c * stats.norm.logcdf(y * (latent + h)) for c, h in ((1, -1e-3), (-2, 0), (1, 1e-3))) / 1e-6
    assert mode.evidence == pytest.approx(-best.fun - np.linalg.slogdet(np.eye(30) + k * w)[1] / 2, abs=1e-3)
    mean = 0.3 + cross @ np.linalg.solve(k, latent - 0.3)
    spread = np.sqrt(1.5**2 - cross @ np.linalg.solve(k + np.diag(1 / w), cross))
    chance = integrate.quad(lambda f: stats.norm.cdf(f) * stats.norm.pdf(f, mean, spread), -15, 15)[0]
    assert gp.log_odds(prior, x, y, points[-1:]) == pytest.approx(np.log(chance / (1 - chance)), abs=2e-3)


def test_the_gp_climbs_its_evidence_and_finds_the_input_that_matters(two_classes):
    (x, y), theta = two_classes, np.array([0.3, 0.4, 0.2, -0.5, 0.1])
    numeric = slopes(lambda theta: gp.evidence(theta, x, y)[0], theta, 1e-3)
    np.testing.assert_allclose(gp.evidence(theta, x, y)[1], numeric, atol=1e-3)
    scales = gp.fit_prior(x, y, 30).scales
    assert scales[0] > 2 * scales[1:].max()


@pytest.mark.parametrize("kernel", [False, True])
@pytest.mark.parametrize("push", [0.7, -1.3])
def test_a_twin_plane_is_the_minimum_of_its_objective(two_classes, kernel, push):
    x, y = two_classes
    x = gaussian(x, x[:8], np.ones(3)) if kernel else x
    own, centroid = x[y * push > 0], x.mean(axis=0)

    def objective(u):
        return u @ u / 2 + 5 / 2 * np.mean((own @ u[:-1] + u[-1]) ** 2) + push * (centroid @ u[:-1] + u[-1])

    best = optimize.minimize(objective, np.zeros(x.shape[1] + 1))
    np.testing.assert_allclose(twin.plane(own, centroid, 5, push), best.x, atol=1e-4)


@pytest.mark.parametrize("bounds", [None, [(-1.5, 0.8)] * 3 + [(0.3, 2)] * 3])
@pytest.mark.parametrize("iterations", [3, 12, 500])
def test_the_minimiser_takes_the_steps_of_scipys(bounds, iterations):
    def loss(x):
        return optimize.rosen(x), optimize.rosen_der(x)

    start = np.array([-1.2, 0.5, 0.1, 1.5, 0.7, 0.4])
    options = {"maxiter": iterations}
    theirs = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    np.testing.assert_allclose(minimise(loss, start, bounds, iterations), theirs.x, atol=1e-4)


def test_clusters_are_those_of_scipys_ward():
    points = np.random.default_rng(0).normal(size=(200, 4))
    points[150:] = points[:50]
    assert (cluster(points, 2.5) + 1).tolist() == fcluster(ward(points), 80, "maxclust").tolist()


def test_plain_softmax_is_scikit_learns_logistic_regression():
    ppm, labels = simulated(30, scatter=0.8)
    cases, x = cases_of(ppm, labels), inputs.features(ppm)
    x = x[:, inputs.columns("blend", x.shape[1])]
    rows = np.c_[(x - x.mean(axis=0)) / neighbours.spread_of(x), np.ones(len(x))]
    peer = LogisticRegression(alpha=2 * 0.01 * len(x), fit_intercept=False, tol=1e-8, max_iter=1000)
    theirs = peer.fit(rows, cases.classes.argmax(axis=1)).predict_proba(rows)
    np.testing.assert_allclose(softmax(scores_of(machines.fit_softmax(cases, 0.01), ppm)), theirs, atol=3e-3)


def test_the_cost_sensitive_loss_has_the_right_gradient_and_favours_the_rare_class():
    random = np.random.default_rng(0)
    scores, costs, classes = random.normal(size=(4, 3)), random.random(4), np.vstack([np.eye(3), [0, 1, 1]])
    numeric = slopes(lambda s: machines.blended_loss(s, classes, costs, 0.1)[0], scores)
    np.testing.assert_allclose(machines.blended_loss(scores, classes, costs, 0.1)[1], numeric, atol=1e-8)
    cases = cases_of(*simulated([20, 8, 200, 20, 20, 20], scatter=0.8))
    rare, _ = simulated([0, 200, 0, 0, 0, 0], seed=1, scatter=0.8)
    plain, costly = (scores_of(METHODS[name].fit(cases), rare) for name in ("softmax", "cost-sensitive"))
    assert np.mean(costly.argmax(axis=1) == 1) > np.mean(plain.argmax(axis=1) == 1) + 0.15


def test_fusion_trusts_recall_and_decides_by_precision():
    cases = cases_of(np.arange(40.0).reshape(8, 5), list("aaaabbcc"))
    first, second = np.eye(3)[[0, 0, 0, 0, 0, 1, 2, 2]], np.eye(3)[[0, 1, 1, 0, 1, 1, 2, 0]]
    fusion = fit_fusion([], [first, second], cases)
    assert (fusion.trusted, fusion.precision) == ([0, 1, 0], [0.8, 0.5, 1.0])
    # Both claim a label, and the more precise wins; only the second does; neither does, so the first decides.
    assert fusion.fuse([np.eye(3)[[0, 1, 1]], np.eye(3)[[1, 1, 2]]]).argmax(axis=1).tolist() == [0, 1, 1]
    swapped = fit_fusion([], [second, first], cases)
    assert swapped.fuse([np.eye(3)[[1]], np.eye(3)[[0]]]).argmax() == 0


def test_the_stored_gp_follows_the_exact_one():
    ppm, labels = simulated([0, 90, 90, 0, 0, 0], scatter=0.7)
    cases = cases_of(ppm, labels)
    x, y = machines._inputs(cases)[0], 2 * cases.classes[:, 0] - 1
    exact = 1 / (1 + np.exp(-gp.log_odds(gp.fit_prior(x, y, 12), x, y, x)))
    assert np.abs(np.exp(scores_of(machines.fit_gp(cases), ppm)[:, 0]) - exact).mean() < 0.02


@pytest.mark.parametrize("name", METHODS)
def test_each_method_learns_the_simulated_faults(name):
    new, labels = simulated(30, seed=1)
    guesses = scores_of(METHODS[name].fit(cases_of(*simulated(20))), new).argmax(axis=1)
    assert cases_of(new, labels).right(guesses).mean() > 0.85


def test_calibration_recovers_known_chances():
    random = np.random.default_rng(0)
    scores = 2 * random.normal(size=(4000, 4))
    truth = softmax(scores)
    labels = ["abcd"[random.choice(4, p=row)] for row in truth]
    cases = make_cases(random.random((4000, 5)), labels, [""] * 4000, [""] * 4000, known="abcd")
    calibration = calibrate(3 * scores, np.ones(4000), cases)
    chances = np.array([calibration.chances(row) for row in (3 * scores).tolist()])
    assert np.abs(chances - truth).mean() < 0.015
    assert 0.89 < ((chances >= calibration.least_candidate) * cases.classes).sum(axis=1).mean() < 0.93


def test_the_search_finds_a_narrow_top_in_few_trials():
    best, _ = maximise(lambda s: -((np.log(s["ridge"] / 0.02)) ** 2), {"ridge": (1e-4, 10)}, 9)
    assert best["ridge"] == pytest.approx(0.02, rel=0.5)


@pytest.mark.parametrize("split", ["source", "group"])
def test_no_fold_has_a_transformer_or_a_copied_row_on_both_sides(split):
    ppm, labels = simulated(20)
    ppm[100:] = ppm[:20]
    groups = [f"T{row % 37}" if row < 80 else "" for row in range(120)]
    parts = folds(make_cases(ppm, labels, ["abc"[row % 3] for row in range(120)], groups), split)
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(120))
    for train, test in parts:
        assert {groups[row] for row in train} & {groups[row] for row in test} <= {""}
        assert not {tuple(row) for row in ppm[train]} & {tuple(row) for row in ppm[test]}


@pytest.mark.parametrize("count", [900, 3000])
def test_no_cluster_is_small_enough_to_give_a_case_away(count):
    sizes = np.bincount(cluster(np.random.default_rng(0).standard_cauchy((count, 3)), 15))
    assert sizes.min() >= HIDING_CASES
    assert len(sizes) > count / 80
