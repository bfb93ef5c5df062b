"""`Joint` beside the same likelihood written by hand in PyMC.

Run ``python -m benchmarks.joint``. It times the log density with its gradient, which is what a
sampler repeats, after checking that the two models agree on both.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import stats

import pymc_copula_pc as cp

SIZES = (1_000, 100_000)


def correlated_uniforms(rows: int) -> np.ndarray:
    z = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], rows)
    return stats.norm.cdf(z).T


def gamma_and_lognormal(rows: int, by_hand: bool) -> None:
    u, v = correlated_uniforms(rows)
    x, y = stats.gamma.ppf(u, 2.5), stats.lognorm.ppf(v, 1.0)
    shape, rate = pm.LogNormal("shape", initval=2.4), pm.LogNormal("rate", initval=1.0)
    mu, sigma = pm.Normal("mu"), pm.LogNormal("sigma", initval=1.0)
    rho = pm.Uniform("rho", -1, 1, initval=0.45)
    gamma, lognormal = pm.Gamma.dist(shape, rate), pm.LogNormal.dist(mu, sigma)
    if not by_hand:
        copula = cp.GaussianCopula.dist(rho=rho)
        cp.Joint("y", copula, [gamma, lognormal], observed=np.column_stack([x, y]))
        return
    a, b = pm.math.probit(pt.gammainc(shape, rate * x)), (np.log(y) - mu) / sigma
    quadratic = (rho**2 * (a**2 + b**2) - 2 * rho * a * b) / (1 - rho**2)
    copula = -(pt.log1p(-(rho**2)) + quadratic) / 2
    pm.Potential("y", copula + pm.logp(gamma, x) + pm.logp(lognormal, y))


def two_count_regressions(rows: int, by_hand: bool) -> None:
    x = np.linspace(-1, 1, rows)
    counts = stats.nbinom.ppf(correlated_uniforms(rows), 2, 2 / (2 + np.exp(1 + x / 2)))
    a = pm.Normal("a", shape=2, initval=[1, 1])
    b = pm.Normal("b", shape=2, initval=[0.4, 0.6])
    alpha = pm.LogNormal("alpha", shape=2, initval=[1.9, 2.1])
    delta = pm.Normal("delta", 0, 5, initval=3.0)
    means = [pt.exp(a[j] + b[j] * x) for j in range(2)]
    if not by_hand:
        margins = [pm.NegativeBinomial.dist(means[j], alpha[j]) for j in range(2)]
        cp.Joint("y", cp.FrankCopula.dist(delta=delta), margins, observed=counts.T)
        return
    ends = []
    for j, k in enumerate(counts):
        upper = pt.betainc(alpha[j], k + 1, alpha[j] / (alpha[j] + means[j]))
        lower = upper - pt.exp(pm.logp(pm.NegativeBinomial.dist(means[j], alpha[j]), k))
        ends.append((pt.expm1(-delta * lower), pt.expm1(-delta * upper)))
    corners = [[-pt.log1p(u * v / pt.expm1(-delta)) / delta for v in ends[1]] for u in ends[0]]
    pm.Potential("y", pt.log(corners[1][1] - corners[1][0] - corners[0][1] + corners[0][0]))


def gradient(job: Callable[[int, bool], None], rows: int, by_hand: bool) -> Callable[[], tuple]:
    with pm.Model() as model:
        job(rows, by_hand)
    function = model.logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    start = model.initial_point()
    return partial(function, np.concatenate([start[x.name].ravel() for x in model.value_vars]))


def seconds(call: Callable[[], tuple], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return float(np.median(times))


def peak_bytes(call: Callable[[], tuple]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    print("| Model | Rows | Joint, ms | By hand, ms | Speed-up | Joint's peak bytes a row |")
    print("| --- | --- | --- | --- | --- | --- |")
    for job in (gamma_and_lognormal, two_count_regressions):
        for rows in SIZES:
            calls = [gradient(job, rows, by_hand) for by_hand in (False, True)]
            for found, expected in zip(calls[0](), calls[1](), strict=True):
                np.testing.assert_allclose(found, expected, rtol=1e-4)
            ours, theirs = (seconds(call, max(7, 200_000 // rows)) for call in calls)
            title = job.__name__.replace("_", " ").capitalize()
            print(
                f"| {title} | {rows:,} | {1e3 * ours:.3g} | {1e3 * theirs:.3g} | "
                f"{theirs / ours:.1f} | {peak_bytes(calls[0]) / rows:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
