"""The files behind the paths that a user gives: in folders, in zip archives or by themselves."""

import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_ARCHIVE_BYTES
from edgeres.data.notes import Notes

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".dat", ".data")
SUFFIXES = (*TEXT_SUFFIXES, ".ts", ".npy", ".npz", ".wav", ".json", ".cbor", ".labels")
# Large enough to hide the cost of a call to pandas, small enough to stay in the processor's cache.
BLOCK = 2**21
MAX_LINE = 2**26
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_CLUTTER = re.compile(r"[.~].*|__MACOSX|(readme|licen[cs]e)(\..*)?|thumbs\.db|desktop\.ini", re.I)
# What zipfile raises for a cut-off, altered, encrypted or exotic archive.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class NoSamplesError(DataError):
    """A file holds no samples. One that merely lies in a folder is passed over."""


@dataclass(frozen=True)
class Source:
    path: PurePath  # as it is shown; an archive counts as a folder
    folders: tuple[str, ...]  # from the folder that was given down to the one that holds the file
    open: Opener
    given: bool = False  # named by the user, not found

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def content(self) -> bytes:
        with self.open() as file:
            return file.read()


def gather(paths: Sequence[Path], stack: ExitStack, notes: Notes) -> list[Source]:
    """Every data file under `paths`, once. Archives stay open until `stack` closes."""
    found: dict[str, Source] = {}
    for path in paths:
        if not path.exists():
            raise DataError(f"{path}: no such file or folder")
        if path.is_dir():
            inside = _in_folder(path, stack)
        elif path.suffix.lower() == ".zip":
            inside = _in_archive(path, (), stack)
        else:
            opener: Opener = partial(_open_file, path)
            if not path.is_file():  # a pipe can be read only once
                opener = partial(io.BytesIO, path.read_bytes())
            inside = [Source(path, (path.absolute().parent.name,), opener, given=True)]
        # The UEA archive ships each set in several formats side by side.
        twins = {source.path.with_suffix("") for source in inside if source.suffix == ".ts"}
        for source in inside:
            twin = source.suffix != ".ts" and source.path.with_suffix("") in twins
            if source.given or (source.suffix in SUFFIXES and not twin):
                found.setdefault(os.path.realpath(source.path), source)
            else:
                notes.add("Left out, not read as data", source.name)
    if not found:
        kinds = ", ".join(SUFFIXES[:-2])
        raise DataError(f"no data files ({kinds}) in {', '.join(map(str, paths))}")
    return list(found.values())


def _in_folder(root: Path, stack: ExitStack) -> list[Source]:
    sources, seen = [], set()
    top = Path(os.path.normpath(root.absolute())).name
    for folder, folders, files in os.walk(root, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # a link back to a folder above
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _CLUTTER.fullmatch(name))
        above = (top, *Path(folder).relative_to(root).parts)
        for path in (Path(folder, name) for name in files if not _CLUTTER.fullmatch(name)):
            if path.is_file() or not path.exists():  # a broken link is reported when it is opened
                sources.append(Source(path, above, partial(_open_file, path)))
    sources.sort(key=_natural_order)
    archives = [source for source in sources if source.suffix == ".zip"]
    # An archive beside loose files is most often their copy, which would be read twice.
    if not archives or any(source.suffix in SUFFIXES for source in sources):
        return sources
    return [
        member for each in archives for member in _in_archive(Path(each.path), each.folders, stack)
    ]


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _refuse(error: OSError) -> None:
    raise error


def _in_archive(path: Path, above: tuple[str, ...], stack: ExitStack) -> list[Source]:
    archive = stack.enter_context(open_archive(stack.enter_context(path.open("rb")), str(path)))
    sources = []
    for entry in archive.infolist():
        member = PurePosixPath(entry.filename.replace("\\", "/").lstrip("/"))
        is_file = member.name and not entry.filename.endswith(("/", "\\"))
        if is_file and not any(map(_CLUTTER.fullmatch, member.parts)):
            opener = partial(_open_member, archive, entry, str(path / member))
            sources.append(Source(path / member, (*above, path.stem, *member.parts[:-1]), opener))
    return sorted(sources, key=_natural_order)


def open_archive(file: IO[bytes], name: str) -> zipfile.ZipFile:
    """Open a zip archive that unpacks to no more than the limit."""
    with _unpacking(name):
        archive = zipfile.ZipFile(file)
    # zipfile never gives more of a member than the size declared here.
    size = sum(entry.file_size for entry in archive.infolist())
    if size > MAX_ARCHIVE_BYTES:
        raise DataError(
            f"{name} unpacks to {size:,} bytes, more than the limit of {MAX_ARCHIVE_BYTES:,}; "
            "unpack it yourself and give the files"
        )
    return archive


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (*_ZIP_FAULTS, ValueError, OverflowError) as error:
        raise DataError(f"{name} cannot be unpacked ({error}); copy or export it again") from None


@contextmanager
def _open_member(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str
) -> Iterator[IO[bytes]]:
    with _unpacking(name), archive.open(entry) as file:
        yield file


def _natural_order(source: Source) -> list[list[str]]:
    """Sorts 2.csv before 10.csv."""
    return [
        [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", part)]
        for part in source.path.parts
    ]


def text_blocks(source: Source) -> Iterator[str]:
    """The text of a file in blocks of whole lines, each ended by a line feed."""
    from charset_normalizer import from_bytes

    with source.open() as file:
        sample = file.read(BLOCK) + file.readline(BLOCK)
        sample += bytes(len(sample) % 2)  # the other half of a UTF-16 line feed
        # Its measures of prose mislead it on tables, so it gets no prose to measure.
        match = from_bytes(sample, 1, 1, threshold=10.0, cp_isolation=_ENCODINGS).best()
        if match is None:
            raise DataError(f"{source.name} is not text; save it as UTF-8")
        file.seek(0)
        with io.TextIOWrapper(file, match.encoding, errors="replace") as text:
            while block := text.read(BLOCK):
                rest = text.readline(MAX_LINE)
                if len(rest) == MAX_LINE:
                    raise DataError(f"{source.name} has a line of over {MAX_LINE:,} characters")
                block = (block + rest).removeprefix("\ufeff")
                yield block if block.endswith("\n") else block + "\n"
