"""Lines from standard input, a file or a serial port, handed on as soon as they are whole.

A thread does the reading. That works alike on every system, lets a signal end the wait, and keeps
a port's small buffer drained while the main thread is busy.
"""

import os
import queue
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, TypeAlias

from edgeres.core.errors import EdgeresError, MissingToolError

MAX_LINE_BYTES = 2**17  # twice what 1,024 named channels at full precision take

_READ_BYTES = 2**16
_POLL_SECONDS = 0.05
_QUIET_SECONDS = 0.1  # a port that says nothing for this long was opened between two lines
_RECONNECT_SECONDS = 0.2
_DRAIN_SECONDS = 0.5  # after a signal: for what had already been sent
_GRACE_SECONDS = 5.0  # after a signal: until it is obeyed even if the output is blocked
_DAMAGED = "\ufffd".encode()  # stands for a line that is known to be incomplete


class Mark(Enum):
    MIDWAY = 1  # the device was already sending, so the next line may lack its start
    GAP = 2  # the connection was lost
    END = 3


Piece: TypeAlias = bytes | Mark
Tell: TypeAlias = Callable[[str], None]


@dataclass(frozen=True)
class Lines:
    """Lines without their ends. If `midway`, the first may lack its start."""

    texts: list[str]
    midway: bool = False


@dataclass(frozen=True)
class Source:
    """`pieces` blocks until there is something; at most `backlog` of them wait to be taken."""

    pieces: Iterator[Piece]
    backlog: int


def open_source(file: Path | None, port: str | None, baud: int, tell: Tell) -> Source:
    """A serial port, a file, or with neither, standard input."""
    if port is not None:
        if file is not None:
            raise EdgeresError("give a file or --port, not both")
        return Source(_port_pieces(_connector(port, baud), port, tell), backlog=4096)
    if file is None or str(file) == "-":
        # A thread that waits inside a buffered reader would stop Python from shutting down.
        return Source(_file_pieces(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)), backlog=4)
    opened = file.open("rb", buffering=0)
    if opened.isatty():
        opened.close()
        raise EdgeresError(f"{file} is a serial port or a terminal; give it as --port {file}")
    return Source(_closing(_file_pieces(opened), opened), backlog=4)


def read_lines(source: Source) -> Generator[Lines | Mark, None, None]:
    """Batches of lines, with GAP between connections and END last if the input came to its end.

    Ctrl-C and SIGTERM end the iteration, once what had arrived is handed on. Close the iterator
    to give those signals back.
    """
    waiting: queue.Queue[Piece | Exception] = queue.Queue(source.backlog)
    threading.Thread(target=_fill, args=(waiting, source.pieces), daemon=True).start()
    splitter, midway = _Splitter(), False
    with _stop_time() as stop:
        for piece in _take(waiting, stop):
            if piece is Mark.MIDWAY:
                midway = True
            elif isinstance(piece, Mark):
                if rest := splitter.finish(whole=piece is Mark.END):
                    yield Lines(rest)
                yield piece
            elif texts := splitter.feed(piece):
                yield Lines(texts, midway)
                midway = False


class _Splitter:
    """Lines end in LF, and any CR is then ignored: devices send CR LF, LF CR and CR CR LF."""

    def __init__(self) -> None:
        self._rest = b""
        self._has_feeds = False
        self._overlong = False

    def feed(self, data: bytes) -> list[str]:
        data = self._rest + data
        self._has_feeds = self._has_feeds or b"\n" in data
        if not self._has_feeds and re.search(rb"[^\r]\r+[^\r]", data):  # a lone CR ends them
            data = data.replace(b"\r", b"\n")
        if self._overlong:
            _, end, after = data.partition(b"\n")
            data, self._overlong = _DAMAGED + end + after, not end
        whole, end, self._rest = data.rpartition(b"\n")
        if len(self._rest) > MAX_LINE_BYTES:
            self._rest, self._overlong = _DAMAGED, True
        return _decode(whole) if end else []

    def finish(self, whole: bool) -> list[str]:
        """What came after the last line's end: a line if a file ends so, else a fragment."""
        rest, self._rest, self._overlong = self._rest.strip(b"\r"), b"", False
        return _decode(rest if whole else _DAMAGED) if rest else []


