"""Read the pairs of a vine that pyvinecopulib has fitted. That package is never imported."""

from typing import Any

from pymc_copula_pc.families.clayton import Clayton
from pymc_copula_pc.families.frank import Frank
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.gumbel import Gumbel
from pymc_copula_pc.families.independence import IndependentPair
from pymc_copula_pc.families.joe import Joe
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.rotation import rotate
from pymc_copula_pc.families.student import Student
from pymc_copula_pc.numerics.tensors import as_float
from pymc_copula_pc.structure.vine import VineStructure

_FAMILIES: dict[str, Any] = {
    "indep": IndependentPair,
    "gaussian": Gaussian,
    "student": lambda rho, nu: Student(nu, rho),
    "clayton": Clayton,
    "gumbel": Gumbel,
    "frank": Frank,
    "joe": Joe,
}


def read_pairs(vine: VineStructure, vinecop: Any) -> list[Any]:
    """The copula of each edge, tree by tree."""
    if not hasattr(vinecop, "pair_copulas"):
        raise TypeError(f"Expected a pyvinecopulib Vinecop, but got a {type(vinecop).__name__}.")
    pairs = []
    for edge, bicop in vine.match(vinecop.pair_copulas, "The Vinecop's pair_copulas"):
        if bicop.family.name not in _FAMILIES:
            choices = ", ".join(f"pv.BicopFamily.{name}" for name in _FAMILIES)
            tree = len(edge.given)
            raise ValueError(
                f"Edge ({edge}) in tree {tree + 1}, which is pair_copulas[{tree}]"
                f"[{vine.trees[tree].index(edge)}], has the {bicop.family.name} family, which "
                f"this package lacks. Fit with pv.FitControlsVinecop(family_set=[{choices}])."
            )
        pair: Pair = _FAMILIES[bicop.family.name](*map(as_float, bicop.parameters.ravel()))
        pairs.append(rotate(pair, bicop.rotation))
    return pairs
