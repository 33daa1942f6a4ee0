"""From the bytes of a file to text, and refusing what is no text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

from edgeres.core.errors import DataError, EdgeresError
from edgeres.data.sources import BinaryFileError, Source, refuse_lfs_pointer

# Large enough to hide the cost of a call to the parser, small enough for the processor's cache.
BLOCK = 2**21
MAX_LINE = 2**26
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_HIGH = r"\x80-\xff\u0152-\u0192\u02c6\u02dc\u2013-\u203a\u20ac\u2122"  # Windows-1252 beyond ASCII
_SIGNS = r"\u2013\u2014\u2018\u2019\u201c\u201d\u2026\u2030\u2122\u0160\u0161\u017d\u017e\u0178"
# What Shift-JIS, GBK, Cyrillic or UTF-8 look like when they are taken for Windows-1252.
_GARBLED = re.compile(
    rf"[\ufffd\x80-\x9f\u0192\u201a\u2020-\u2022\u02c6\u02dc\u2039\u203a]|[{_HIGH}]{{3}}"
    rf"|(?<![A-Za-z])[{_SIGNS}\u0152\u0153][{_HIGH}]|[\xc2\xc3][\xa0-\xbf]|^[{_SIGNS}\u0152].$"
)


def text_blocks(source: Source) -> Iterator[str]:
    """The text of a file in blocks of whole lines. Only the last may lack its line feed."""
    with source.open() as file:
        sample = file.read(BLOCK) + file.readline(BLOCK)
        file.seek(0)
        if sample.startswith(b"version "):
            refuse_lfs_pointer(source.raw, source.name)
        with decoding(source.name, "text without its --encoding"):
            encoding = source.encoding or _encoding(sample)
            text = io.TextIOWrapper(file, encoding, errors="replace")
            block = text.read(BLOCK)
        start = block[:4096].rstrip("\0")
        if len(_CONTROL.findall(start)) > max(8, len(start) / 20):
            raise BinaryFileError(
                f"{source.name} is a binary file, not text; export it as CSV with the recorder's "
                "software or, if it is text after all, give its --encoding"
            )
        with text:
            while block:
                rest = text.readline(MAX_LINE)
                if len(rest) == MAX_LINE:
                    raise DataError(f"{source.name} has a line of over {MAX_LINE:,} characters")
                yield (block + rest).removeprefix("\ufeff")
                block = text.read(BLOCK)


def _encoding(sample: bytes) -> str:
    if sample.isascii():  # nothing to tell, and nothing to import
        return "utf-8"
    from ftfy import guess_bytes

    # The sample ends at a line feed, of which UTF-16 has a second half.
    return guess_bytes(sample + bytes(len(sample) % 2))[1]


def check_legible(word: str, what: str, file: str) -> None:
    """Refuse a name or a label that was decoded with the wrong encoding."""
    if not word.isascii() and _GARBLED.search(word):
        raise DataError(
            f"{file}: the {what} {word[:40]!r} has unreadable characters; save the file as UTF-8, "
            "or give its encoding, such as --encoding shift_jis"
        )


@contextmanager
def decoding(name: str, what: str) -> Iterator[None]:
    """Turn a library's failure on the file `name` into our own error."""
    try:
        yield
    except (EdgeresError, MemoryError):
        raise
    except ImportError as error:
        raise DataError(f"{name} cannot be read without the package {error.name}") from None
    except Exception as error:  # on a damaged file, decoders fail in a dozen ways
        if "allow_pickle" in str(error):
            raise DataError(
                f"{name} holds Python objects, and loading those can run code; save plain "
                "numbers or strings, and fill up short sequences with NaN"
            ) from None
        raise DataError(f"{name} cannot be read as {what} ({error})") from None
