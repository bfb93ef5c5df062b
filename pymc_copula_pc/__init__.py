"""Bayesian copula modelling in PyMC, with penalised-complexity priors."""
