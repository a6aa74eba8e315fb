"""Vectors of sixteen numbers for Numba kernels, which LLVM maps onto the processor's SIMD registers.

Numba vectorises loops by itself, but cannot keep a vector in a register across a branch or turn a
comparison into a bit mask, and a tree search needs both. Offsets count elements from the start of a
C-contiguous array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

LANES = 16
ALL_LANES = (1 << LANES) - 1

# Callers do not pass an intrinsic's first parameter, which Numba's own annotation overlooks.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address that the first two arguments, an array and an offset, point to."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The sixteen elements from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = builder.bitcast(_element(context, builder, signature, arguments), vector.as_pointer())
        return builder.load(address, align=1, typ=vector)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write sixteen elements from `offset` on, rounding doubles if the array holds singles."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = context.get_value_type(Lanes(array.dtype))
        value = arguments[2] if vector.dtype == array.dtype else builder.fptrunc(arguments[2], stored)
        address = builder.bitcast(_element(context, builder, signature, arguments), stored.as_pointer())
        builder.store(value, address, align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def repeat(_: Any, array: Any, offset: Any) -> Any:
    """The element at `offset`, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        value = builder.load(_element(context, builder, signature, arguments))
        first = builder.insert_element(blank, value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """Zeros of the array's type."""
    return Lanes(array.dtype)(array), lambda context, *_: context.get_value_type(Lanes(array.dtype))(None)


def _binary(operation: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    def typer(_: Any, first: Any, second: Any) -> Any:
        return (result or first)(first, second), lambda _, builder, __, pair: operation(builder, *pair)

    return intrinsic(typer)


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


add = _binary(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
at_most = _binary(lambda builder, a, b: _bits(builder, builder.fcmp_ordered("<=", a, b)), types.int64)
differs = _binary(lambda builder, a, b: _bits(builder, builder.icmp_signed("!=", a, b)), types.int64)


@intrinsic
def lowest_lane(_: Any, mask: Any) -> Any:
    """The first lane set in a mask that is not empty. `mask &= mask - 1` then clears it."""
    return types.int64(types.int64), lambda _, builder, __, masks: builder.cttz(masks[0], ir.IntType(1)(1))


@intrinsic
def lane_count(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, masks: builder.ctpop(masks[0])


def whole_vectors(count: int) -> int:
    """`count` rounded up to a multiple of sixteen."""
    return -(-count // LANES) * LANES
