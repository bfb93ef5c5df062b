"""The mathematics of each copula, as PyTensor graphs. Knows nothing of PyMC."""
