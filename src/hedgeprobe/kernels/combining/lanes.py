"""Four floats at a time, as one Numba value with the usual arithmetic.

LLVM vectorises a loop of unknown length in strides of sixteen, so with ten experts it runs the scalar
remainder only. The rules therefore pad their arrays to whole lanes and name the vectors themselves, which
LLVM maps to any processor. Each function's body is its meaning in NumPy, and runs when the JIT is off.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hedgeprobe.kernels.jit import Floats, Function

LANES = 4
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_VECTOR))


def _operand(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """An argument as a vector. A number fills every lane."""
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float64)
    return _shuffle(builder, builder.insert_element(_VECTOR(None), number, _INDEX(0)), [0] * LANES)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, LANES)(order))


def _compiles_to(emit: Callable[..., Any], gives: Any = _lanes) -> Callable[[Function], Function]:
    """Teach Numba a function of lanes and numbers. `emit` takes LLVM's builder and the vectors."""

    def register(function: Function) -> Function:
        def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
            overloaded = function.__module__ == "_operator"
            return gives if _lanes in (a, b) or not overloaded else None

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, *map(partial(_operand, context, builder), signature.args, values))

        type_callable(function)(lambda context: typer)
        if function.__module__ == "_operator":
            for pair in (_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes):
                lower_builtin(function, *pair)(lower)
        else:
            lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _arithmetic(instruction: str, builder: Any, a: Any, b: Any) -> Any:
    return getattr(builder, instruction)(a, b, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in "", "i":
        _compiles_to(partial(_arithmetic, _instruction))(getattr(operator, _prefix + _name))


def _pick(comparison: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _fold(merge: Callable[..., Any], builder: Any, vector: Any) -> Any:
    for order in [2, 3, 0, 1], [1, 0, 3, 2]:
        vector = merge(builder, vector, _shuffle(builder, vector, order))
    return builder.extract_element(vector, _INDEX(0))


def _gather(builder: Any, *vectors: Any) -> Any:
    result = _VECTOR(None)
    for lane, vector in enumerate(vectors):
        result = builder.insert_element(result, builder.extract_element(vector, _INDEX(0)), _INDEX(lane))
    return result


def _root(builder: Any, vector: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, "llvm.sqrt.v4f64"), [vector]
    )


def _shift(builder: Any, vector: Any) -> Any:
    integers = ir.VectorType(ir.IntType(64), LANES)
    return builder.bitcast(builder.shl(builder.bitcast(vector, integers), integers([52] * LANES)), _VECTOR)


@_compiles_to(lambda builder, vector: vector)
def filled(value: float) -> Lanes:
    return np.full(LANES, value)


@_compiles_to(_gather)
def lanes_of(a: float, b: float, c: float, d: float) -> Lanes:
    return np.array([a, b, c, d])


@_compiles_to(partial(_pick, ">"))
def larger(a: Lanes, b: Lanes) -> Lanes:
    """Lane by lane; `b` where either is NaN."""
    return np.where(a > b, a, b)


@_compiles_to(partial(_pick, "<"))
def smaller(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a < b, a, b)


@_compiles_to(
    lambda builder, test, a, b: builder.select(builder.fcmp_ordered(">", test, _VECTOR(None)), a, b)
)
def if_positive(test: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(test > 0, then, otherwise)


@_compiles_to(_root)
def root(a: Lanes) -> Lanes:
    return np.sqrt(a)


@_compiles_to(_shift)
def low_bits_as_exponent(a: Lanes) -> Lanes:
    return (a.view(np.int64) << 52).view(np.float64)


@_compiles_to(partial(_fold, partial(_arithmetic, "fadd")), types.float64)
def total(a: Lanes) -> float:
    return a.sum()


@_compiles_to(partial(_fold, partial(_pick, ">")), types.float64)
def highest(a: Lanes) -> float:
    return a.max()


@_compiles_to(partial(_fold, partial(_pick, "<")), types.float64)
def lowest(a: Lanes) -> float:
    return a.min()


def load(array: Floats, start: int) -> Lanes:
    return array[start : start + LANES].copy()


def store(array: Floats, start: int, value: Lanes) -> None:
    array[start : start + LANES] = value


def part(array: Floats, start: int, length: int) -> Floats:
    """A slice without Python's clamping of its ends."""
    return array[start : start + length]


type_callable(load)(lambda context: lambda array, start: _lanes)
type_callable(store)(lambda context: lambda array, start, value: types.none)
type_callable(part)(lambda context: lambda array, start, length: array)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@lower_builtin(load, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = builder.bitcast(_address(context, builder, signature, values), _VECTOR.as_pointer())
    return builder.load(address, align=8)


@lower_builtin(store, types.Array, types.Integer, _lanes)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = builder.bitcast(_address(context, builder, signature, values), _VECTOR.as_pointer())
    builder.store(values[2], address, align=8)
    return context.get_dummy_value()


@lower_builtin(part, types.Array, types.Integer, types.Integer)
def _part(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view = context.make_array(signature.args[0])(context, builder, values[0])
    view.data = _address(context, builder, signature, values)
    view.nitems, view.shape = values[2], cgutils.pack_array(builder, [values[2]])
    return view._getvalue()
