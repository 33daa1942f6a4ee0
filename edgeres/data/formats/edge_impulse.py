"""Edge Impulse exports: samples as JSON or CBOR, and the info.labels file that lists them."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CHANNELS, check_limit
from edgeres.data.dataset import Part
from edgeres.data.formats.decoding import decoding, text_blocks
from edgeres.data.sources import NoSamplesError, Source, check_unpacked
from edgeres.data.table import Table, array_table, number_columns

_MISSHAPEN = (KeyError, TypeError, ValueError, AttributeError, ArithmeticError)
_PARTS: dict[str, Part] = {"training": "train", "testing": "test"}


@dataclass(frozen=True)
class Entry:
    """What info.labels says of one file. It outranks the file's name, which may be stale."""

    label: str | None
    spans: tuple[tuple[int, int, str], ...]
    part: Part | None
    enabled: bool


def entries(sources: Sequence[Source]) -> dict[PurePath, Entry]:
    """The entries of every info.labels among `sources`, by the path of the file they describe."""
    found = {}
    for source in (each for each in sources if each.path.name == "info.labels"):
        document = json_document(source)
        try:
            for item in document["files"]:
                label = item.get("label") or {}
                spans = tuple(
                    (int(span["startIndex"]), int(span["endIndex"]) + 1, str(span["label"]))
                    for span in label.get("labels", ())
                )
                found[source.path.parent / item["path"]] = Entry(
                    str(label["label"]) if "label" in label else None,
                    spans,
                    _PARTS.get(item.get("category")),
                    bool(item.get("enabled", True)),
                )
        except _MISSHAPEN:
            raise DataError(
                f"{source.name} is not Edge Impulse's list of files; export it again or remove it"
            ) from None
    return found


def sample_table(source: Source, document: Any) -> Table:
    """One sample in the data acquisition format."""
    if not isinstance(document, dict) or "payload" not in document:
        raise NoSamplesError(f"{source.name} is neither an Edge Impulse sample nor CreateAI data")
    try:
        payload = document["payload"]
        names = [str(sensor["name"]).strip() for sensor in payload["sensors"]]
        # A sample of one sensor may list bare numbers.
        rows = [row if isinstance(row, list) else [row] for row in payload["values"]]
        check_unpacked(
            8 * len(rows) * len(names), source.name
        )  # CBOR can repeat a row by reference
        if set(map(len, rows)) - {len(names)}:
            raise ValueError
        values = np.fromiter(itertools.chain(*rows), np.float64).reshape(len(rows), len(names))
        interval = float(payload["interval_ms"])
    except DataError:
        raise
    except _MISSHAPEN:
        raise DataError(
            f"{source.name}: the payload needs interval_ms, sensors, and one value a sensor in "
            "each row of values; export it again"
        ) from None
    if not values.size:
        raise NoSamplesError(f"{source.name} holds no values")
    check_limit(len(names), MAX_CHANNELS, f"channels in {source.name}")
    rate = 1000 / interval if 1e-9 < interval < np.inf else None
    return array_table(source.name, values, number_columns(names), named=True, rate=rate)


def cbor_document(source: Source) -> Any:
    with source.open() as file, decoding(source.name, "CBOR"):
        import cbor2

        return cbor2.loads(file.read())


def json_document(source: Source) -> Any:
    text = "".join(text_blocks(source))
    if not text.strip():
        raise NoSamplesError(f"{source.name} is empty")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{source.name} is not whole JSON ({error}); export it again") from None
