"""The likelihood and draws of `Joint`, evaluated without compiling."""

import itertools

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymc.logprob.utils import ParameterValueError
from pymc_extras.distributions import GenExtreme
from scipy import integrate, stats

import pymc_copula_pc as cp
from pymc_copula_pc.distributions.joint import Joint, support_transform
from pymc_copula_pc.numerics.evaluate import Program, evaluate

N = pm.Normal.dist


def logp(copula, margins, rows):
    return evaluate(pm.logp(Joint.dist(copula, margins), np.array(rows, dtype=float)))


def draw(dist, seed=0):
    return Program([dist.owner.inputs[0]], [dist])(np.random.default_rng(seed))[0]


# The margins as a function of a parameter that is 1, the row, and its log density.
HARD_CASES = [
    (lambda s: [N(0, s), N()], (9, -9), -163.6940360302),
    (lambda s: [N(0, s), N()], (40, 39), -1042.3607026968),
    (lambda s: [pm.Exponential.dist(s), pm.Exponential.dist(1)], (38, 1), -48.6422365707),
    (lambda s: [pm.StudentT.dist(5 * s), N()], (-1e9, 0.3), -156.7135405301),
    (lambda s: [pm.Poisson.dist(s), N()], (20, 0.3), -56.0040830129),
    (lambda s: [pm.Censored.dist(N(0, s), None, 40), N()], (40, 0.3), -1064.3939789037),
]


@pytest.mark.parametrize(("margins", "row", "expected"), HARD_CASES)
def test_far_tails_and_their_gradients(margins, row, expected):
    s, rho = pt.dscalars("s", "rho")
    value = pm.logp(Joint.dist(cp.GaussianCopula.dist(rho=rho), margins(s)), np.array(row, float))
    program = Program([s, rho], [value, *pt.grad(value, [s, rho])])
    at, h = np.array([1.0, 0.5]), 1e-6
    found, *slopes = program(*at)
    assert found == pytest.approx(expected, rel=1e-11)
    differences = [program(*(at + step))[0] - program(*(at - step))[0] for step in h * np.eye(2)]
    np.testing.assert_allclose(slopes, np.array(differences) / (2 * h), rtol=1e-7)


def test_opposite_tails_at_once():
    found = logp(cp.FrankCopula.dist(delta=-2.5), [N(-2, 1), N(-0.3, 0.1)], [2, -2])
    assert found == pytest.approx(-151.0334299359, rel=1e-11)


def test_a_gap_leaves_the_density_of_the_rest():
    margins = [pm.Gamma.dist(2, 3), pm.Poisson.dist(4)]
    found = logp(cp.GumbelCopula.dist(delta=3), margins, [[0.5, np.nan], [np.nan, 2], [np.nan] * 2])
    expected = [stats.gamma.logpdf(0.5, 2, scale=1 / 3), stats.poisson.logpmf(2, 4), 0]
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def frank_density(u, v, delta):
    a, b, c = np.expm1(-delta * np.array([u, v, 1.0]))
    return -delta * c * (a + 1) * (b + 1) / (c + a * b) ** 2


def test_every_kind_of_row_matches_quadrature():
    margins = [pm.Censored.dist(N(), -1, [2, 2, 0.5, 0.5, 2]), pm.HurdleGamma.dist(0.7, 2, 1)]
    rows = [[0.3, 1.5], [0.3, 0], [0.5, 1.5], [0.5, 0], [-1, 0]]
    u, v = stats.norm.cdf([0.3, 0.5, -1]), 0.3 + 0.7 * stats.gamma.cdf(1.5, 2)
    f, g = stats.norm.pdf(0.3), 0.7 * stats.gamma.pdf(1.5, 2)
    expected = [
        f * g * frank_density(u[0], v, 4),
        f * integrate.quad(frank_density, 0, 0.3, (u[0], 4))[0],
        g * integrate.quad(frank_density, u[1], 1, (v, 4))[0],
        integrate.dblquad(frank_density, u[1], 1, 0, 0.3, (4,))[0],
        integrate.dblquad(frank_density, 0, u[2], 0, 0.3, (4,))[0],
    ]
    found = logp(cp.FrankCopula.dist(delta=4), margins, rows)
    np.testing.assert_allclose(found, np.log(expected), rtol=1e-10)


