"""Vectors of float64 and raw pointers, as Numba types. They exist only in compiled code.

Left to itself, the compiler vectorises neither a table look-up nor the end of a short loop, and
cannot hold a tile of a matrix product in registers. LLVM maps these vectors onto any processor.
Arithmetic operators work lane by lane, and a plain number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any
Pointer: TypeAlias = Any  # p[i] reads and writes one element; nothing is checked
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic

# Two registers of AVX-512 or AVX2, or four of NEON: a tile of four such vectors never spills.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8


class _LanesType(types.Type):  # type: ignore[misc]
    pass


def _vector(element: Any) -> Any:
    return ir.VectorType(element, LANES)


_LANES = _LanesType(name="edgeres.lanes")
_REAL, _WHOLE, _INDEX = _vector(ir.DoubleType()), _vector(ir.IntType(64)), ir.IntType(32)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REAL))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_REAL(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, _vector(_INDEX)(None))


def _lowering(emit: Callable[..., Any]) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    return lower


def _unary(emit: Callable[[Any, Any], Any]) -> Any:
    return intrinsic(lambda _, value: (_LANES(value), _lowering(emit)))


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    return intrinsic(lambda _, left, right: (_LANES(left, right), _lowering(emit)))


def _operator(function: Any, instruction: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=["contract"])

    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(function, *kinds)(_lowering(emit))


def _llvm(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind, full_name = ir.FunctionType(_REAL, [_REAL]), f"llvm.{name}.v{LANES}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, full_name), [value]
        )

    return _unary(emit)


def _power_of_two(builder: Any, exponent: Any) -> Any:
    biased = builder.fadd(exponent, _REAL([2.0**52 + 1023] * LANES))  # the low bits now hold it
    return builder.bitcast(
        builder.shl(builder.bitcast(biased, _WHOLE), _WHOLE([52] * LANES)), _REAL
    )


_operator(operator.add, "fadd")
_operator(operator.iadd, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")
floor, nearest, magnitude = _llvm("floor"), _llvm("rint"), _llvm("fabs")
spread = _unary(lambda _, value: value)
single = _unary(lambda b, value: b.fpext(b.fptrunc(value, _vector(ir.FloatType())), _REAL))
power_of_two = _unary(_power_of_two)  # of whole numbers
# Where `left` is NaN, both give `right`.
smaller = _binary(lambda b, left, right: b.select(b.fcmp_ordered("<", left, right), left, right))
larger = _binary(lambda b, left, right: b.select(b.fcmp_ordered(">", left, right), left, right))
# The last lane of `left`, then all but the last of `right`.
shifted = _binary(
    lambda b, left, right: b.shuffle_vector(
        left, right, _vector(_INDEX)(list(range(LANES - 1, 2 * LANES - 1)))
    )
)


def _lanes_of(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, _INDEX(lane)) for lane in range(LANES)]


def _address(builder: Any, start: Any, index: Any, element: Any) -> Any:
    place = builder.gep(builder.bitcast(start, element.as_pointer()), [index])
    return builder.bitcast(place, _vector(element).as_pointer())


def _fetch(builder: Any, table: Any, indices: list[Any]) -> Any:
    """One load a lane: gather instructions are slower than that on many processors."""
    result = _REAL(None)
    for lane, index in enumerate(indices):
        value = builder.load(builder.gep(table, [index]))
        result = builder.insert_element(result, value, _INDEX(lane))
    return result


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """To the first element of a contiguous array, which the caller keeps alive."""
    return (
        types.CPointer(array.dtype)(array),
        lambda context, builder, _, values: (
            context.make_array(array)(context, builder, values[0]).data
        ),
    )


@intrinsic
def at(_: Any, start: Any, index: Any) -> Any:
    """The pointer `index` elements further on."""
    return start(start, types.int64), lambda _, builder, __, values: builder.gep(
        values[0], values[1:]
    )


@intrinsic
def load(_: Any, start: Any, index: Any) -> Any:
    return _LANES(start, types.int64), lambda _, builder, __, values: builder.load(
        _address(builder, values[0], values[1], ir.DoubleType()), align=8
    )


@intrinsic
def load_int16(_: Any, start: Any, index: Any) -> Any:
    """Take the memory at `start` for int16, in which `index` counts too."""
    return _LANES(start, types.int64), lambda _, builder, __, values: builder.sitofp(
        builder.load(_address(builder, values[0], values[1], ir.IntType(16)), align=2), _REAL
    )


@intrinsic
def store(_: Any, start: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(builder, values[0], values[1], ir.DoubleType()), align=8)
        return context.get_dummy_value()

    return types.none(start, types.int64, _LANES), lower


@intrinsic
def gather(_: Any, table: Any, indices: Any) -> Any:
    """table[i] for the integers at the pointer `indices`."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        places = (builder.gep(values[1], [_INDEX(lane)]) for lane in range(LANES))
        return _fetch(builder, values[0], [builder.load(place) for place in places])

    return _LANES(table, indices), lower


@intrinsic
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """table[i] for the whole parts of the lanes of `indices`."""
    return _LANES(table, _LANES), lambda _, builder, __, values: _fetch(
        builder, values[0], _lanes_of(builder, builder.fptosi(values[1], _WHOLE))
    )


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector, half = values[0], LANES // 2
        while half:
            turned = _vector(_INDEX)([(lane + half) % LANES for lane in range(LANES)])
            vector, half = (
                builder.fadd(vector, builder.shuffle_vector(vector, vector, turned)),
                half // 2,
            )
        return builder.extract_element(vector, _INDEX(0))

    return types.float64(_LANES), lower
