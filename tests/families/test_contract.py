"""What every registered family must satisfy, at every rotation."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
import pyvinecopulib as pv
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pymc_copula_pc as cp
from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from tests.reference import assert_close, point, sample, tensor

GRID = np.array([0.003, 0.1, 0.37, 0.5, 0.83, 0.99])
U, V = (x.ravel() for x in np.meshgrid(GRID, GRID))
families = pytest.mark.parametrize("family", cp.FAMILIES, ids=lambda family: family.__name__)
rotations = pytest.mark.parametrize("rotation", [0, 90, 180, 270])


def make(family, tau, rotation=0, **kwargs):
    """``tau`` is that of the copula before it is turned."""
    if family is cp.StudentTCopula:
        kwargs["nu"] = 4.5
    return family.dist(tau=-tau if rotation in (90, 270) else tau, rotation=rotation, **kwargs)


def difference(function, x, step=1e-6):
    return (function(x + step) - function(x - step)) / (2 * step)


@families
@rotations
class TestContract:
    def test_margins_are_uniform(self, family, rotation):
        copula = copula_of(make(family, 0.45, rotation))
        nodes = Point.from_logit(tensor(np.arange(-36, 36, 0.2)[:, None]))
        weights = 0.2 * evaluate(nodes.u * nodes.complement)
        for pair in ((nodes, point(GRID)), (point(GRID), nodes)):
            assert_close((np.exp(evaluate(copula.log_pdf(*pair))) * weights).sum(axis=0), 1)

    def test_cdf_conditional_and_density_are_derivatives(self, family, rotation):
        copula = copula_of(make(family, 0.45, rotation))
        inputs = pt.dvectors(2)
        u, v = map(Point.from_uniform, inputs)
        outputs = [
            pt.exp(copula.log_cdf(u, v)),
            copula.conditional(v, u).u,
            copula.transpose().conditional(u, v).u,
            pt.exp(copula.log_pdf(u, v)),
        ]
        program = Program(inputs, outputs)
        _, given_u, given_v, density = program(U, V)
        assert_close(difference(lambda x: program(x, V)[0], U), given_u, 1e-6)
        assert_close(difference(lambda x: program(U, x)[0], V), given_v, 1e-6)
        assert_close(difference(lambda x: program(U, x)[1], V), density, 1e-6)

    @pytest.mark.parametrize("tau", [0.0, 0.45, 0.97])
    def test_inverse_inverts_in_both_tails(self, family, rotation, tau):
        copula = copula_of(make(family, tau, rotation))
        logits = np.array([-35, -8, -0.4, 0, 2, 12, 35])
        u, w = Point.from_logit(tensor(logits[:, None])), Point.from_logit(tensor(logits))
        assert_close(
            evaluate(copula.conditional(copula.inverse_conditional(w, u), u).logit), logits, 1e-7
        )

    @pytest.mark.parametrize("tau", [0.3, 0.95])
    def test_draws_are_uniform_with_the_right_tau(self, family, rotation, tau):
        dist = make(family, tau, rotation, size=8000)
        u = sample(dist, seed=rotation)
        signed = -tau if rotation in (90, 270) else tau
        assert ((u > 0) & (u < 1)).all()
        assert stats.kstest(u, "uniform").pvalue.min() > 1e-3
        assert stats.kendalltau(*u.T).statistic == pytest.approx(signed, abs=0.03 * (1.1 - tau))
        assert_close(evaluate(cp.kendall_tau(dist)), signed)

    def test_gradients_match_finite_differences(self, family, rotation):
        tau = pt.dscalar()
        dist, rows = make(family, tau, rotation), np.column_stack([U, V])
        outputs = [pm.logp(dist, rows).sum(), pm.logcdf(dist, rows).sum()]
        outputs += [cp.kl_divergence(dist), cp.spearman_rho(dist), cp.tail_dependence(dist).sum()]
        values = Program([tau], outputs)
        slopes = Program([tau], [pt.grad(x, tau, disconnected_inputs="ignore") for x in outputs])
        assert_close(slopes(0.4), difference(lambda x: np.array(values(x)), 0.4, 1e-5), 1e-6)

    def test_agrees_with_pyvinecopulib(self, family, rotation):
        name = family.__name__.removesuffix("Copula").removesuffix("T").lower()
        rows = np.column_stack([U, V])
        for tau in (0.05, 0.5, 0.8):
            copula = copula_of(make(family, tau, rotation))
            values = np.array([[evaluate(x)] for x, _ in copula.parameters()][::-1])
            turn = rotation
            if name in ("gaussian", "student", "frank"):
                values[0] *= -1 if rotation in (90, 270) else 1
                turn = 0
            peer = pv.Bicop(family=getattr(pv.BicopFamily, name), rotation=turn, parameters=values)
            u, v = point(U), point(V)
            assert_close(np.exp(evaluate(copula.log_pdf(u, v))), peer.pdf(rows), 1e-8)
            assert_close(evaluate(copula.conditional(v, u).u), peer.hfunc1(rows), 1e-8)
            assert_close(evaluate(copula.transpose().conditional(u, v).u), peer.hfunc2(rows), 1e-8)
            # Its Student CDF interpolates between whole degrees of freedom.
            if name != "student":
                assert_close(np.exp(evaluate(copula.log_cdf(u, v))), peer.cdf(rows), 1e-8)


@families
@pytest.mark.parametrize("tau", [0.1, 0.7])
def test_closed_forms_match_the_generic_route(family, tau):
    copula = copula_of(make(family, tau))
    for method in ("kendall_tau", "spearman_rho", "kl"):
        closed, generic = getattr(copula, method)(), getattr(Pair, method)(copula)
        assert_close(evaluate(closed), evaluate(generic), 1e-6)
    u, w = point(U), point(V)
    generic = Pair.inverse_conditional(copula, w, u)
    assert_close(evaluate(copula.inverse_conditional(w, u).logit), evaluate(generic.logit))


@families
@rotations
def test_tail_dependence_is_the_limit_in_each_corner(family, rotation):
    dist = make(family, 0.6, rotation)
    copula, low = copula_of(dist), cp.Point.from_logit(tensor(-200.0))
    side = Interval.below(low)
    corners = [(side, side), (side.flip(), side.flip()), (side, side.flip()), (side.flip(), side)]
    limits = [np.exp(evaluate(copula.log_box(a, b) - low.log_cdf)) for a, b in corners]
    stated = [
        *evaluate(cp.tail_dependence(dist)),
        *evaluate(cp.tail_dependence(dist, opposite=True)),
    ]
    assert_close(stated, limits, 1e-8)


@families
def test_divergences_do_not_depend_on_the_margins(family):
    """Theorem 1 of the PC-prior paper, by integrating over the raw values of a Joint."""
    dist, step = make(family, 0.3), 0.05
    t = np.arange(-3.6, 3.6, step)
    x, dx = 2 * np.sinh(t), 2 * step * np.cosh(t)
    for margins, (y, dy) in (
        ([pm.Logistic.dist(0.0, 1.0), pm.Normal.dist(1.0, 4.0)], (x, dx)),
        ([pm.Normal.dist(0.0, 3.0), pm.LogNormal.dist(0.0, 2.0)], (np.exp(x), np.exp(x) * dx)),
    ):
        rows = np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1)
        joint, product = (
            evaluate(pm.logp(cp.Joint.dist(copula, margins), rows))
            for copula in (dist, cp.IndependenceCopula.dist())
        )
        area = np.outer(dx, dy)
        kl = (np.exp(joint) * (joint - product) * area).sum()
        hellinger = 4 * (1 - (np.exp((joint + product) / 2) * area).sum())
        assert_close(evaluate(cp.alpha_divergence(dist, [1.0, 0.5])), [kl, hellinger], 1e-4)


def test_alpha_divergence_has_its_limits_and_is_infinite_where_the_integral_is():
    near = evaluate(cp.alpha_divergence(cp.FrankCopula.dist(4.0), [0, 1e-6, 1, 1 - 1e-6]))
    assert_close(near[::2], near[1::2], 1e-5)
    assert np.isinf(evaluate(cp.alpha_divergence(cp.ClaytonCopula.dist(2.0), [2.0, -0.6]))).all()
    gaussian, alpha = copula_of(cp.GaussianCopula.dist(0.5)), tensor([-0.5, 0.3, 1.7, 2.5])
    generic = Pair.log_power_integral(gaussian, alpha)
    assert_close(evaluate(gaussian.log_power_integral(alpha)), evaluate(generic), 1e-7)


@families
def test_copulas_lie_between_independence_and_the_upper_bound(family):
    inputs = pt.dscalars(3)
    u, v = map(Point.from_logit, inputs[1:])
    outputs = [copula_of(make(family, inputs[0])).log_cdf(u, v), u.log_cdf, v.log_cdf]
    program = Program(inputs, outputs)
    # Student's has some negative dependence in two corners.
    slack = np.inf if family is cp.StudentTCopula else 1e-9

    @given(st.floats(0, 0.999), st.floats(-300, 300), st.floats(-300, 300))
    def check(tau, x, y):
        log_cdf, log_u, log_v = program(*map(np.float64, (tau, x, y)))
        assert log_u + log_v - slack <= log_cdf <= min(log_u, log_v) + 1e-9

    check()
