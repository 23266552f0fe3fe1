"""A metric at run time. Only its innermost kernels are compiled for it, and the rest call those."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skdtwnys._jit import jit


class Rule(NamedTuple):
    sweep: int  # the address of `lanes.sweep`, or 0 if it is not needed
    diagonals: int  # and of `diagonals.run_diagonals`
    constants: np.ndarray
    lag_terms: np.ndarray  # see `lag_term`; empty if the metric has none
    length_share: int
    together: int  # channels that share a path
    has_envelope_bound: bool
    lists_only_matches: bool  # in an alignment, which then leaves out steps off the diagonal


@jit(inner=True, _nrt=False, forceinline=True)
def lag_term(rule: Rule, lag: int, longer: int) -> float:
    """The table runs over ``2 * abs(lag) - length_share * longer``, with 0 a third of the way."""
    at = len(rule.lag_terms) // 3 + 2 * abs(lag) - rule.length_share * longer
    return rule.lag_terms[np.uintp(min(at, len(rule.lag_terms) - 1))]


def _bare(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Of an array, pass only what the callee reads: the rest would cost short series a tenth."""
    if not isinstance(kind, types.Array):
        return value
    bare, fields = value.type(ir.Undefined), context.data_model_manager[kind]
    for at in map(fields.get_field_position, ("nitems", "data", "shape")):
        bare = builder.insert_value(bare, builder.extract_value(value, at), at)
    return bare


@intrinsic
def call_kernel(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a compiled function that returns nothing. None stands in for its Kind.

    It must be compiled with ``_nrt=False``, and may only index its flat arrays.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds = [types.none, *arguments]
        given = [
            _bare(context, builder, kind, builder.extract_value(values[1], at))
            for at, kind in enumerate(arguments)
        ]
        pointer = context.call_conv.get_function_type(types.none, kinds).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        everything = [context.get_dummy_value(), *given]
        context.call_conv.call_function(builder, function, types.none, kinds, everything)

    return types.void(types.intp, arguments), build
