"""Asking for memory ahead of its use, where the processor cannot guess what comes next."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from optlearn.numerics.arrays import Floats


def prefetch(values: Floats, at: int) -> None:
    """Start to bring `values[at]` into the cache, without waiting. A place outside the array is harmless."""


@overload(prefetch, jit_options={"forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _compiled_prefetch(values: Any, at: Any) -> Any:
    return lambda values, at: _hint(values, at)


@intrinsic  # type: ignore[untyped-decorator]
def _hint(typing: Any, values: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.gep(context.make_array(values)(context, builder, arguments[0]).data, [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        reading, keep_nearest, data = map(cgutils.int32_t, (0, 3, 1))
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(hint, [builder.bitcast(place, cgutils.voidptr_t), reading, keep_nearest, data])

    return numba.void(values, numba.intp), generate
