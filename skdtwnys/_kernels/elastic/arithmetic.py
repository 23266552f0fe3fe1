"""What a metric's step may do with its numbers.

A step is plain Python. It runs once, when a kernel is compiled, on :class:`Traced` numbers that
write down each operation as a vector instruction. A GPU compiles the step's own code instead.
"""

from dataclasses import dataclass
from typing import Any

from skdtwnys._kernels import simd


@dataclass(frozen=True)
class Traced:
    """A vector of numbers, one for each pair of series that is being computed."""

    builder: Any
    value: Any
    move: Any = None  # of a `cheapest`: where the diagonal won, and where `up` beat `left`

    def __add__(self, other: Traced) -> Traced:
        return Traced(
            self.builder, simd.add(self.builder, self.value, other.value), self.move or other.move
        )

    def __sub__(self, other: Traced) -> Traced:
        return Traced(self.builder, simd.subtract(self.builder, self.value, other.value))

    def __mul__(self, other: Traced) -> Traced:
        return Traced(self.builder, simd.multiply(self.builder, self.value, other.value))

    def __neg__(self) -> Traced:
        return Traced(self.builder, self.builder.fneg(self.value))

    def __abs__(self) -> Traced:
        return _intrinsic("fabs", self)

    def constant(self, number: float) -> Traced:
        kind = self.value.type
        return Traced(self.builder, kind([kind.element(number)] * kind.count))

    def compare(self, relation: str, other: Traced) -> Any:
        return simd.compare(self.builder, relation, self.value, other.value)


def _intrinsic(name: str, number: Traced) -> Traced:
    return Traced(number.builder, simd.call_llvm(number.builder, name, [number.value]), number.move)


def select(mask: Any, then: Traced, otherwise: Traced) -> Traced:
    value = then.builder.select(mask, then.value, otherwise.value)
    return Traced(then.builder, value, then.move or otherwise.move)


def minimum(a: Traced, b: Traced) -> Traced:
    return select(a.compare("<", b), a, b)


def maximum(a: Traced, b: Traced) -> Traced:
    return select(a.compare(">", b), a, b)


def where_at_most(a: Traced, b: Traced, then: Traced, otherwise: Traced) -> Traced:
    return select(a.compare("<=", b), then, otherwise)


def multiply_add(a: Traced, b: Traced, c: Traced) -> Traced:
    return Traced(a.builder, simd.add_product(a.builder, a.value, b.value, c.value), c.move)


def least(diagonal: Any, left: Any, up: Any, penalty: Any = None) -> Any:
    if penalty is None:
        return minimum(minimum(diagonal, left), up)  # `up` is the last to be ready
    return minimum(diagonal, minimum(left, up) + penalty)


def cheapest(diagonal: Traced, left: Traced, up: Traced, penalty: Traced | None = None) -> Traced:
    """The best way into a cell, with a `penalty` off the diagonal. An alignment follows it."""
    best = least(diagonal, left, up, penalty)
    return Traced(best.builder, best.value, (diagonal.compare("<=", best), up.compare("<=", left)))


# A gap between two steps is the difference in their first channel, and the squared distance in
# the `rest`, which is None if there is only one.


def squared(first: Any, rest: Any) -> Any:
    if rest is None:
        return first * first
    return multiply_add(first, first, rest)


def plus_squared(total: Any, first: Any, rest: Any) -> Any:
    if rest is None:
        return multiply_add(first, first, total)
    return total + multiply_add(first, first, rest)


def norm(first: Traced, rest: Traced | None) -> Traced:
    return abs(first) if rest is None else _intrinsic("sqrt", squared(first, rest))
