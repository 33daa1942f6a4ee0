"""The tuned host kernel. Importing this package does not load Numba."""

from functools import cache
from typing import TYPE_CHECKING

from edgeres.core.program import Program
from edgeres.core.reference import Reference

if TYPE_CHECKING:
    from edgeres.kernels.kernel import Kernel


def fastest_runner(program: Program) -> "Kernel | Reference":
    """The Numba kernel, or without Numba the NumPy step. In Q15 they agree bit for bit."""
    return _runner_type()(program)


@cache
def _runner_type() -> "type[Kernel] | type[Reference]":
    try:
        from edgeres.kernels.kernel import Kernel
    except ImportError:
        return Reference
    return Kernel
