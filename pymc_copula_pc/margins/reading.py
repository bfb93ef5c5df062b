"""From a PyMC ``.dist()`` to its `Margin`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pytensor.tensor.random.op import RandomVariable

from pymc_copula_pc.families.base import Check
from pymc_copula_pc.margins import categories, counts, laws
from pymc_copula_pc.margins.base import Margin
from pymc_copula_pc.margins.continuous import (
    Continuous,
    Extreme,
    Identity,
    Link,
    Log,
    Logit,
    LogLog,
)
from pymc_copula_pc.margins.custom import Custom
from pymc_copula_pc.margins.limits import Censored, Truncated
from pymc_copula_pc.margins.mixtures import Certain, Inflated, Mixture
from pymc_copula_pc.margins.parameters import (
    cumulative_logits,
    last_length,
    log_of,
    logit_of,
    plain,
    unstack,
)
from pymc_copula_pc.numerics import student
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.normal import LOG_ROOT_2PI
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_LOG_2 = float(np.log(2))
_GUMBEL = laws.Mirrored(laws.LogExponential())


def is_dist(x: Any) -> bool:
    """Whether x is a PyMC distribution, named or not."""
    op = getattr(getattr(x, "owner", None), "op", None)
    return isinstance(op, RandomVariable | SymbolicRandomVariable)


def read_margin(dist: Tensor) -> tuple[Margin, list[Check]]:
    """The margin, and what its parameters must satisfy.

    Raises ``NotImplementedError`` if the distribution has no CDF.
    """
    reader = _Reader()
    return reader.read(dist), reader.checks


def _continuous(
    law: laws.Law, link: Link, location: Any = 0.0, scale: Any = 1.0, edge: Tensor | None = None
) -> Continuous:
    return Continuous(law, link, as_float(location), as_float(scale), edge)


class _Reader:
    """Each method that is named after one of PyMC's operations takes its parameters."""

    def __init__(self) -> None:
        self.checks: list[Check] = []

    def read(self, dist: Tensor) -> Margin:
        node, op = dist.owner, dist.owner.op
        # By name, so that pymc-extras need not be installed.
        kind = type(op).__name__
        if kind == "TruncatedRV":
            base = op.base_rv_op.make_node(*node.inputs[:-2]).default_output()
            return Truncated(self.read(base), *self.limits(*node.inputs[-2:]))
        method: Callable[..., Margin] | None = getattr(self, kind, None)
        return Custom.of(dist) if method is None else method(*op.dist_params(node))

    def positive(self, x: Tensor, name: str) -> Tensor:
        x = plain(x)
        self.checks.append(Check(x > 0, x, f"{name} must be positive"))
        return x

    def log_positive(self, x: Tensor, name: str) -> Tensor:
        self.positive(x, name)
        return log_of(x)

    def probability(self, p: Tensor, name: str = "p") -> Tensor:
        value = plain(p)
        self.checks.append(Check((value >= 0) & (value <= 1), value, f"{name} must be in [0, 1]"))
        return p

    def simplex(self, p: Tensor, name: str) -> None:
        total = plain(self.probability(p, name)).sum(axis=-1)
        self.checks.append(Check(abs(total - 1) < 1e-5, total, f"{name} must sum to 1"))

    def limits(self, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
        lower, upper = plain(lower), plain(upper)
        gap = upper - lower
        self.checks.append(Check(lower <= upper, gap, "upper − lower must be 0 or more"))
        return lower, upper

    def shifted(self, law: laws.Law, link: Link, mu: Tensor, sigma: Tensor) -> Margin:
        return _continuous(law, link, plain(mu), self.positive(sigma, "the scale"))

    def NormalRV(self, mu: Tensor, sigma: Tensor) -> Margin:
        return self.shifted(laws.Normal(), Identity(), mu, sigma)

    def LogNormalRV(self, mu: Tensor, sigma: Tensor) -> Margin:
        return self.shifted(laws.Normal(), Log(), mu, sigma)

    def LogisticRV(self, mu: Tensor, s: Tensor) -> Margin:
        return self.shifted(laws.Logistic(), Identity(), mu, s)

    def LaplaceRV(self, mu: Tensor, b: Tensor) -> Margin:
        return self.shifted(laws.Laplace(), Identity(), mu, b)

    def GumbelRV(self, mu: Tensor, beta: Tensor) -> Margin:
        return self.shifted(_GUMBEL, Identity(), mu, beta)

    def StudentTRV(self, nu: Tensor, mu: Tensor, sigma: Tensor) -> Margin:
        return self.shifted(laws.Student(self.positive(nu, "nu")), Identity(), mu, sigma)

    def CauchyRV(self, alpha: Tensor, beta: Tensor) -> Margin:
        return self.StudentTRV(as_float(1.0), alpha, beta)

    def SkewNormalRV(self, mu: Tensor, sigma: Tensor, alpha: Tensor) -> Margin:
        return self.shifted(laws.SkewNormal(plain(alpha)), Identity(), mu, sigma)

    def GenExtremeRV(self, mu: Tensor, sigma: Tensor, xi: Tensor) -> Margin:
        xi = plain(xi)
        self.checks.append(Check(abs(xi) < 1, xi, "xi must be between −1 and 1"))
        return _continuous(_GUMBEL, Extreme(plain(mu), self.positive(sigma, "sigma"), xi))

    def ExponentialRV(self, scale: Tensor) -> Margin:
        log_scale = self.log_positive(scale, "the scale")
        return _continuous(laws.LogExponential(), Log(), log_scale, edge=-log_scale)

    def WeibullBetaRV(self, alpha: Tensor, beta: Tensor) -> Margin:
        location, scale = self.log_positive(beta, "beta"), 1 / self.positive(alpha, "alpha")
        return _continuous(laws.LogExponential(), Log(), location, scale)

    def ParetoRV(self, alpha: Tensor, m: Tensor) -> Margin:
        log_alpha, m = self.log_positive(alpha, "alpha"), self.positive(m, "m")
        return _continuous(laws.LogExponential(), LogLog(m), -log_alpha, edge=log_alpha - pt.log(m))

    def GammaRV(self, alpha: Tensor, scale: Tensor) -> Margin:
        law = laws.LogGamma(self.positive(alpha, "alpha"))
        return _continuous(law, Log(), self.log_positive(scale, "the scale"))

    def InvGammaRV(self, alpha: Tensor, beta: Tensor) -> Margin:
        law = laws.Mirrored(laws.LogGamma(self.positive(alpha, "alpha")))
        return _continuous(law, Log(), self.log_positive(beta, "beta"))

    def BetaRV(self, alpha: Tensor, beta: Tensor) -> Margin:
        law = laws.LogitBeta(self.positive(alpha, "alpha"), self.positive(beta, "beta"))
        return _continuous(law, Logit())

    def HalfNormalRV(self, _: Tensor, sigma: Tensor) -> Margin:
        log_sigma = self.log_positive(sigma, "sigma")
        edge = _LOG_2 - LOG_ROOT_2PI - log_sigma
        return _continuous(laws.LogGamma(as_float(0.5)), Log(), log_sigma + _LOG_2 / 2, 0.5, edge)

    def HalfStudentTRV(self, nu: Tensor, sigma: Tensor) -> Margin:
        nu = self.positive(nu, "nu")
        location = self.log_positive(sigma, "the scale") + pt.log(nu) / 2
        edge = _LOG_2 + student.log_constant(nu) - location
        return _continuous(laws.LogitBeta(as_float(0.5), nu / 2), Log(), location, 0.5, edge)

    def HalfCauchyRV(self, beta: Tensor) -> Margin:
        return self.HalfStudentTRV(as_float(1.0), beta)

    def BernoulliRV(self, p: Tensor) -> Margin:
        return categories.Bernoulli(logit_of(self.probability(p)))

    def BinomialRV(self, n: Tensor, p: Tensor) -> Margin:
        n = plain(n)
        self.checks.append(Check(n >= 0, n, "n must be 0 or more"))
        return counts.Binomial(n, logit_of(self.probability(p)))

    def PoissonRV(self, mu: Tensor) -> Margin:
        self.checks.append(Check(plain(mu) >= 0, plain(mu), "mu must be 0 or more"))
        return counts.Poisson(log_of(mu))

    def NegBinomialRV(self, n: Tensor, p: Tensor) -> Margin:
        logit = logit_of(self.probability(p, "p = alpha / (mu + alpha)"))
        return counts.NegativeBinomial(self.positive(n, "alpha"), logit)

    def CategoricalRV(self, p: Tensor) -> Margin:
        self.simplex(p, "the probabilities")
        logits = cumulative_logits(p)
        if logits is None:
            return categories.Categorical(last_length(p), plain(p))
        return categories.OrderedLogistic(last_length(logits) + 1, logits)

    def DiracDeltaRV(self, c: Tensor) -> Margin:
        return Certain(plain(c), not c.dtype.startswith("float"))

    def CensoredRV(self, dist: Tensor, lower: Tensor, upper: Tensor) -> Margin:
        return Censored(self.read(dist), *self.limits(lower, upper))

    def TruncatedNormalRV(self, mu: Tensor, sigma: Tensor, lower: Tensor, upper: Tensor) -> Margin:
        return Truncated(self.NormalRV(mu, sigma), *self.limits(lower, upper))

    def MixtureRV(self, weights: Tensor, *dists: Tensor) -> Margin:
        self.simplex(weights, "the weights")
        parts = [self.read(dist) for dist in dists]
        if len(parts) == 1:
            parts = [_component(parts[0], i) for i in range(last_length(weights))]
        kind = Inflated if _is_inflated(parts) else Mixture
        return kind(tuple(map(log_of, unstack(weights, len(parts)))), tuple(parts))

    _HurdleRV = MixtureRV


def _component(margin: Margin, i: int) -> Margin:
    """One component of a mixture whose components lie along the last batch axis."""

    def take(x: Tensor, core: int) -> Tensor:
        axis = x.ndim - core - 1
        return x if axis < 0 else pt.take(x, 0 if x.broadcastable[axis] else i, axis=axis)

    return margin.map_parameters(take)


def _is_inflated(parts: list[Margin]) -> bool:
    if len(parts) != 2 or not isinstance(parts[0], Certain):
        return False
    is_least = parts[0].value <= parts[1].support()[0]
    return is_constant(is_least) and bool(evaluate(is_least).all())
