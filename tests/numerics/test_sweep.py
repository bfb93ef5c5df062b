"""Sweeps, which stand in for elementwise formulas on Numba, give what NumPy and mpmath give."""

import pickle

import mpmath as mp
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from pymc_copula_pc.numerics.evaluate import Program
from pymc_copula_pc.numerics.kernels import fuse, iterate

RNG = np.random.default_rng(0)
SIZES = np.concatenate([10 ** RNG.uniform(-300, 300, 200), 10 ** RNG.uniform(-3, 2.8, 500)])
EDGES = [0.0, 5e-324, 1e-310, 1.0, 26.5, 709.7, 720.0, 745.0, 1.7e308, np.inf, np.nan]
X = np.concatenate([SIZES, -SIZES, EDGES, np.negative(EDGES), 1 + RNG.normal(0, 1e-9, 20)])
FUNCTIONS = {
    pt.exp: np.exp,
    pt.expm1: np.expm1,
    pt.log: np.log,
    pt.log1p: np.log1p,
    pt.sqrt: np.sqrt,
    pt.sinh: np.sinh,
    pt.cosh: np.cosh,
    pt.tanh: np.tanh,
    pt.arcsinh: np.arcsinh,
    pt.sign: np.sign,
    pt.floor: np.floor,
    pt.sigmoid: special.expit,
    pt.softplus: lambda x: np.logaddexp(0, x),
    pt.log1mexp: np.vectorize(lambda x: float(log1mexp(mp.mpf(x)))),
    pt.erfc: np.vectorize(lambda x: float(mp.erfc(np.clip(x, -50, 50)))),
}


def log1mexp(x):
    return np.nan if not x <= 0 else mp.log1p(-mp.exp(x)) if x < -1 else mp.log(-mp.expm1(x))


def same(x):
    return x + 0.0


def swept(inputs, outputs):
    function = pytensor.function(inputs, outputs, mode="NUMBA", on_unused_input="ignore")
    assert "Sweep" in {str(node.op) for node in function.maker.fgraph.apply_nodes}
    return function


def test_elementary_functions_are_within_a_few_roundings_everywhere():
    x = pt.dvector()
    found = swept([x], [fuse(function, x) for function in FUNCTIONS])(X)
    with np.errstate(all="ignore"):
        for values, (function, exact) in zip(found, FUNCTIONS.items(), strict=True):
            np.testing.assert_allclose(values, exact(X), 5e-15, 1e-308, err_msg=str(function))


def test_comparisons_treat_nan_as_numpy_does():
    x, y = pt.dcol(), pt.drow()
    a = fuse(same, x)
    outputs = [a < y, a >= y, pt.neq(a, y), pt.isinf(a + y), pt.isnan(a - y) | ~(a > y)]
    outputs += [pt.maximum(a, y), pt.minimum(a, y), pt.clip(a, y, 2.0), pt.switch(a, y, 3.0)]
    outputs.append(fuse(lambda a, y: pt.switch(a > 0, a, 0.0) * y, a, y))
    edges = np.array([-np.inf, -1, 0, 1, np.inf, np.nan])
    found = swept([x, y], outputs)(edges[:, None], edges[None])
    expected = Program([x, y], outputs)(edges[:, None], edges[None])
    for i in (0, 1, 2, 3, 4, 5, 6, 8, 9):
        np.testing.assert_array_equal(found[i], expected[i], strict=True)
    np.testing.assert_array_equal(found[7][:, :4], expected[7][:, :4])


@pytest.fixture(scope="module")
def broadcasting():
    a, b = pt.dtensor3(), pt.tensor(dtype="int64", shape=(None, 1, None))
    mask, scales = pt.vector(dtype="bool"), pt.dvector()
    value = pt.switch(mask, fuse(same, a) * b, scales[1] - a)
    return swept([a, b, mask, scales], [value, value > 0, (value**2).sum()])


@given(st.tuples(st.integers(0, 4), st.integers(0, 70), st.integers(1, 150)), st.booleans())
def test_any_shape_and_layout_broadcasts(broadcasting, shape, reverse):
    rng = np.random.default_rng(1)
    a = rng.normal(size=shape[::-1]).T if reverse else rng.normal(size=shape)
    b, mask = rng.integers(-5, 5, (shape[0], 1, shape[2])), rng.random(2 * shape[2])[::-2] < 0.5
    value, positive, total = broadcasting(a, b, mask, np.arange(6.0)[::2])
    expected = np.where(mask, a * b, 2 - a)
    np.testing.assert_array_equal(value, expected, strict=True)
    np.testing.assert_array_equal(positive, expected > 0)
    np.testing.assert_allclose(total, (expected**2).sum(), rtol=1e-12)


@pytest.mark.parametrize(("columns", "scales"), [(1, 2), (5, 2), (4, 1)])
def test_arrays_that_do_not_fit_are_refused(broadcasting, columns, scales):
    a, b = np.ones((2, 3, 4)), np.ones((2, 1, 4), dtype=int)
    with pytest.raises(ValueError, match="differ in length"):
        broadcasting(a, b, np.ones(columns, dtype=bool), np.ones(scales))


def collatz(n, count):
    return [pt.switch(pt.eq(n, 2 * pt.floor(n / 2)), n / 2, 3 * n + 1), count + 1, pt.eq(n, 2)]


def add_lengths(n, previous, total, cap):
    """A loop within a loop, with one state handed to another."""
    _, count = iterate(collatz, [n, 0], [], pt.switch(n > 1, cap, 0.0))
    return [n - 1, n, total + count, n <= 1]


