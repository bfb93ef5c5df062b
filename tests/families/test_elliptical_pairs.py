"""The Gaussian rectangle and Student's pair, against quadrature, mpmath and pyvinecopulib."""

from functools import cache

import mpmath as mp
import numpy as np
import pytensor.tensor as pt
import pytest
import pyvinecopulib as pv
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.student import Student
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.student_scores import angle_at_score
from pymc_copula_pc.numerics.tensors import as_float
from tests.families.elliptical_oracles import log_factor_box, log_normal_rectangle

EDGE = 1e50


def between(low, high):
    return Interval.between(Point.from_score(low), Point.from_score(high))


@cache
def box(student):
    """log P and its gradient, from rows of (x₁, x₂, y₁, y₂, ρ, ν) with ends as normal scores."""
    rows = pt.dmatrix()
    copula = Student(rows[:, 5], rows[:, 4]) if student else Gaussian(rows[:, 4])
    value = copula.log_box(between(rows[:, 0], rows[:, 1]), between(rows[:, 2], rows[:, 3]))
    program = Program([rows], [value, pt.grad(value.sum(), rows)])
    return lambda values: program(np.atleast_2d(np.array(values, dtype=float)))


def random_boxes(count, spreads, strengths):
    rng = np.random.default_rng(0)
    low = rng.normal(size=(2, count)) * rng.choice(spreads, (2, count))
    high, kind = low + 10 ** rng.uniform(-4, 1, (2, count)), rng.random((2, count))
    low, high = np.where(kind < 0.2, -EDGE, low), np.where(kind > 0.8, EDGE, high)
    rho = np.tanh(rng.normal(size=count) * rng.choice(strengths, count))
    return np.column_stack([low[0], high[0], low[1], high[1], rho, rng.uniform(2, 9, count)])


def test_gaussian_rectangles_have_relative_accuracy_everywhere():
    rows = random_boxes(250, [1, 1, 3, 15], [0.5, 2, 4])
    found, gradient = box(False)(rows)
    expected = [log_normal_rectangle(row[:2], row[2:4], row[4]) for row in rows]
    np.testing.assert_allclose(found, expected, atol=1e-9, rtol=1e-12)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("student", [False, True])
@settings(max_examples=10, derandomize=True, deadline=None)
@given(rho=st.floats(-1 + 1e-12, 1 - 1e-12), nu=st.floats(0.1, 1e6))
def test_a_quadrant_at_the_medians_has_sheppards_probability(student, rho, nu):
    (found,), _ = box(student)([-EDGE, 0, -EDGE, 0, rho, nu])
    assert found == pytest.approx(np.log(np.arccos(-rho) / (2 * np.pi)), abs=1e-9)


@pytest.mark.parametrize("student", [False, True])
def test_rectangle_gradients_match_finite_differences(student):
    rows = np.array(
        [
            [-0.3, 0.4, 0.1, 1.2, 0.5, 3],
            [-EDGE, 0.0, 0.5, EDGE, 0.0, 0.7],
            [7, 7.2, -9, -8, 0.9, 5],
            [30, EDGE, 28, 29, -0.4, 2],
            [-EDGE, EDGE, 1, 2, 0.3, 40],
        ]
    )
    steps = 1e-6 * np.eye(6)[:, None]
    above, below = (box(student)((rows + h).reshape(-1, 6))[0] for h in (steps, -steps))
    expected = (above - below).reshape(6, -1).T / 2e-6
    np.testing.assert_allclose(box(student)(rows)[1], expected, rtol=1e-5, atol=1e-5)


def test_student_rectangles_match_a_scale_mixture():
    rows = random_boxes(12, [1, 2], [0.5])
    ends = np.sign(rows[:, :4]) * np.minimum(stats.t.isf(special.ndtr(-abs(rows[:, :4])), 4), EDGE)
    ends = np.where(abs(rows[:, :4]) == EDGE, rows[:, :4], ends)
    rows[:, 5] = 4
    loadings = np.sqrt(abs(rows[:, 4:5])) * np.column_stack([np.ones(12), np.sign(rows[:, 4])])
    expected = [log_factor_box(x[::2], x[1::2], a, 4) for x, a in zip(ends, loadings, strict=True)]
    np.testing.assert_allclose(box(True)(rows)[0], expected, atol=1e-9)


@pytest.mark.parametrize(
    "row",
    [(-41, -40, 0.2, 0.5, 0.6), (-40.1, -40, 39.9, 40.2, 0.999), (-9, -8.9999, -3, -2.9999, -0.3)],
)
def test_student_rectangles_in_the_far_corners_match_mpmath(row):
    with mp.workdps(800):
        x1, x2, y1, y2 = (mp.sign(z) * mp.cot(mp.pi * mp.ncdf(-abs(z))) for z in row[:4])
        rho = mp.mpf(row[4])

        def corner(x, y):
            """At ν = 1 the distribution function is a solid angle, apart from the margins."""
            return mp.asin((rho + x * y) / mp.sqrt((1 + x * x) * (1 + y * y))) / (2 * mp.pi)

        expected = mp.log(corner(x2, y2) - corner(x1, y2) - corner(x2, y1) + corner(x1, y1))
    assert box(True)([*row, 1])[0] == pytest.approx(float(expected), abs=2e-9)


