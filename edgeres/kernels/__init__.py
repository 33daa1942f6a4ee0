"""The tuned host kernel. Importing this package does not load Numba."""

from functools import cache
from typing import TYPE_CHECKING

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


def kernel_is_loaded() -> bool:
    return load_kernel.cache_info().currsize > 0
