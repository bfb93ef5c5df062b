import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import logsumexp

import pymc_copula_pc as cp
from pymc_copula_pc.numerics.evaluate import evaluate
from tests.reference import assert_close, sample


@pytest.mark.parametrize(
    ("truth", "rotation", "parameters"),
    [
        (cp.IndependenceCopula, 0, {}),
        (cp.GaussianCopula, 0, {"rho": -0.7}),
        (cp.StudentTCopula, 0, {"nu": 3, "rho": 0.4}),
        (cp.FrankCopula, 0, {"delta": -8}),
        (cp.ClaytonCopula, 90, {"delta": 1.0, "rotation": 90}),
        (cp.GumbelCopula, 180, {"delta": 2.0, "rotation": 180}),
        (cp.JoeCopula, 270, {"delta": 1.7, "rotation": 270}),
    ],
)
def test_the_true_family_comes_first(truth, rotation, parameters):
    table = cp.compare_copulas(sample(truth.dist(**parameters, size=3000)))
    assert tuple(table.loc[0, ["family", "rotation"]]) == (truth.__name__, rotation)
    assert table["probability"].is_monotonic_decreasing


def test_probabilities_follow_from_evidences_and_shared_weights():
    u = sample(cp.GumbelCopula.dist(1.4, size=25))
    table = cp.compare_copulas(np.vstack([u, [np.nan, 0.4]])).set_index(["family", "rotation"])
    assert len(table) == 16
    assert_close(table.groupby("family")["prior"].sum(), 1 / 7)
    odds = table["probability"] / table.loc[("IndependenceCopula", 0), "probability"]
    for family, rotation, share in [(cp.FrankCopula, 0, 1), (cp.JoeCopula, 90, 4)]:
        evidence = cp.exact_posterior(u, family, rotation=rotation).log_evidence
        assert_close(np.log(share * odds[family.__name__, rotation]), evidence, 1e-7)


@pytest.mark.parametrize("nu", [1.5, 40])
def test_student_evidence_matches_a_double_integral(nu):
    u = sample(cp.StudentTCopula.dist(nu, 0.7, size=80))
    nodes, weights = np.polynomial.legendre.leggauss(60)
    rho, d_rho = 0.55 + 0.43 * nodes, 0.43 * weights
    nus = np.exp(np.log(400) * (1 + nodes) / 2)
    law = stats.gamma(2, scale=10)
    log_weight = law.logpdf(nus) - law.logsf(1) + np.log(nus * weights * np.log(400) / 2)
    terms = []
    for df in nus:
        x = stats.t.ppf(u, df)
        joint = [stats.multivariate_t(shape=[[1, r], [r, 1]], df=df).logpdf(x).sum() for r in rho]
        terms.append(joint - stats.t.logpdf(x, df).sum())
    log_prior = evaluate(pm.logp(cp.PCCorrelation.dist(), rho)) + np.log(d_rho)
    expected = logsumexp(terms + log_prior + log_weight[:, None])
    table = cp.compare_copulas(u, [cp.StudentTCopula])
    assert table.loc[0, "log_evidence"] == pytest.approx(expected, abs=1e-4)
