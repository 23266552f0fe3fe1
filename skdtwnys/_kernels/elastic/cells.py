"""Run a metric's step on some cells. Every arrangement of the work calls this, so all agree."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from skdtwnys._kernels.elastic.arithmetic import Traced, maximum, multiply_add, select
from skdtwnys._kernels.simd import (
    REGISTER_BYTES,
    VECTOR_BYTES,
    Vector,
    address,
    call_llvm,
    is_fixed_point,
    keep_rolled,
    load_vector,
    repeat,
)

Typed = tuple[Any, Any]  # a numba type, and a value of it
Gap = tuple[Traced, Traced | None]
Sample = Callable[[Any], Traced]  # from a channel's number to a step's value in it

_WORD = ir.IntType(64)
# Measured on Zen 5 alone, so it is not assumed of cores without AVX-512.
_HAS_IDLE_MULTIPLIERS = REGISTER_BYTES == 64


class Recurrence(NamedTuple):
    """A metric, as far as it is compiled into the kernels."""

    step: Callable[..., Any]  # (diagonal, left, up, Cell, constants) to the cell's total
    own_term: Callable[..., Any] | None = None  # (Step, constants) to what depends on one series
    skips_starts: bool = False  # whether a path may pass over the first steps, at their own terms
    # For bounding groups of windows: steps are ranges (see `_Tracer._gap`), and a path may begin in
    # any of the first `constants[0]` rows, and end in any of the last `constants[1]`.
    compares_ranges: bool = False


class Kind(types.Type):
    """As a kernel's first argument, it has the kernel compiled for one recurrence."""

    def __init__(self, recurrence: Recurrence, is_univariate: bool) -> None:
        self.recurrence, self.is_univariate = recurrence, is_univariate
        step = recurrence.step
        variant = ("one" if is_univariate else "any") + "_ranges" * recurrence.compares_ranges
        super().__init__(f"{step.__module__}.{step.__name__}.{variant}")


register_model(Kind)(models.OpaqueModel)


class Lanes(NamedTuple):
    """A step of as many series as there are lanes, side by side in an array."""

    array: np.ndarray
    at: int
    to_next_step: int
    to_next_channel: int


class Shared(NamedTuple):
    """A step of one series, which every lane meets."""

    array: np.ndarray
    at: int
    to_next_step: int


