"""Vectors in a function that LLVM will compile, with the arithmetic of numbers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

FLOAT, WHOLE = ir.DoubleType(), ir.IntType(64)
# Rows at once: several of the processor's vectors, so that one can go on while another waits.
WIDTH = 16


def _binary(for_floats: str, for_wholes: str, reverse: bool = False) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: Any) -> "Lanes":
        pair = [self.value, self.like(other).value][:: -1 if reverse else 1]
        if self.is_float:
            return self.new(getattr(self.builder, for_floats)(*pair, flags=["contract"]))
        return self.new(getattr(self.builder, for_wholes)(*pair))

    return method


def _comparison(sign: str) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: Any) -> "Lanes":
        compare = self.builder.fcmp_ordered if self.is_float else self.builder.icmp_signed
        holds = compare(sign, self.value, self.like(other).value)
        return self.new(self.builder.sext(holds, self.of_kind(WHOLE)))

    return method


class Lanes:
    """Floats or whole numbers side by side. A comparison gives a mask: wholes that are 0 or −1."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder = builder
        self.value = value
        self.width: int = value.type.count
        self.is_float: bool = value.type.element == FLOAT

    def new(self, value: ir.Value) -> "Lanes":
        return Lanes(self.builder, value)

    def of_kind(self, kind: ir.Type) -> ir.VectorType:
        return ir.VectorType(kind, self.width)

    def like(self, x: Any) -> "Lanes":
        """A number in every lane."""
        if isinstance(x, Lanes):
            return x
        return self.new(self.value.type([float(x) if self.is_float else int(x)] * self.width))

    __add__ = __radd__ = _binary("fadd", "add")
    __mul__ = __rmul__ = _binary("fmul", "mul")
    __sub__, __rsub__ = _binary("fsub", "sub"), _binary("fsub", "sub", reverse=True)
    __truediv__ = _binary("fdiv", "")
    __and__, __or__ = _binary("", "and_"), _binary("", "or_")
    __lshift__, __rshift__ = _binary("", "shl"), _binary("", "lshr")
    __lt__, __le__, __gt__, equals = map(_comparison, ["<", "<=", ">", "=="])

    def __invert__(self) -> "Lanes":
        return self.new(self.builder.not_(self.value))

    def __abs__(self) -> "Lanes":
        return self.intrinsic("fabs")

    def bits(self) -> "Lanes":
        """The same bits, as wholes if these are floats, and as floats otherwise."""
        kind = self.of_kind(WHOLE if self.is_float else FLOAT)
        return self.new(self.builder.bitcast(self.value, kind))

    def as_mask(self) -> "Lanes":
        return ~self.equals(0) if self.is_float else self

    def as_float(self) -> "Lanes":
        return self if self.is_float else (self & self.bits().like(1).bits()).bits()

    def choose(self, yes: Any, no: Any) -> "Lanes":
        """By this mask. If both are numbers, they are floats."""
        model = next((x for x in (yes, no) if isinstance(x, Lanes)), None) or self.bits()
        pair = model.like(yes).value, model.like(no).value
        flags = self.builder.icmp_signed("<", self.value, self.value.type(None))
        return self.new(self.builder.select(flags, *pair))

    def except_where(self, rare: "Lanes", other: Callable[[], "Lanes"]) -> "Lanes":
        """These values, or others that are computed only if a lane needs them."""
        usual = self.builder.block
        with self.builder.if_then(rare.any(), likely=False):
            mended, unusual = rare.choose(other(), self), self.builder.block
        return self.merge((self.value, usual), (mended.value, unusual))

    def merge(self, *arrivals: tuple[ir.Value, ir.Block]) -> "Lanes":
        """Whichever value belongs to the block that ran last."""
        merged = self.builder.phi(self.value.type)
        for arrival in arrivals:
            merged.add_incoming(*arrival)
        return self.new(merged)

    def any(self) -> ir.Value:
        either = call(self.builder, f"llvm.vector.reduce.or.v{self.width}i64", WHOLE, [self.value])
        return self.builder.icmp_signed("!=", either, WHOLE(0))

    def split(self) -> list[ir.Value]:
        return [self.builder.extract_element(self.value, WHOLE(i)) for i in range(self.width)]

    def intrinsic(self, name: str, *others: "Lanes") -> "Lanes":
        values = [x.value for x in (self, *others)]
        return self.new(call(self.builder, f"llvm.{name}.v{self.width}f64", values[0].type, values))


def begin(module: ir.Module, name: str, result: ir.Type, argument: ir.Type) -> ir.IRBuilder:
    """Start a function, whose first block is kept for the stack."""
    function = ir.Function(module, ir.FunctionType(result, [argument]), name)
    stack, start = function.append_basic_block(), function.append_basic_block()
    ir.IRBuilder(stack).branch(start)
    return ir.IRBuilder(start)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, args: list[ir.Value]) -> ir.Value:
    """Call a function that is defined elsewhere."""
    module = builder.module
    if name not in module.globals:
        ir.Function(module, ir.FunctionType(result, [x.type for x in args]), name)
    return builder.call(module.globals[name], args)


def join(builder: ir.IRBuilder, numbers: list[ir.Value]) -> Lanes:
    value = ir.VectorType(numbers[0].type, len(numbers))(None)
    for i, number in enumerate(numbers):
        value = builder.insert_element(value, number, WHOLE(i))
    return Lanes(builder, value)


def spread(x: Lanes, width: int) -> Lanes:
    """One lane in every lane, unless it is already that wide."""
    if x.width == width:
        return x
    firsts = ir.VectorType(ir.IntType(32), width)(None)
    return x.new(x.builder.shuffle_vector(x.value, x.value, firsts))


def on_stack(builder: ir.IRBuilder, kind: ir.Type, count: int | None = None) -> ir.Value:
    with builder.goto_entry_block():
        return builder.alloca(kind, count)


class Cell:
    """A variable, for a value that goes round a loop."""

    def __init__(self, first: Lanes) -> None:
        self.builder, self.place = first.builder, on_stack(first.builder, first.value.type)
        self.set(first)

    def set(self, x: Lanes) -> None:
        self.builder.store(x.value, self.place)

    def get(self) -> Lanes:
        return Lanes(self.builder, self.builder.load(self.place))


@contextmanager
def while_any(mask: Cell) -> Iterator[None]:
    builder = mask.builder
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(mask.get().any(), body, after)
    builder.position_at_end(body)
    yield
    builder.branch(test)
    builder.position_at_end(after)
