"""Parsing a block of rows that all have the right number of fields."""

import io
import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeres.data.dataset import Floats
from edgeres.data.formats.csv import dates
from edgeres.data.formats.csv.dialect import Dialect
from edgeres.data.formats.decoding import decoding
from edgeres.text.cells import BARE, number, plain_number

_SMALL = 2**13  # bytes, below which calling Arrow costs more than parsing does


class Block:
    """The columns at `numeric` as numbers, with NaN for any other cell, and those at `worded`."""

    def __init__(
        self,
        data: bytes,
        dialect: Dialect,
        numeric: Sequence[int],
        worded: Sequence[int],
        file: str,
    ) -> None:
        self._dialect = dialect
        self._numbers: dict[int, Floats] = {}
        self._texts: dict[int, Any] = {}
        spellings = [dialect.spellings[at] for at in numeric]
        plain = all(affix == BARE and marks[0] == dialect.decimal for affix, marks in spellings)
        self.length = 0
        if b'"' in data and dialect.separator != " " and b' "' in data:  # quotes must open cells
            data = re.sub(rb'(?m)(^|%b) +"' % re.escape(dialect.separator.encode()), rb'\1"', data)
        floats = [at for at in dict.fromkeys(numeric) if plain and at not in worded]
        texts = sorted({*numeric, *worded} - {*floats})
        with decoding(file, "a table"):
            if len(data) >= _SMALL or not self._load_small(data, floats, texts):
                self._load(data, floats, texts)

    def numbers(self, positions: Sequence[int]) -> Floats:
        numbers = np.empty((self.length, len(positions)))
        for to, at in enumerate(positions):
            numbers[:, to] = self._numbers[at] if at in self._numbers else self._spelled(at)
        return numbers

    def seconds(self, clock: Sequence[int], forms: Sequence[str]) -> list[Floats]:
        """The dates at `clock`, as read in each format that may be theirs."""
        from pyarrow import compute

        cells = [compute.utf8_trim_whitespace(self._texts[at]) for at in clock]
        whole = compute.binary_join_element_wise(*cells, " ") if len(cells) > 1 else cells[0]
        return [dates.seconds(whole, form) for form in forms]

    def codes(self, at: int, known: dict[str, int]) -> NDArray[np.int32]:
        """The place in `known` of each cell's word; new words are added."""
        codes, words = self._distinct(at)
        plain = (unicodedata.normalize("NFC", word.strip()) for word in words)
        return np.array([known.setdefault(word, len(known)) for word in plain], np.int32)[codes]

    def _load_small(self, data: bytes, floats: Sequence[int], texts: Sequence[int]) -> bool:
        if self._dialect.decimal != ".":
            return False
        fields = [("floats", np.float64, (len(floats),)), ("texts", object, (len(texts),))]
        try:
            with warnings.catch_warnings(action="ignore"):
                table = np.loadtxt(
                    io.StringIO(data.decode()), np.dtype(fields), comments=None, quotechar='"',
                    delimiter=self._dialect.separator, usecols=[*floats, *texts], ndmin=1,
                )  # fmt: skip
        except ValueError:
            return False
        if len(table) != data.count(b"\n"):  # it skips blank lines
            return False
        self.length = len(table)
        self._numbers = dict(zip(floats, table["floats"].T, strict=True))
        if texts:
            import pyarrow as pa

            cells = zip(texts, table["texts"].T.tolist(), strict=True)
            self._texts = {at: pa.array(column, pa.string()) for at, column in cells}
        return True

    def _load(self, data: bytes, plain: Sequence[int], texts: Sequence[int]) -> None:
        import pyarrow as pa
        from pyarrow import csv

        separator, used = self._dialect.separator, sorted({*plain, *texts})
        names = list(map(str, range(self._dialect.fields)))

        def parse(floats: Sequence[int]) -> Any:
            types = {names[at]: pa.string() for at in used}
            return csv.read_csv(
                pa.py_buffer(data),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                csv.ConvertOptions(
                    column_types=types | {names[at]: pa.float64() for at in floats},
                    include_columns=list(types),
                    decimal_point=self._dialect.decimal,
                    check_utf8=False,
                ),
            )

        try:
            table = parse(plain)
        except pa.ArrowInvalid:  # some cell is no plain number
            table, plain = parse(()), ()
        self.length = table.num_rows
        self._texts = {
            at: column.combine_chunks() if column.num_chunks != 1 else column.chunk(0)
            for at, column in zip(used, table.columns, strict=True)
        }
        self._numbers = {at: self._texts[at].to_numpy(zero_copy_only=False) for at in plain}

    def _distinct(self, at: int) -> tuple[NDArray[np.int32], list[str]]:
        coded = self._texts[at].dictionary_encode()
        return coded.indices.to_numpy(), coded.dictionary.to_pylist()

    def _spelled(self, at: int) -> Floats:
        """A column that was loaded as text, since one of the block's has units or damage."""
        import pyarrow as pa

        affix, marks = self._dialect.spellings[at]
        if marks[0] == ".":
            with suppress(pa.ArrowInvalid):
                return np.asarray(self._texts[at].cast(pa.float64()))
        codes, words = self._distinct(at)
        values = [number(plain_number(word, affix, marks)) for word in words]
        return np.array(values, dtype=np.float64)[codes]
