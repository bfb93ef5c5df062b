"""The gamma, beta and Student tails, and their gradients, against mpmath."""

import mpmath as mp
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pymc_copula_pc.numerics import incomplete_beta, incomplete_gamma, student
from pymc_copula_pc.numerics.evaluate import Program


def with_gradients(function, arity):
    inputs = [pt.dvector() for _ in range(arity)]
    outputs = [y for tail in function(*inputs) for y in (tail, *pt.grad(tail.sum(), inputs))]
    return inputs, outputs


def run(program, *args):
    return np.ravel(program(*(np.array([arg], dtype=float) for arg in args)))


GAMMA = Program(*with_gradients(incomplete_gamma.log_tails, 2))
BETA = Program(*with_gradients(incomplete_beta.log_tails, 3))
STUDENT = Program(*with_gradients(student.log_tails, 2))
QUANTILE = Program(*with_gradients(lambda *args: [student.lower_quantile_angle(*args)], 2))


def reference(log_tails, *args):
    """Each tail followed by its central differences, at 60 digits."""
    with mp.workdps(60):
        args = [mp.mpf(arg) for arg in args]
        columns = [log_tails(*args)]
        for i, arg in enumerate(args):
            h = mp.mpf("1e-20") * (abs(arg) or 1)
            up, down = (log_tails(*args[:i], arg + step, *args[i + 1 :]) for step in (h, -h))
            columns.append([(a - b) / (2 * h) for a, b in zip(up, down, strict=True)])
        return np.array(columns, dtype=float).T.ravel()


def pair(tail, is_lower):
    logs = mp.log(tail), mp.log1p(-tail)
    return logs if is_lower else logs[::-1]


def exact_gamma(a, log_x):
    x = mp.exp(log_x)
    if x > 2 * a + 30:
        return pair(mp.gammainc(a, x, mp.inf, regularized=True), False)
    series = mp.hyp1f1(1, a + 1, x, maxterms=10**6)
    return pair(mp.exp(a * log_x - x - mp.loggamma(a + 1)) * series, True)


def exact_beta(a, b, logit):
    x, y = 1 / (1 + mp.exp(-logit)), 1 / (1 + mp.exp(logit))
    is_lower = x < 0.5 if min(x, y) * max(a, b) < 30 else x * b < y * a
    if not is_lower:
        a, b, x, y = b, a, y, x
    series = mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
    return pair(x**a * y**b / (a * mp.beta(a, b)) * series, is_lower)


def exact_student(x, nu):
    return pair(mp.exp(exact_beta(nu / 2, mp.mpf(0.5), mp.log(nu / x**2))[0]) / 2, x < 0)


GAMMA_CASES = [
    (2.3, 1.0), (2.0, 9.9), (1.0, 38.0), (3.0, 1e-200), (0.5, 1e5), (1e-3, 1.5), (1e-3, 2.5),
    (49.0, 78.5), (51.0, 50.5), (51.0, 51.5), (500.0, 3.0), (1e6, 0.9995e6), (1e6, 1.004e6),
]  # fmt: skip
BETA_CASES = [
    (2.0, 3.0, 0.1), (0.5, 0.5, -3.0), (2.5, 1.0, -900.0), (0.01, 4.0, 700.0), (1e-3, 7.0, -3.0),
    (3e3, 2e3, 0.41), (1e8, 4.0, 17.0), (1e8, 21.0, 18.0), (40.0, 0.3, 2.0),
]  # fmt: skip
STUDENT_CASES = [(-1e9, 5.0), (0.3, 5.0), (2.0, 0.2), (-1.7, 30.0), (40.0, 300.0), (1e100, 2.0)]


@pytest.mark.parametrize(("a", "x"), GAMMA_CASES)
def test_gamma_tails_and_gradients(a, x):
    expected = reference(exact_gamma, a, np.log(x))
    np.testing.assert_allclose(run(GAMMA, a, np.log(x)), expected, rtol=1e-9)


@pytest.mark.parametrize("case", BETA_CASES)
def test_beta_tails_and_gradients(case):
    np.testing.assert_allclose(run(BETA, *case), reference(exact_beta, *case), rtol=1e-9)


@pytest.mark.parametrize("case", STUDENT_CASES)
def test_student_tails_and_gradients(case):
    np.testing.assert_allclose(run(STUDENT, *case), reference(exact_student, *case), rtol=1e-9)


def test_student_is_smooth_at_its_median():
    slope, half = 2 * stats.t.pdf(0, 4), np.log(0.5)
    np.testing.assert_allclose(run(STUDENT, 0, 4), [half, slope, 0, half, -slope, 0], rtol=1e-13)
    np.testing.assert_allclose(run(QUANTILE, half, 4), [0, 1 / (2 * slope), 0], atol=1e-13)


@pytest.mark.parametrize("nu", [0.1, 1.0, 7.5, 1e12])
def test_student_density(nu):
    x = np.array([0.0, -0.4, 3.0, 1e9])
    (actual,) = Program([], [student.log_pdf(x, nu)])()
    np.testing.assert_allclose(actual, stats.t.logpdf(x, nu), rtol=1e-12)


AT_ANGLE = Program(*with_gradients(student.log_tails_at_angle, 2))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.one_of(st.floats(-8, 3), st.floats(3, 100)), st.floats(-2, 9))
def test_student_quantile_inverts_the_tail(depth, digits):
    log_p, nu = np.log(0.5) - 10**depth, 10**digits
    w, by_log_p, by_nu = run(QUANTILE, log_p, nu)
    back, slope_w, slope_nu = run(AT_ANGLE, w, nu)[:3]
    assert back == pytest.approx(log_p, rel=1e-13)
    assert by_log_p == pytest.approx(1 / slope_w, rel=1e-9)
    assert by_nu == pytest.approx(-slope_nu / slope_w, rel=1e-8, abs=1e-10 / nu)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "cases"),
    [
        (incomplete_gamma.log_tails, [(a, np.log(x)) for a, x in GAMMA_CASES]),
        (incomplete_beta.log_tails, BETA_CASES),
        (lambda *args: [student.lower_quantile_angle(*args)], [(-0.8, 4), (-9, 30), (-1e100, 0.5)]),
    ],
)
def test_compiled_code_agrees(function, cases):
    graph = with_gradients(function, len(cases[0]))
    args = np.array(cases, dtype=float).T.copy()
    np.testing.assert_allclose(pytensor.function(*graph)(*args), Program(*graph)(*args), rtol=1e-9)