class _Tracer:
    """Writes the loads that a step asks for."""

    def __init__(
        self, context: Any, builder: Any, kind: Kind, constants: Any, channels: Any
    ) -> None:
        self.context, self.builder, self.recurrence = context, builder, kind.recurrence
        self._constants: Typed = constants
        self._channels = None if kind.is_univariate else channels
        self.lanes = Vector(constants[0].dtype).lanes

    def __getitem__(self, place: Any) -> Traced:
        """One of the metric's constants."""
        return self._shared(*self._constants, _WORD(place) if isinstance(place, int) else place)

    def add(self, a: Traced, b: Traced) -> Traced:
        """``a + b`` to the bit, but by a multiplier, where the adders also take every minimum.

        It multiplies by a 1 that the compiler cannot see, which follows the metric's constants.
        """
        if not _HAS_IDLE_MULTIPLIERS:
            return a + b
        kind, array = self._constants
        size = self.context.make_array(kind)(self.context, self.builder, array).nitems
        return multiply_add(a, self[self.builder.sub(size, _WORD(1))], b)

    def _shared(self, kind: Any, array: Any, at: Any) -> Traced:
        scalar = self.builder.load(address(self.context, self.builder, kind, array, at, _WORD(1)))
        return Traced(self.builder, repeat(self.builder, scalar, self.lanes))

    def entry(self, kind: Any, table: Any, back: int) -> Traced:
        """The vector that lies `back` vectors before a pair of (array, position)."""
        array, at = cgutils.unpack_tuple(self.builder, table)
        at = self.builder.sub(at, _WORD(back * self.lanes))
        return Traced(self.builder, load_vector(self.context, self.builder, kind[0], array, at))

    def sample(self, kind: Any, side: Any, ahead: int) -> Sample:
        """The step that comes so many after a side's own. Before the first there are zeros."""
        builder = self.builder
        array, at, to_next, *to_next_channel = cgutils.unpack_tuple(builder, side)
        moved = builder.add(at, builder.mul(to_next, _WORD(ahead)))

        def of_lanes(channel: Any) -> Traced:
            place = builder.add(moved, builder.mul(channel, *to_next_channel))
            return Traced(builder, load_vector(self.context, builder, kind[0], array, place))

        def of_shared(channel: Any) -> Traced:
            if ahead >= 0:
                return self._shared(kind[0], array, builder.add(moved, channel))
            exists = builder.icmp_signed(">=", moved, _WORD(0))
            found = self._shared(
                kind[0], array, builder.add(builder.select(exists, moved, at), channel)
            )
            return Traced(builder, builder.select(exists, found.value, found.constant(0).value))

        return of_lanes if to_next_channel else of_shared

    def gaps(self, samples: list[Sample], other: Sample) -> list[Gap]:
        """From each sample to the other: that way round, a subtraction does its own load.

        One loop over the channels serves all the rows, whose sums do not wait on each other.
        """
        rests = [None] * len(samples) if self._channels is None else self._rests(samples, other)
        first = _WORD(0)
        if self.recurrence.compares_ranges or self._constants[0].dtype == types.int16:
            firsts = [self._gap(x, other, first) for x in samples]
        else:
            firsts = [self.add(-x(first), other(first)) for x in samples]
        return list(zip(firsts, rests, strict=True))

    def _gap(self, x: Sample, y: Sample, channel: Any) -> Traced:
        """In ranges, x has each channel's highest and then each -lowest; y has lowest, -highest."""
        if not self.recurrence.compares_ranges:
            return y(channel) - x(channel)
        second = self.builder.add(channel, self._channels or _WORD(1))
        below, above = (y(at) - x(at) for at in (channel, second))
        return maximum(maximum(below, above), below.constant(0))

    def _rests(self, samples: list[Sample], other: Sample) -> list[Any]:
        builder, zero = self.builder, self[0].constant(0).value
        before = builder.block
        loop, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        channel, sums = builder.phi(_WORD), [builder.phi(zero.type) for _ in samples]
        rests = [
            self._plus_square(Traced(builder, so_far), sample, other, channel)
            for sample, so_far in zip(samples, sums, strict=True)
        ]
        following = builder.add(channel, _WORD(1))
        for phi, start, step in [
            (channel, _WORD(1), following),
            *((so_far, zero, rest.value) for so_far, rest in zip(sums, rests, strict=True)),
        ]:
            phi.add_incoming(start, before)
            phi.add_incoming(step, builder.block)  # checking bounds begins new blocks
        keep_rolled(
            builder.cbranch(builder.icmp_signed("<", following, self._channels), loop, after)
        )
        builder.position_at_end(after)
        if not is_fixed_point(zero):
            return rests
        top = rests[0].constant(2**15 - 1).value
        return [Traced(builder, call_llvm(builder, "umin", [rest.value, top])) for rest in rests]

    def _plus_square(self, total: Traced, x: Sample, y: Sample, channel: Any) -> Traced:
        builder = self.builder
        if not is_fixed_point(total.value):
            gap = self._gap(x, y, channel)
            return multiply_add(gap, gap, total)
        # Wrapping round is faster than saturating, and can only shrink a gap or an unsigned sum.
        gap = Traced(builder, builder.sub(y(channel).value, x(channel).value))
        return Traced(builder, builder.add(total.value, (gap * gap).value))

    def own_term(self, kind: Any, side: Any) -> Traced:
        assert self.recurrence.own_term is not None
        return self.recurrence.own_term(Step(self, kind, side), self)


class Step:
    """One step of one series, as a metric's `own_term` sees it."""

    def __init__(self, tracer: _Tracer, kind: Any, side: Any) -> None:
        self._tracer, self._side = tracer, (kind, side)

    @property
    def change(self) -> Gap:
        """From this step to the one before."""
        now, before = (self._tracer.sample(*self._side, ahead) for ahead in (0, -1))
        return self._tracer.gaps([now], before)[0]

    @property
    def gap_to_constants(self) -> Gap:
        """From this step to the point that has a constant for each channel."""
        return self._tracer.gaps([self._tracer.sample(*self._side, 0)], self._tracer.__getitem__)[0]


class _Column:
    """Consecutive steps of x, against one step of y."""

    def __init__(
        self, tracer: _Tracer, height: int, x: Typed, y: Typed, x_terms: Typed, lags: Typed
    ) -> None:
        self.tracer, self.x, self.y, self.x_terms, self.lags = tracer, x, y, x_terms, lags
        self._height = height
        self._gaps: dict[tuple[int, int], list[Gap]] = {}

    def gaps(self, x_back: int, y_back: int) -> list[Gap]:
        if (x_back, y_back) not in self._gaps:
            rows = [self.tracer.sample(*self.x, row - x_back) for row in range(self._height)]
            self._gaps[x_back, y_back] = self.tracer.gaps(
                rows, self.tracer.sample(*self.y, -y_back)
            )
        return self._gaps[x_back, y_back]

    @cached_property
    def y_term(self) -> Traced:
        return self.tracer.own_term(*self.y)


