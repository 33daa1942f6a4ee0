"""Building a model's C header with real compilers, and running it on the host or in emulators."""

from edgeres_export.boards.library import HostLibrary
from edgeres_export.boards.measurement import Measurement, measure
from edgeres_export.boards.verification import verify

__all__ = ["HostLibrary", "Measurement", "measure", "verify"]
