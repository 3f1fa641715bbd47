"""Values of f64 that meet an operand whose sums are in f32.

A value that f32 holds is rounded to it. If there is any other, the product is made
in f64 and rounded, and it is refused if its result overflows or underflows as a whole.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

# Rounding loses 2**-24 of a normal number. This leaves room for large subnormal ones.
_MOST_LOST = 2.0**-22


def _lost(wide: Any, narrow: Any) -> Any:
    # An infinity or a NaN that was there before compares false.
    with np.errstate(all="ignore"):
        return abs(narrow - wide) > _MOST_LOST * abs(wide)


def loses(wide: Any, narrow: Any) -> bool:
    """Whether `narrow`, a copy in f32, lost more than rounding does.

    It takes the arrays of any library, and waits for those on a GPU.
    """
    return bool(_lost(wide, narrow).any())


def fits(array: Any) -> bool:
    """Whether f32 holds all of a NumPy array."""
    with np.errstate(all="ignore"):
        return array.itemsize <= 4 or not loses(array, array.astype(np.float32))


def check_result(wide: Any, narrow: Any, is_derivative: bool) -> None:
    """Takes what `loses` does. A derivative may vanish."""
    lost = _lost(wide, narrow)
    if not lost.any():
        return
    overflows = (lost & (abs(wide) > 1)).any()
    if overflows or (not is_derivative and (lost | (wide == 0)).all()):
        raise ValueError(
            "the matrix has values outside the range of float32, and this product "
            f"{'overflows' if overflows else 'underflows as a whole'}; use an operand "
            "of float64, or round the matrix's values with astype(float32)"
        )


def changed(
    values: Any, convert: Callable[[Any, str], Any], change: Any, may_round: bool
) -> Any:
    """`change(values)` in f64. Values of f32 stay so if that loses nothing, or with
    `may_round` no more than rounding does."""
    wide = change(convert(values, "float64"))
    if values.itemsize == 8:
        return wide
    with np.errstate(all="ignore"):
        narrow = convert(wide, "float32")
    is_lossy = loses(wide, narrow) if may_round else (abs(narrow - wide) > 0).any()
    return wide if is_lossy else narrow
