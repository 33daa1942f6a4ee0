"""Talking to `driver.c`: a header that is built and initialised on a board, and takes samples."""

import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import ExportError
from edgeres.core.program import Program
from edgeres_export.boards.building import Image, start_build
from edgeres_export.boards.host_board import HostBoard
from edgeres_export.boards.simavr_board import SimavrBoard
from edgeres_export.boards.tools import find_target
from edgeres_export.boards.unicorn_board import UnicornBoard

_JOB_HEAD = struct.Struct("<BI")
_REPLY_LIMIT = 2**22  # bytes in one reply, so that memory stays flat on long data


class Job(IntEnum):
    START = 0
    COUNT = 1
    SELF_TEST = 2
    CHECK = 3
    LISTEN = 4


class Board(Protocol):
    """A place where the driver has been built, and runs."""

    @property
    def chip(self) -> str:
        """Its name in a sentence."""

    @property
    def unit(self) -> str | None:
        """What it counts; None on the host."""

    @property
    def job_limit(self) -> int:
        """The bytes of rows that one job may hold."""

    @property
    def footprint(self) -> Image | None:
        """The model linked alone; None on the host."""

    def run(self, job: bytes, counted: bool) -> bytes:
        """The reply to `job`. Unless `counted`, its counts may be zero, which is faster."""


class Driver:
    """Carries the header's state from one job to the next."""

    def __init__(self, board: Board, program: Program, classifier: bool) -> None:
        self.board = board
        self.state = b""
        self.stack = 0  # the most that any job so far has used
        code, raw = ("<i2", "<i4") if program.fixed else ("<f4", "<f4")
        channels, outputs = (program.network.channels,), (program.output_count,)
        checked = [
            ("input", code, channels),
            ("unit", code, (program.network.units,)),
            ("output", raw, outputs),
            ("value", "<f4", outputs),
            ("class", "<i4", (int(classifier),)),
        ]
        word = [("word", "<i4")]
        # For each job: the sample in a row, and the record that comes back.
        self._formats: dict[Job, tuple[Any, Any]] = {
            Job.START: ((code, (0,)), [("init", "<u4")]),
            Job.COUNT: (
                (code, channels),
                [("step", "<u4"), ("read", "<u4"), ("output", raw, outputs)],
            ),
            Job.SELF_TEST: ((code, (0,)), word),
            Job.CHECK: (("<f4", channels), checked),
            Job.LISTEN: ((code, channels), word),
        }

    def call(self, job: Job, counted: bool = False) -> int:
        """The one number that START or SELF_TEST gives."""
        (records,) = self.feed(job, np.zeros((1, 0)), np.zeros(1, bool), counted)
        return int(records[0][0])

    def feed(
        self, job: Job, samples: Array, fresh: Array, counted: bool = False
    ) -> Iterator[Array]:
        """A record for each sample, in pieces. The state is reset before each `fresh` one."""
        sample, fields = self._formats[job]
        row, record = np.dtype([("fresh", "u1"), ("sample", *sample)]), np.dtype(fields)
        most = max(1, min(self.board.job_limit // row.itemsize, _REPLY_LIMIT // record.itemsize))
        for start in range(0, len(samples), most):
            rows = np.empty(min(most, len(samples) - start), row)
            rows["fresh"] = fresh[start : start + most]
            with np.errstate(over="ignore"):  # an infinity saturates like any large value
                rows["sample"] = samples[start : start + most]
            before = b"" if job is Job.START else self.state
            reply = self.board.run(
                _JOB_HEAD.pack(job, len(rows)) + before + rows.tobytes(), counted
            )
            end = len(rows) * record.itemsize
            self.state = reply[end + 4 :]
            if not self.state or len(before) not in (0, len(self.state)):
                raise ExportError(
                    f"the header on {self.board.chip} did not answer with the model's shapes; "
                    "export it again from this model, in this precision"
                )
            self.stack = max(self.stack, int.from_bytes(reply[end : end + 4], "little"))
            yield np.frombuffer(reply, record, len(rows))


@contextmanager
def open_driver(
    header_text: str,
    name: str,
    program: Program,
    target: str,
    flags: Sequence[str],
    parts: Sequence[str] = (),
) -> Iterator[Driver]:
    """Build the header for `target`. `parts` are the switches of `driver.c` to turn on."""
    board_type = {"host": HostBoard, "avr": SimavrBoard}.get(target, UnicornBoard)
    with tempfile.TemporaryDirectory(prefix="edgeres-") as folder:
        build = start_build(Path(folder), header_text, name, find_target(target), flags)
        board = board_type(build, [f"-D{part}" for part in parts])
        yield Driver(board, program, "CLASSIFIER" in parts)


def join(sequences: Sequence[Array]) -> tuple[Array, Array]:
    """All samples in one array, and which of them follow the end of another sequence."""
    samples = np.concatenate(sequences)
    fresh = np.zeros(len(samples), bool)
    fresh[np.cumsum([len(each) for each in sequences[:-1]], dtype=np.int64)] = True
    return samples, fresh