@pytest.mark.parametrize(("nu", "rho"), [(2.0, -0.9), (4.5, 0.0), (50.0, 0.7)])
def test_student_matches_pyvinecopulib(nu, rho):
    x = np.random.default_rng(1).random((40, 2))
    peer = pv.Bicop(family=pv.BicopFamily.student, parameters=np.array([[rho], [nu]]))
    copula, (u, v) = Student(as_float(nu), as_float(rho)), map(Point.from_uniform, x.T)
    graphs = [
        pt.exp(copula.log_pdf(u, v)),
        copula.conditional(v, u).u,
        pt.exp(copula.conditional_interval(Interval.above(v), u).log_width),
        copula.inverse_conditional(v, u).u,
    ]
    expected = [peer.pdf(x), peer.hfunc1(x), 1 - peer.hfunc1(x), peer.hinv1(x)]
    np.testing.assert_allclose(Program([], graphs)(), expected, rtol=1e-9, atol=1e-12)
    assert evaluate(copula.kendall_tau()) == pytest.approx(peer.tau)


def mp_tail(x, nu):
    """P(T > |x|)."""
    return mp.betainc(nu / 2, 0.5, 0, nu / (nu + x * x), regularized=True) / 2


def mp_log_t(form, nu, n):
    constant = mp.loggamma((nu + n) / 2) - mp.loggamma(nu / 2) - n * mp.log(nu * mp.pi) / 2
    return constant - (nu + n) / 2 * mp.log1p(form / nu)


@pytest.mark.parametrize(
    ("nu", "rho", "x", "y"),
    [
        (0.05, 0.5, "-1e500", "3e499"),
        (1.0, -0.999999, "1e300", "-1.001e300"),
        (3.0, 0.9, "-1e9", "0.3"),
        (4.0, 0.2, "0.5", "1e200"),
        (2.5, 0.2, "1e200", "-2"),
        (1e4, 0.5, "40", "39"),
    ],
)
def test_student_matches_mpmath_where_its_quantiles_overflow(nu, rho, x, y):
    def point(x, nu):
        tail = Point(*(as_float(float(mp.log(p))) for p in (mp_tail(x, nu), 1 - mp_tail(x, nu))))
        return tail if x < 0 else tail.flip()

    copula = Student(as_float(nu), as_float(rho))
    with mp.workdps(40):
        nu, rho, x, y = map(mp.mpf, (nu, rho, x, y))
        u, v = point(x, nu), point(y, nu)
        w = point((y - rho * x) / mp.sqrt((1 - rho**2) * (nu + x * x) / (nu + 1)), nu + 1)
        joint = mp_log_t(x * x + (y - rho * x) ** 2 / (1 - rho**2), nu, 2) - mp.log(1 - rho**2) / 2
        log_c = float(joint - mp_log_t(x * x, nu, 1) - mp_log_t(y * y, nu, 1))
    assert evaluate(copula.log_pdf(u, v)) == pytest.approx(log_c, abs=1e-9)
    assert evaluate(copula.conditional(v, u).logit) == pytest.approx(evaluate(w.logit), abs=1e-9)
    if abs(y / x) > 1e-3:
        back = copula.inverse_conditional(w, u).logit
        assert evaluate(back) == pytest.approx(evaluate(v.logit), abs=1e-9)


@pytest.mark.parametrize("nu", [0.4, 1.0, 1.7, 4.0, 1e7])
def test_interpolated_quantiles_are_those_of_the_root_search(nu):
    z, shared, each = as_float(np.linspace(-4.3, 5, 200)), pt.dscalar(), pt.dvector()
    quick, slow = angle_at_score(z, shared), angle_at_score(z, each)
    slopes = pt.grad((z * quick).sum(), shared), pt.grad((z * slow).sum(), each).sum()
    found = Program([shared, each], [quick, slow, *slopes])(np.float64(nu), np.full(200, nu))
    np.testing.assert_allclose(found[0], found[1], rtol=1e-12)
    assert found[2] == pytest.approx(found[3], rel=1e-10)


def test_student_becomes_gaussian():
    u, v = map(Point.from_uniform, np.random.default_rng(2).random((2, 20)))
    student, gaussian = Student(as_float(1e12), as_float(0.6)), Gaussian(as_float(0.6))
    for method in (lambda c: c.log_pdf(u, v), lambda c: c.log_cdf(u, v), lambda c: c.kl()):
        np.testing.assert_allclose(evaluate(method(student)), evaluate(method(gaussian)), atol=1e-9)


def test_student_closed_forms_match_the_generic_route():
    copula = Student(as_float(2.0), as_float(0.5))
    assert evaluate(copula.kl()) == pytest.approx(evaluate(Pair.kl(copula)), abs=1e-5)
    for corner in ((True, True), (True, False)):
        limit = evaluate(Pair.tail_dependence(copula, *corner))
        assert evaluate(copula.tail_dependence(*corner)) == pytest.approx(limit, abs=1e-6)
