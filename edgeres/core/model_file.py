"""The model file: a header, a JSON description, raw arrays and a checksum. It holds no code."""

import dataclasses
import hashlib
import json
import math
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import ModelFileError
from edgeres.core.events import EventRule, Trigger
from edgeres.core.files import write_atomically
from edgeres.core.limits import MAX_MODEL_BYTES, check_limit
from edgeres.core.model import TASKS, Model
from edgeres.core.network import Block, Encoding, Link, Network, Readout
from edgeres.core.normal import SLOTS

FORMAT_VERSION = 1

_MAGIC = b"\x89edgeres"
_HEADER = struct.Struct("<8sIQQ")  # magic, version, bytes of JSON, bytes of arrays
_CHECKSUM_BYTES = 32
_RECORDS = {
    record.__name__: record
    for record in (Model, Network, Encoding, Block, Link, Readout, EventRule, Trigger)
}
_DTYPES = ("|b1", "<i2", "<i4", "<i8", "<f4", "<f8")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    write_atomically(path, model_to_bytes(model))


def load_model(path: str | os.PathLike[str]) -> Model:
    file = Path(path)
    try:
        if file.stat().st_size > MAX_MODEL_BYTES:
            raise ModelFileError(f"is larger than the limit of {MAX_MODEL_BYTES:,} bytes")
        return model_from_bytes(file.read_bytes())
    except ModelFileError as error:
        raise ModelFileError(f"{file} {error}") from None


def is_model_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def model_to_bytes(model: Model) -> bytes:
    arrays = bytearray()
    description = json.dumps(_describe(model, arrays), separators=(",", ":")).encode()
    body = _HEADER.pack(_MAGIC, FORMAT_VERSION, len(description), len(arrays))
    body += description + arrays
    check_limit(len(body) + _CHECKSUM_BYTES, MAX_MODEL_BYTES, "bytes of model")
    return body + hashlib.sha256(body).digest()


def model_from_bytes(content: bytes) -> Model:
    again = "; copy it again or train it anew"
    if not content or not _MAGIC.startswith(content[: len(_MAGIC)]):
        raise ModelFileError("is not an edgeres model; give the file that `edgeres train` wrote")
    if len(content) < _HEADER.size:
        raise ModelFileError("is cut off" + again)
    _, version, text_size, array_size = _HEADER.unpack_from(content)
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"has format version {version}, newer than the {FORMAT_VERSION} that this release "
            "reads; upgrade edgeres"
        )
    middle = _HEADER.size + text_size
    end = middle + array_size
    if len(content) < end + _CHECKSUM_BYTES:
        raise ModelFileError("is cut off" + again)
    if hashlib.sha256(content[:end]).digest() != content[end:]:
        raise ModelFileError("is altered or damaged: its checksum does not match" + again)
    try:
        model: Model = _build(json.loads(content[_HEADER.size : middle]), content[middle:end])
        _check(model)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ModelFileError(f"does not describe a valid model ({error})" + again) from None
    return model


def _describe(value: Any, arrays: bytearray) -> Any:
    """`value` as JSON data. Every object has one key, which says what it stands for."""
    if isinstance(value, np.ndarray):
        little = value.astype(value.dtype.newbyteorder("<"))
        place = {"dtype": little.dtype.str, "shape": little.shape, "offset": len(arrays)}
        arrays += little.tobytes()
        return {"array": place}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        fields = {name: _describe(getattr(value, name), arrays) for name in names}
        return {type(value).__name__: fields}
    if isinstance(value, Mapping):
        return {"map": {key: _describe(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_describe(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _build(data: Any, arrays: bytes) -> Any:
    if isinstance(data, list):
        return tuple(_build(item, arrays) for item in data)
    if not isinstance(data, dict):
        return data
    ((kind, body),) = data.items()
    if kind == "array":
        dtype = _DTYPES[_DTYPES.index(body["dtype"])]
        flat = np.frombuffer(arrays, dtype, math.prod(body["shape"]), body["offset"])
        return flat.reshape(body["shape"]).astype(flat.dtype.newbyteorder("="))
    fields = {key: _build(item, arrays) for key, item in body.items()}
    return fields if kind == "map" else _RECORDS[kind](**fields)


def _check(model: Model) -> None:
    """The tuned kernels check no index, so every shape must be right before they run."""
    network, encoding = model.network, model.network.encoding
    channels = (len(model.channels),)
    shapes: list[tuple[Array | None, tuple[int, ...]]]
    shapes = [(each, channels) for each in (encoding.centre, encoding.spread, encoding.whole)]
    shapes += [(check, (len(check), *channels)) for check in model.checks]
    for block in network.blocks:
        shapes += [(link.weights, (block.units, len(link.indices))) for link in block.links]
        shapes.append((block.bias_weights, (block.units,)))
    for readout in network.readouts.values():
        width = readout.weights.shape[1]
        shapes.append((readout.weights, (network.feature_count, width)))
        shapes += [(each, (width,)) for each in (readout.bias, readout.low, readout.high)]
        shapes += [(each, (len(model.outputs),)) for each in (readout.scale, readout.offset)]
        shapes.append((readout.bias, readout.scale.shape))
        if (readout.prototypes is not None) != (model.task == "anomaly"):
            raise ValueError("its readout does not suit its task")
        if readout.prototypes is not None:
            count = min(max(len(readout.prototypes), 1), SLOTS)
            shapes += [(readout.prototypes, (count, network.feature_count)), (readout.bias, (1,))]
    shapes.append((network.knees, (network.units,)))
    if any(array is not None and array.shape != shape for array, shape in shapes):
        raise ValueError("an array has the wrong shape")
    if model.task not in TASKS or len(model.labels) not in (0, len(model.outputs)):
        raise ValueError("its task or labels are wrong")
    model.program()
