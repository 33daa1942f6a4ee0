"""The tuned host kernel. Importing this package does not load Numba."""

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from edgeres.core.gate import Scan, scan
from edgeres.core.program import Program
from edgeres.core.reference import Reference

if TYPE_CHECKING:
    from edgeres.kernels.kernel import Kernel


def fastest_runner(program: Program) -> "Kernel | Reference":
    """The Numba kernel, or without Numba the NumPy step. In Q15 they agree bit for bit."""
    return load_kernel()(program)


@cache
def load_kernel() -> "type[Kernel] | type[Reference]":
    """Import Numba and load the compiled kernel, which takes about a second, once."""
    try:
        from edgeres.kernels.kernel import Kernel
    except ImportError:
        return Reference
    return Kernel


@cache
def compiled_scan() -> Scan | None:
    """The trigger's loop as Numba compiles it, or None without Numba."""
    try:
        import numba
    except ImportError:
        return None
    compiled: Scan = numba.njit(nogil=True)(scan)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        compiled = numba.njit(cache=True, nogil=True)(scan)
    return compiled


def kernel_is_loaded() -> bool:
    return load_kernel.cache_info().currsize > 0
