"""Checks of arguments, with errors that name them."""

from numbers import Integral

MAX_SEED = 2**64 - 1


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name}: expected a whole number, found {value!r}")
    if not lowest <= int(value) <= highest:
        raise ValueError(f"{name}: {value} is not between {lowest} and {highest}")
    return int(value)
