"""Run a PyTensor graph on NumPy's vectorised functions, without compiling it.

Compiling takes seconds, while quadrature, input checks and plots need a graph for milliseconds.
This lets them share each formula with the samplers.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pytensor.scalar as ps
import scipy
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.traversal import graph_inputs, io_toposort
from pytensor.scalar.loop import ScalarLoop
from pytensor.scalar.math import Log1mexp, Softplus
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import CAReduce, DimShuffle
from pytensor.tensor.math import Sum

from pymc_copula_pc.numerics import elementary
from pymc_copula_pc.numerics.markers import Marker

_Step = tuple[Callable[..., Any], list[int], list[int], list[int]]


class Program:
    """A graph as a function of NumPy arrays. Shared variables are read at each call."""

    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        self._slots = {x: i for i, x in enumerate(inputs)}
        self._initial: list[Any] = [None] * len(inputs)
        self._shared: list[tuple[int, SharedVariable]] = []
        self._steps: list[_Step] = []
        self._seen: dict[Any, list[int]] = {}
        for node in io_toposort(inputs, outputs):
            self._add(node)
        self._outputs = [self._slot(x) for x in outputs]
        self._prune()

    def __call__(self, *args: Any) -> list[Any]:
        # NumPy would round a Python float to the type of a float32 constant.
        values = [np.float64(x) if type(x) is float else x for x in args]
        values += self._initial[len(args) :]
        for slot, variable in self._shared:
            values[slot] = variable.get_value(borrow=True)
        # Both branches of a switch are computed, and the one not taken may overflow.
        with np.errstate(all="ignore"):
            for function, sources, targets, spent in self._steps:
                result = function(*[values[i] for i in sources])
                if len(targets) == 1:
                    values[targets[0]] = result
                else:
                    for slot, value in zip(targets, result, strict=True):
                        values[slot] = value
                for slot in spent:
                    values[slot] = None
        return [values[i] for i in self._outputs]

    def _allocate(self, value: Any = None) -> int:
        self._initial.append(value)
        return len(self._initial) - 1

    def _slot(self, x: Variable) -> int:
        if x not in self._slots:
            if isinstance(x, SharedVariable):
                self._slots[x] = self._allocate()
                self._shared.append((self._slots[x], x))
            elif not isinstance(x, Constant):
                raise ValueError(f"The graph needs a value for {x}.")
            elif isinstance(x.data, np.ndarray | np.generic) and x.data.size == 1:
                key = (x.type, x.data.tobytes())
                self._slots[x] = self._seen.setdefault(key, [self._allocate(x.data)])[0]
            else:
                self._slots[x] = self._allocate(x.data)
        return self._slots[x]

    def _add(self, node: Apply) -> None:
        if isinstance(node.op, Marker):
            self._slots[node.outputs[0]] = self._slot(node.inputs[0])
            return
        sources = [self._slot(x) for x in node.inputs]
        key = (node.op, *sources)
        if key not in self._seen:
            self._seen[key] = [self._allocate() for _ in node.outputs]
            self._steps.append((numpy_function(node), sources, self._seen[key], []))
        for output, slot in zip(node.outputs, self._seen[key], strict=True):
            self._slots.setdefault(output, slot)

    def _prune(self) -> None:
        """Drop the steps that only markers need, and free each array after its last use."""
        needed = set(self._outputs)
        kept = []
        for function, sources, targets, _ in reversed(self._steps):
            if needed.intersection(targets):
                kept.append((function, sources, targets, list(set(sources) - needed)))
                needed.update(sources)
        self._steps = kept[::-1]


def in_two_stages(
    early: Sequence[Variable], late: Sequence[Variable], output: Variable
) -> tuple[Program, Program]:
    """Split a graph, so that what needs only the early inputs is computed once.

    The second program takes the late inputs, and then the results of the first.
    """
    after_early, after_late = set(early), set(late)
    handed: dict[Variable, None] = {}
    for node in io_toposort([*early, *late], [output]):
        if after_late.intersection(node.inputs):
            after_late.update(node.outputs)
            handed.update(dict.fromkeys(x for x in node.inputs if x in after_early))
        elif after_early.intersection(node.inputs):
            after_early.update(node.outputs)
    return Program(early, list(handed)), Program([*late, *handed], [output])


def evaluate(output: Variable) -> np.ndarray:
    """The value of a graph of constants and shared variables."""
    return np.asarray(Program([], [output])()[0])


def is_constant(x: Variable) -> bool:
    """Whether a graph starts from constants alone."""
    return all(isinstance(root, Constant) for root in graph_inputs([x]))


_SCALAR_FUNCTIONS: dict[type, Callable[..., Any]] = {
    ps.Add: lambda *xs: reduce(np.add, xs),
    ps.Mul: lambda *xs: reduce(np.multiply, xs),
    ps.Identity: lambda x: x,
    ps.Second: lambda x, y: np.broadcast_arrays(x, y)[1],
    ps.Switch: np.where,
    ps.Clip: np.clip,
    ps.Reciprocal: lambda x: np.divide(1.0, x),
    Log1mexp: elementary.log1mexp,
    Softplus: partial(elementary.softplus, xp=np),
}


def numpy_function(node: Apply) -> Callable[..., Any]:
    """What one node computes, as a function of arrays."""
    if isinstance(node.op, DimShuffle) and [*node.op.shuffle] == [*range(node.inputs[0].ndim)]:
        index = tuple(None if axis == "x" else slice(None) for axis in node.op.new_order)
        return lambda x: np.asarray(x)[index]
    if isinstance(node.op, Sum) and node.inputs[0].dtype == node.outputs[0].dtype == "float64":
        return partial(np.add.reduce, axis=node.op.axis)
    op = node.op if isinstance(node.op, CAReduce) else getattr(node.op, "scalar_op", node.op)
    if isinstance(op, ScalarLoop):
        return partial(_run_loop, _inner_program(op), len(op.outputs) - op.is_while, op.is_while)
    if isinstance(op, ps.Composite | OpFromGraph):
        inner = _inner_program(op)
        return inner if len(node.outputs) > 1 else lambda *args: inner(*args)[0]
    if isinstance(op, Scan) and (op.info.n_seqs, op.info.n_sit_sot, node.nout) == (1, 1, 1):
        return partial(_run_scan, Program(op.inner_inputs, op.inner_outputs))
    if type(op).__name__ == "IfElse":  # Its module differs between versions.
        return partial(_choose, len(node.outputs))
    if not isinstance(op, ps.ScalarOp):
        return partial(_perform, node)

    dtype = node.outputs[0].dtype
    if isinstance(op, ps.Cast):
        return partial(np.asarray, dtype=dtype)
    if type(op) in _SCALAR_FUNCTIONS:
        function = _SCALAR_FUNCTIONS[type(op)]
    elif hasattr(op, "nfunc_spec"):
        module, _, name = op.nfunc_spec[0].rpartition(".")
        function = getattr(scipy.special if module else np, name)
    else:
        function = np.vectorize(op.impl, otypes=[dtype])
    if dtype == "bool" or any(x.dtype == dtype for x in node.inputs):
        return function
    # NumPy would take the logarithm of an int8 in half precision.
    return lambda *args: function(*(np.asarray(arg, dtype=dtype) for arg in args))


_INNER_PROGRAMS: dict[Any, Program] = {}


def _inner_program(op: Any) -> Program:
    if isinstance(op, OpFromGraph):
        return Program(op.fgraph.inputs, op.fgraph.outputs)
    if op not in _INNER_PROGRAMS:
        _INNER_PROGRAMS[op] = Program(op.fgraph.inputs, op.fgraph.outputs)
    return _INNER_PROGRAMS[op]


def _choose(count: int, condition: Any, *branches: Any) -> Any:
    chosen = branches[:count] if condition else branches[count:]
    return chosen if count > 1 else chosen[0]


def _perform(node: Apply, *args: Any) -> Any:
    arrays = [np.asarray(arg) if isinstance(arg, np.generic | float) else arg for arg in args]
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, arrays, storage)
    return storage[0][0] if len(storage) == 1 else [cell[0] for cell in storage]


def _run_scan(body: Program, steps: int, sequence: Any, path: Any, *args: Any) -> Any:
    """A scan of one state along one sequence, which would otherwise compile its body."""
    path = np.array(path)
    for i in range(steps):
        (path[i + 1],) = body(sequence[i], path[i], *args)
    return path


def _run_loop(body: Program, n_state: int, is_while: bool, *inputs: Any) -> Any:
    """Step all unfinished elements together."""
    shape = np.broadcast_shapes(*map(np.shape, inputs))
    max_steps, *values = (np.broadcast_to(x, shape).ravel() for x in inputs)
    results = [np.array(x) for x in values[:n_state]]
    converged = np.zeros(max_steps.size, dtype=bool)
    active = np.arange(max_steps.size)
    finished = max_steps <= 0
    count = 0
    while active.size:
        if finished.any():
            for result, value in zip(results, values, strict=False):
                result[active[finished]] = value[finished]
            going = np.flatnonzero(~finished)
            active, max_steps, *values = (x[going] for x in (active, max_steps, *values))
        outputs = [x if np.ndim(x) else np.full(active.size, x) for x in body(*values)]
        values[:n_state] = outputs[:n_state]
        count += 1
        finished = max_steps <= count
        if is_while:
            converged[active] = outputs[-1]
            finished |= outputs[-1]
    outputs = [x.reshape(shape) for x in ([*results, converged] if is_while else results)]
    return outputs if len(outputs) > 1 else outputs[0]
