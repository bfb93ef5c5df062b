"""The function that takes a sweep's formulas over every row of its arrays.

Its argument is a table with slots of equal size. The first holds the number of axes and the shape.
Each other holds an array's address, shape and strides: the inputs, and then the outputs. It
returns 1 if the arrays differ in shape.
"""

from functools import reduce

from llvmlite import ir
from numba.core import cgutils

from pymc_copula_pc.numerics.sweep.assembler import Assembler, Line
from pymc_copula_pc.numerics.sweep.formulas import Formulas
from pymc_copula_pc.numerics.sweep.instructions import DTYPES, Step
from pymc_copula_pc.numerics.sweep.lanes import (
    FLOAT,
    WHOLE,
    WIDTH,
    Cell,
    Lanes,
    begin,
    call,
    join,
    on_stack,
    spread,
)
from pymc_copula_pc.numerics.sweep.native import ENTRY, FETCH
from pymc_copula_pc.numerics.sweep.schedule import Stretch, lines_of, schedule, uses_in

_KINDS = dict(zip(DTYPES, [FLOAT, ir.IntType(8), WHOLE], strict=True))
# Numbers in all the buffers together, which then stay in the processor's first cache.
_BUFFERED = 2048


def write(source: Assembler, ndim: int) -> str:
    """The text of an LLVM module."""
    module = ir.Module()
    builder = begin(module, ENTRY, WHOLE, WHOLE.as_pointer())
    _Writer(builder, source, ndim).write()
    builder.ret(WHOLE(0))
    return str(module)


