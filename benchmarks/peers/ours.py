"""The jobs with this package. The priors are the peers', so that the posteriors are the same."""

import numpy as np
import pymc as pm

import pymc_copula_pc as cp
from benchmarks.peers.jobs import LIMIT


def empty(data):
    pm.Normal("x")


def gaussian(data):
    cp.GaussianCopula("u", rho=pm.Uniform("rho", -1, 1), observed=data["u"])


def frank(data):
    cp.FrankCopula("u", delta=pm.Normal("delta", 0, 10), observed=data["u"])


def student(data):
    rho, nu = pm.Uniform("rho", -1, 1), 2 + pm.Gamma("excess", 2, 0.1)
    cp.StudentTCopula("u", nu=nu, rho=rho, observed=data["u"])


def margins(data):
    copula = cp.GaussianCopula.dist(rho=pm.Uniform("rho", -1, 1))
    first = pm.Gamma.dist(pm.LogNormal("alpha", 0, 1), pm.LogNormal("rate", 0, 1))
    second = pm.LogNormal.dist(pm.Normal("mu", 0, 2), pm.LogNormal("sigma", 0, 1))
    cp.Joint("y", copula, [first, second], observed=data["y"])


def _lines(x):
    a, b = pm.Normal("a", 0, 2, shape=2), pm.Normal("b", 0, 2, shape=2)
    return a[0] + b[0] * x, a[1] + b[1] * x


def censored(data):
    copula = cp.GumbelCopula.dist(delta=1 + pm.Exponential("excess", 1))
    mu, sigma = _lines(data["x"]), pm.LogNormal("sigma", 0, 1, shape=2)
    first = pm.Censored.dist(pm.LogNormal.dist(mu[0], sigma[0]), lower=None, upper=LIMIT)
    cp.Joint("y", copula, [first, pm.LogNormal.dist(mu[1], sigma[1])], observed=data["y"])


def counts(data):
    copula = cp.FrankCopula.dist(delta=pm.Normal("delta", 0, 10))
    poissons = [pm.Poisson.dist(np.exp(eta)) for eta in _lines(data["x"])]
    cp.Joint("y", copula, poissons, observed=data["y"])


def ten(data):
    cp.GaussianCopula("u", chol=pm.LKJCorr("chol", n=10, eta=2), observed=data["u"])
