"""Runs of floats that a kernel holds in vector registers.

A *packed table* is a one-dimensional array whose dtype is a whole row, cut into slices that each fit the
registers. Since the shape is part of the type, numba compiles straight-line code for the dimension at hand.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from keras_nlp_basics.kernels.jit import helper, processor_has

LANES = 16 if processor_has("avx512f") else 8
# Of AVX-512's 32 registers, or AVX2's 16. The rest hold a factor and partial sums.
_REGISTERS_A_SLICE = 24 if LANES == 16 else 13
_CACHE_LINE = 64
_FLOAT_BYTES = 4
_SQUARINGS = 5
_NEGLIGIBLE_EXPONENT = 20.0  # exp(-20) is lost in a sum with 1.
_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
_EVERY_CACHE = _INT(3)  # LLVM's highest degree of locality
_DATA_CACHE = _INT(1)
_REGISTER = ir.VectorType(_FLOAT, LANES)


def packed_table(rows: int, dim: int) -> np.ndarray:
    """Allocate vectors, each padded to whole registers and aligned to a cache line.

    Args:
        rows: How many.
        dim: The length of each.

    Returns:
        A packed table of zeros.
    """
    registers = math.ceil(dim / LANES)
    slice_count = math.ceil(registers / _REGISTERS_A_SLICE)
    shape = slice_count, math.ceil(registers / slice_count) * LANES
    size = math.ceil(_FLOAT_BYTES * math.prod(shape) / _CACHE_LINE) * _CACHE_LINE
    row = np.dtype({"names": ["floats"], "formats": [(np.float32, shape)], "itemsize": size})
    memory = np.zeros(rows * size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + rows * size].view(row)


def as_matrix(table: np.ndarray, dim: int) -> np.ndarray:
    """View a packed table as an ordinary matrix.

    Args:
        table: A packed table.
        dim: The length of its vectors.

    Returns:
        Floats `[rows, dim]`, in the same memory.
    """
    return table.view(np.float32).reshape(len(table), table.itemsize // _FLOAT_BYTES)[:, :dim]


class Floats(types.Type):
    """The numba type of a value that fills some vector registers. Arithmetic and `min` work lane by lane.

    Args:
        registers: How many.
    """

    def __init__(self, registers: int) -> None:
        self.registers = registers
        super().__init__(f"Floats({registers})")


@register_model(Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Floats) -> None:
        super().__init__(manager, kind, ir.ArrayType(_REGISTER, kind.registers))


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values, **options)


def _registers(context: Any, builder: Any, kind: Any, value: Any, count: int) -> list[Any]:
    """The registers of a value; a plain number is repeated in every lane."""
    if isinstance(kind, Floats):
        return cgutils.unpack_tuple(builder, value, count)
    first = builder.insert_element(_REGISTER(None), context.cast(builder, value, kind, types.float32), _INT(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))] * count


def _element(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Any:
    """A pointer, of the given kind, to `array[index]`, which are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    if signature.args[0].layout == "A" and signature.args[0].ndim == 1:  # A view whose elements may lie apart.
        offset = builder.mul(index, builder.extract_value(array.strides, 0))
        element = builder.gep(builder.bitcast(array.data, ir.IntType(8).as_pointer()), [offset])
    else:
        element = builder.gep(array.data, [index])
    return builder.bitcast(element, kind.as_pointer())