class Cell:
    """Step i of x against step j of y, as a metric's step sees them. It pays for what it reads."""

    def __init__(self, column: _Column, row: int) -> None:
        self._column, self._row = column, row

    @property
    def gap(self) -> Gap:
        """y[j] - x[i]."""
        return self.earlier_gap(0, 0)

    def earlier_gap(self, x_back: int, y_back: int) -> Gap:
        """y[j - y_back] - x[i - x_back], at most one step back."""
        return self._column.gaps(x_back, y_back)[self._row]

    @property
    def x_term(self) -> Traced:
        tracer, (kind, terms) = self._column.tracer, self._column.x_terms
        if kind == types.none:
            return tracer.own_term(*self._column.x)
        return Traced(tracer.builder, tracer.builder.load(_slot(tracer.builder, terms, self._row)))

    @property
    def y_term(self) -> Traced:
        return self._column.y_term

    @property
    def lag_term(self) -> Traced:
        """The metric's table at j - i."""
        return self._column.tracer.entry(*self._column.lags, self._row)


def _slot(builder: Any, registers: Any, row: int) -> Any:
    return builder.gep(registers, [_WORD(row)])


@intrinsic
def skips_starts(typing: Any, kind: Any) -> Any:
    """A compile-time constant."""
    return types.boolean(kind), lambda *_: ir.IntType(1)(kind.recurrence.skips_starts)


@intrinsic
def compares_ranges(typing: Any, kind: Any) -> Any:
    return types.boolean(kind), lambda *_: ir.IntType(1)(kind.recurrence.compares_ranges)


@intrinsic
def own_term(typing: Any, kind: Any, constants: Any, side: Any, channels: Any) -> Any:
    """The metric's term for one step of one side; zero if it has none."""
    vector = Vector(constants.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if kind.recurrence.own_term is None:
            return context.get_value_type(vector)(None)
        tracer = _Tracer(context, builder, kind, (constants, arguments[1]), arguments[3])
        return tracer.own_term(side, arguments[2]).value

    return vector(kind, constants, side, types.intp), build


@intrinsic
def advance(
    typing: Any,
    kind: Any,
    constants: Any,
    x: Any,
    y: Any,
    channels: Any,
    height: Any,
    near: Any,
    fence: Any,
    moves: Any,
) -> Any:
    """Move a column of `height` totals on by one step of y, and return the lowest one.

    `near` holds the registers of x's own terms (or None) and of the totals, the totals above the
    old column and above the new one, and the lag terms. Those, the `fence` that is added to keep a
    cell in the band, and the `moves` are pairs of an array and the top cell's position in it. The
    fence, or the array of moves, may be None.
    """
    if not isinstance(height, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        typed = list(zip(signature.args, arguments, strict=True))
        terms, left, corner, up, lags = cgutils.unpack_tuple(builder, arguments[6])
        tracer = _Tracer(context, builder, kind, typed[1], arguments[4])
        column = _Column(
            tracer, height.literal_value, typed[2], typed[3], (near[0], terms), (near[4], lags)
        )
        diagonal, total = Traced(builder, corner), Traced(builder, up)
        # Moves add up in the low bits of a float. As integers, the compiler would narrow each
        # mask to bytes, which takes four shuffles without AVX-512.
        notes_moves = moves[0] != types.none
        bits = total.constant(2.0 ** np.finfo(constants.dtype.name).nmant if notes_moves else 0)
        for row in range(height.literal_value):
            slot = _slot(builder, left, row)
            beside, above = Traced(builder, builder.load(slot)), Traced(builder, total.value)
            total = kind.recurrence.step(diagonal, beside, above, Cell(column, row), tracer)
            for place, mask in enumerate((notes_moves and total.move) or (), 2 * row):
                bits += select(mask, bits.constant(2.0**place), bits.constant(0))
            if fence != types.none:
                total += tracer.entry(fence, arguments[7], row)
            builder.store(total.value, slot)
            diagonal = beside
        if notes_moves:
            _note_moves(tracer, moves, arguments[8], bits)
        return total.value

    return near[3](kind, constants, x, y, types.intp, height, near, fence, moves), build


def _note_moves(tracer: _Tracer, kind: Any, moves: Any, bits: Traced) -> None:
    """A byte for each lane, with the two bits of each row's move."""
    builder, vector = tracer.builder, ir.VectorType(ir.IntType(8), tracer.lanes)
    integers = ir.VectorType(ir.IntType(8 * VECTOR_BYTES // tracer.lanes), tracer.lanes)
    array, at = cgutils.unpack_tuple(builder, moves)
    pointer = address(tracer.context, builder, kind[0], array, at, _WORD(tracer.lanes))
    narrowed = builder.trunc(builder.bitcast(bits.value, integers), vector)
    builder.store(narrowed, builder.bitcast(pointer, vector.as_pointer()), align=1)
