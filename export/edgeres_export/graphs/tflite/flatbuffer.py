"""The TFLite flatbuffer: the few tables of its schema that a step graph needs."""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edgeres_export.graphs.trace.tensor import Tensor, ordered

IDENTIFIER = b"TFL3"
SIGNATURE = "step"

_SCHEMA_VERSION = 3
_BUFFERS_FIELD, _METADATA_FIELD = 4, 6
_TYPES = {"float32": 0, "int32": 2, "int16": 7, "int8": 9}


@dataclass(frozen=True)
class Operator:
    code: int  # in the schema's BuiltinOperator
    options: int = 0  # in its BuiltinOptions


OPERATORS = {
    "abs": Operator(101),
    "add": Operator(0, 11),
    "cast": Operator(53),
    "concatenate": Operator(2, 10),
    "divide": Operator(42, 29),
    "floor": Operator(8),
    "fully_connected": Operator(9, 8),
    "maximum": Operator(55),
    "minimum": Operator(57),
    "multiply": Operator(18, 21),
    "reshape": Operator(22),
    "slice": Operator(65),
    "subtract": Operator(41, 28),
    "take": Operator(36, 23),
    "tanh": Operator(28),
}


def serialise(
    inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], metadata: Mapping[str, str]
) -> bytes:
    """A file from tensors whose operations and inputs are already TFLite's own."""
    tensors = ordered([*inputs.values(), *outputs.values()])
    index = {tensor: place for place, tensor in enumerate(tensors)}
    names = {tensor: name for name, tensor in {**inputs, **outputs}.items()}
    nodes = [tensor for tensor in tensors if tensor.inputs]
    used = sorted({node.operation for node in nodes})
    contents = {b"": 0}  # buffer 0 is the empty one, for whatever is computed
    out = _Builder()

    def buffer(content: bytes) -> int:
        return contents.setdefault(content, len(contents))

    def describe(tensor: Tensor) -> int:
        values, quantisation = tensor.value, 0
        if tensor.dtype in ("int8", "int16"):  # whole numbers: a scale of 1, a zero point of 0
            scale, zero = out.vector("f", [1.0]), out.vector("q", [0])
            quantisation = out.table(None, None, ("offset", scale), ("offset", zero))
        content = b"" if values is None else values.astype(values.dtype.newbyteorder("<")).tobytes()
        return out.table(
            ("offset", out.vector("i", tensor.shape)),
            ("byte", _TYPES[tensor.dtype]),
            ("int", buffer(content)),
            ("offset", out.text(names[tensor]) if tensor in names else 0),
            ("offset", quantisation),
        )

    def operator(node: Tensor) -> int:
        kind = OPERATORS[node.operation].options
        reads = [index[each] for each in node.inputs]
        if node.operation == "fully_connected":
            reads.append(-1)  # no bias
        first = {  # the one option that is ever set is the first of its table
            "concatenate": ("int", 1),
            "take": ("int", node.setting),
        }.get(node.operation)
        return out.table(
            ("int", used.index(node.operation)),
            ("offset", out.vector("i", reads)),
            ("offset", out.vector("i", [index[node]])),
            ("byte", kind),
            ("offset", kind and out.table(first)),
        )

    def named(entries: Mapping[str, int]) -> int:
        """Both a signature's tensors and the metadata are tables of a name and an index."""
        return out.tables(
            [out.table(("offset", out.text(name)), ("int", at)) for name, at in entries.items()]
        )

    ends = [{name: index[tensor] for name, tensor in side.items()} for side in (inputs, outputs)]
    graph = out.table(
        ("offset", out.tables([describe(tensor) for tensor in tensors])),
        *(("offset", out.vector("i", list(side.values()))) for side in ends),
        ("offset", out.tables([operator(node) for node in nodes])),
        ("offset", out.text(SIGNATURE)),
    )
    signature = out.table(
        *(("offset", named(side)) for side in ends), ("offset", out.text(SIGNATURE))
    )
    entries = named({name: buffer(text.encode()) for name, text in metadata.items()})
    codes = [OPERATORS[operation].code for operation in used]
    root = out.table(
        ("int", _SCHEMA_VERSION),
        (
            "offset",
            out.tables([out.table(("byte", code), None, None, ("int", code)) for code in codes]),
        ),
        ("offset", out.tables([graph])),
        ("offset", out.text("edgeres")),
        ("offset", out.tables([out.table(("offset", out.data(each))) for each in contents])),
        None,
        ("offset", entries),
        ("offset", out.tables([signature])),
    )
    return out.finish(root)


