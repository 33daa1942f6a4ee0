"""Writing a file so that it is whole or not there, and leaves nothing behind for good.

The bytes go to a hidden draft beside the file, which is then renamed. A writer holds a lock on
its draft, so one that nobody holds was left by a killed process, and the next write removes it.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

_DRAFTS = "." + "[0-9a-f]" * 16 + ".part"


class Draft:
    """The next content of `target`, which stays as it is until `publish`."""

    def __init__(self, target: Path, path: Path, file: IO[bytes]) -> None:
        self._target, self._path, self._file = target, path, file

    def write(self, pieces: Iterable[bytes]) -> None:
        """Put `pieces` on the disk."""
        self._file.writelines(pieces)
        self._file.flush()
        os.fsync(self._file.fileno())

    def publish(self) -> None:
        if self._target.is_file():
            self._path.chmod(self._target.stat().st_mode)
        if sys.platform == "win32":  # an open file cannot be renamed there
            self._file.close()
        self._path.replace(self._target)


@contextmanager
def draft_of(path: str | os.PathLike[str]) -> Iterator[Draft]:
    """A draft that is removed unless it is published. Folders are made as needed."""
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        draft, file = _new_draft(target.parent)
    except OSError as error:
        raise named(error, path) from None
    try:
        yield Draft(target, draft, file)
    finally:
        with suppress(OSError):  # a full disk fails once more here
            file.close()
        draft.unlink(missing_ok=True)


def write_atomically(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    """Replace `path` with `content` in one step; a failure leaves the old file as it was."""
    with draft_of(path) as draft:
        try:
            draft.write([content] if isinstance(content, bytes) else content)
            draft.publish()
        except OSError as error:
            raise named(error, path) from None


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the OSError that writing `path` would raise after long work."""
    with draft_of(path) as draft:
        try:
            draft.write([b"\0"])
        except OSError as error:
            raise named(error, path) from None


def named(error: OSError, path: str | os.PathLike[str]) -> OSError:
    """`error`, about the file that the user named and not about its draft."""
    return OSError(error.errno, error.strerror, os.fspath(path))


def _new_draft(folder: Path) -> tuple[Path, IO[bytes]]:
    while True:
        path = folder / f".{os.urandom(8).hex()}.part"
        file = path.open("xb")
        if sys.platform != "win32":
            with suppress(OSError):  # without locks, no other writer can remove it either
                fcntl.flock(file, fcntl.LOCK_EX)
        if path.exists():  # another writer may have come between the opening and the lock
            return path, file
        file.close()


def _remove_abandoned(folder: Path) -> None:
    for path in folder.glob(_DRAFTS):
        with suppress(OSError):
            if sys.platform == "win32":  # a file that is open cannot be removed there
                path.unlink()
            else:
                with path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()
