"""A SIMD vector type for numba, and the few operations that the kernels need on it.

Everything is portable LLVM IR, so it compiles for any register width.
Arrays are C-contiguous and are addressed by flat element position.

Vectors of int16 are fixed-point numbers: sums saturate, so the largest stands for infinity, and a
product keeps its high 16 bits, so it is rounded down.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_INT16, _INT32 = ir.IntType(16), ir.IntType(32)


def _register_bytes() -> int:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    enabled = features.split(",")
    return 64 if "+avx512f" in enabled else 32 if "+avx" in enabled else 16


REGISTER_BYTES = _register_bytes()
# Two registers to a vector give the core independent work while a recurrence waits on itself.
VECTOR_BYTES = 2 * REGISTER_BYTES


class Vector(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _indices(values: Any) -> ir.Constant:
    values = list(values)
    return ir.Constant(ir.VectorType(_INT32, len(values)), values)


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INT32(0))
    return builder.shuffle_vector(single, single, _indices([0] * count))


def _suffix(vector: ir.VectorType) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def call_llvm(builder: Any, name: str, vectors: list[Any]) -> Any:
    """One of LLVM's elementwise functions."""
    kind = vectors[0].type
    return _call(builder, f"llvm.{name}.{_suffix(kind)}", kind, vectors)


def is_fixed_point(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def add(builder: Any, a: Any, b: Any) -> Any:
    return call_llvm(builder, "sadd.sat", [a, b]) if is_fixed_point(a) else builder.fadd(a, b)


def subtract(builder: Any, a: Any, b: Any) -> Any:
    return call_llvm(builder, "ssub.sat", [a, b]) if is_fixed_point(a) else builder.fsub(a, b)


def multiply(builder: Any, a: Any, b: Any) -> Any:
    if not is_fixed_point(a):
        return builder.fmul(a, b)
    wide = ir.VectorType(_INT32, a.type.count)
    product = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    return builder.trunc(builder.lshr(product, wide([16] * wide.count)), a.type)


def add_product(builder: Any, a: Any, b: Any, c: Any) -> Any:
    if is_fixed_point(a):
        return add(builder, multiply(builder, a, b), c)
    return call_llvm(builder, "fmuladd", [a, b, c])


def compare(builder: Any, relation: str, a: Any, b: Any) -> Any:
    return (builder.icmp_signed if is_fixed_point(a) else builder.fcmp_ordered)(relation, a, b)


def keep_rolled(branch: Any) -> None:
    """Forbid unrolling the loop that this branch closes, where that would spill registers."""
    module = branch.module
    hint = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, hint  # LLVM tells loops apart by a reference to themselves
    branch.set_metadata("llvm.loop", loop)


def address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """Pointer to `count` elements at `at`. numba's own bounds check cannot see vector access."""
    view = context.make_array(kind)(context, builder, array)
    if config.BOUNDSCHECK:
        with builder.if_then(builder.icmp_signed(">", count, count.type(0))):
            for position in (at, builder.add(at, builder.sub(count, count.type(1)))):
                cgutils.do_boundscheck(context, builder, position, view.nitems)
    return builder.gep(view.data, [at], inbounds=True)


def load_vector(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    vector = context.get_value_type(Vector(kind.dtype))
    pointer = address(context, builder, kind, array, at, at.type(vector.count))
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=2, typ=vector)


def _store(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> None:
    pointer = address(context, builder, kind, array, at, at.type(vector.type.count))
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=2)


def _load_some(
    context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any, fill: Any
) -> Any:
    """Load `count` elements, touching no memory past them, and take the rest from `fill`."""
    width = count.type(fill.type.count)
    count = builder.select(builder.icmp_signed("<", count, width), count, width)
    limit = repeat(builder, builder.trunc(count, _INT32), fill.type.count)
    mask = builder.icmp_signed("<", _indices(range(fill.type.count)), limit)
    pointer = address(context, builder, kind, array, at, count)
    pointer = builder.bitcast(pointer, fill.type.as_pointer())
    name = f"llvm.masked.load.{_suffix(fill.type)}.p0"
    return _call(builder, name, fill.type, [pointer, _INT32(4), mask, fill])


@intrinsic
def compile_quickly(typing: Any) -> Any:
    """In a function that only prepares work: spare LLVM vectorising and unrolling its loops."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), build


@intrinsic
def lane_count(typing: Any, array: Any) -> Any:
    """How many of the array's elements make a vector; a compile-time constant."""
    lanes = Vector(array.dtype).lanes
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, lanes)


@intrinsic
def splat(typing: Any, array: Any, value: Any) -> Any:
    """A vector of the array's precision with `value` in every lane."""
    vector = Vector(array.dtype)
    saturates = array.dtype == types.int16 and value == types.float64

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = arguments[1]
        if saturates:
            scalar = _call(builder, "llvm.fptosi.sat.i16.f64", _INT16, [scalar])
        return repeat(builder, scalar, vector.lanes)

    return vector(array, value if saturates else array.dtype), build


