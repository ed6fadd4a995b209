"""Explicit SIMD for kernels: a vector type and its operations, and raw pointers to load from.

Everything is generic LLVM IR, which lowers to whatever the processor has, except `lookup`, which
names each family's byte shuffle. A vector may be wider than a register; LLVM then splits it.
Integer lanes are signed, whatever the memory that they were loaded from. No access is checked.
"""

import platform
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from kinloom.kernels.jit import CPU_FEATURES, CPU_NAME

Pointer = Any  # from `address`; indexed like an array, with no bounds or negative indices
Vector = Any

CACHE_LINE = 64
TABLE_BYTES = 16  # the size of a `lookup` table, and the side of a `transpose` square

# The widest byte shuffle, as LLVM's name and its width.
_SHUFFLES = {
    "avx512bw": ("llvm.x86.avx512.pshuf.b.512", 64),
    "avx2": ("llvm.x86.avx2.pshuf.b", 32),
    "ssse3": ("llvm.x86.ssse3.pshuf.b.128", 16),
    "neon": ("llvm.aarch64.neon.tbl1.v16i8", 16),
}
# x86 gained `pabsb` together with the byte shuffle at each register width, so the register that
# LLVM uses for this function shows which shuffle the target has.
_PROBE = """
declare <64 x i8> @llvm.abs.v64i8(<64 x i8>, i1)
define <64 x i8> @probe(<64 x i8> %bytes) {
  %absolute = call <64 x i8> @llvm.abs.v64i8(<64 x i8> %bytes, i1 false)
  ret <64 x i8> %absolute
}
"""
_FEATURE_OF_REGISTER = {"zmm": "avx512bw", "ymm": "avx2", "xmm": "ssse3"}


def _widest_shuffle() -> tuple[str, int] | None:
    """Found by compiling a probe, because LLVM aborts on an instruction that its target lacks.

    The list of features is not enough: the processor's name implies more, and one feature turns
    others on or off.
    """
    if platform.machine() in ("aarch64", "arm64"):
        return _SHUFFLES["neon"]  # which every such processor has
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_default_triple()
    machine = target.create_target_machine(CPU_NAME, CPU_FEATURES, jit=True)
    found = re.search(r"pabsb\s+%(.mm)", machine.emit_assembly(binding.parse_assembly(_PROBE)))
    return _SHUFFLES[_FEATURE_OF_REGISTER[found[1]]] if found else None


SHUFFLE = _widest_shuffle()
VECTOR_BYTES = SHUFFLE[1] if SHUFFLE else TABLE_BYTES

_BYTE, _INT = ir.IntType(8), ir.IntType(32)


def aligned_empty(count: int, kind: type[np.generic]) -> np.ndarray:
    """Like np.empty, but starting on a cache line, so that no vector straddles two."""
    memory = np.empty(count * np.dtype(kind).itemsize + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][: len(memory) - CACHE_LINE].view(kind)


class VectorType(types.Type):
    def __init__(self, element: types.Number, lanes: int) -> None:
        if isinstance(element, types.Integer):
            element = types.Integer.from_bitwidth(element.bitwidth)
        self.element, self.lanes = element, lanes
        super().__init__(f"{element}x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _operation(define: Callable[..., Any]) -> Any:
    """Integer constants reach `define` as literal types, so that lane counts can be arguments."""
    return intrinsic(prefer_literal=True)(define)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lanewise(builder: Any, name: str, first: Any, second: Any) -> Any:
    suffix = f"v{first.type.count}i{first.type.element.width}"
    return _call(builder, f"llvm.{name}.{suffix}", first.type, first, second)


def _permute(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(lanes))


def _concatenate(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [
            _permute(builder, parts[at], parts[at + 1], both) for at in range(0, len(parts), 2)
        ]
    return parts[0]


def _broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INT(0))
    return _permute(builder, single, single, [0] * lanes)


def _shift_up(builder: Any, vector: Any, filler: Any, by: int) -> Any:
    lanes = vector.type.count
    return _permute(builder, filler, vector, range(lanes - by, 2 * lanes - by))


def _pointer_to(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())


def _load(builder: Any, pointer: Any, index: Any, kind: Any) -> Any:
    return builder.load(_pointer_to(builder, pointer, index, kind), align=1, typ=kind)


@_operation
def address(typing: Any, memory: Any, index: Any) -> Any:
    """A pointer to an element of a contiguous array, or `index` elements past another pointer.

    Pointers spare inner loops the reference counts of arrays. They do not keep an array alive.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = values[0]
        if isinstance(memory, types.Array):
            start = context.make_array(memory)(context, builder, start).data
        return builder.gep(start, [values[1]])

    if isinstance(memory, types.Array) and memory.layout != "C":
        return None
    return types.CPointer(memory.dtype)(memory, types.intp), emit


@_operation
def reinterpret(typing: Any, pointer: Any, element: Any) -> Any:
    """The same address as a pointer to a NumPy type, or to the type that another pointer has."""
    result = types.CPointer(element.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(pointer, element), emit


@_operation
def prefetch(typing: Any, pointer: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _pointer_to(builder, values[0], values[1], _BYTE)
        for_reading, all_levels, is_data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, for_reading, all_levels, is_data)

    return types.none(pointer, types.intp), emit


@intrinsic
def atomic_min(typing: Any, pointer: Any, index: Any, value: Any) -> Any:
    """Atomically set the signed `pointer[index]` to at most `value`. Returns its old value."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw(
            "min", builder.gep(values[0], [values[1]]), values[2], "monotonic"
        )

    return pointer.dtype(pointer, types.intp, pointer.dtype), emit


