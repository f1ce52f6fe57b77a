"""Teaches numba the functions of lanes.py, as LLVM's vectors. LLVM fits those to any processor."""

# numba and llvmlite have no annotations.
# mypy: disable-error-code="attr-defined, import-untyped, misc, no-untyped-call, no-untyped-def, untyped-decorator"

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, models, register_model

from dgamon.core.peaks import lanes
from dgamon.core.peaks.lanes import LANES

type Llvm = Any  # a value in LLVM's language, or what writes one

_AHEAD = 1024  # samples
_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    def __init__(self, element: Llvm) -> None:
        self.vector = ir.VectorType(element, LANES)
        super().__init__(f"lanes of {element}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Llvm, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.vector)


_LANES, _MASK, _SINGLES = _Vector(ir.FloatType()), _Vector(ir.IntType(1)), types.float32[::1]


def _define(function: Callable[..., object], signature: Llvm, write: Callable[..., Llvm]) -> None:
    """`write` gets the builder and the arguments: an array as its address, and a float in every lane."""

    def lower(context: Llvm, builder: Llvm, _: Llvm, arguments: Llvm) -> Llvm:
        def plain(kind: Llvm, value: Llvm) -> Llvm:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            return _spread(builder, value) if isinstance(kind, types.Float) else value

        result = write(builder, *map(plain, signature.args, arguments, strict=True))
        if isinstance(result, list):
            return context.make_tuple(builder, signature.return_type, result)
        return context.get_dummy_value() if signature.return_type == types.none else result

    infer_global(function, types.Function(make_concrete_template(function.__name__, function, [signature])))
    lower_builtin(function, *signature.args)(lower)


def _pick(builder: Llvm, one: Llvm, two: Llvm, places: Iterable[int]) -> Llvm:
    return builder.shuffle_vector(one, two, ir.VectorType(_INDEX, LANES)(list(places)))


def _spread(builder: Llvm, value: Llvm) -> Llvm:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _INDEX(0))
    return _pick(builder, vector, vector, [0] * LANES)


def _call(builder: Llvm, name: str, result: Llvm, *arguments: Llvm) -> Llvm:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(builder.module.declare_intrinsic(name, (), kind), arguments)


def _load(builder: Llvm, values: Llvm, first: Llvm, element: Llvm = _FLOATS.element) -> Llvm:
    vector = ir.VectorType(element, LANES)
    return builder.load(builder.bitcast(builder.gep(values, [first]), vector.as_pointer()), align=4)


def _load_rises(builder: Llvm, signal: Llvm, first: Llvm, origin: Llvm) -> Llvm:
    for ahead in _AHEAD, _AHEAD + LANES // 2:  # asking for an address past the end does no harm
        line = builder.gep(signal, [builder.add(first, first.type(ahead))])
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, *map(_INDEX, (0, 0, 1)))  # to read, once
    return builder.fptrunc(builder.fsub(_load(builder, signal, first, ir.DoubleType()), origin), _FLOATS)


def _between(builder: Llvm, one: Llvm, two: Llvm) -> Llvm:
    def within_fours(early: Llvm, late: Llvm, places: tuple[int, ...]) -> Llvm:
        """Two from each. Such a shuffle is one instruction on any processor."""
        return _pick(
            builder, early, late, (i - i % 4 + places[i % 4] + LANES * (i % 4 > 1) for i in range(LANES))
        )

    middle = within_fours(one, two, (2, 3, 0, 1))
    return [within_fours(one, middle, (1, 2, 1, 2)), middle, within_fours(middle, two, (1, 2, 1, 2))]


def _pair_sums(builder: Llvm, one: Llvm, two: Llvm) -> Llvm:
    return builder.fadd(*(_pick(builder, one, two, range(start, 2 * LANES, 2)) for start in (0, 1)))


def _store(builder: Llvm, values: Llvm, first: Llvm, vector: Llvm) -> None:
    builder.store(vector, builder.bitcast(builder.gep(values, [first]), _FLOATS.as_pointer()), align=4)


def _only(builder: Llvm, mask: Llvm, vector: Llvm) -> Llvm:
    return builder.select(mask, vector, _FLOATS(None))


def _choose(sign: str, builder: Llvm, one: Llvm, two: Llvm) -> Llvm:
    return builder.select(builder.fcmp_ordered(sign, one, two), one, two)


def _fold(combine: Callable[..., Llvm], builder: Llvm, vector: Llvm) -> Llvm:
    for half in (LANES >> step for step in range(1, LANES.bit_length())):
        vector = combine(builder, vector, _pick(builder, vector, vector, (i ^ half for i in range(LANES))))
    return builder.fpext(builder.extract_element(vector, _INDEX(0)), ir.DoubleType())


def _size(builder: Llvm, vector: Llvm) -> Llvm:
    return _call(builder, f"llvm.fabs.v{LANES}f32", _FLOATS, vector)


def _first(wanted: bool, builder: Llvm, mask: Llvm) -> Llvm:
    bits = builder.bitcast(mask, ir.IntType(LANES))
    before = builder.cttz(bits if wanted else builder.not_(bits), ir.IntType(1)(0))
    return builder.zext(before, ir.IntType(64))


def _compare(sign: str, builder: Llvm, one: Llvm, two: Llvm) -> Llvm:
    return builder.fcmp_ordered(sign, one, two)


_define(lanes.load, _LANES(_SINGLES.copy(readonly=True), types.intp), _load)
_define(lanes.load_rises, _LANES(types.float64[::1], types.intp, types.float64), _load_rises)
_define(lanes.between, types.UniTuple(_LANES, 3)(_LANES, _LANES), _between)
_define(lanes.pair_sums, _LANES(_LANES, _LANES), _pair_sums)
_define(lanes.store, types.none(_SINGLES, types.intp, _LANES), _store)
_define(lanes.ramp, _LANES(), lambda _: _FLOATS(list(map(float, range(LANES)))))
_define(lanes.zeros, _LANES(), lambda _: _FLOATS(None))
_define(lanes.flipped, _LANES(_LANES), lambda builder, one: _pick(builder, one, one, reversed(range(LANES))))
_define(lanes.only, _LANES(_MASK, _LANES), _only)
_define(lanes.larger, _LANES(_LANES, _LANES), partial(_choose, ">"))
_define(lanes.smaller, _LANES(_LANES, _LANES), partial(_choose, "<"))
_define(lanes.largest, types.float64(_LANES), partial(_fold, partial(_choose, ">")))
_define(lanes.smallest, types.float64(_LANES), partial(_fold, partial(_choose, "<")))
_define(lanes.summed, types.float64(_LANES), partial(_fold, ir.IRBuilder.fadd))
_define(lanes.first_true, types.intp(_MASK), partial(_first, True))
_define(lanes.first_false, types.intp(_MASK), partial(_first, False))
_define(abs, _LANES(_LANES), _size)
_define(operator.and_, _MASK(_MASK, _MASK), ir.IRBuilder.and_)
for _second in _LANES, types.float32:
    _define(operator.add, _LANES(_LANES, _second), ir.IRBuilder.fadd)
    _define(operator.sub, _LANES(_LANES, _second), ir.IRBuilder.fsub)
    _define(operator.mul, _LANES(_LANES, _second), ir.IRBuilder.fmul)
    _define(operator.lt, _MASK(_LANES, _second), partial(_compare, "<"))
    _define(operator.le, _MASK(_LANES, _second), partial(_compare, "<="))
    _define(operator.gt, _MASK(_LANES, _second), partial(_compare, ">"))
