"""The scalar priors: densities against mpmath, and draws against distribution functions."""

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import integrate, stats

import pymc_copula_pc as cp
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from tests.reference import FIVE_ROWS, KLS, assert_close, pc_log_pdf, sample, slope, tensor

ONE_PARAMETER = [family for family in cp.FAMILIES if family is not cp.StudentTCopula]
VALUES = {
    "Gaussian": [-1 + 1e-15, -0.9, -1e-3, 1e-12, 9e-4, 1.1e-3, 0.3, 0.999, 1 - 1e-12],
    "Frank": [-1e200, -800, -2.0, -1e-9, 1e-3, 1.4, 1.6, 2.1, 38, 1e6, 1e30],
    "Clayton": [1e-10, 1e-3, 0.5, 2, 50, 1e8, 1e60],
    "Gumbel": [1 + 1e-10, 1.001, 1.2, 2, 3.1, 63.3, 1e8],
}
PRIORS = {
    "intrinsic": cp.IntrinsicTheta.dist,
    "arcsine": cp.ArcsineCorrelation.dist,
    "correlation": cp.PCCorrelation.dist,
    "loose correlation": lambda **kw: cp.PCCorrelation.dist(0.1, **kw),
    "shifted correlation": lambda **kw: cp.PCCorrelation.dist(2.0, base=0.6, **kw),
    "equal correlations": lambda **kw: cp.PCPrior.dist(cp.GaussianCopula, 1.0, n=5, **kw),
    "loose Frank": lambda **kw: cp.PCPrior.dist(cp.FrankCopula, 0.1, **kw),
    **{c.__name__: lambda c=c, **kw: cp.PCPrior.dist(c, **kw) for c in ONE_PARAMETER[1:]},
}


@pytest.mark.parametrize(
    ("name", "theta", "compiled"),
    [(name, theta, False) for name in VALUES for theta in (None, 0.1, 5.0)]
    + [("Gaussian", None, True), ("Frank", None, True)],
)
def test_pc_density_and_gradient_match_mpmath(name, theta, compiled):
    family, x = getattr(cp, f"{name}Copula"), pt.dvector()
    logp = pm.logp(cp.PCPrior.dist(family, theta), x)
    function = (pytensor.function if compiled else Program)([x], [logp, pt.grad(logp.sum(), x)])
    theta0 = mp.mpf("0.549829" if name == "Frank" else "0.491525")
    sides = 1 if family.family.domain.one_sided else 2

    def exact(value):
        return pc_log_pdf(KLS[name], value, theta, theta0, sides)

    with mp.workdps(200):
        points = [mp.mpf(value) for value in VALUES[name]]
        want = [[exact(p) for p in points], [slope(exact, p, max(1, abs(p))) for p in points]]
    assert_close(function(np.array(VALUES[name])), want)


@pytest.mark.parametrize("base", [-0.95, 0.4])
def test_shrinking_toward_a_known_correlation_matches_mpmath(base):
    def kl(r, b=mp.mpf(base)):  # noqa: B008
        return (1 - r * b) / (1 - b * b) - 1 - mp.log((1 - r * r) / (1 - b * b)) / 2

    x, values = pt.dvector(), np.array([-1 + 1e-12, -0.5, 0, base + 1e-7, 0.9, 1 - 1e-12])
    logp = pm.logp(cp.PCCorrelation.dist(1.5, base=base), x)
    with mp.workdps(120):
        want = [pc_log_pdf(kl, mp.mpf(r), 1.5) for r in values]
        slopes = [slope(lambda r: pc_log_pdf(kl, r, 1.5), mp.mpf(r)) for r in values]
    assert_close(Program([x], [logp, pt.grad(logp.sum(), x)])(values), [want, slopes])