def _slice_of(array: Any) -> Floats:
    return Floats(array.dtype.typeof("floats").shape[1] // LANES if isinstance(array.dtype, types.Record) else 1)


def _pointers(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    count = _slice_of(signature.args[0]).registers
    start = _element(context, builder, signature, values, ir.ArrayType(_REGISTER, count))
    return [builder.gep(start, [values[2], _INT(register)]) for register in range(count)]


@intrinsic
def slices(_: Any, table: Any) -> Any:
    """Count the slices in a row, as a constant.

    Args:
        _: Numba's typing context, which a kernel does not pass.
        table: A packed table.

    Returns:
        The signature and the code, for numba.
    """
    count = table.dtype.typeof("floats").shape[0]
    return types.intp(table), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(_: Any, array: Any, index: Any, part: Any) -> Any:
    """Read `Floats`: a slice of a row of a packed table, or a register of plain floats.

    Args:
        _: Numba's typing context, which a kernel does not pass.
        array: A packed table, or floats, of one dimension.
        index: The row, or the first float.
        part: The slice, or 0.

    Returns:
        The signature and the code, for numba.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = _pointers(context, builder, signature, values)
        return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return _slice_of(array)(array, index, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, part: Any, value: Any) -> Any:
    """Write what `load` reads.

    Args:
        _: Numba's typing context, which a kernel does not pass.
        array: As in `load`.
        index: As in `load`.
        part: As in `load`.
        value: `Floats`, or a number for every lane.

    Returns:
        The signature and the code, for numba.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = _pointers(context, builder, signature, values)
        registers = _registers(context, builder, value, values[3], len(pointers))
        for pointer, register in zip(pointers, registers, strict=True):
            builder.store(register, pointer, align=4)

    return types.void(array, index, types.intp, value), emit


def _emit_prefetch(context: Any, builder: Any, signature: Any, values: Any, *, to_write: bool) -> None:
    start = _element(context, builder, signature, values, ir.IntType(8))
    size = context.get_abi_sizeof(context.get_data_type(signature.args[0].dtype))
    for offset in range(0, size, _CACHE_LINE):
        line = builder.gep(start, [_INT(offset)])
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT(int(to_write)), _EVERY_CACHE, _DATA_CACHE)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache, to be written unless the array is read-only.

    Args:
        _: Numba's typing context, which a kernel does not pass.
        array: One of one dimension.
        index: The element's place, which need not exist.

    Returns:
        The signature and the code, for numba.
    """
    return types.void(array, index), partial(_emit_prefetch, to_write=array.mutable)


@intrinsic
def prefetch_to_read(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache, to be read. Other cores keep their copies of it.

    Args:
        _: Numba's typing context, which a kernel does not pass.
        array: One of one dimension.
        index: The element's place, which need not exist.

    Returns:
        The signature and the code, for numba.
    """
    return types.void(array, index), partial(_emit_prefetch, to_write=False)


@intrinsic
def total(_: Any, floats: Any) -> Any:
    """Sum all lanes.

    Args:
        _: Numba's typing context, which a kernel does not pass.
        floats: `Floats`.

    Returns:
        The signature and the code, for numba.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        registers = cgutils.unpack_tuple(builder, values[0], floats.registers)
        add = partial(builder.fadd, flags=["contract"])
        # Two running sums, so that one need not wait for the other.
        lanes = reduce(add, [reduce(add, half) for half in (registers[::2], registers[1::2]) if half])
        return _call(builder, f"llvm.vector.reduce.fadd.v{LANES}f32", _FLOAT, _FLOAT(-0.0), lanes, fastmath=["reassoc"])

    return types.float32(floats), emit


def _lanewise(function: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Let a Python function of two numbers take `Floats` for either."""

    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda x, y: next((kind for kind in (x, y) if isinstance(kind, Floats)), None)

    @lower_builtin(function, Floats, Floats)
    @lower_builtin(function, Floats, types.Number)
    @lower_builtin(function, types.Number, Floats)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = signature.return_type.registers
        operands = [_registers(context, builder, *typed, count) for typed in zip(signature.args, values, strict=True)]
        return cgutils.pack_array(builder, [instruction(builder, x, y) for x, y in zip(*operands, strict=True)])


_lanewise(operator.add, lambda builder, x, y: builder.fadd(x, y, flags=["contract"]))
_lanewise(operator.sub, lambda builder, x, y: builder.fsub(x, y, flags=["contract"]))
_lanewise(operator.mul, lambda builder, x, y: builder.fmul(x, y, flags=["contract"]))
_lanewise(operator.truediv, lambda builder, x, y: builder.fdiv(x, y))
_lanewise(min, lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), y, x))  # A NaN in x stays.
_lanewise(math.copysign, lambda builder, x, y: _call(builder, f"llvm.copysign.v{LANES}f32", _REGISTER, x, y))


@helper
def exp_of_minus_size(x: Any) -> Any:
    """Compute exp(-|x|) to six places, as the 32nd power of a Taylor series of exp(-|x| / 32).

    Args:
        x: `Floats`.

    Returns:
        The result in every lane.
    """
    small: Any = min(math.copysign(x, 1.0), _NEGLIGIBLE_EXPONENT) * (-1 / 2**_SQUARINGS)
    power = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24))))
    for _ in range(_SQUARINGS):
        power = power * power
    return power


@helper
def sigmoid(x: Any) -> Any:
    """Compute 1 / (1 + exp(-x)) to six places.

    Args:
        x: `Floats`.

    Returns:
        The result in every lane.
    """
    return 0.5 + math.copysign(1 / (1 + exp_of_minus_size(x)) - 0.5, x)
