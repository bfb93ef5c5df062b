from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import pyvinecopulib as pv
from hypothesis import given, settings
from hypothesis import strategies as st
from pytensor.graph.traversal import ancestors
from scipy import stats

from pymc_copula_pc.distributions.copula import CopulaRV, copula_of
from pymc_copula_pc.distributions.elliptical import GaussianCopula, StudentTCopula
from pymc_copula_pc.distributions.joint import Joint
from pymc_copula_pc.distributions.one_parameter import ClaytonCopula, FrankCopula, GumbelCopula
from pymc_copula_pc.distributions.pair_priors import pc_pair_copulas
from pymc_copula_pc.distributions.vine import VineCopula
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.rotation import Rotated
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.structure.vine import VineStructure
from tests.structure.gaussian import (
    conditional_draws,
    conditional_law,
    entries_of,
    gaussian_log_ratio,
    gaussian_vine,
    logp,
    seeded,
)

FAMILY = pv.BicopFamily
RANGES = {
    FAMILY.indep: [],
    FAMILY.gaussian: [(-0.6, 0.6)],
    FAMILY.student: [(-0.6, 0.6), (3, 9)],
    FAMILY.frank: [(-4, 4)],
    FAMILY.clayton: [(0.2, 1.5)],
    FAMILY.gumbel: [(1.1, 1.8)],
    FAMILY.joe: [(1.1, 2)],
}


def random_vinecop(n, trees, seed):
    rng = np.random.default_rng(seed)

    def bicop():
        family = list(RANGES)[rng.integers(len(RANGES))]
        if family == FAMILY.indep:
            return pv.Bicop()
        values = np.array([[rng.uniform(*ends)] for ends in RANGES[family]])
        turns = family in (FAMILY.clayton, FAMILY.gumbel, FAMILY.joe)
        return pv.Bicop(family, rotation=90 * int(rng.integers(4)) * turns, parameters=values)

    structure = pv.RVineStructure.sample(n, seeds=[seed + 1])
    structure.truncate(trees)
    pairs = [[bicop() for _ in range(n - 1 - t)] for t in range(min(trees, n - 1))]
    return pv.Vinecop.from_structure(structure, pair_copulas=pairs)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(2, 7), st.integers(1, 6), st.integers(0, 999))
def test_the_density_is_that_of_pyvinecopulib(n, trees, seed):
    vinecop = random_vinecop(n, trees, seed)
    u = vinecop.sample(30, seeds=[1])
    ours = logp(VineCopula.from_pyvinecopulib(vinecop), u)
    np.testing.assert_allclose(ours, np.log(vinecop.pdf(u)), rtol=0, atol=1e-8)


def test_draws_are_independent_uniforms_under_the_transform_of_pyvinecopulib():
    vinecop = random_vinecop(6, 4, seed=3)
    w = vinecop.rosenblatt(seeded(VineCopula.from_pyvinecopulib(vinecop, size=4000)))
    assert stats.kstest(w, "uniform").pvalue.min() > 1e-3
    features = np.hstack([w, np.abs(w - 0.5)])
    assert np.abs(np.corrcoef(features.T) - np.eye(12)).max() < 4 / np.sqrt(4000)


def test_a_gaussian_vine_is_gaussian_far_into_the_tails():
    dist, corr = gaussian_vine(VineStructure.d_vine(range(4)), 0.6)
    z = np.array([[40.0, -39.0, 3.0, 12.0]])
    value = copula_of(dist).log_density(Point.from_score(pt.constant(z)))
    expected = stats.multivariate_normal(cov=corr).logpdf(z) - stats.norm.logpdf(z).sum()
    np.testing.assert_allclose(evaluate(value), expected, rtol=1e-12)


@dataclass(frozen=True, eq=False)
class Opaque(Pair):
    """A pair that is not exchangeable, and does not show that it is a rotation."""

    inner: Rotated

    def log_pdf(self, u, v):
        return self.inner.log_pdf(u, v)

    def conditional(self, v, given):
        return self.inner.conditional(v, given)

    def inverse_conditional(self, w, given):
        return self.inner.inverse_conditional(w, given)

    def transpose(self):
        return Opaque(self.inner.transpose())


def test_pairs_need_not_be_exchangeable():
    vine = VineStructure.d_vine(range(4))
    pairs = [[ClaytonCopula.dist(1 + e, rotation=90) for e in range(3 - t)] for t in range(3)]
    opaque = [[CopulaRV.of(Opaque(copula_of(pair)), "") for pair in tree] for tree in pairs]
    plain, other = (VineCopula.dist(vine, x, size=9) for x in (pairs, opaque))
    np.testing.assert_allclose(u := seeded(plain), seeded(other))
    np.testing.assert_allclose(logp(plain, u), logp(other, u))


def mixed_vine(delta, **kwargs):
    first = [GumbelCopula.dist(delta), FrankCopula.dist(-3.0), GumbelCopula.dist(1.5, rotation=90)]
    second = [ClaytonCopula.dist(0.5), GaussianCopula.dist(0.3)]
    return VineCopula.dist(VineStructure.d_vine(range(4)), [first, second], **kwargs)