class _Writer:
    def __init__(self, builder: ir.IRBuilder, source: Assembler, ndim: int) -> None:
        self.builder, self.source, self.ndim = builder, source, ndim
        self.table = builder.function.args[0]
        self.shape = [self._entry(-1, 1 + axis) for axis in range(ndim)]
        self.values: dict[int, Lanes] = {}
        self.buffers: dict[Line, ir.Value] = {}
        self.totals: dict[Line, Cell] = {}

    def _entry(self, position: int, field: int) -> ir.Value:
        index = WHOLE((1 + position) * (1 + 2 * self.ndim) + field)
        return self.builder.load(self.builder.gep(self.table, [index]))

    def _address(self, line: Line, offset: ir.Value) -> ir.Value:
        position, dtype, *_ = line.details
        address = self.builder.add(self._entry(position, 0), offset)
        return self.builder.inttoptr(address, _KINDS[dtype].as_pointer())

    def _element(self, line: Line) -> ir.Value:
        position, _, index = line.details
        stride = self._entry(position, 1 + self.ndim) if index else WHOLE(0)
        return self._address(line, self.builder.mul(stride, WHOLE(index or 0)))

    def write(self) -> None:
        source = self.source
        varying = schedule(source.lines, source.results, source.fixed)
        roots = source.fixed & {*source.results, *uses_in(lines_of(varying))}
        fixed = schedule(source.lines, roots, ())
        self._check(lines_of(fixed + varying))
        Formulas(self.builder, source, 1, self._access_one, self.values).write(fixed, roots)
        if varying:
            self._write_rows(varying)

    def _check(self, lines: list[Line]) -> None:
        """Return 1 unless each array has the element, or the lengths, that are read."""
        faults = []
        for step, _, details in lines:
            if step is Step.LOAD:
                position, _, axes = details
                pairs = (pair for pair in zip(axes, self.shape, strict=True) if pair[0] is not None)
                faults += [("!=", self._entry(position, 1 + own), length) for own, length in pairs]
            elif step is Step.ELEMENT and details[2] is not None:
                faults.append(("<=", self._entry(details[0], 1), WHOLE(details[2])))
        flags = [self.builder.icmp_signed(*fault) for fault in faults]
        with self.builder.if_then(reduce(self.builder.or_, flags, ir.IntType(1)(0)), likely=False):
            self.builder.ret(WHOLE(1))

    def _write_rows(self, stretches: list[Stretch]) -> None:
        builder, lines = self.builder, lines_of(stretches)
        buffered = [line for line in lines if line.step in (Step.LOAD, Step.STORE)]
        block = WIDTH * max(4, _BUFFERED // WIDTH // max(len(buffered), 1))
        for line in buffered:
            kind = FLOAT if line.step is Step.LOAD else _KINDS[line.details[1]]
            self.buffers[line] = on_stack(builder, kind, block)
            self.buffers[line].align = 64
        self.views = {line: self._view(line) for line in lines if line.step is Step.LOAD}
        zero = Lanes(builder, ir.VectorType(FLOAT, WIDTH)(None))
        self.totals = {line: Cell(zero) for line in lines if line.step is Step.TOTAL}

        size = reduce(builder.mul, self.shape)
        with cgutils.for_range_slice(builder, WHOLE(0), size, WHOLE(block)) as (start, _):
            count = call(builder, "llvm.smin.i64", WHOLE, [builder.sub(size, start), WHOLE(block)])
            self._write_block(stretches, start, count)
        for line, total in self.totals.items():
            builder.store(reduce(builder.fadd, total.get().split()), self._element(line))

    def _view(self, line: Line) -> ir.Value:
        """An array's address, and its stride along each axis of the sweep."""
        position, _, axes = line.details
        view = on_stack(self.builder, WHOLE, 1 + self.ndim)
        strides = (
            WHOLE(0) if i is None else self._entry(position, 1 + self.ndim + i) for i in axes
        )
        for i, entry in enumerate([self._entry(position, 0), *strides]):
            self.builder.store(entry, self.builder.gep(view, [WHOLE(i)]))
        return view

    def _write_block(self, stretches: list[Stretch], start: ir.Value, count: ir.Value) -> None:
        builder = self.builder
        room = builder.and_(builder.add(count, WHOLE(WIDTH - 1)), WHOLE(-WIDTH))
        for line, buffer in self.buffers.items():
            if line.step is Step.LOAD:
                array = self.table, self.views[line], WHOLE(DTYPES.index(line.details[1]))
                call(builder, FETCH, ir.VoidType(), [*array, start, count, room, buffer])
        with cgutils.for_range_slice(builder, WHOLE(0), count, WHOLE(WIDTH)) as (self.row, _):
            places = join(builder, [WHOLE(i) for i in range(WIDTH)])
            self.is_row = places < spread(join(builder, [builder.sub(count, self.row)]), WIDTH)
            formulas = Formulas(builder, self.source, WIDTH, self._access_rows, self.values)
            formulas.write(stretches, [])
        for line, buffer in self.buffers.items():
            if line.step is Step.STORE:
                itemsize = 1 if line.details[1] == "bool" else 8
                target = self._address(line, builder.mul(start, WHOLE(itemsize)))
                cgutils.raw_memcpy(builder, target, buffer, count, itemsize)

    def _access_one(self, line: Line, value: Lanes | None = None) -> Lanes | None:
        builder = self.builder
        if value is not None:
            builder.store(_stored(line, value).split()[0], self._element(line))
            return None
        number = builder.load(self._element(line))
        return join(builder, [number if number.type == FLOAT else builder.sitofp(number, FLOAT)])

    def _access_rows(self, line: Line, value: Lanes | None = None) -> Lanes | None:
        builder = self.builder
        if line.step is Step.TOTAL:
            self.totals[line].set(self.totals[line].get() + self.is_row.choose(value, 0))
            return None
        kind = ir.VectorType(self.buffers[line].allocated_type, WIDTH)
        place = builder.bitcast(builder.gep(self.buffers[line], [self.row]), kind.as_pointer())
        if value is None:
            return Lanes(builder, builder.load(place, align=8))
        builder.store(_stored(line, value).value, place, align=1)
        return None


def _stored(line: Line, value: Lanes) -> Lanes:
    """In the type of the line's array."""
    kind = value.of_kind(_KINDS[line.details[1]])
    return value if kind.element == FLOAT else value.new(value.builder.fptosi(value.value, kind))
