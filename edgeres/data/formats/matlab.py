"""MATLAB's .mat files, up to version 7."""

import io
import re
import struct
import warnings
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from edgeres.core.errors import DataError
from edgeres.data.formats.decoding import decoding
from edgeres.data.formats.numpy_files import Array, named_array_tables
from edgeres.data.request import Request
from edgeres.data.sources import Source, check_unpacked
from edgeres.data.table import Table

_COMPRESSED = 15  # the type of an element that zlib has packed
_FILE_NUMBER = re.compile(r"^X\d+_?")  # X097_DE_time and X098_DE_time are one channel


def mat_tables(source: Source, request: Request) -> Iterator[Table]:
    from scipy.io import loadmat

    content = source.content()
    if content.startswith(b"MATLAB 7.3"):
        raise DataError(f"{source.name} is a MATLAB 7.3 file; save it again with the option -v7")
    with decoding(source.name, "a MATLAB file"), warnings.catch_warnings(action="ignore"):
        check_unpacked(_unpacked_size(content), source.name)
        arrays = dict(_arrays(loadmat(io.BytesIO(content), simplify_cells=True)))
    short = {_FILE_NUMBER.sub("", name) or name: array for name, array in arrays.items()}
    return named_array_tables(source.name, short if len(short) == len(arrays) else arrays, request)


def _arrays(fields: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Array]]:
    """The variables, and the fields of structures. A lone structure's name is left out."""
    variables = {name: value for name, value in fields.items() if not name.startswith("__")}
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _arrays(value, above if len(variables) == 1 else f"{above}{name}.")
        else:
            array = np.asarray(value, dtype=object if isinstance(value, list) else None)
            worded = array.dtype.kind in "OU" and all(isinstance(each, str) for each in array.flat)
            yield above + name, np.char.strip(array.astype(str)) if worded else array


def _unpacked_size(content: bytes) -> int:
    """The sum of the sizes that the packed variables declare."""
    order = {b"IM": "<II", b"MI": ">II"}.get(content[126:128])
    at, total = 128, 0
    while order and at + 8 <= len(content):
        kind, size = struct.unpack_from(order, content, at)
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(content[at + 8 : at + 1024], 8)
            total += struct.unpack(order, tag)[1]
        at += 8 + size
    return total