@pytest.mark.parametrize("gaps", [False, True])
def test_parameters_may_vary_by_row(gaps):
    u = np.random.default_rng(0).random((3, 4))
    u[[0, 1], [0, 1]] = np.nan if gaps else 0.3
    deltas = np.array([1.2, 2.0, 3.0])
    expected = [logp(mixed_vine(delta), row) for delta, row in zip(deltas, u, strict=True)]
    np.testing.assert_allclose(logp(mixed_vine(deltas), u), expected)
    draws = seeded(mixed_vine([1.0, 50.0], size=(50, 2)))
    assert np.abs(draws[..., 0] - draws[..., 1]).max(axis=0).round().tolist() == [1, 0]


def test_the_gradient_with_gaps_is_that_of_the_value():
    u = np.random.default_rng(0).random((4, 4))
    u[[0, 1, 2, 2], [0, 1, 1, 2]] = np.nan
    delta = pt.dscalar()
    total = pm.logp(mixed_vine(delta), u).sum()
    program = Program([delta], [total, pt.grad(total, delta)])
    difference = (program(2 + 1e-6)[0] - program(2 - 1e-6)[0]) / 2e-6
    assert program(np.float64(2))[1] == pytest.approx(difference, rel=1e-6)


def test_the_graph_does_not_grow_with_the_edges_of_a_tree():
    def size(n):
        vine = VineStructure.c_vine(range(n), trees=2)
        with pm.Model() as model:
            pairs = pc_pair_copulas("pair", vine, FrankCopula)
            VineCopula("u", vine, pairs, observed=np.random.default_rng(0).random((5, n)))
        return len(list(ancestors([model.observedlogp])))

    assert size(12) == size(5)


GAP, LOW, MIDDLE, HIGH = None, (-np.inf, -0.5), (-0.2, 0.6), (1.0, np.inf)


@pytest.mark.parametrize(
    ("trees", "row", "error"),
    [
        (4, [GAP, GAP, 0.3, -1.0, GAP], 1e-12),
        (4, [GAP] * 5, 1e-12),
        (2, [GAP, 0.5, GAP, -1.0, 2.0], 1e-9),
        (2, [0.5, 1.2, HIGH, 0.2, 2.0], 1e-9),
        (4, [0.5, GAP, LOW, 0.2, 1.0], 1e-6),
        (2, [0.5, GAP, MIDDLE, HIGH, 1.0], 1e-3),
        (2, [LOW, MIDDLE, 0.4, MIDDLE, HIGH], 1e-3),
        (1, [LOW, GAP, 0.4, GAP, HIGH], 1e-6),
        (1, [GAP, MIDDLE, GAP, GAP, 1.0], 1e-6),
    ],
)
def test_gaps_and_intervals_are_integrated_out_within_the_stated_error(trees, row, error):
    dist, corr = gaussian_vine(VineStructure.d_vine(range(5), trees), 0.8)
    value = evaluate(copula_of(dist).log_ratio(entries_of(row)))
    assert value == pytest.approx(gaussian_log_ratio(corr, row), abs=error)


def test_counts_agree_with_sums_over_their_values():
    pairs = [GumbelCopula.dist(2.0), ClaytonCopula.dist(1.5, rotation=90), FrankCopula.dist(4.0)]
    copula = VineCopula.dist(VineStructure.d_vine(range(4)), [pairs])
    dist = Joint.dist(copula, [pm.Bernoulli.dist(p) for p in (0.3, 0.5, 0.6, 0.2)])
    table = np.exp(logp(dist, np.indices([2] * 4).reshape(4, -1).T)).reshape([2] * 4)
    assert table.sum() == pytest.approx(1, abs=1e-5)
    corner = np.exp(evaluate(pm.logcdf(pairs[1], [0.5, 0.4])))
    assert table[:, 0, 0].sum() == pytest.approx(corner, abs=1e-5)


def test_too_many_hidden_entries_are_refused_with_what_can_be_done():
    dist, _ = gaussian_vine(VineStructure.d_vine(range(13), 2), 0.5)
    u = np.full((2, 13), 0.3)
    u[1, 1:12] = np.nan
    with pytest.raises(ValueError, match=r"Row 1 has more than 10 .* a vine of one tree take any"):
        logp(dist, u)
    gap = pt.scalar(dtype="bool")
    ends, middle = Entry.of(Point.half()), Entry(is_point=~gap, is_missing=gap)
    program = Program([gap], [copula_of(dist).log_ratio([ends, *[middle] * 11, ends])])
    with pytest.raises(ValueError, match="A row has more than 10"):
        program(np.True_)


