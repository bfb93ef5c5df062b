"""Vine and junction-tree copulas as PyMC distributions."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from pymc_copula_pc.distributions.copula import CopulaDistribution, copula_of
from pymc_copula_pc.distributions.pyvinecopulib import read_pairs
from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.numerics.tensors import Tensor
from pymc_copula_pc.structure.cascade import Cascade
from pymc_copula_pc.structure.cluster_tree import join_clusters
from pymc_copula_pc.structure.junction_tree import JunctionTree, as_tree
from pymc_copula_pc.structure.vine import VineStructure


class VineCopula(CopulaDistribution):
    r"""A regular vine: a copula of many variables, built from pairs of any families.

    .. math::

        c(u) = \prod_{(a, b \mid D)} c_{a,b \mid D}\big(F(u_a \mid u_D), F(u_b \mid u_D)\big)

    Parameters
    ----------
    structure : VineStructure, list of trees, matrix, or pyvinecopulib structure
        See `VineStructure`.
    pair_copulas : list of lists
        For each tree, a ``.dist()`` of two variables for each edge, in the structure's order.
        Trees that are left out at the end are independent, which truncates the vine.
        `pc_pair_copulas` makes them with their priors.

    Examples
    --------
    >>> with pm.Model():
    ...     delta = cp.PCPrior("delta", cp.GumbelCopula, shape=2)
    ...     first = [cp.GumbelCopula.dist(delta[0]), cp.GumbelCopula.dist(delta[1])]
    ...     second = [cp.GaussianCopula.dist(rho=0.2)]
    ...     u = cp.VineCopula("u", cp.VineStructure.d_vine([0, 1, 2]), [first, second])
    """

    @classmethod
    def dist(cls, structure: Any, pair_copulas: Sequence[Sequence[Any]], **kwargs: Any) -> Tensor:
        vine = VineStructure(structure)
        pairs = []
        for edge, dist in vine.match(pair_copulas, "pair_copulas"):
            pair = _read(dist, 2, f"edge ({edge})")
            if not isinstance(pair, Pair):
                raise TypeError(
                    f"The copula of edge ({edge}) is not a pair family. Give a Gaussian or Student "
                    "pair its rho, not a matrix."
                )
            pairs.append(pair)
        return cls._from_pairs(vine, pairs, **kwargs)

    @classmethod
    def from_pyvinecopulib(
        cls, vinecop: Any, variables: Sequence[Hashable] | None = None, **kwargs: Any
    ) -> Tensor:
        """The ``.dist()`` with the structure, families and parameters of a ``Vinecop``.

        ``variables`` labels its columns. To put priors on its parameters, see `pc_pair_copulas`.
        """
        vine = VineStructure(vinecop, variables)
        return cls._from_pairs(vine, read_pairs(vine, vinecop), **kwargs)

    @classmethod
    def _from_pairs(cls, vine: VineStructure, pairs: Sequence[Pair], **kwargs: Any) -> Tensor:
        edges = [edge for tree in vine.trees for edge in tree][: len(pairs)]
        return cls._from_copula(Cascade.of(vine.variables, edges, pairs), **kwargs)


class JunctionTreeCopula(CopulaDistribution):
    r"""One parametric copula for each cluster of a junction tree.

    .. math::

        c(u) = \prod_K c_K(u_K) \Big/ \prod_S c_S(u_S)

    At order 2 any pair families serve. Clusters that share two or more variables must give those
    the same copula, as blocks of one correlation matrix do, or one Archimedean copula.

    Parameters
    ----------
    tree : JunctionTree or list of clusters
        The columns are in the order of ``tree.variables``.
    copulas : sequence or mapping
        A ``.dist()`` for each of ``tree.clusters``, with its variables in the cluster's order.
        A cluster of one variable has ``None``, or is left out. At order 2, `pc_pair_copulas`
        makes them with their priors.

    Examples
    --------
    >>> tree = cp.JunctionTree([("rain", "river"), ("river", "damage")])
    >>> pairs = [cp.GaussianCopula.dist(rho=0.7), cp.GumbelCopula.dist(delta=2.0)]
    >>> copula = cp.JunctionTreeCopula.dist(tree, pairs)
    """

    @classmethod
    def dist(cls, tree: JunctionTree, copulas: Any, **kwargs: Any) -> Tensor:
        tree = as_tree(tree)
        joint = [i for i, cluster in enumerate(tree.clusters) if len(cluster) > 1]
        if isinstance(copulas, Mapping):
            if strays := [key for key in copulas if key not in tree.clusters]:
                raise ValueError(f"{strays[0]!r} is not one of the clusters {tree.clusters}.")
            copulas = [copulas.get(cluster) for cluster in tree.clusters]
        if not isinstance(copulas, Sequence) or len(copulas) not in (
            len(joint),
            len(tree.clusters),
        ):
            raise ValueError(
                f"copulas must be a list with one .dist() for each of the {len(joint)} clusters "
                "that have several variables, in the order of tree.clusters."
            )
        given = dict(
            zip(joint, copulas, strict=False) if len(copulas) == len(joint) else enumerate(copulas)
        )
        parts = {
            i: _read(dist, len(tree.clusters[i]), f"cluster {tree.clusters[i]}")
            for i, dist in given.items()
            if i in joint or dist is not None
        }
        return cls._from_copula(join_clusters(tree, parts), **kwargs)


def _read(dist: Any, n: int, place: str) -> Copula:
    try:
        copula = copula_of(dist)
    except TypeError as error:
        raise TypeError(f"For {place}: {error}") from None
    if copula.n != n:
        raise ValueError(f"The copula for {place} has {copula.n} variables, and needs {n}.")
    return copula
