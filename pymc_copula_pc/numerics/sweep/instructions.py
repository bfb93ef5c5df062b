"""The machine's instructions, and which of PyTensor's operations they cover.

An instruction is a row (step, t, a, b, c). A register holds a block of floats, and truth values
are 0 and 1. A step from COPY on sets register t from registers a, b and c. The others are:

CONSTANT  Fill t with constant a.
ELEMENT   Fill t with element c of the vector a, whose type is b.
LOAD      Read a block of array a, whose type is b, into t. The bits of c are its varying axes.
STORE     Write register a to array b, whose type is c.
TOTAL     Add up register a into array b.
ENTER     Start a loop, whose registers begin at t: lane numbers, step limits, state, arguments.
TEST      Drop from that loop's b registers the lanes that register a, or their limit, ends. Their
          c states go to the registers that follow. Skip the next row if any lane is left.
JUMP      Go to row t.
HORNER    Set t to a, after four steps of Horner's rule in b. The next row names the registers of
          the coefficients, each of which holds one number throughout.
"""

from collections.abc import Callable
from enum import IntEnum, auto
from functools import cache
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.scalar import math as special
from pytensor.scalar.loop import ScalarLoop

from pymc_copula_pc.numerics import elementary


class Step(IntEnum):
    CONSTANT = auto()
    ELEMENT = auto()
    LOAD = auto()
    STORE = auto()
    TOTAL = auto()
    ENTER = auto()
    TEST = auto()
    JUMP = auto()
    HORNER = auto()
    COPY = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MULTIPLY_ADD = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    SWITCH = auto()
    MAXIMUM = auto()
    MINIMUM = auto()
    ABS = auto()
    FLOOR = auto()
    SQRT = auto()
    EXP = auto()
    EXPM1 = auto()
    LOG = auto()
    LOG1P = auto()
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
    ps.AND: Step.MULTIPLY,
    ps.OR: Step.MAXIMUM,
    ps.Switch: Step.SWITCH,
    type(ps.maximum): Step.MAXIMUM,
    type(ps.minimum): Step.MINIMUM,
    ps.Abs: Step.ABS,
    ps.Floor: Step.FLOOR,
    ps.Sqrt: Step.SQRT,
    ps.Exp: Step.EXP,
    ps.Expm1: Step.EXPM1,
    ps.Log: Step.LOG,
    ps.Log1p: Step.LOG1P,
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
    ps.Invert: lambda x: 1 - x,
    ps.IsNan: lambda x: pt.neq(x, x),
    ps.IsInf: lambda x: pt.eq(abs(x), np.inf),
    ps.Sign: lambda x: pt.switch(x > 0, 1.0, pt.switch(x < 0, -1.0, x)),
    ps.Clip: lambda x, low, high: pt.switch(x < low, low, pt.switch(x > high, high, x)),
    ps.Cast: lambda x: pt.sign(x) * pt.floor(abs(x)),
    ps.Sinh: elementary.sinh,
    ps.Cosh: elementary.cosh,
    ps.Tanh: elementary.tanh,
    ps.ArcSinh: elementary.arcsinh,
    special.Sigmoid: elementary.sigmoid,
    special.Softplus: elementary.softplus,
    special.Log1mexp: elementary.log1mexp,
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