@pytest.mark.parametrize(("n", "trees"), [(3, 2), (6, 2), (6, 1)])
def test_probabilities_hold_under_strong_dependence(n, trees):
    first = [GumbelCopula.dist(tau=0.9)] * (n - 1)
    pairs = [first, [ClaytonCopula.dist(1.0)] * (n - 2)][:trees]
    structure = VineStructure.d_vine(range(n), trees)
    corners = np.array([[0.5] * n, [0.9] * n, np.linspace(0.3, 0.4, n)])
    u = seeded(VineCopula.dist(structure, pairs, size=100_000))
    shares = (u[:, None] < corners).all(axis=-1).mean(axis=0)
    found = np.exp(evaluate(pm.logcdf(VineCopula.dist(structure, pairs), corners)))
    np.testing.assert_allclose(found, shares, rtol=0.02)


@pytest.mark.parametrize(
    ("trees", "row"),
    [
        (4, [GAP, GAP, 1.5, GAP, GAP]),
        (2, [GAP, 1.0, GAP, -0.5, 0.3]),
        pytest.param(2, [0.2, GAP, GAP, -0.5, GAP], marks=pytest.mark.slow),
        (1, [1.5, GAP, GAP, GAP, -0.3]),
    ],
)
def test_missing_entries_are_drawn_given_the_rest(trees, row):
    dist, corr = gaussian_vine(VineStructure.d_vine(range(5), trees), 0.6)
    z = conditional_draws(dist, row, 1200)
    mean, cov = conditional_law(corr, row)
    white = np.linalg.solve(np.linalg.cholesky(cov), (z - mean).T)
    assert stats.kstest(white.T, "norm").pvalue.min() > 1e-3
    assert np.abs(np.cov(white) - np.eye(len(white))).max() < 0.14
    assert len(np.unique(z[:, -1])) == len(z)


def test_a_gap_is_drawn_given_an_interval():
    dist, corr = gaussian_vine(VineStructure.d_vine(range(3)), 0.6)
    z = conditional_draws(dist, [GAP, HIGH, GAP], 3000)
    expected = corr[0, 1] * stats.truncnorm(*HIGH).mean()
    assert z[:, 0].mean() == pytest.approx(expected, abs=0.06)


def test_one_call_puts_priors_on_an_imported_vine():
    vinecop = random_vinecop(6, 3, seed=1)
    u = vinecop.sample(10, seeds=[1])
    with pm.Model() as model:
        pairs = pc_pair_copulas("pair", vinecop)
        dist = VineCopula.dist(vinecop, pairs)
    values = {}
    for edge, bicop in VineStructure(vinecop).match(vinecop.pair_copulas, ""):
        for suffix, value in zip(["", "_nu"], bicop.parameters.ravel(), strict=False):
            name = f"pair_{bicop.family.name}"
            slot = model.coords[f"{name}_edge"].index(str(edge))
            assert slot == len(values.setdefault(name + suffix, []))
            values[name + suffix].append(value)
    assert {rv.name for rv in model.free_RVs} == {"pair_theta", *values}
    assert all(model["pair_theta"] in ancestors([model[n]]) for n in values if "_nu" not in n)
    density = copula_of(dist).log_density(Point.from_uniform(u))
    (ours,) = Program([model[name] for name in values], [density])(*map(np.array, values.values()))
    np.testing.assert_allclose(ours, np.log(vinecop.pdf(u)), rtol=0, atol=1e-8)


def test_a_family_that_we_lack_has_its_edge_named():
    pairs = [[pv.Bicop(), pv.Bicop(FAMILY.bb1)]]
    vinecop = pv.Vinecop.from_structure(pv.DVineStructure([1, 2, 3], 1), pair_copulas=pairs)
    with pytest.raises(ValueError, match=r"Edge \(b, c\) in tree 1.*\[0\]\[1\].* bb1 family"):
        VineCopula.from_pyvinecopulib(vinecop, variables="abc")


def test_pairs_that_do_not_fit_the_structure_are_named():
    vine, pair = VineStructure.d_vine("abc"), StudentTCopula.dist(4, 0.5)
    with pytest.raises(ValueError, match=r"lengths \[2, 1\], but got lengths \[1\]"):
        VineCopula.dist(vine, [[pair]])
    with pytest.raises(TypeError, match=r"For edge \(b, c\): Expected a copula"):
        VineCopula.dist(vine, [[pair, 0.5]])
    with pytest.raises(ValueError, match=r"edge \(a, b\) has 3 variables, and needs 2"):
        VineCopula.dist(vine, [[FrankCopula.dist(1, n=3), pair]])


@pytest.mark.slow
def test_the_compiled_density_and_gradient_are_those_of_the_graph():
    u = np.random.default_rng(0).random((4, 4))
    u[0, 0] = np.nan
    delta = pt.dscalar()
    rows = pm.logp(mixed_vine(delta), u)
    outputs = [rows, pt.grad(rows.sum(), delta)]
    expected = Program([delta], outputs)(np.float64(2))
    for found, value in zip(pytensor.function([delta], outputs)(2.0), expected, strict=True):
        np.testing.assert_allclose(found, value, rtol=1e-10)
    assert pm.draw(mixed_vine(pm.Uniform.dist(1, 2), size=3), 2).shape == (2, 3, 4)
