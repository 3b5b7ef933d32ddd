"""`Lanes`: eight floats that numba keeps in a vector register and computes on at once.

Bagging solves many small problems of one shape. Their loops are too short for BLAS or for the
compiler's vectoriser, but with one member in each lane they run near the processor's peak. LLVM
splits the vectors to suit any processor.

Inside a `kernel`, lanes take + - * / with each other and with floats. Nothing checks bounds, and
arrays must be C-contiguous.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from distopt.arrays import Floats
from distopt.models.kernels.compiling import cached_njit

LANES = 8
Lanes: TypeAlias = Any

# No fastmath: a kernel would then round one way when just compiled, and another from the cache.
# Kernels allocate nothing, so they go without reference counting, which is slow to compile and run.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
kernel: Callable[..., Any] = cached_njit(nogil=True, **_OPTIONS)
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
subroutine: Callable[..., Any] = njit(**_INNER)
inlined: Callable[..., Any] = njit(forceinline=True, **_INNER)
_intrinsic: Callable[..., Any] = intrinsic

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def padded(size: int) -> int:
    """The next multiple of `LANES`."""
    return -(-size // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, since loading lanes across two lines costs double."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + size].reshape(shape)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    given = zip(cgutils.unpack_tuple(builder, arguments[1]), index_kinds, strict=True)
    index = [context.cast(builder, at, at_kind, types.intp) for at, at_kind in given]
    index += [context.get_constant(types.intp, 0)] * (kind.ndim - len(index))
    return cgutils.get_item_pointer(context, builder, kind, array, index)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, vectors)


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Eight floats or unsigned integers from `array[index]` on; missing indices are zero."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        pointer = builder.bitcast(_pointer(context, builder, *call), stored.as_pointer())
        values = builder.load(pointer, align=1)
        if array.dtype == types.float32:
            return builder.fpext(values, _VECTOR)
        return values if array.dtype == types.float64 else builder.uitofp(values, _VECTOR)

    return _LANES(array, index), generate


@_intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for negative indices."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_pointer(context, builder, *call))

    return array.dtype(array, index), generate


@_intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, without the test for negative indices."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        converted = context.cast(builder, arguments[2], value, array.dtype)
        builder.store(converted, _pointer(context, builder, signature, arguments))

    return types.none(array, index, value), generate


@_intrinsic
def store(typing: Any, array: Any, index: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments)
        lanes = _as_lanes(context, builder, arguments[2], values)
        builder.store(lanes, builder.bitcast(pointer, _VECTOR.as_pointer()), align=1)

    return types.none(array, index, values), generate


@_intrinsic
def total(typing: Any, values: Any) -> Any:
    """The sum of the lanes, always in the same order."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for stride in (4, 2, 1):
            partners = ir.VectorType(ir.IntType(32), LANES)([i ^ stride for i in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(values), generate


def _lanewise(build: Callable[..., Any]) -> Any:
    """A function of one to four lanes or floats, from the instructions that `build` emits."""

    @_intrinsic
    def function(typing: Any, *operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, arguments[0]), operands, strict=True)
            return build(builder, *(_as_lanes(context, builder, *pair) for pair in given))

        return _LANES(types.StarArgTuple.from_types(operands)), generate

    return function


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def result_type(typing: Any) -> Any:
        return lambda a, b: _LANES if _LANES in (a, b) else None

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    @lower_builtin(function, types.Number, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(arguments, signature.args, strict=True)
        a, b = (_as_lanes(context, builder, *pair) for pair in given)
        # "contract" lets a product and a sum fuse; the order of operations stays as written.
        return getattr(builder, instruction)(a, b, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


splat = _lanewise(lambda builder, a: a)
if_less = _lanewise(_if_less)
minimum = _lanewise(lambda builder, a, b: _if_less(builder, a, b, a, b))
maximum = _lanewise(lambda builder, a, b: _if_less(builder, b, a, a, b))
absolute = _lanewise(lambda builder, a: _call(builder, "fabs", a))
sqrt = _lanewise(lambda builder, a: _call(builder, "sqrt", a))
_low_bits_as_exponent = _lanewise(
    lambda builder, a: builder.bitcast(
        builder.shl(builder.bitcast(a, _BITS), _BITS([52] * LANES)), _VECTOR
    )
)
_biased_exponent = _lanewise(
    lambda builder, a: builder.uitofp(
        builder.lshr(builder.bitcast(a, _BITS), _BITS([52] * LANES)), _VECTOR
    )
)

_ROUNDER = 1.5 * 2**52 + 1023
"""Adding this rounds to a whole number and leaves its biased exponent in the low bits."""
_TAYLOR = tuple(1 / math.factorial(order) for order in range(9, -1, -1))
_ARTANH = tuple(2 / order for order in range(13, 0, -2))


@inlined
def exp(x: Lanes) -> Lanes:
    """e^x to a relative 1e-11, with x held within +/-700."""
    x = minimum(maximum(x, -700.0), 700.0)
    shifted = x * (1 / math.log(2.0)) + _ROUNDER
    rest = x - (shifted - _ROUNDER) * math.log(2.0)
    series = splat(_TAYLOR[0])
    for order in range(1, len(_TAYLOR)):
        series = series * rest + _TAYLOR[order]
    return series * _low_bits_as_exponent(shifted)


@inlined
def log(x: Lanes) -> Lanes:
    """ln x to 1e-12, for a positive x."""
    exponent = _biased_exponent(x * math.sqrt(2.0)) - 1023.0
    near_one = x * _low_bits_as_exponent(_ROUNDER - exponent)
    z = (near_one - 1.0) / (near_one + 1.0)
    series = splat(_ARTANH[0])
    for order in range(1, len(_ARTANH)):
        series = series * (z * z) + _ARTANH[order]
    return series * z + exponent * math.log(2.0)


@inlined
def eight_zeros() -> tuple[Lanes, ...]:
    zero = splat(0.0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inlined
def add_multiples(
    sums: tuple[Lanes, ...], x: Lanes, matrix: Floats, i: int, j: int, down: int, across: int
) -> tuple[Lanes, ...]:
    """Adds x times each of eight entries, from `matrix[i, j]` on, to eight running sums.

    This is the inner step of a matrix product. The sums are a tuple so as to stay in registers.
    """
    return (
        sums[0] + x * item(matrix, (i, j)),
        sums[1] + x * item(matrix, (i + down, j + across)),
        sums[2] + x * item(matrix, (i + 2 * down, j + 2 * across)),
        sums[3] + x * item(matrix, (i + 3 * down, j + 3 * across)),
        sums[4] + x * item(matrix, (i + 4 * down, j + 4 * across)),
        sums[5] + x * item(matrix, (i + 5 * down, j + 5 * across)),
        sums[6] + x * item(matrix, (i + 6 * down, j + 6 * across)),
        sums[7] + x * item(matrix, (i + 7 * down, j + 7 * across)),
    )


@subroutine
def multiply(matrix: Floats, rows: int, vector: Floats, size: int, product: Floats) -> None:
    """The first `rows` by `size` of the matrix, times a vector in each lane.

    It reads and writes on to the next multiple of eight rows.
    """
    for top in range(0, rows, LANES):
        sums = eight_zeros()
        for i in range(size):
            sums = add_multiples(sums, load(vector, (i,)), matrix, top, i, 1, 0)
        for down in range(LANES):
            store(product, (top + down,), sums[down])
