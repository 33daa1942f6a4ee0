"""Counting the instructions that Unicorn runs.

The hooks are on blocks: a hook on each instruction misses those that an IT block skips. A hook in
Python is ready at once; a compiled one takes a second to load and is then fifty times as fast.
"""

import ctypes
from functools import cache, partial
from typing import Any

import numpy as np

from edgeres.core.arrays import Array

PYTHON_BLOCKS = 1_000_000  # take about as long as loading Numba


class TooManyBlocksError(Exception):
    """Stops a run that should be made again with the compiled hook."""


def new_tally(code: bytes, address: int, thumb: bool) -> Array:
    """What the hooks work on, for `code` loaded at `address`.

    Entry 0 is the count. Entry n is the halfwords of an instruction that starts at address 2n.
    """
    halfwords = np.frombuffer(code, "<u2", len(code) // 2)
    wide = halfwords >= 0xE800 if thumb else halfwords & 3 == 3
    return np.concatenate([np.zeros(address // 2, np.int64), 1 + wide])


def hook_soonest(core: Any, tally: Array, first: int, last: int) -> None:
    """Count the instructions at addresses from `first` to `last`, with the hook that is ready."""
    loaded = _compile_hook.cache_info().currsize
    (hook_compiled if loaded else _hook_in_python)(core, tally, first, last)


def _hook_in_python(core: Any, tally: Array, first: int, last: int) -> None:
    from unicorn import UC_HOOK_BLOCK

    count, length, left = tally.data, cache(partial(_block_length, tally.data)), PYTHON_BLOCKS

    def enter(core: Any, address: int, size: int, _: None) -> None:
        nonlocal left
        count[0] += length(address, size)
        left -= 1
        if left < 0:
            raise TooManyBlocksError

    core.hook_add(UC_HOOK_BLOCK, enter, None, first, last)


def hook_compiled(core: Any, tally: Array, first: int, last: int) -> None:
    """Unicorn's Python class takes no C function as a hook, but its library does."""
    from unicorn import UC_HOOK_BLOCK
    from unicorn.unicorn_py3.unicorn import UcError, uclib

    handle, enter = ctypes.byref(ctypes.c_size_t()), _compile_hook().address
    if status := uclib.uc_hook_add(
        core._uch, handle, UC_HOOK_BLOCK, enter, tally.ctypes.data, first, last
    ):
        raise UcError(status)


@cache
def _compile_hook() -> Any:
    import numba

    length = numba.njit(_block_length)

    def enter(core: Any, address: int, size: int, tally: Any) -> None:
        tally[0] += length(tally, address, size)

    return numba.cfunc("void(voidptr, int64, uint32, CPointer(int64))")(enter)


def _block_length(tally: Any, address: int, size: int) -> int:
    count, at = 0, address // 2
    while 2 * at < address + size:
        at += tally[at]
        count += 1
    return count
