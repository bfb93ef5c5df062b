"""Slow and plain versions of what the package computes quickly, and samples to try them on."""

from itertools import product

import numpy as np
from scipy.stats import entropy


def shares(column, bins):
    """Each row's share of each bin, from the ranks that it and its ties cover."""
    below = (column[None, :] < column[:, None]).mean(axis=1)[:, None]
    upto = (column[None, :] <= column[:, None]).mean(axis=1)[:, None]
    cuts = np.linspace(0, 1, bins + 1)
    return np.clip(np.minimum(upto, cuts[1:]) - np.maximum(below, cuts[:-1]), 0, 1) / (upto - below)


def cell_probabilities(x, bins):
    """The dense table of the sample-derived copula."""
    table = np.ones(len(x))
    for column in np.transpose(x):
        table = np.einsum("r...,rb->r...b", table, shares(column, bins))
    return table.mean(axis=0)


def information(x, bins):
    return x.shape[1] * np.log(bins) - entropy(cell_probabilities(x, bins).ravel())


def centres(bins, n):
    """The middle of every cell, in the order of a dense table."""
    return (np.array(list(product(range(bins), repeat=n))) + 0.5) / bins


def tied_sample(rows, columns, seed=0):
    """Dependent columns that are in turn continuous, counts and booleans."""
    x = np.random.default_rng(seed).normal(size=(rows, columns)).cumsum(axis=1)
    x[:, 1::3] = np.round(x[:, 1::3])
    x[:, 2::3] = x[:, 2::3] > 0.4
    return x


def planted(rows, columns, order, link, seed=0, noise=0.5):
    """A sample in which each column is ``link`` of a separator plus noise, and its clusters."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    clusters = []
    for j in range(order - 1, columns):
        host = clusters[rng.integers(len(clusters))] if clusters else range(j)
        parents = rng.choice(host, order - 1, replace=False).tolist()
        signal = link(x[:, parents])
        x[:, j] = (signal - signal.mean()) / signal.std() + noise * x[:, j]
        clusters.append([*parents, j])
    return x, as_sets(clusters)


def as_sets(clusters):
    return {frozenset(cluster) for cluster in clusters}
