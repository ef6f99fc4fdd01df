"""Eight float64s handled as one value, so that eight turns are solved for the price of one.

Numba does not vectorise a sum of rows picked by index, so these few operations are spelled out.
LLVM lowers them to whatever vector registers the processor has.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from ludi_envs.jit.compilation import inlined

LANES = 8


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"lanes{count}")
        self.count = count

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.DoubleType(), self.count)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _row_of(table: Any) -> _Lanes:
    """A table is contiguous, and has `LANES` columns, or else only one dimension."""
    return _Lanes(LANES if table.ndim == 2 else 1)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    rows = builder.bitcast(table.data, _row_of(signature.args[0]).vector.as_pointer())
    return builder.gep(rows, [arguments[1]])


@intrinsic
def load(context: Any, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, arguments), align=8)

    return _row_of(table)(table, types.int64), emit


@intrinsic
def store(context: Any, table: Any, row: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.void(table, types.int64, _row_of(table)), emit


@intrinsic
def filled(context: Any, table: Any, number: Any) -> Any:
    """A row such as `table` has, with one number in every lane."""
    lanes = _row_of(table)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(lanes.vector, None)
        for lane in range(lanes.count):
            vector = builder.insert_element(vector, arguments[1], ir.IntType(32)(lane))
        return vector

    return lanes(table, types.float64), emit


@intrinsic
def plus(context: Any, left: Any, right: Any) -> Any:
    return left(left, left), lambda _, builder, __, pair: builder.fadd(*pair)


@intrinsic
def times(context: Any, left: Any, right: Any) -> Any:
    return left(left, left), lambda _, builder, __, pair: builder.fmul(*pair)


@intrinsic
def exceeds(context: Any, left: Any, right: Any) -> Any:
    """The set of lanes where `left` is greater."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(left.count))
        return builder.zext(flags, ir.IntType(64))

    return types.int64(left, left), emit


@intrinsic
def pick(context: Any, chosen: Any, inside: Any, outside: Any) -> Any:
    """`inside` in the set of lanes `chosen`, and `outside` in the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.trunc(arguments[0], ir.IntType(inside.count))
        mask = builder.bitcast(flags, ir.VectorType(ir.IntType(1), inside.count))
        return builder.select(mask, arguments[1], arguments[2])

    return inside(types.int64, inside, inside), emit


class Groups(NamedTuple):
    leaders: int  # the set of each group's first lane
    first: int  # the set of the first group's lanes

    @classmethod
    def of(cls, width: int) -> "Groups":
        return cls(sum(1 << width * group for group in range(LANES // width)), 2**width - 1)


@inlined
def larger(held: Any, offered: Any) -> Any:
    return pick(exceeds(offered, held), offered, held)


@inlined
def better(held: Any, offered: Any, groups: Groups) -> Any:
    """For each group of lanes, those of the side whose first lane is greater."""
    if groups.first == 1:
        return larger(held, offered)
    return pick((exceeds(offered, held) & groups.leaders) * groups.first, offered, held)