def read_metadata(content: bytes) -> dict[str, bytes]:
    """A file's metadata. No interpreter offers it, and a Pi need not have `flatbuffers`."""

    def number(place: int, code: str = "<I") -> int:
        return int(struct.unpack_from(code, content, place)[0])

    def field(table: int, slot: int) -> int:
        """Where a field lies, or 0 if it is left out."""
        layout = table - number(table, "<i")
        offset = 4 + 2 * slot < number(layout, "<H") and number(layout + 4 + 2 * slot, "<H")
        return offset and table + offset

    def vector(table: int, slot: int) -> tuple[int, int]:
        """Where a vector's first item lies, and how many it has."""
        place = field(table, slot)
        return (place + number(place) + 4, number(place + number(place))) if place else (0, 0)

    def tables(table: int, slot: int) -> list[int]:
        start, count = vector(table, slot)
        return [place + number(place) for place in range(start, start + 4 * count, 4)]

    def data(table: int) -> bytes:
        start, count = vector(table, 0)
        return content[start : start + count]

    buffers = tables(number(0), _BUFFERS_FIELD)
    return {
        data(entry).decode(): data(buffers[field(entry, 1) and number(field(entry, 1))])
        for entry in tables(number(0), _METADATA_FIELD)
    }


class _Builder:
    """`flatbuffers.Builder`, with one call for each whole table or vector."""

    def __init__(self) -> None:
        import flatbuffers

        self._builder = builder = flatbuffers.Builder()
        self._vectors: dict[tuple[bytes, int], int] = {}
        self._slots: dict[str, Callable[[int, Any, int], None]] = {
            "byte": builder.PrependUint8Slot,
            "int": builder.PrependInt32Slot,
            "offset": builder.PrependUOffsetTRelativeSlot,
        }

    def table(self, *fields: tuple[str, Any] | None) -> int:
        """Fields in the schema's order. One that is None or 0 keeps its default."""
        self._builder.StartObject(len(fields))
        for slot, field in enumerate(fields):
            if field:
                self._slots[field[0]](slot, field[1], 0)
        return int(self._builder.EndObject())

    def tables(self, offsets: Sequence[int]) -> int:
        self._builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._builder.PrependUOffsetTRelative(offset)
        return int(self._builder.EndVector())

    def vector(self, code: str, items: Sequence[float]) -> int:
        """Numbers of the `struct` type `code`. Equal vectors are stored once."""
        content = struct.pack(f"<{len(items)}{code}", *items)
        key = (content, len(items))
        if key not in self._vectors:
            self._vectors[key] = self._block(content, len(items), struct.calcsize(code))
        return self._vectors[key]

    def data(self, content: bytes) -> int:
        return self._block(content, len(content), 16) if content else 0  # the schema's alignment

    def text(self, text: str) -> int:
        return int(self._builder.CreateString(text))

    def finish(self, root: int) -> bytes:
        self._builder.Finish(root, IDENTIFIER)
        return bytes(self._builder.Output())

    def _block(self, content: bytes, count: int, alignment: int) -> int:
        builder = self._builder
        builder.StartVector(len(content) // count if count else 1, count, alignment)
        builder.head -= len(content)
        builder.Bytes[builder.head : builder.head + len(content)] = content
        return int(builder.EndVector())
