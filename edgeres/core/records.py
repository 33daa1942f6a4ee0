"""Frozen dataclasses and their arrays as JSON data and raw bytes, and back."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_DTYPES = ("|b1", "|i1", "<i2", "<i4", "<i8", "<f4", "<f8")


@dataclass
class Record:
    """A dataclass as a file has it, which a migration can change before it is built."""

    kind: str
    fields: dict[str, Any]


def flatten(value: Any) -> tuple[bytes, bytes]:
    """The JSON text and the arrays.

    Fields that have their default are left out, so a field that a later release adds changes
    neither the bytes of a model that does not use it, nor the identity that is made from them.
    """
    arrays = bytearray()
    return json.dumps(_describe(value, arrays), separators=(",", ":")).encode(), bytes(arrays)


def parse(text: bytes, arrays: bytes) -> Any:
    """The inverse of `flatten`, with a `Record` for each dataclass."""

    def read(data: Any) -> Any:
        if isinstance(data, list):
            return tuple(map(read, data))
        if not isinstance(data, dict):
            return data
        ((kind, body),) = data.items()
        if kind == "array":
            dtype = _DTYPES[_DTYPES.index(body["dtype"])]
            flat = np.frombuffer(arrays, dtype, math.prod(body["shape"]), body["offset"])
            return flat.reshape(body["shape"]).astype(flat.dtype.newbyteorder("="))
        fields = {key: read(item) for key, item in body.items()}
        return fields if kind == "map" else Record(kind, fields)

    return read(json.loads(text))


def build(value: Any, classes: Mapping[str, Callable[..., Any]]) -> Any:
    """`value` with each `Record` turned into the one of `classes` that it names."""
    if isinstance(value, Record):
        return classes[value.kind](**build(value.fields, classes))
    if isinstance(value, dict):
        return {key: build(item, classes) for key, item in value.items()}
    return tuple(build(item, classes) for item in value) if isinstance(value, tuple) else value


def _describe(value: Any, arrays: bytearray) -> Any:
    """`value` as JSON data. Every object has one key, which says what it stands for."""
    if isinstance(value, np.ndarray):
        little = value.astype(value.dtype.newbyteorder("<"))
        place = {"dtype": little.dtype.str, "shape": little.shape, "offset": len(arrays)}
        arrays += little.tobytes()
        return {"array": place}
    if dataclasses.is_dataclass(value):
        record = value if isinstance(value, Record) else _as_record(value)
        return {record.kind: {key: _describe(item, arrays) for key, item in record.fields.items()}}
    if isinstance(value, Mapping):
        return {"map": {key: _describe(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_describe(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _as_record(value: Any) -> Record:
    fields = {}
    for field in dataclasses.fields(value):
        item = getattr(value, field.name)
        if field.init and (isinstance(item, np.ndarray) or item != field.default):
            fields[field.name] = item
    return Record(type(value).__name__, fields)
