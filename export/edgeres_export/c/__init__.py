"""The C header: one self-contained file that computes a model on a microcontroller."""

from edgeres_export.c.render import header
from edgeres_export.c.text import check_name

__all__ = ["check_name", "header"]
