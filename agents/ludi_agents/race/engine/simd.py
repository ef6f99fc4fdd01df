"""A short row of numbers as one value: 32 float32s, or 4 int64s.

Numba does not vectorise work on rows picked by index, so these operations are spelled out, and
LLVM lowers them to the processor's vector registers. Their results are the same on any processor.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

FLOATS, WORDS = 32, 4


class _Vector(types.Type):
    def __init__(self, number: Any) -> None:
        self.number, self.is_float = number, number == types.float32
        element = ir.FloatType() if self.is_float else ir.IntType(64)
        self.lowered = ir.VectorType(element, FLOATS if self.is_float else WORDS)
        super().__init__(f"vector({number})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Any) -> None:
        super().__init__(manager, vector, vector.lowered)


def _pointer(context: Any, builder: Any, row_type: Any, row: Any) -> Any:
    data = context.make_array(row_type)(context, builder, row).data
    return builder.bitcast(data, _Vector(row_type.dtype).lowered.as_pointer())


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, order)


@intrinsic
def load(context: Any, row: Any) -> Any:
    """A contiguous row of exactly one vector's length."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, row, arguments[0]), align=4)

    return _Vector(row.dtype)(row), emit


@intrinsic
def store(context: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[1], _pointer(context, builder, row, arguments[0]), align=4)
        return context.get_dummy_value()

    return types.void(row, _Vector(row.dtype)), emit


@intrinsic
def fold(context: Any, vector: Any) -> Any:
    """The sum of floats, or the union of words."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, join = arguments[0], builder.fadd if vector.is_float else builder.or_
        while (half := value.type.count // 2) > 0:
            halves = (_shuffled(builder, value, [*range(at, at + half)]) for at in (0, half))
            value = join(*halves)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.number(vector), emit


def _define(function: Any, emit: Any) -> None:
    """Let a function take a vector, and then another or a number that stands in every lane."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, _Vector) else None

    @lower_builtin(function, _Vector, types.Any)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector, other), (left, right) = signature.args, arguments
        if other != vector:
            number = context.cast(builder, right, other, vector.number)
            first = builder.insert_element(left, number, ir.IntType(32)(0))
            right = _shuffled(builder, first, [0] * vector.lowered.count)
        return emit(builder, left, right)


def greater(left: Any, right: Any) -> Any:
    """The greater float in each lane."""
    raise NotImplementedError


_define(greater, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(operator.add, ir.IRBuilder.fadd)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.lshr)