def test_a_mass_lost_in_rounding_still_has_its_likelihood():
    sliver = pm.ZeroInflatedPoisson.dist(0.7, 50)
    mass, copula = np.log(0.7) + stats.poisson.logpmf(1, 50), cp.FrankCopula.dist(delta=4)
    beside_a_point = mass + stats.norm.logpdf(1) + np.log(frank_density(0.3, stats.norm.cdf(1), 4))
    assert logp(copula, [sliver, N()], [1, 1]) == pytest.approx(beside_a_point, rel=1e-10)
    beside_another = 2 * mass + np.log(frank_density(0.3, 0.3, 4))
    assert logp(copula, [sliver, sliver], [1, 1]) == pytest.approx(beside_another, rel=1e-9)


COUNTS = [
    (cp.FrankCopula.dist(delta=-6), pm.Poisson.dist(3), pm.NegativeBinomial.dist(2, 4)),
    (cp.GumbelCopula.dist(delta=2), pm.HurdlePoisson.dist(0.6, 2), pm.Binomial.dist(6, 0.4)),
    (cp.ClaytonCopula.dist(delta=2), pm.Bernoulli.dist(0.3), pm.OrderedLogistic.dist(0, [-1, 1])),
    (
        cp.GaussianCopula.dist(rho=0.6),
        pm.ZeroInflatedBinomial.dist(0.7, 5, 0.5),
        pm.Censored.dist(pm.Poisson.dist(2), None, 3),
    ),
]


@pytest.mark.parametrize(("copula", "first", "second"), COUNTS)
def test_counts_sum_to_one_and_draws_follow_them(copula, first, second):
    grid = list(itertools.product(range(45), repeat=2))
    mass = np.exp(logp(copula, [first, second], grid))
    assert mass.sum() == pytest.approx(1, abs=1e-11)
    rows = draw(Joint.dist(copula, [first, second], size=20_000)).astype(int)
    counts = np.bincount(rows @ [45, 1], minlength=len(grid))
    common = mass > 5e-4
    score = (counts[common] - 20_000 * mass[common]) ** 2 / (20_000 * mass[common])
    assert stats.chi2.sf(score.sum(), common.sum()) > 1e-3


def test_continuous_draws_have_zero_mean_score():
    params = pt.dscalars("delta", "shape", "xi")

    def dist(delta, shape, xi, **kwargs):
        margins = [pm.Censored.dist(pm.Gamma.dist(shape, 1), None, 3), GenExtreme.dist(0, 1, xi)]
        return Joint.dist(cp.GumbelCopula.dist(delta=delta), margins, **kwargs)

    true = np.array([2.0, 1.7, 0.1])
    program = Program(params, [pm.logp(dist(*params), draw(dist(*true, size=20_000)))])
    for step in 1e-6 * np.eye(3):
        score = program(*(true + step))[0] - program(*(true - step))[0]
        assert stats.ttest_1samp(score, 0).pvalue > 1e-3


def test_independence_gives_the_sum_of_the_margins():
    margins = [
        pm.Exponential.dist(0.3),
        pm.ZeroInflatedNegativeBinomial.dist(0.6, 3.1, 2.2),
        pm.Truncated.dist(pm.Weibull.dist(1.3, 2.1), 0.5, None),
        pm.Uniform.dist(-1, 3),
    ]
    rows = np.array([[0.0, 0, 0.7, -0.5], [4.0, 7, 3.0, 2.0]])
    expected = sum(evaluate(pm.logp(margin, x)) for margin, x in zip(margins, rows.T, strict=True))
    np.testing.assert_allclose(logp(cp.IndependenceCopula.dist(n=4), margins, rows), expected)


def test_each_row_may_have_its_own_parameters():
    mu, delta, limit = np.array([[0.5, 1, 4], [1.5, 2, 3], [9, 1, 2]], dtype=float)
    rows = np.array([[0.2, 1], [1, 0], [np.nan, 3]])

    def at(i):
        margins = [pm.Censored.dist(N(mu[i]), None, limit[i]), pm.Poisson.dist(mu[i])]
        return logp(cp.GumbelCopula.dist(delta=delta[i]), margins, rows[i])

    np.testing.assert_allclose(at(slice(None)), [at(i) for i in range(3)], rtol=1e-13)


def test_impossible_rows_have_no_density():
    margins = [GenExtreme.dist(0, 1, -0.5), pm.Pareto.dist(2, 1), pm.Poisson.dist(2)]
    rows = [[2.5, 2, 1], [0, 0.5, 1], [0, 2, 1.5], [0, 2, -1], [np.inf, 2, 1]]
    for pair in ([0, 1], [1, 2], [2, 0]):
        found = logp(
            cp.GumbelCopula.dist(delta=2), [margins[j] for j in pair], np.array(rows)[:, pair]
        )
        np.testing.assert_array_equal(found == -np.inf, np.isin([0, 1, 2, 2, 0], pair))


