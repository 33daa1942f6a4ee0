"""Binary files: NumPy's .npy and .npz, and WAV."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError, EdgeresError
from edgeres.core.limits import MAX_CHANNELS, check_limit
from edgeres.data.dataset import Floats, Part, listing, numbered
from edgeres.data.notes import Notes
from edgeres.data.sources import NoSamplesError, Source, open_archive
from edgeres.data.table import Table, array_table, number_columns

Array = NDArray[Any]
_SAMPLES = ("x", "data", "sequences", "series", "samples", "input", "inputs", "values")
_ANSWERS = ("y", "label", "labels", "target", "targets")
_RATES = ("rate", "fs", "sample_rate", "sampling_rate")
# With one answer a row, more columns than this make each row a sequence of one channel.
_WIDEST_STEP = 32
_read_array: Callable[[IO[bytes]], Array] = partial(np.lib.format.read_array, allow_pickle=False)


def npy_tables(source: Source, answers: Source | None, regress: bool) -> Iterator[Table]:
    """The recordings in a .npy file; `answers` is the y.npy beside an X.npy."""
    arrays = {"x": _read_npy(source)}
    if answers is not None:
        arrays["y"] = _read_npy(answers)
    return _tables(source.name, arrays, regress)


def answers_name(name: str) -> str:
    """A pattern for the file that holds the answers to `X_train.npy` and the like."""
    samples = re.compile(rf"(?<![^_])({'|'.join(_SAMPLES)})(?=[_.])", re.I)
    pieces = samples.split(name, maxsplit=1)
    if len(pieces) == 1:
        return "(?!)"
    return f"(?i){re.escape(pieces[0])}({'|'.join(_ANSWERS)}){re.escape(pieces[2])}"


def npz_tables(source: Source, regress: bool) -> Iterator[Table]:
    arrays = {}
    with source.open() as file, open_archive(file, source.name) as archive:
        for name in archive.namelist():
            with _decoding(f"{source.name}: {name}", "an array"), archive.open(name) as member:
                array = _read_array(member)
            arrays[name.removesuffix(".npy")] = array
    return _tables(source.name, arrays, regress)


def wav_table(source: Source, notes: Notes) -> Table:
    """Sound in the counts of a 16-bit converter, whatever its depth in the file."""
    from scipy.io import wavfile

    content = io.BytesIO(source.content())
    with _decoding(source.name, "WAV"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rate, sound = wavfile.read(content)
    if any("prematurely" in str(warning.message) for warning in caught):
        notes.add("Cut off, and read as far as it goes", source.name)
    if not sound.size or rate <= 0:
        raise NoSamplesError(f"{source.name} holds no sound")
    values = sound.reshape(len(sound), -1).astype(np.float64)
    if sound.dtype.kind == "u":
        values -= 128
    values *= 2.0**15 if sound.dtype.kind == "f" else 2.0 ** (16 - 8 * sound.itemsize)
    check_limit(values.shape[1], MAX_CHANNELS, f"channels in {source.name}")
    columns = number_columns(numbered(values.shape[1]))
    return array_table(source.name, values, columns, rate=float(rate))


@contextmanager
def _decoding(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except EdgeresError:
        raise
    except Exception as error:  # on a damaged header these decoders fail in a dozen ways
        if "allow_pickle" in str(error):
            raise DataError(
                f"{name} holds Python objects, and loading those can run code; save plain "
                "numbers or strings, and fill up short sequences with NaN"
            ) from None
        raise DataError(f"{name} cannot be read as {what} ({error}); save it again") from None


def _read_npy(source: Source) -> Array:
    with source.open() as file, _decoding(source.name, "an array"):
        return _read_array(file)


def _tables(file: str, arrays: Mapping[str, Array], regress: bool) -> Iterator[Table]:
    left = {key.lower(): array for key, array in arrays.items()}

    def take(names: tuple[str, ...], part: str | None = None) -> Array | None:
        keys = [key for name in names for key in (f"{name}_{part}", f"{part}_{name}")]
        return next((left.pop(key) for key in (keys if part else names) if key in left), None)

    rate = take(_RATES)
    if rate is not None and not (rate.size == 1 and rate.dtype.kind in "fiu" and 0 < rate < np.inf):
        raise DataError(f"{file}: the rate must be one positive number, in Hz")
    hertz = None if rate is None else float(rate.item())
    channels = take(("channels", "columns"))
    if channels is not None and (channels.dtype.kind not in "US" or not channels.itemsize):
        raise DataError(f"{file}: `channels` must hold the names of the channels")
    names = () if channels is None else tuple(_words(channels.ravel()[: MAX_CHANNELS + 1]))
    parts: tuple[Part | None, ...] = (None, "train", "test")
    found = [(take(_SAMPLES, part), take(_ANSWERS, part), part) for part in parts]
    if {"y", "z"} <= arrays.keys():
        raise DataError(f"{file}: stack x, y and z as one array X of the shape (time, channels)")
    if any(samples is not None for samples, _, _ in found):
        for samples, answers, part in found:
            if samples is not None:
                yield from _recordings(file, samples, answers, names, regress, hertz, part)
        return
    rest = {key: array for key, array in arrays.items() if key.lower() in left}
    if len(rest) > 1 and (any(key.startswith("arr_") for key in rest) or _differ(rest)):
        raise DataError(
            f"{file} holds the arrays {listing(rest)}; call the samples X and their labels or "
            "targets y, or save one array of two or three axes for each class"
        )
    for key, samples in rest.items():
        label, name = (key, f"{file}/{key}") if len(rest) > 1 else (None, file)
        yield from _recordings(name, samples, None, names, regress, hertz, None, label)


def _differ(arrays: Mapping[str, Array]) -> bool:
    """Whether the arrays cannot be classes: those of one axis are more likely channels."""
    return any(array.ndim < 2 for array in arrays.values())


def _recordings(
    file: str,
    samples: Array,
    answers: Array | None,
    names: tuple[str, ...],
    regress: bool,
    rate: float | None,
    part: Part | None,
    label: str | None = None,
) -> Iterator[Table]:
    if samples.dtype.names and samples.ndim == 1:
        names = samples.dtype.names
        with _decoding(file, "records of numbers"):
            samples = np.stack([samples[name] for name in names], axis=1)
    values = _as_floats(samples, file)
    if answers is not None and (answers.shape[:1] != values.shape[:1] or not answers.nbytes):
        raise DataError(f"{file}: X has the shape {values.shape} but y has {answers.shape}")
    if values.ndim == 1:
        values = values[:, None]
    elif values.ndim == 2 and answers is not None and not regress and not names:
        values = values[:, :, None] if values.shape[1] > _WIDEST_STEP else values
    steps, width = values.shape[-2:]
    if not names and width > max(16, 2 * steps):
        raise DataError(
            f"{file} has the shape {values.shape}, which means {width:,} channels of {steps} "
            "steps; put the channels on the last axis, or confirm this shape by saving their "
            "names as `channels` in an .npz file"
        )
    check_limit(width, MAX_CHANNELS, f"channels in {file}")
    if names and len(names) != width:
        raise DataError(f"{file} has {width} channels but {len(names)} names for them")

    targets: tuple[str, ...] = ()
    labels: list[str] = []
    if answers is not None and regress:
        if answers.shape[: values.ndim - 1] != values.shape[:-1]:
            raise DataError(f"{file}: regression needs a target for each step, not {answers.shape}")
        wanted = _as_floats(answers, file).reshape(*values.shape[:-1], -1)
        count = wanted.shape[-1]
        targets = ("target",) if count == 1 else tuple(f"target{n + 1}" for n in range(count))
        values = np.concatenate([values, wanted], axis=-1)
    elif answers is not None:
        labels = _labels(answers, file)

    titles = (*(names or numbered(width)), *targets)
    shared: dict[str, Any] = {"named": bool(names), "targets": targets, "rate": rate, "part": part}
    if values.ndim == 2:
        edges = [at for at in range(len(labels)) if at == 0 or labels[at] != labels[at - 1]]
        stops = [*edges[1:], len(labels)]
        spans = tuple((at, stop, labels[at]) for at, stop in zip(edges, stops, strict=False))
        columns = number_columns(titles, values)
        yield array_table(file, values, columns, label=label, spans=spans, **shared)
        return
    columns = number_columns(titles)
    for at, sequence in enumerate(values):
        label = labels[at] if labels else label
        yield array_table(file, sequence, columns, label=label, case=at + 1, **shared)


def _as_floats(array: Array, file: str) -> Floats:
    if array.dtype.kind not in "fiub" or not 1 <= array.ndim <= 3:
        raise DataError(
            f"{file} holds {array.dtype} of the shape {array.shape}; save real numbers as "
            "(time, channels) or (sequences, time, channels)"
        )
    if not array.size:
        raise NoSamplesError(f"{file} is empty")
    return np.asarray(array, dtype=np.float64)


def _labels(answers: Array, file: str) -> list[str]:
    numeric = answers.dtype.kind in "fiub"
    if answers.size > len(answers):
        if not (numeric and answers.ndim == 2 and ((answers != 0).sum(axis=1) == 1).all()):
            raise DataError(
                f"{file}: y has the shape {answers.shape}; for targets, use --task regress"
            )
        answers = answers.argmax(axis=1)  # one-hot
    if answers.dtype.kind == "f" and (answers != np.rint(answers)).any():
        raise DataError(f"{file}: y holds fractions, not labels; for targets, use --task regress")
    if answers.dtype.kind == "f":
        return [f"{number:.15g}" for number in answers.ravel()]
    return _words(answers.ravel())


def _words(array: Array) -> list[str]:
    return [
        item.decode(errors="replace") if isinstance(item, bytes) else str(item)
        for item in array.tolist()
    ]
