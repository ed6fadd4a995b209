"""Lock-free updates of memory that several threads write."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def atomic_min(typing: Any, pointer: Any, index: Any, value: Any) -> Any:
    """Lower the signed integer `pointer[index]` to `value`, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw(
            "min", builder.gep(values[0], [values[1]]), values[2], "monotonic"
        )

    return pointer.dtype(pointer, types.intp, pointer.dtype), emit
