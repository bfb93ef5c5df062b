"""The sample-derived copula as a PyMC distribution."""

import math
from numbers import Real
from typing import Any

from pymc_copula_pc.distributions.copula import CopulaDistribution
from pymc_copula_pc.numerics.tensors import Tensor
from pymc_copula_pc.structure.binning import Bins, cut_table, read_bins, read_sample
from pymc_copula_pc.structure.cells import TreeTables
from pymc_copula_pc.structure.junction_tree import JunctionTree, as_tree
from pymc_copula_pc.structure.learn import LearntJunctionTree, choose_bins
from pymc_copula_pc.structure.sample_derived import SampleDerived


class SampleDerivedCopula(CopulaDistribution):
    """The copula of a sample's own ranks: constant on cells, and of any shape.

    Each column is cut into bins of equal count, and a cell's probability is its share of the
    rows. A row or a tie that straddles a cut is shared among bins, so the margins are exactly
    uniform. It has no parameters and no tail dependence. Its density is a step function, which
    NUTS handles badly: sample the parameters of continuous margins that `Joint` joins to it
    with ``pm.Slice``, ``pm.DEMetropolisZ`` or ``pm.sample_smc``.

    Parameters
    ----------
    sample : array-like or DataFrame
        Raw data or ranks, one column a variable. It may hold ties and gaps.
    bins : int, sequence or mapping, optional
        The number of bins, for all columns or for each. By default those of a learnt ``tree``,
        or else chosen by marginal likelihood.
    tree : JunctionTree, optional
        Factorise the density as ∏ c_K / ∏ c_S over these clusters and separators. By default
        all columns form one cluster, which suits only a few of them.
    prior_count : float, default 1
        The weight, in rows, that is spread evenly over the cube. At 0 a cell that the sample
        never reached has no density.

    Examples
    --------
    >>> walk = np.random.default_rng(1).normal(size=(500, 4)).cumsum(axis=1)
    >>> copula = cp.SampleDerivedCopula.dist(walk, tree=cp.learn_junction_tree(walk))
    """

    @classmethod
    def dist(
        cls,
        sample: Any,
        bins: Bins | None = None,
        tree: JunctionTree | None = None,
        prior_count: float = 1.0,
        **kwargs: Any,
    ) -> Tensor:
        if not isinstance(prior_count, Real) or not 0 <= float(prior_count) < math.inf:
            raise ValueError(f"prior_count must be a number from 0 up, but got {prior_count!r}.")
        table = read_sample(sample)
        if len(table.columns) < 2:
            raise ValueError("A copula needs two or more columns, and the sample has one.")
        given = as_tree([table.columns] if tree is None else tree)
        tree = given.over(table.columns)
        if bins is not None:
            counts = read_bins(bins, table.columns)
        elif isinstance(given, LearntJunctionTree):
            learnt = read_bins(given.bins, given.variables)
            counts = tuple(learnt[j] for j in given.locate(table.columns))
        else:
            counts = choose_bins(table, tree)
        tables = TreeTables(cut_table(table, counts), tree, float(prior_count))
        return cls._from_copula(SampleDerived(tables), **kwargs)