A, B = pt.dscalars("a", "b")
EXTREME = [
    Program(
        [A, B], [pm.logp(Joint.dist(copula, margins), np.array([[0.5, 3], [40, 0], [2, np.nan]]))]
    )
    for copula, margins in [
        (cp.GumbelCopula.dist(delta=1 + B), [pm.Gamma.dist(A, B), pm.NegativeBinomial.dist(B, A)]),
        (cp.GaussianCopula.dist(rho=0.9), [pm.Weibull.dist(A, B), pm.HurdlePoisson.dist(0.5, A)]),
    ]
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(-60, 60), st.floats(-60, 60))
def test_extreme_parameters_never_give_nan(log_a, log_b):
    for program in EXTREME:
        assert np.all(program(np.exp(log_a), np.exp(log_b))[0] < np.inf)


def test_a_bad_parameter_is_reported_when_the_graph_runs():
    dist = Joint.dist(cp.FrankCopula.dist(delta=1), [N(), N(0, A)])
    with pytest.raises(ParameterValueError, match="column 1, the scale must be positive"):
        Program([A], [pm.logp(dist, [0.0, 0.0])])(np.float64(-1))
    with pytest.raises(ValueError, match="column 1, the scale must be positive"):
        Program([A], [dist])(np.float64(-1))


@pytest.mark.parametrize(
    ("first", "kwargs", "shape"),
    [
        (N(), {}, (2,)),
        (N(np.zeros(3)), {}, (3, 2)),
        (N(shape=4), {}, (4, 2)),
        (N(np.zeros(3)), {"shape": (5, 3, 2)}, (5, 3, 2)),
        (pm.NormalMixture.dist([0.5, 0.5], np.zeros((3, 2))), {}, (3, 2)),
    ],
)
def test_shapes(first, kwargs, shape):
    dist = Joint.dist(cp.FrankCopula.dist(delta=1), [first, pm.Exponential.dist(1)], **kwargs)
    rows = draw(dist)
    assert rows.shape == shape
    assert np.unique(rows).size == rows.size
    assert evaluate(pm.logp(dist, rows)).shape == shape[:-1]


def test_the_support_point_holds_the_medians():
    dist = Joint.dist(
        cp.FrankCopula.dist(delta=1), [pm.Gamma.dist(3, 1), pm.Poisson.dist(4)], size=2
    )
    found = evaluate(pm.distributions.distribution.support_point(dist))
    np.testing.assert_allclose(found, [[stats.gamma.median(3), 4]] * 2)


def test_an_unobserved_variable_moves_on_the_real_line():
    below = pm.Truncated.dist(N(), None, 2)
    dist = Joint.dist(
        cp.IndependenceCopula.dist(n=4), [N(), pm.Pareto.dist(2, 3), pm.Beta.dist(2, 2), below]
    )
    transform, inputs, y = support_transform(dist.owner.op, dist), dist.owner.inputs, pt.dvector()
    x = transform.backward(y, *inputs)
    outputs = [
        x,
        transform.forward(x, *inputs),
        transform.log_jac_det(y, *inputs),
        pt.grad(x.sum(), y),
    ]
    at = np.array([-0.3, 1.0, 0.5, 2.0])
    value, back, log_det, slopes = Program([y], outputs)(at)
    np.testing.assert_allclose(value, [-0.3, 3 + np.e, 1 / (1 + np.exp(-0.5)), 2 - np.exp(-2)])
    np.testing.assert_allclose(back, at)
    assert log_det == pytest.approx(np.log(slopes).sum())


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["FAST_RUN", "JAX"])
def test_far_tails_survive_compilation(mode):
    if mode == "JAX":
        pytest.importorskip("jax")
    margins = [pm.Censored.dist(pm.Gamma.dist(A, B), None, 900), pm.NegativeBinomial.dist(B, A)]
    rows = np.array([[1e-40, np.nan], [800, 0], [900, 700], [0.5, 2], [np.nan, 3]])
    value = pm.logp(Joint.dist(cp.FrankCopula.dist(delta=-2.5), margins), rows)
    graph = [A, B], [value, *pt.grad(value.sum(), [A, B])]
    at = np.float64(2.5), np.float64(1.1)
    for found, expected in zip(
        pm.compile(*graph, mode=mode)(*at), Program(*graph)(*at), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-10)
