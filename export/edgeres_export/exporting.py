"""From a model to files on the disk, by way of running them."""

import os
from dataclasses import dataclass
from pathlib import Path

from edgeres.core.errors import ExportError, MissingToolError
from edgeres.core.model import Model
from edgeres_export import FORMATS, GRAPH_FORMATS
from edgeres_export.report import Report
from edgeres_export.verifying import default_precision, verify_content
from edgeres_export.writing import STAMP, check_replaceable, seal, write_together


@dataclass(frozen=True)
class Export:
    """What was written, and how it did on the model's check vectors."""

    format: str
    precision: str
    files: tuple[Path, ...]
    report: Report | None  # None if there was no C compiler to run the header with
    why_not_run: str = ""

    def __str__(self) -> str:
        lines = [f"wrote {path}" for path in self.files]
        not_run = f"the header was written but not run: {self.why_not_run}"
        return "\n".join([*lines, self.report.verdict if self.report else not_run])


def write_export(
    model: Model,
    format: str,
    path: str | os.PathLike[str],
    name: str | None,
    precision: str | None,
    signs: str,
    sequence: bool,
    force: bool,
) -> Export:
    """See `edgeres.export.export`."""
    if format not in FORMATS:
        raise ExportError(f"the format must be one of {', '.join(FORMATS)}; got {format!r}")
    if sequence and format != "onnx":
        raise ExportError("only ONNX has a whole-sequence graph; the others take one sample a call")
    precision = precision or default_precision(format)
    if format in GRAPH_FORMATS:
        files, report = _graph_file(model, format, path, name, precision, signs, sequence)
        why_not_run = ""
    else:
        files, name, header_text = _c_files(model, format, Path(path), name, precision, signs)
        report, why_not_run = _run_header(model, header_text, name, precision)
    if report and not report.ok:
        raise ExportError(f"nothing was written, because {report.verdict}. {_way_out(precision)}")
    check_replaceable(list(files), force)
    write_together(files)
    return Export(format, precision, tuple(files), report, why_not_run)


def _graph_file(
    model: Model,
    format: str,
    path: str | os.PathLike[str],
    name: str | None,
    precision: str,
    signs: str,
    sequence: bool,
) -> tuple[dict[Path, bytes], Report]:
    from edgeres_export.graphs import checked_bytes

    if signs != "regenerate":
        raise ExportError("only C can bake its signs into code; leave out --signs")
    if name is not None and (not name or Path(name).name != name):
        raise ExportError(f"the name {name!r} is no file name; give the folder with -o")
    file = Path(path)
    if file.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        file /= f"{name or 'model'}.{format}"
    stamp = STAMP.encode()
    if format == "onnx":
        # Appending to a protocol buffer adds a field: here one more entry of `metadata_props`.
        stamp = _field(14, _field(1, b"checksum") + _field(2, stamp))
    # A flatbuffer is read through offsets from its start, so it ignores what follows it.
    content = seal(checked_bytes(model, format, precision, sequence) + stamp)
    return {file: content}, verify_content(model, format, content, precision)


def _field(number: int, content: bytes) -> bytes:
    """A protocol buffer field with a number below 16 and fewer than 128 bytes."""
    return bytes([number << 3 | 2, len(content)]) + content


def _c_files(
    model: Model, format: str, path: Path, name: str | None, precision: str, signs: str
) -> tuple[dict[Path, bytes], str, str]:
    """The files, the name that was used, and the header's text."""
    from edgeres_export.c import header
    from edgeres_export.projects import project_files

    one_file = format == "c" and path.suffix == ".h" and not path.is_dir()
    if name is None:
        name = path.stem if one_file else "model"
    text = f"{header(model, name, precision, signs)}/* {STAMP} */\n"
    if format == "c":
        texts = {path if one_file else path / f"{name}.h": text}
    else:
        project = project_files(format, model, name, precision, text)
        texts = {path / inside: content for inside, content in project.items()}
    return {file: seal(content.encode()) for file, content in texts.items()}, name, text


def _run_header(model: Model, text: str, name: str, precision: str) -> tuple[Report | None, str]:
    from edgeres_export.boards import verify

    try:
        return verify(model, "host", precision=precision, name=name, header_text=text), ""
    except MissingToolError as error:
        return None, str(error)


def _way_out(precision: str) -> str:
    if precision == "q15":
        return "Q15 must be bit-exact: check the flags in CC, or try another compiler"
    return (
        "This model magnifies float32 rounding: export with --precision q15, which is bit-exact, "
        "or train with a larger ridge or a smaller spectral radius"
    )