@_operation
def load_lanes(typing: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    """A constant number of lanes, from element `index` on."""
    result = VectorType(pointer.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _load(builder, values[0], values[1], context.get_value_type(result))

    return result(pointer, types.intp, lanes), emit


@_operation
def store(typing: Any, pointer: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(
            values[2], _pointer_to(builder, values[0], values[1], values[2].type), align=1
        )

    if pointer.dtype.bitwidth != vector.element.bitwidth:
        return None
    return types.none(pointer, types.intp, vector), emit


@_operation
def min_value(typing: Any, vector: Any) -> Any:
    """The smallest integer that a lane of this vector's type can hold."""
    minimum = vector.element.minval
    return types.int64(vector), lambda context, *_: context.get_constant(types.int64, minimum)


@_operation
def splat(typing: Any, like: Any, value: Any) -> Any:
    """A vector of the same type as `like`, with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scalar = context.cast(builder, values[1], signature.args[1], like.element)
        return _broadcast(builder, scalar, like.lanes)

    return like(like, types.unliteral(value)), emit


@_operation
def convert(typing: Any, vector: Any, like: Any) -> Any:
    """Sign-extend or truncate integer lanes to the type of `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        widens = vector.element.bitwidth < like.element.bitwidth
        return (builder.sext if widens else builder.trunc)(values[0], values[1].type)

    return like(vector, like), emit


def _binary(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def lanewise(typing: Any, first: Any, second: Any) -> Any:
        return first(first, first), lambda _, builder, __, values: combine(builder, *values)

    return _operation(lanewise)


add_wrapping = _binary(lambda builder, a, b: builder.add(a, b))
add_saturated = _binary(lambda builder, a, b: _lanewise(builder, "sadd.sat", a, b))
subtract_saturated = _binary(lambda builder, a, b: _lanewise(builder, "ssub.sat", a, b))
maximum = _binary(lambda builder, a, b: _lanewise(builder, "smax", a, b))
bitwise_or = _binary(lambda builder, a, b: builder.or_(a, b))
# Floats are never fused or reordered, so every processor rounds alike.
add_floats = _binary(lambda builder, a, b: builder.fadd(a, b))
multiply_floats = _binary(lambda builder, a, b: builder.fmul(a, b))
divide_floats = _binary(lambda builder, a, b: builder.fdiv(a, b))
# shift_in(vector, filler): each lane moves up by one, and the last of `filler` enters lane 0.
shift_in = _binary(lambda builder, vector, filler: _shift_up(builder, vector, filler, 1))


@_operation
def greater_lanes(typing: Any, first: Any, second: Any) -> Any:
    """Bit k is set where lane k of `first` exceeds that of `second`. At most 64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed(">", *values), ir.IntType(first.lanes))
        return bits if first.lanes == 64 else builder.zext(bits, ir.IntType(64))

    return types.int64(first, first), emit


@_operation
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit; `bits` is not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@_operation
def max_lane(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.smax.v{vector.lanes}i{vector.element.bitwidth}"
        return builder.sext(_call(builder, name, values[0].type.element, *values), ir.IntType(64))

    return types.int64(vector), emit


@_operation
def maximum_before(typing: Any, vector: Any, decay: Any) -> Any:
    """Lane k becomes the greatest `vector[j] - (k - 1 - j) * decay` for j < k, saturating.

    This prefix scan is bound by latency, so each round looks four times as far back as the last,
    and a round is skipped when every lane would decay to the minimum over its distance.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, bits, lanes = values[0].type, vector.element.bitwidth, vector.lanes
        # Unsigned lanes let one subtraction span the whole range.
        sign, max_loss = kind([-(1 << bits - 1)] * lanes), values[1].type((1 << bits) - 1)

        def decay_over(distance: int) -> Any:
            loss = builder.mul(values[1], values[1].type(distance))
            loss = builder.select(builder.icmp_signed("<", loss, max_loss), loss, max_loss)
            return _broadcast(builder, builder.trunc(loss, kind.element), lanes)

        def look_back(running: Any, step: int, offset: int) -> Any:
            terms = []
            for distance in range(0, min(4 * step, lanes), step):
                shifted = _shift_up(builder, running, kind(None), distance + offset)
                terms.append(_lanewise(builder, "usub.sat", shifted, decay_over(distance)))
            while len(terms) > 1:
                terms = [*terms[2:], _lanewise(builder, "umax", *terms[:2])]
            return terms[0]

        unsigned = builder.xor(values[0], sign)
        running = cgutils.alloca_once_value(builder, look_back(unsigned, 1, 1))
        for step in (step for step in (4, 16) if step < lanes):
            reaching = builder.icmp_unsigned(">", unsigned, decay_over(step))
            with builder.if_then(
                cgutils.is_true(builder, builder.bitcast(reaching, ir.IntType(lanes)))
            ):
                builder.store(look_back(builder.load(running), step, 0), running)
        return builder.xor(builder.load(running), sign)

    return vector(vector, types.int64), emit


def _shuffle_bytes(builder: Any, table: Any, indices: Any) -> Any:
    lanes = indices.type.count
    if SHUFFLE is None:
        found = indices.type(None)
        for lane in map(_INT, range(lanes)):
            index = builder.and_(builder.extract_element(indices, lane), _BYTE(TABLE_BYTES - 1))
            found = builder.insert_element(found, builder.extract_element(table, index), lane)
        zero = indices.type(None)
        return builder.select(builder.icmp_signed("<", indices, zero), zero, found)
    name, width = SHUFFLE
    tables = _permute(builder, table, table, [lane % TABLE_BYTES for lane in range(width)])
    parts = [
        _permute(builder, indices, indices, range(start, start + width))
        for start in range(0, lanes, width)
    ]
    return _concatenate(
        builder, [_call(builder, name, tables.type, tables, part) for part in parts]
    )


@_operation
def lookup(typing: Any, tables: Any, start: Any, indices: Any) -> Any:
    """Lane k becomes `tables[start + indices[k]]` for indices of 0 to 15, and 0 for negative ones.

    `indices` holds bytes, and is at least VECTOR_BYTES wide.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table = _load(builder, values[0], values[1], ir.VectorType(_BYTE, TABLE_BYTES))
        return _shuffle_bytes(builder, table, values[2])

    return indices(tables, types.intp, indices), emit


@_operation
def transpose(typing: Any, source: Any, starts: Any, target: Any) -> Any:
    """Gather 16 bytes from each of VECTOR_BYTES places, and write them as 16 vectors.

    `target[row * VECTOR_BYTES + lane]` becomes `source[starts[lane] + row]`.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def piece(lane: int) -> Any:
            start = builder.load(builder.gep(values[1], [_INT(lane)]))
            start = context.cast(builder, start, starts.dtype, types.intp)
            return _load(builder, values[0], start, ir.VectorType(_BYTE, TABLE_BYTES))

        side, half = TABLE_BYTES, TABLE_BYTES // 2
        rows = [
            _concatenate(builder, [piece(lane) for lane in range(row, VECTOR_BYTES, side)])
            for row in range(side)
        ]
        # Four rounds of interleaving row r with row r + 8 transpose each square of 16 by 16.
        lane = np.arange(VECTOR_BYTES)
        low = lane // side * side + lane % side // 2 + lane % 2 * VECTOR_BYTES
        for _ in range(4):
            rows = [
                _permute(builder, rows[row], rows[row + half], (low + offset).tolist())
                for row in range(half)
                for offset in (0, half)
            ]
        for number, row in enumerate(rows):
            place = _pointer_to(builder, values[2], _INT(number * VECTOR_BYTES), row.type)
            builder.store(row, place, align=1)

    return types.none(source, starts, target), emit
