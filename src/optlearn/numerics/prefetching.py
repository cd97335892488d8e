"""Asking for memory ahead of its use, where the processor cannot guess what comes next."""

from typing import Any

from optlearn.numerics.arrays import Floats
from optlearn.numerics.compile import teach_numba


def prefetch(values: Floats, at: int) -> None:
    """Start to bring `values[at]` into the cache, without waiting. A place outside the array is harmless."""


@teach_numba
def _compile_prefetch(numba: Any) -> None:
    from llvmlite import ir
    from numba.core import cgutils

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        place = builder.bitcast(builder.gep(array.data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        reading, keep_nearest, data = map(cgutils.int32_t, (0, 3, 1))
        call = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(call, [place, reading, keep_nearest, data])

    hint = numba.extending.intrinsic(lambda typing, values, at: (numba.void(values, numba.intp), generate))
    numba.extending.overload(prefetch, jit_options={"forceinline": True}, strict=False)(
        lambda values, at: lambda values, at: hint(values, at)
    )
