"""The files behind the paths that a user gives: in folders, in zip archives or by themselves."""

import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, cast

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_ARCHIVE_BYTES
from edgeres.data.notes import Notes

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".dat", ".data")
# Each of these is often kept beside an export of itself, and then passed over.
_ORIGINALS = (".xlsx", ".parquet", ".mat")
SUFFIXES = (*TEXT_SUFFIXES, ".ts", ".npy", ".npz", ".wav", ".json", ".cbor", *_ORIGINALS, ".labels")
_GZIP_MOST = 1032  # times its size, to which a gzip file can unpack
_CLUTTER = re.compile(r"[.~].*|__MACOSX|(readme|licen[cs]e)(\..*)?|thumbs\.db|desktop\.ini", re.I)
# What zipfile raises for a cut-off, altered, encrypted or exotic archive.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class NoSamplesError(DataError):
    """A file holds no samples. One that merely lies in a folder is passed over."""

    remark = "Left out, no samples"


class BinaryFileError(NoSamplesError):
    remark = "Left out, binary and not text"


@dataclass(frozen=True, eq=False)
class Source:
    path: PurePath  # as it is shown; an archive counts as a folder
    folders: tuple[str, ...]  # from the folder that was given down to the one that holds the file
    raw: Opener  # gives its bytes as they are stored
    given: bool = False  # named by the user, not found
    encoding: str | None = None  # if the user has said

    @cached_property
    def name(self) -> str:
        return str(self.path)

    @cached_property
    def is_packed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @cached_property
    def suffix(self) -> str:
        """Of what it holds: .csv for log.csv.gz."""
        return (
            PurePath(self.path.stem).suffix.lower() if self.is_packed else self.path.suffix.lower()
        )

    @cached_property
    def stem(self) -> str:
        return PurePath(self.path.stem).stem if self.is_packed else self.path.stem

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return _open_packed(self) if self.is_packed else self.raw()

    def content(self) -> bytes:
        with self.open() as file:
            return file.read()

    def is_at(self, path: Path) -> bool:
        return os.path.realpath(self.path) == os.path.realpath(path)


def file_source(path: Path, encoding: str | None) -> Source:
    """A file that the user has named."""
    opener: Opener = partial(_open_file, path)
    if not path.is_file():  # a pipe can be read only once
        opener = partial(io.BytesIO, path.read_bytes())
    return Source(path, (path.absolute().parent.name,), opener, True, encoding)


def gather(
    paths: Sequence[Path], encoding: str | None, stack: ExitStack, notes: Notes
) -> list[Source]:
    """Every data file under `paths`, once. Archives stay open until `stack` closes."""
    found: dict[tuple[str, str], Source] = {}
    real = lru_cache(maxsize=None)(os.path.realpath)
    for path in paths:
        if not path.exists():
            raise DataError(f"{path}: no such file or folder")
        if path.is_dir():
            inside = _in_folder(path, stack)
        elif path.suffix.lower() == ".zip":
            inside = _in_archive(path, (), stack)
        else:
            inside = [file_source(path, encoding)]
        copies = _copies(inside)
        for source in inside:
            if source.given or (source.suffix in SUFFIXES and source not in copies):
                name = real(source.name) if Path(source.path).is_symlink() else source.name
                folder, file = os.path.split(name)
                source = replace(source, encoding=encoding) if encoding else source
                found.setdefault((real(folder), file), source)
            else:
                notes.add("Left out, not read as data", source.name)
    if not found:
        kinds = ", ".join(SUFFIXES[:-1])
        raise DataError(f"no data files ({kinds}) in {', '.join(map(str, paths))}")
    return list(found.values())


def check_unpacked(size: int, name: str) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise DataError(
            f"{name} unpacks to more than the limit of {MAX_ARCHIVE_BYTES:,} bytes; unpack it "
            "yourself or save it as CSV, and give the files"
        )


def refuse_lfs_pointer(open_raw: Opener, name: str) -> None:
    with open_raw() as file:
        if file.read(23) == b"version https://git-lfs":
            raise DataError(
                f"{name} is a Git LFS pointer, not the data itself; run `git lfs pull` in its "
                "repository, or download the file"
            ) from None


def _copies(sources: Sequence[Source]) -> set[Source]:
    """The files that lie beside themselves in another format, as the UEA archive's do."""

    def rank(source: Source) -> int:
        if source.suffix not in SUFFIXES or source.suffix in _ORIGINALS:
            return 3 + (*_ORIGINALS, source.suffix).index(source.suffix)
        return 0 if source.suffix == ".ts" else 1 + source.is_packed

    best: dict[tuple[object, str], int] = {}
    for source in sources:
        key = source.folders, source.stem
        best[key] = min(best.get(key, rank(source)), rank(source))
    return {source for source in sources if rank(source) > best[source.folders, source.stem]}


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
    refuse_lfs_pointer(partial(_open_file, path), str(path))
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
    check_unpacked(sum(entry.file_size for entry in archive.infolist()), name)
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


@contextmanager
def _open_packed(source: Source) -> Iterator[IO[bytes]]:
    with source.raw() as raw, _unpacking(source.name), gzip.GzipFile(fileobj=raw) as file:
        # The size that gzip declares may lie, so a large file is unpacked once to nowhere.
        if raw.seek(0, os.SEEK_END) * _GZIP_MOST > MAX_ARCHIVE_BYTES:
            raw.seek(0)
            check_unpacked(file.seek(MAX_ARCHIVE_BYTES + 1), source.name)
            file.seek(0)
        raw.seek(0)
        yield cast(IO[bytes], file)


def _natural_order(source: Source) -> list[list[str]]:
    """Sorts 2.csv before 10.csv."""
    return [
        [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", part)]
        for part in source.path.parts
    ]