def test_reference_priors_match_their_formulas():
    rho, theta = np.array([-1 + 1e-15, -0.3, 0, 0.999]), np.array([1e-9, 0.4, 1e12])
    free = (1 - rho) * (1 + rho)
    assert_close(evaluate(pm.logp(cp.ArcsineCorrelation.dist(), rho)), -np.log(np.pi * free**0.5))
    jeffreys = np.log(np.sqrt(1 + rho**2) / free)
    assert_close(evaluate(pm.logp(cp.JeffreysCorrelation.dist(), rho)), jeffreys)
    fisk = stats.fisk(1, scale=0.491525)
    assert_close(evaluate(pm.logp(cp.IntrinsicTheta.dist(), theta)), fisk.logpdf(theta))


def test_integrating_theta_out_is_the_mixture_over_the_intrinsic_prior():
    log_theta = np.arange(-40, 15, 0.1)
    theta, rho = np.exp(log_theta)[:, None], np.array([0.001, -0.4, 0.99])
    joint = pm.logp(cp.PCCorrelation.dist(theta), rho) + pm.logp(cp.IntrinsicTheta.dist(), theta)
    mixture = 0.1 * (np.exp(evaluate(joint)) * theta).sum(axis=0)
    assert_close(evaluate(pm.logp(cp.PCCorrelation.dist(), rho)), np.log(mixture))


def unit(name):
    """The sampler's coordinate runs faster on a one-sided domain."""
    return 1 / 8 if name in ("ClaytonCopula", "GumbelCopula", "JoeCopula") else 1


@pytest.mark.parametrize("name", PRIORS)
class TestProperPriors:
    def test_density_integrates_to_one_where_the_sampler_moves(self, name):
        """That includes the mass at which the value itself rounds to a bound."""
        with pm.Model() as model:
            model.register_rv(PRIORS[name](shape=4001), "x")
        program = Program(model.value_vars, model.logp(sum=False))
        t = np.linspace(-1, 1, 4001)
        x, dx = unit(name) * np.array([400 * t**5, 2000 * t**4 * (t[1] - t[0])])
        assert (np.exp(program(x)[0]) * dx).sum() == pytest.approx(1, abs=1e-7)

    def test_density_cdf_and_quantiles_agree(self, name):
        prior, x = PRIORS[name](), pt.dvector()
        # Further out, a loose prior's quantiles are too near ±1 for a float to pin down.
        p = np.array([0.36, 0.46, 0.52, 0.64])
        q = evaluate(pm.icdf(prior, p))
        assert_close(np.exp(evaluate(pm.logcdf(prior, q))), p)
        density = Program([x], [pt.exp(pm.logp(prior, x))])
        masses = integrate.tanhsinh(
            lambda t: density(t.ravel())[0].reshape(t.shape), q[::2], q[1::2], rtol=1e-10
        )
        assert_close(masses.integral, [0.1, 0.12], 1e-8)

    def test_draws_are_inside_the_support_and_follow_the_cdf(self, name):
        draws = sample(PRIORS[name](size=100_000))
        assert np.isfinite(evaluate(pm.logp(PRIORS[name](), draws))).all()
        levels = np.quantile(draws, np.linspace(0.3, 0.7, 9))
        cdf = np.exp(evaluate(pm.logcdf(PRIORS[name](), levels)))
        assert_close(cdf, np.linspace(0.3, 0.7, 9), 0.006)


@pytest.mark.parametrize("theta", [None, 0.1])
@pytest.mark.parametrize("family", ONE_PARAMETER)
def test_every_prior_draw_gives_a_finite_likelihood(family, theta):
    draws = sample(cp.PCPrior.dist(family, theta, size=100_000))
    assert np.isfinite(evaluate(pm.logp(family.dist(draws[:, None]), FIVE_ROWS).sum(axis=1))).all()


