"""The simulation study of "Copula modelling with penalized complexity priors"."""
