"""NumPy's .npy and .npz files, and what the names and shapes of arrays mean."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CHANNELS, check_limit
from edgeres.data.dataset import Floats, Part, listing, numbered
from edgeres.data.formats.decoding import decoding
from edgeres.data.request import Request
from edgeres.data.sources import NoSamplesError, Source, open_archive
from edgeres.data.table import PREVIEW_ROWS, Column, Table, Words, array_table, number_columns
from edgeres.text.columns import role

Array = NDArray[Any]
_SAMPLES = ("x", "data", "sequences", "series", "samples", "input", "inputs", "values")
_ANSWERS = ("y", "label", "labels", "target", "targets")
_SAMPLES_NAME = re.compile(rf"(?<![^_])({'|'.join(_SAMPLES)})(?![^_.])")
_RATES = ("rate", "fs", "sr", "srate", "sample_rate", "samplerate", "sampling_rate", "samplingrate")
# With one answer a row, more columns than this make each row a sequence of one channel.
_WIDEST_STEP = 32
_read_array: Callable[[IO[bytes]], Array] = partial(np.lib.format.read_array, allow_pickle=False)


def npy_tables(source: Source, answers: Source | None, request: Request) -> Iterator[Table]:
    """The recordings in a .npy file; `answers` is the y.npy beside an X.npy."""
    arrays = {"x": _read_npy(source)}
    if answers is not None:
        arrays["y"] = _read_npy(answers)
    return named_array_tables(source.name, arrays, request)


def answer_files(sources: Sequence[Source]) -> dict[Source, Source]:
    """The y.npy that lies beside each X.npy, and the like for `X_train.npy`."""
    files = {
        (each.path.parent, each.stem.lower()): each for each in sources if each.suffix == ".npy"
    }
    found = {}
    for (folder, stem), samples in files.items():
        for name in (_SAMPLES_NAME.sub(word, stem, count=1) for word in _ANSWERS):
            if name != stem and (folder, name) in files:
                found[samples] = files[folder, name]
    return found


def npz_tables(source: Source, request: Request) -> Iterator[Table]:
    arrays = {}
    with source.open() as file, open_archive(file, source.name) as archive:
        for name in archive.namelist():
            with decoding(f"{source.name}: {name}", "an array"), archive.open(name) as member:
                array = _read_array(member)
            arrays[name.removesuffix(".npy")] = array
    return named_array_tables(source.name, arrays, request)


def _read_npy(source: Source) -> Array:
    with source.open() as file, decoding(source.name, "an array"):
        return _read_array(file)


def named_array_tables(file: str, arrays: Mapping[str, Array], request: Request) -> Iterator[Table]:
    """The recordings in the arrays of one file."""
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
    rest = {key: array for key, array in arrays.items() if key.lower() in left and array.size > 1}
    if _are_columns(rest):
        yield _column_table(file, rest, hertz)
        return
    clock = next(
        (key for key, each in rest.items() if role(key) == "time" and each.ndim == 1), None
    )
    if clock is not None and len(rest) == 2:  # a clock beside a matrix of channels
        times, (name, matrix) = rest.pop(clock), *rest.items()
        if matrix.ndim == 2 and len(times) in matrix.shape:
            series = matrix.T if len(matrix) == len(times) else matrix
            titles = names if len(names) == len(series) else numbered(len(series))
            yield _column_table(
                file, {clock: times, **dict(zip(titles, series, strict=True))}, hertz
            )
            return
        rest = {clock: times, name: matrix}
    parts: tuple[Part | None, ...] = (None, "train", "test")
    found = [(take(_SAMPLES, part), take(_ANSWERS, part), part) for part in parts]
    if any(samples is not None for samples, _, _ in found):
        for samples, answers, part in found:
            if samples is not None:
                yield from _recordings(file, samples, answers, names, request, hertz, part)
        return
    if not rest:
        raise NoSamplesError(f"{file} holds no arrays of samples")
    if len(rest) > 1 and (any(key.startswith("arr_") for key in rest) or _differ(rest)):
        raise DataError(
            f"{file} holds the arrays {listing(rest)}; call the samples X and their labels or "
            "targets y, or save one array of two or three axes for each class"
        )
    for key, samples in rest.items():
        label, name = (key, f"{file}/{key}") if len(rest) > 1 else (None, file)
        yield from _recordings(name, samples, None, names, request, hertz, None, label)


def _are_columns(arrays: Mapping[str, Array]) -> bool:
    """Whether the arrays are vectors of one length with names of their own, not X and y."""
    names = {key.lower() for key in arrays}
    usual = all(re.sub(r"_?(train|test)_?", "", name) in (*_SAMPLES, *_ANSWERS) for name in names)
    vectors = len({each.shape for each in arrays.values()}) == 1
    vectors = vectors and all(
        each.ndim == 1 and each.dtype.kind in "fiubU" for each in arrays.values()
    )
    return (
        vectors
        and len(names) > 1
        and not usual
        and not any(name.startswith("arr_") for name in names)
    )


def _column_table(file: str, arrays: Mapping[str, Array], rate: float | None) -> Table:
    check_limit(len(arrays), MAX_CHANNELS, f"channels in {file}")
    columns, words = [], {}
    values = np.zeros((len(next(iter(arrays.values()))), len(arrays)))
    for at, (name, array) in enumerate(arrays.items()):
        if array.dtype.kind == "U":
            distinct, codes = np.unique(array, return_inverse=True)
            words[at] = Words(codes.astype(np.int32), distinct.tolist())
            columns.append(Column(name, "text", array[:PREVIEW_ROWS].tolist()))
        else:
            values[:, at] = _as_floats(array, file)
            columns.append(Column(name, "number", values[:PREVIEW_ROWS, at]))
    return array_table(file, values, tuple(columns), named=True, rate=rate, words=words)


def _differ(arrays: Mapping[str, Array]) -> bool:
    """Whether the arrays cannot be classes: those of one axis are more likely channels."""
    return any(array.ndim < 2 for array in arrays.values())


def _recordings(
    file: str,
    samples: Array,
    answers: Array | None,
    names: tuple[str, ...],
    request: Request,
    rate: float | None,
    part: Part | None,
    label: str | None = None,
) -> Iterator[Table]:
    regress = not request.needs.labels
    if samples.dtype.names and samples.ndim == 1:
        names = samples.dtype.names
        with decoding(file, "records of numbers"):
            samples = np.stack([samples[name] for name in names], axis=1)
    values = _as_floats(samples, file)
    if answers is not None and (answers.shape[:1] != values.shape[:1] or not answers.nbytes):
        raise DataError(f"{file}: X has the shape {values.shape} but y has {answers.shape}")
    if values.ndim == 1:
        values = values[:, None]
    elif values.ndim == 2 and answers is not None and not regress and not names:
        values = values[:, :, None] if values.shape[1] > _WIDEST_STEP else values
    steps, width = values.shape[-2:]
    expected = request.window_axes is not None or (
        request.like and width == len(request.like.channels)
    )
    if not (names or expected) and width > max(16, 2 * steps):
        raise DataError(
            f"{file} has the shape {values.shape}, which means {width:,} channels of {steps} "
            "steps; put the channels on the last axis, give --window-axes N if each row is a "
            "window, or confirm this shape with --window-axes 0"
        )
    if not request.window_axes:
        check_limit(width, MAX_CHANNELS, f"channels in {file}")
    if names and len(names) != width:
        raise DataError(f"{file} has {width} channels but {len(names)} names for them")

    targets: tuple[str, ...] = ()
    labels: list[str] = []
    if answers is not None and regress:
        if answers.shape[: values.ndim - 1] != values.shape[:-1]:
            if answers.ndim > 2:
                raise DataError(
                    f"{file}: regression needs a target for each step or for each sequence, "
                    f"not {answers.shape}"
                )
            answers = answers.reshape(len(answers), 1, -1).repeat(steps, axis=1)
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