@pytest.mark.parametrize("family", ONE_PARAMETER)
def test_distance_is_exponential_and_the_tail_statement_holds(family):
    copula = family.dist(sample(cp.PCPrior.dist(family, 2.0, size=4000)))
    distance = np.sqrt(2 * evaluate(cp.kl_divergence(copula)))
    assert stats.kstest(2 * distance, "expon").pvalue > 1e-3
    stated = family.dist(sample(cp.PCPrior.dist(family, tau=0.4, alpha=0.2, size=40_000)))
    assert (abs(evaluate(cp.kendall_tau(stated))) > 0.4).mean() == pytest.approx(0.2, abs=0.007)


@pytest.mark.parametrize("base", [0.0, 0.3])
def test_tail_statement_on_a_correlation_holds(base):
    cdf = np.exp(
        evaluate(pm.logcdf(cp.PCCorrelation.dist(u=0.6, alpha=0.05, base=base), [-0.6, 0.6]))
    )
    assert_close(cdf[0] + 1 - cdf[1], 0.05)


@pytest.mark.parametrize("name", [*PRIORS])
def test_transform_round_trips_with_its_jacobian(name):
    with pm.Model() as model:
        rv = model.register_rv(PRIORS[name](), "x")
    transform, inputs = model.rvs_to_transforms[rv], rv.owner.inputs
    x = tensor(unit(name) * np.array([-2.0, -0.01, 1e-3, 0.4, 3.0]))
    value = transform.backward(x, *inputs)
    assert_close(evaluate(transform.forward(value, *inputs)), evaluate(x))
    jacobian = pt.log(pt.grad(value.sum(), x))
    assert_close(evaluate(transform.log_jac_det(x, *inputs)), evaluate(jacobian))


def test_values_outside_the_support_have_no_density():
    for prior, values in (
        (cp.PCCorrelation.dist(), [-1, 1, 1.5]),
        (cp.PCPrior.dist(cp.GumbelCopula), [0.5, -1]),
        (cp.ArcsineCorrelation.dist(), [1.0, -2]),
    ):
        assert np.isneginf(evaluate(pm.logp(prior, values))).all()
    assert evaluate(pm.logcdf(cp.PCCorrelation.dist(), [-2, 0, 1])).tolist() == [
        -np.inf,
        np.log(0.5),
        0,
    ]


def test_null_model_prior():
    assert_close(cp.null_model_prior([0.01, 1, 5]), [0, 1 / (1 + np.e), 1 / (1 + np.exp(0.04))])
    with pytest.raises(TypeError, match="fixed theta"):
        cp.null_model_prior(cp.IntrinsicTheta.dist())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.PCCorrelation.dist(0), "theta must be positive"),
        (lambda: cp.PCCorrelation.dist([1, -2]), "got -2 at index 1"),
        (lambda: cp.PCCorrelation.dist(np.nan), "theta must be positive"),
        (lambda: cp.IntrinsicTheta.dist(-1), "theta0 must be positive"),
        (lambda: cp.PCCorrelation.dist(1, u=0.5, alpha=0.1), "not both"),
        (lambda: cp.PCCorrelation.dist(1, theta0=1), "cannot go with"),
        (lambda: cp.PCCorrelation.dist(u=0.5), "needs both"),
        (lambda: cp.PCCorrelation.dist(u=1.0, alpha=0.1), "u must be strictly between"),
        (lambda: cp.PCCorrelation.dist(u=0.5, alpha=1), "alpha must be strictly between"),
        (lambda: cp.PCCorrelation.dist(u=0.2, alpha=0.1, base=0.5), "larger than"),
        (lambda: cp.PCCorrelation.dist(base=1), "base must be in"),
        (lambda: cp.PCPrior.dist(cp.GumbelCopula, tau=-0.2, alpha=0.1), "tau must be strictly"),
        (lambda: cp.PCPrior.dist(cp.GaussianCopula, tau=0.5, alpha=0.6, n=5), "under 0.5"),
        (lambda: cp.PCPrior.dist("frank"), "must be a copula class"),
        (lambda: cp.PCCorrelation.dist("one"), "theta must be numbers"),
    ],
)
def test_bad_arguments_name_the_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
