"""The steps that a line may take, and which of PyTensor's operations they cover.

Every value is a float, or a truth that counts as 0 or 1. Most steps are arithmetic. The others are:

CONSTANT  A number.
ELEMENT   One element of an array.
LOAD      The current rows of an array.
SET       Write a value that is the same in every row to an array of one element.
STORE     Write the current rows of an array.
TOTAL     Add a value up over the rows, into an array of one element.
LOOP      Repeat a body, in each lane until it is done or has had its limit of steps.
VARIABLE  That limit, a state or an argument, within the body.
RESULT    A state after the loop.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.scalar import math as special
from pytensor.scalar.loop import ScalarLoop

from pymc_copula_pc.numerics import elementary


class Step(Enum):
    CONSTANT = auto()
    ELEMENT = auto()
    LOAD = auto()
    SET = auto()
    STORE = auto()
    TOTAL = auto()
    LOOP = auto()
    VARIABLE = auto()
    RESULT = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    SWITCH = auto()
    MAXIMUM = auto()
    MINIMUM = auto()
    ABS = auto()
    FLOOR = auto()
    TRUNCATE = auto()
    SQRT = auto()
    EXP = auto()
    EXPM1 = auto()
    LOG = auto()
    LOG1P = auto()
    LOG1MEXP = auto()
    ERFC = auto()
    POWER = auto()
    LOG_GAMMA = auto()


# The types of array that can be loaded and stored.
DTYPES = ("float64", "bool", "int64")

STEPS = {
    ps.Add: Step.ADD,
    ps.Sub: Step.SUBTRACT,
    ps.Mul: Step.MULTIPLY,
    ps.TrueDiv: Step.DIVIDE,
    ps.LT: Step.LESS,
    ps.LE: Step.AT_MOST,
    ps.EQ: Step.EQUAL,
    ps.AND: Step.AND,
    ps.OR: Step.OR,
    ps.Invert: Step.NOT,
    ps.Switch: Step.SWITCH,
    type(ps.maximum): Step.MAXIMUM,
    type(ps.minimum): Step.MINIMUM,
    ps.Abs: Step.ABS,
    ps.Floor: Step.FLOOR,
    ps.Cast: Step.TRUNCATE,
    ps.Sqrt: Step.SQRT,
    ps.Exp: Step.EXP,
    ps.Expm1: Step.EXPM1,
    ps.Log: Step.LOG,
    ps.Log1p: Step.LOG1P,
    special.Log1mexp: Step.LOG1MEXP,
    special.Erfc: Step.ERFC,
    ps.Pow: Step.POWER,
    special.GammaLn: Step.LOG_GAMMA,
}

IN_OTHER_TERMS: dict[type, Callable[..., Any]] = {
    ps.Neg: lambda x: x * -1.0,
    ps.Sqr: lambda x: x * x,
    ps.Reciprocal: lambda x: 1 / x,
    ps.GT: lambda x, y: y < x,
    ps.GE: lambda x, y: y <= x,
    ps.NEQ: lambda x, y: ~pt.eq(x, y),
    ps.XOR: pt.neq,
    ps.IsNan: lambda x: pt.neq(x, x),
    ps.IsInf: lambda x: pt.eq(abs(x), np.inf),
    ps.Sign: lambda x: pt.switch(x > 0, 1.0, pt.switch(x < 0, -1.0, x)),
    ps.Clip: lambda x, low, high: pt.switch(x < low, low, pt.switch(x > high, high, x)),
    ps.Sinh: elementary.sinh,
    ps.Cosh: elementary.cosh,
    ps.Tanh: elementary.tanh,
    ps.ArcSinh: elementary.arcsinh,
    special.Sigmoid: elementary.sigmoid,
    special.Softplus: elementary.softplus,
}


def is_supported(op: ps.ScalarOp, dtype: str) -> bool:
    """Whether an operation with this type of result can be translated."""
    if isinstance(op, ps.Composite | ScalarLoop):
        return _supports_all(op)
    if isinstance(op, ps.AND | ps.OR | ps.XOR | ps.Invert):
        return dtype == "bool"
    if isinstance(op, ps.Cast | ps.Add):
        return dtype != "bool"
    return type(op) in STEPS or type(op) in IN_OTHER_TERMS or type(op) in (ps.Identity, ps.Second)


@cache
def _supports_all(op: ps.Composite | ScalarLoop) -> bool:
    return all(is_supported(node.op, node.outputs[0].dtype) for node in op.fgraph.apply_nodes)