def _decode(lines: bytes) -> list[str]:
    return lines.replace(b"\r", b"").decode("utf-8-sig", "replace").split("\n")


def _fill(waiting: "queue.Queue[Piece | Exception]", pieces: Iterator[Piece]) -> None:
    try:
        for piece in pieces:
            waiting.put(piece)
    except Exception as error:  # raised again in the main thread
        waiting.put(error)


def _take(waiting: "queue.Queue[Piece | Exception]", stop: list[float]) -> Iterator[Piece]:
    """What is waiting, with small pieces joined so that a backlog is worked off in bulk."""
    joined = bytearray()
    while not stop or time.monotonic() < stop[0] + _DRAIN_SECONDS:
        stopping = bool(stop)
        try:
            piece = waiting.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            if stopping:
                break
            continue
        if isinstance(piece, bytes):
            joined += piece
            if len(joined) < _READ_BYTES and not waiting.empty():
                continue
        yield bytes(joined)
        joined.clear()
        if isinstance(piece, Exception):
            raise piece
        if isinstance(piece, Mark):
            yield piece
        if piece is Mark.END:
            break
    yield bytes(joined)


@contextmanager
def _stop_time() -> Iterator[list[float]]:
    """A list that gets the time of the first Ctrl-C or SIGTERM. A second one ends the process."""
    stop: list[float] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    timer = threading.Timer(_GRACE_SECONDS, os.kill, (os.getpid(), signal.SIGTERM))
    timer.daemon = True

    def handle(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        stop.append(time.monotonic())
        timer.start()

    earlier = [signal.signal(number, handle) for number in numbers]
    try:
        yield stop
    finally:
        timer.cancel()
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)


def _file_pieces(file: Any) -> Iterator[Piece]:
    while (data := file.read(_READ_BYTES)) != b"":
        if data is None:  # a parent process has made the pipe non-blocking
            time.sleep(_POLL_SECONDS)
        else:
            yield data
    yield Mark.END


def _closing(pieces: Iterator[Piece], file: Any) -> Iterator[Piece]:
    with file:
        yield from pieces


def _connector(port: str, baud: int) -> Callable[[], Any]:
    try:
        import serial
    except ImportError:
        raise MissingToolError(
            "a serial port needs pyserial: pip install pyserial, or apt install python3-serial"
        ) from None
    # Exclusive, because two readers of one port would each get a part of every line.
    return lambda: serial.Serial(port, baud, timeout=_QUIET_SECONDS, exclusive=True)


def _port_pieces(connect: Callable[[], Any], port: str, tell: Tell) -> Iterator[Piece]:
    try:
        connection = connect()
    except (OSError, ValueError) as error:
        raise EdgeresError(
            f"cannot open {port} ({getattr(error, 'strerror', None) or error}). Close any serial "
            "monitor, and check that you may use it (on Linux, as a member of the group dialout); "
            "`python -m serial.tools.list_ports` lists the ports"
        ) from None
    while True:
        try:
            with connection:
                if first := connection.read(1):
                    yield from (Mark.MIDWAY, first)
                tell(f"Reading {port} at {connection.baudrate} baud")
                while True:
                    if data := connection.read(connection.in_waiting or 1):
                        yield data
        except OSError:
            tell(f"Lost {port}; waiting for it to come back")
            yield Mark.GAP
        connection = _reconnect(connect)


def _reconnect(connect: Callable[[], Any]) -> Any:
    while True:
        time.sleep(_RECONNECT_SECONDS)
        try:
            return connect()
        except Exception:  # a device that is still starting also fails in termios, with no OSError
            continue
