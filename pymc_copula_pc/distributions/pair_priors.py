"""A PC prior on every pair of a vine or a tree, under one shared rate."""

from collections.abc import Sequence
from itertools import islice
from types import SimpleNamespace
from typing import Any

import pymc as pm

from pymc_copula_pc.distributions.copula import CopulaRV, copula_of
from pymc_copula_pc.distributions.elliptical import GaussianCopula, StudentTCopula
from pymc_copula_pc.distributions.one_parameter import IndependenceCopula
from pymc_copula_pc.distributions.priors import PCPrior, family_of
from pymc_copula_pc.distributions.pyvinecopulib import read_pairs
from pymc_copula_pc.distributions.reference_priors import IntrinsicTheta
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.independence import IndependentPair
from pymc_copula_pc.families.rotation import Rotated
from pymc_copula_pc.families.student import Student
from pymc_copula_pc.numerics.tensors import Tensor
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.vine import Edge, VineStructure
from pymc_copula_pc.structure.wiring import unrotate

# The class of a pair, and which of its variables it reflects.
_Kind = tuple[Any, tuple[bool, bool]]


def pc_pair_copulas(name: str, structure: Any, families: Any = None, theta: Any = None) -> list:
    """Add a PC prior for each pair to the model, and return the pair copulas.

    All pairs share one rate θ, so the data decide how hard to shrink, and weak edges shrink
    together. Each family gets one vector, such as ``{name}_gumbel``, with its edges as
    coordinates. Student pairs also get ``{name}_student_nu``, with a Gamma(2, 0.1) prior.

    Parameters
    ----------
    name : str
        The prefix of the new variables.
    structure : VineStructure, pyvinecopulib Vinecop, or JunctionTree of order 2
        Or anything else that `VineStructure` reads.
    families : optional
        One copula class for all pairs, a list with one for each pair in the layout of the
        result, or a ``Vinecop``. A ``.dist()`` in place of a class gives its family and
        rotation. By default those of ``structure`` if it is a ``Vinecop``, and else Gaussian.
    theta : tensor_like, optional
        The rate. By default a new `IntrinsicTheta` named ``{name}_theta``.

    Returns
    -------
    list
        The ``pair_copulas`` of a `VineCopula`, or the ``copulas`` of a `JunctionTreeCopula`.

    Examples
    --------
    >>> vine = cp.VineStructure.c_vine(["a", "b", "c", "d"], trees=2)
    >>> with pm.Model() as model:
    ...     u = cp.VineCopula("u", vine, cp.pc_pair_copulas("pair", vine, cp.FrankCopula))
    >>> model.coords["pair_frank_edge"]
    ('a, b', 'a, c', 'a, d', 'b, c | a', 'b, d | a')
    """
    if families is None:
        families = structure if hasattr(structure, "pair_copulas") else GaussianCopula
    if isinstance(structure, JunctionTree):
        edges = _tree_edges(structure)
        choices = families if isinstance(families, list | tuple) else [families] * len(edges)
        if len(choices) != len(edges):
            raise ValueError(f"The tree has {len(edges)} pairs, but families has {len(choices)}.")
        return _add_priors(name, edges, list(map(_kind, choices)), theta)

    vine = VineStructure(structure)
    edges = [edge for tree in vine.trees for edge in tree]
    if hasattr(families, "pair_copulas"):
        kinds = [(type(pair), flips) for pair, flips in map(unrotate, read_pairs(vine, families))]
    elif isinstance(families, list | tuple):
        kinds = [_kind(choice) for _, choice in vine.match(families, "families")]
    else:
        kinds = [_kind(families)] * len(edges)
    pairs = iter(_add_priors(name, edges[: len(kinds)], kinds, theta))
    return [part for tree in vine.trees if (part := list(islice(pairs, len(tree))))]


def _tree_edges(tree: JunctionTree) -> list[Edge]:
    if tree.order > 2:
        raise ValueError(
            f"The tree has order {tree.order}, so its clusters are not pairs. Give them blocks of "
            "one PCCorrelationMatrix with graph=tree, or learn a tree with order=2."
        )
    return [Edge(*cluster) for cluster in tree.clusters if len(cluster) == 2]


def _kind(choice: Any) -> _Kind:
    if isinstance(choice, type):
        special: dict[type, type] = {StudentTCopula: Student, IndependenceCopula: IndependentPair}
        return special.get(choice) or family_of(choice), (False, False)
    copula = copula_of(choice)
    pair, flips = unrotate(copula) if isinstance(copula, Rotated) else (copula, (False, False))
    if not isinstance(pair, Family | Student | IndependentPair):
        raise TypeError(
            f"There is no PC prior for a {pair.name} copula of {pair.n} variables here."
        )
    return type(pair), flips


def _add_priors(
    name: str, edges: Sequence[Edge], kinds: Sequence[_Kind], theta: Any
) -> list[Tensor]:
    model = pm.modelcontext(None)
    if theta is None and any(family is not IndependentPair for family, _ in kinds):
        theta = IntrinsicTheta(f"{name}_theta")
    pairs = {}
    for family in dict.fromkeys(family for family, _ in kinds):
        own = [i for i, (other, _) in enumerate(kinds) if other is family]
        label, vectors = f"{name}_{family.name.lower()}", []
        if family is not IndependentPair:
            model.add_coord(dim := f"{label}_edge", [str(edges[i]) for i in own])
            if family is Student:
                vectors.append(pm.Gamma(f"{label}_nu", 2.0, 0.1, dims=dim))
            holder = SimpleNamespace(family=Gaussian if family is Student else family)
            vectors.append(PCPrior(label, holder, theta, dims=dim))
        for slot, i in enumerate(own):
            pair, flips = family(*(vector[slot] for vector in vectors)), kinds[i][1]
            pairs[i] = CopulaRV.of(Rotated(pair, *flips) if any(flips) else pair, family.name)
    return [pairs[i] for i in range(len(edges))]