@intrinsic
def to_fixed_point(typing: Any, first: Any, second: Any) -> Any:
    """Two float32 vectors, which must be in range, as one of int16. It rounds toward zero."""
    vector = Vector(types.int16)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        both = builder.shuffle_vector(*arguments, _indices(range(vector.lanes)))
        return builder.fptosi(both, context.get_value_type(vector))

    return vector(first, second), build


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return load_vector(context, builder, array, *arguments)

    return vector(array, types.intp), build


@intrinsic
def load_bytes(typing: Any, array: Any, at: Any) -> Any:
    """A float32 vector, from an array of int8."""
    vector = Vector(types.float32)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = ir.VectorType(ir.IntType(8), vector.lanes)
        codes, start = arguments
        pointer = address(context, builder, array, codes, start, start.type(vector.lanes))
        found = builder.load(builder.bitcast(pointer, narrow.as_pointer()), align=1, typ=narrow)
        return builder.sitofp(found, context.get_value_type(vector))

    return vector(array, types.intp), build


@intrinsic
def load_some(typing: Any, array: Any, at: Any, count: Any, fill: Any) -> Any:
    """The `count` elements at `at`, with `fill` in any lanes that remain."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load_some(context, builder, array, *arguments)

    return fill(array, types.intp, types.intp, fill), build


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _store(context, builder, array, *arguments)

    return types.void(array, types.intp, vector), build


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start fetching the cache line that holds an element. A position out of range is harmless."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *map(_INT32, (0, 3, 1))])

    return types.void(array, types.intp), build


@intrinsic
def registers(typing: Any, array: Any, count: Any) -> Any:
    """Room for a constant `count` of vectors. LLVM keeps them in registers once loops unroll."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(vector), count.literal_value)

    return types.CPointer(vector)(array, count), build


def _elementwise(operation: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, pair: operation(builder, *pair)

    return apply


def _overload_operator(function: Any, instruction: Any) -> None:
    def apply(a: Any, b: Any) -> Any:
        return instruction(a, b)

    @overload(function)
    def implement(a: Any, b: Any) -> Any:
        return apply if isinstance(a, Vector) and a == b else None


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    """Where either is NaN, this and `_greater` give b."""
    return builder.select(compare(builder, "<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(compare(builder, ">", a, b), a, b)


_overload_operator(operator.add, _elementwise(add))
_overload_operator(operator.sub, _elementwise(subtract))
_overload_operator(operator.mul, _elementwise(multiply))
minimum, maximum = _elementwise(_lesser), _elementwise(_greater)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the CPU can."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return add_product(builder, *arguments)

    return a(a, b, c), build


@intrinsic
def reciprocal_root(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        root = call_llvm(builder, "sqrt", list(arguments))
        return builder.fdiv(root.type([1.0] * vector.lanes), root)

    return vector(vector), build


@intrinsic
def lanes_at_most(typing: Any, a: Any, b: Any) -> Any:
    """A bit for each lane, set where a <= b."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(compare(builder, "<=", *arguments), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), build


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(*arguments, cgutils.true_bit)

    return bits(bits), build


@intrinsic
def where_at_most(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(compare(builder, "<=", *arguments[:2]), *arguments[2:])

    return then(a, b, then, otherwise), build


def _across_lanes(operation: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            (total,) = arguments
            while (half := total.type.count // 2) >= 1:
                halves = (_indices(range(start, start + half)) for start in (0, half))
                total = operation(
                    builder, *(builder.shuffle_vector(total, total, at) for at in halves)
                )
            return builder.extract_element(total, _INT32(0))

        return vector.dtype(vector), build

    return reduce


lane_sum, lane_min, lane_max = map(_across_lanes, (ir.IRBuilder.fadd, _lesser, _greater))


@intrinsic
def transpose(typing: Any, source: Any, starts: Any, stops: Any, at: Any, target: Any) -> Any:
    """Copy a half-vector from each lane's run of `source` into whole vectors of `target`.

    Element `at + e` of `source[starts[lane]:stops[lane]]` lands in vector `at + e` of `target`,
    and is infinite where the run has ended. With `stops` None, no run may end that early.
    """
    lanes = Vector(source.dtype).lanes
    side = lanes // 2

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, first, last, offset, tile = arguments
        index = offset.type
        infinite = repeat(builder, context.get_constant(source.dtype, float("inf")), side)

        def entry(array: Any, lane: int) -> Any:
            return builder.load(address(context, builder, starts, array, index(lane), index(1)))

        def run_of(lane: int) -> Any:
            start = builder.add(entry(first, lane), offset)
            count = index(side) if stops == types.none else builder.sub(entry(last, lane), start)
            return _load_some(context, builder, source, values, start, count, infinite)

        zips = [
            _indices(start + e // 2 + e % 2 * side for e in range(side)) for start in (0, side // 2)
        ]
        for lane in (0, side):
            rows = [run_of(lane + row) for row in range(side)]
            for _ in range(side.bit_length() - 1):  # log2(side) perfect shuffles transpose a square
                pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
                rows = [builder.shuffle_vector(a, b, order) for a, b in pairs for order in zips]
            corner = builder.add(builder.mul(offset, index(lanes)), index(lane))
            for e, row in enumerate(rows):
                _store(context, builder, target, tile, builder.add(corner, index(e * lanes)), row)

    return types.void(source, starts, stops, types.intp, target), build
