"""Recordings from files, two bundled sets and three generators. Importing this loads NumPy only."""

from edgeres.data.bundled import basic_motions, laser
from edgeres.data.dataset import Dataset, Layout, Recording
from edgeres.data.generators import cylinder_bell_funnel, mackey_glass, narma10
from edgeres.data.prepare.verdicts import says_faulty
from edgeres.data.reading import read

__all__ = [
    "Dataset",
    "Layout",
    "Recording",
    "basic_motions",
    "cylinder_bell_funnel",
    "laser",
    "mackey_glass",
    "narma10",
    "read",
    "says_faulty",
]
