"""Gaussian and Student copulas of many variables, against SciPy and one-factor quadrature."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytensor.graph.traversal import ancestors
from scipy import stats

from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.gaussian_many import FactorGaussian, MatrixGaussian
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.student import Student
from pymc_copula_pc.families.student_many import ManyStudent
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.tensors import as_float
from tests.families.elliptical_oracles import log_factor_box, one_factor

LOADINGS = np.array([0.8, -0.6, 0.5, 0.7, -0.3, 0.4, 0.75, -0.5, 0.2, 0.6, 0.3])
laws = pytest.mark.parametrize("nu", [None, 4.0], ids=["gaussian", "student"])


def build(corr, nu):
    gaussian = MatrixGaussian(corr.shape[-1] if isinstance(corr, np.ndarray) else 4, as_float(corr))
    return gaussian if nu is None else ManyStudent(as_float(nu), gaussian)


def margin(nu):
    return stats.norm() if nu is None else stats.t(nu)


def scipy_log_density(u, corr, nu):
    x = margin(nu).ppf(u)
    joint = (
        stats.multivariate_normal(cov=corr) if nu is None else stats.multivariate_t(None, corr, nu)
    )
    return joint.logpdf(x) - margin(nu).logpdf(x).sum(axis=-1)


def entries(kinds, low, high):
    """``kinds`` has a string a row: p for a point at ``low``, i for an interval, - for a gap."""
    kinds = np.array([list(row) for row in kinds])

    def end(u):
        inner = Point.from_uniform(np.where((u == 0) | (u == 1), 0.5, u))
        return Point.where(u == 0, Point.zero(), Point.where(u == 1, Point.one(), inner))

    return [
        Entry(end(a), Interval.between(end(a), end(b)), *(pt.constant(kind == c) for c in "pi-"))
        for kind, a, b in zip(kinds.T, low.T, high.T, strict=True)
    ]


def reference_ratio(kind, low, high, nu):
    """Points are taken as intervals that are narrow enough to change nothing."""
    kind = np.array(list(kind))
    seen, narrow = kind != "-", kind == "p"
    if not seen.any():
        return 0.0
    low, high = np.where(narrow, low - 1e-6, low)[seen], np.where(narrow, low + 1e-6, high)[seen]
    ends = np.clip(margin(nu).ppf([low, high]), -1e50, 1e50)
    return log_factor_box(*ends, LOADINGS[: len(kind)][seen], nu) - np.log(high - low).sum()


def cells(rows, n):
    rng = np.random.default_rng(n)
    low = rng.uniform(0.02, 0.8, (rows, n))
    return low, np.minimum(low + rng.uniform(0.01, 0.6, (rows, n)), 1.0)


def stream(*shape):
    return Stream(pytensor.shared(np.random.default_rng(1)), shape)


@laws
@settings(max_examples=8, derandomize=True, deadline=None)
@given(n=st.integers(3, 30), seed=st.integers(0, 1000))
def test_density_matches_scipy(nu, n, seed):
    rng = np.random.default_rng(seed)
    corr, u = np.corrcoef(rng.normal(size=(n, 2 * n))), rng.random((5, n))
    found = evaluate(build(corr, nu).log_density(Point.from_uniform(u)))
    np.testing.assert_allclose(found, scipy_log_density(u, corr, nu), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("rho", [-0.2, 0.0, 1e-5, 0.7])
def test_the_three_forms_of_the_matrix_agree(rho):
    corr, points = rho + (1 - rho) * np.eye(5), Point.from_uniform(cells(9, 5)[0])
    chol = as_float(np.linalg.cholesky(corr))
    expected = scipy_log_density(cells(9, 5)[0], corr, None)
    for copula in (Gaussian.at(as_float(rho), 5), FactorGaussian(5, chol), build(corr, None)):
        mean = copula.mean_log_density(points, lambda x: x.mean(axis=0, keepdims=True))
        np.testing.assert_allclose(evaluate(copula.log_density(points)), expected, atol=1e-12)
        np.testing.assert_allclose(evaluate(mean), expected.mean(), atol=1e-12)
        assert evaluate(copula.kl()) == pytest.approx(-np.linalg.slogdet(corr)[1] / 2, abs=1e-14)


@laws
def test_gaps_and_up_to_two_intervals_are_exact(nu):
    kinds = ["pppp", "p-pp", "--p-", "----", "pipp", "-ip-", "ippi", "i--i", "---i", "pp--"]
    low, high = cells(len(kinds), 4)
    found = evaluate(build(one_factor(LOADINGS[:4]), nu).log_ratio(entries(kinds, low, high)))
    expected = [reference_ratio(*row, nu) for row in zip(kinds, low, high, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("kinds", "nu", "error"),
    [
        (["iiip", "-iii"], None, 1e-5),
        (["iiip", "-iii"], 4.0, 2e-4),
        (["iiiiiiiiiip", "ii-ppipp-ii"], None, 5e-3),
        (["iiiiiiiiiip", "ii-ppipp-ii"], 4.0, 2e-2),
    ],
)
def test_more_intervals_are_within_the_stated_error(kinds, nu, error):
    n = len(kinds[0])
    low, high = cells(2, n)
    low[:, 1] = 0.0
    found = evaluate(build(one_factor(LOADINGS[:n]), nu).log_ratio(entries(kinds, low, high)))
    expected = [reference_ratio(*row, nu) for row in zip(kinds, low, high, strict=True)]
    np.testing.assert_allclose(found, expected, atol=error)


def test_the_lattice_rule_keeps_its_relative_error_in_the_far_tails():
    z = np.array([30.0, -25.0, 12.0, 0.5])
    row = [Entry.of(Interval.above(Point.from_score(as_float(x)))) for x in z]
    expected = log_factor_box(z, np.full(4, 1e50), LOADINGS[:4]) - stats.norm.logsf(z).sum()
    found = evaluate(build(one_factor(LOADINGS[:4]), None).log_ratio(row))
    assert found == pytest.approx(expected, abs=1e-3)


def test_eleven_intervals_get_an_error_that_names_the_row():
    row = entries(["p" * 11, "i" * 11], *cells(2, 11))
    with pytest.raises(NotImplementedError, match=r"up to 10 .* row 1 has 11"):
        build(one_factor(LOADINGS), None).log_ratio(row)


@laws
def test_gradients_match_finite_differences(nu):
    kinds = ["pppp", "p-pp", "pipp", "ippi", "iipi"]
    low, high = cells(5, 4)
    low[-1, 0] = 0.0
    x = pt.dscalar()
    corr = np.eye(4) + x * (one_factor(LOADINGS[:4]) - np.eye(4))
    rows = build(corr, None if nu is None else nu + x).log_ratio(entries(kinds, low, high))
    program = Program([x], [rows.sum(), pt.grad(rows.sum(), x)])
    for at in (0.0, 0.8):
        below, here, above = (program(np.float64(at + h)) for h in (-1e-5, 0, 1e-5))
        assert here[1] == pytest.approx((above[0] - below[0]) / 2e-5, rel=1e-6)


@laws
def test_batched_matrices_give_what_each_gives_alone(nu):
    row = entries(["pppp", "p-pp", "pipp", "ippi", "iipi"], *cells(5, 4))
    matrices = np.array([one_factor(LOADINGS[i : i + 4]) for i in range(2)])
    nus = None if nu is None else np.array([[nu], [nu + 3]])
    together = evaluate(build(matrices[:, None], nus).log_ratio(row))
    alone = evaluate(build(matrices[1], nu and nu + 3).log_ratio(row))
    np.testing.assert_allclose(together[1], alone, atol=1e-10)


def test_the_graph_does_not_grow_with_the_number_of_patterns():
    def nodes(rows):
        kinds = np.random.default_rng(0).choice(["p", "-"], (rows, 6))
        kinds[:2] = [["p"] * 6, ["-"] * 6]
        graph = build(one_factor(LOADINGS[:6]), None).log_ratio(entries(kinds, *cells(rows, 6)))
        return len(list(ancestors([graph])))

    assert nodes(500) == nodes(5)


@laws
@pytest.mark.parametrize("equal", [False, True])
def test_draws_have_the_right_tau_and_divergence(nu, equal):
    copula = Gaussian.at(as_float(-0.25), 4) if equal else build(one_factor(LOADINGS[:4]), None)
    copula = copula if nu is None else ManyStudent(as_float(nu), copula)
    points = copula.draw(stream(8000))
    u, log_c = Program([], [points.u, copula.log_density(points)])()
    tau = np.broadcast_to(evaluate(copula.kendall_tau()), (4, 4))
    assert stats.kstest(u[:, 2], "uniform").pvalue > 1e-3
    assert stats.kendalltau(u[:, 0], u[:, 1])[0] == pytest.approx(tau[0, 1], abs=0.025)
    assert log_c.mean() == pytest.approx(evaluate(copula.kl()), abs=4 * stats.sem(log_c))


@laws
@pytest.mark.parametrize("kind", ["pp--", "----", "ip--", "iii-"])
def test_conditional_draws_have_the_conditional_law(nu, kind):
    low, high = np.array([[0.9, 0.01, 0.5, 0.0]]), np.array([[1.0, 0.2, 0.6, 0.7]])
    copula = build(one_factor(LOADINGS[:4]), nu)
    u = evaluate(copula.draw_missing(entries([kind], low, high), stream(3000, 1)).u)[:, 0, 3]
    with_last, without = (reference_ratio(kind[:3] + c, low[0], high[0], nu) for c in "i-")
    expected = 0.7 * np.exp(with_last - without)
    assert stats.binomtest(int((u < 0.7).sum()), len(u), expected).pvalue > 1e-3


def test_measures_of_the_matrix_are_those_of_its_pairs():
    corr = one_factor(LOADINGS[:3])
    many, pair = build(corr, 4.0), Student(as_float(4.0), as_float(corr[0, 1]))
    for measure in (lambda c: c.spearman_rho(), lambda c: c.tail_dependence(True, True)):
        matrix = evaluate(measure(many))
        assert matrix[1, 0] == pytest.approx(evaluate(measure(pair)), rel=1e-10)
        assert (np.diag(matrix) == 1).all()


@pytest.mark.parametrize("alpha", [0.5, 1.5, 4.0])
def test_an_independent_variable_adds_nothing_to_the_power_integral(alpha):
    many, pair = build(one_factor(np.array([0.8, 0.5, 0.0])), None), Gaussian(as_float(0.4))
    found, expected = (evaluate(c.log_power_integral(as_float(alpha))) for c in (many, pair))
    assert found == pytest.approx(expected, rel=1e-12)