def test_each_element_loops_for_as_long_as_it_needs():
    def length(n):
        return 0 if n == 1 else 1 + length(3 * n + 1 if n % 2 else n // 2)

    n, limit, cap = pt.dvector(), pt.dvector(), pt.dscalar()
    function = swept([n, limit, cap], iterate(add_lengths, [n, -1, 0], [cap], limit)[1:])
    starts, limits = RNG.integers(1, 40, 300), RNG.integers(0, 30, 300)
    previous, total = pickle.loads(pickle.dumps(function))(starts, limits, 25.0)
    for i, (start, steps) in enumerate(zip(starts, limits, strict=True)):
        visited = range(start, max(start - steps, 0), -1)
        assert total[i] == sum(min(length(k), 25) for k in visited)
        assert previous[i] == (visited[-1] if visited else -1)


def test_a_sum_that_feeds_the_same_rows_is_finished_first():
    x = pt.dvector()
    y = fuse(pt.exp, x)
    values = RNG.normal(size=500)
    np.testing.assert_allclose(swept([x], y / y.sum())(values), special.softmax(values), 1e-14)


def test_a_graph_that_does_not_use_the_package_is_left_alone():
    x = pt.dvector()
    function = pytensor.function([x], pt.exp(x + 1) * x, mode="NUMBA")
    assert "Sweep" not in {str(node.op) for node in function.maker.fgraph.apply_nodes}


def sweep_code(function):
    return "".join(x.op.code for x in function.maker.fgraph.apply_nodes if str(x.op) == "Sweep")


def test_other_numbers_give_the_same_code():
    x = pt.dvector()
    first, second = (swept([x], fuse(pt.exp, x) * scale) for scale in (1.7, 2.9))
    assert sweep_code(first) == sweep_code(second)
    np.testing.assert_allclose(second([0, 1]), 2.9 * np.exp([0, 1]), rtol=1e-15)


def count_up(n, end):
    return [n + 1, n + 1 >= end]


def test_a_loop_in_a_branch_leaves_the_other_rows_alone():
    x = pt.dvector()
    (steps,) = iterate(count_up, [0], [x], 1e18)
    function = swept([x], pt.switch(x < 100, steps, -1.0))
    np.testing.assert_array_equal(function([2.5, np.inf, 7, np.nan]), [3, -1, 7, -1])


def random_formula(rng, values):
    """Nested switches that share conditions and terms, as a density and its gradient do."""
    conditions = [values[0] > 0]
    for _ in range(40):
        a, b = (values[-1 - min(rng.geometric(0.25) - 1, len(values) - 1)] for _ in range(2))
        conditions.append(a < rng.uniform(-1, 1))
        c = conditions[rng.integers(1 + len(conditions) // 3)]
        choices = [a + b, a * b, a - b, a / (1 + b * b), pt.exp(-abs(a)), pt.log1p(b * b)]
        choices += [pt.switch(c, a, b), pt.switch(~c, a, b), pt.switch(c, a, 0.0)]
        choices += [iterate(count_up, [a], [pt.tanh(b)], 3)[0] * 0.25]
        values.append(choices[rng.integers(len(choices))])
    return values[-5:]


@pytest.mark.parametrize("seed", range(4))
def test_skipping_branches_changes_no_result(seed):
    rng, inputs = np.random.default_rng(seed), [pt.dvector(), pt.dscalar(), pt.dvector()]
    outputs = [x for _ in range(3) for x in random_formula(rng, [fuse(same, x) for x in inputs])]
    # Long runs of rows take one branch, and the rest are mixed.
    args = np.linspace(-2, 2, 333), 0.3, np.r_[np.linspace(2, -2, 200), rng.normal(size=133)]
    expected = Program(inputs, outputs)(*args)
    for found, exact in zip(swept(inputs, outputs)(*args), expected, strict=True):
        np.testing.assert_allclose(found, exact, rtol=1e-11, atol=1e-13)


def test_transposed_and_expanded_arrays_are_read_in_place():
    a, b = pt.dmatrix(), pt.dvector()
    function = swept([a, b], fuse(same, a.T) * b[:, None] + a.T)
    assert [str(node.op) for node in function.maker.fgraph.apply_nodes] == ["Sweep"]
    x, y = RNG.normal(size=(7, 45)), RNG.normal(size=45)
    np.testing.assert_allclose(function(x, y), x.T * y[:, None] + x.T, atol=1e-14)


def test_single_numbers_pass_between_sweeps_in_one_vector():
    x, scale = pt.dvector(), pt.dscalar()
    terms = [fuse(pt.exp, scale * k) * (fuse(same, x) ** k).sum() for k in (1, 2, 3)]
    function = swept([x, scale], pt.switch(scale > 0, terms[0], terms[1]) + terms[2])
    assert {node.nout for node in function.maker.fgraph.apply_nodes} == {1}
    assert function([1, 2], 0.5) == pytest.approx(3 * np.exp(0.5) + 9 * np.exp(1.5), rel=1e-14)


def test_jax_loops_over_many_rows_agree_with_numpy():
    pytest.importorskip("jax")
    x, ends = pt.dmatrix(), RNG.uniform(0, 9, (3, 700))
    function = pytensor.function([x], iterate(count_up, [0], [x], 6)[0], mode="JAX")
    np.testing.assert_array_equal(function(ends), np.minimum(np.ceil(ends), 6))
