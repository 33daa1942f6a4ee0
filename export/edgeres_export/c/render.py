"""Fill the header's templates with a model's constants."""

import re
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import ExportError
from edgeres.core.formats import INT32_MAX, ONE, TANH_TABLE
from edgeres.core.model import Model
from edgeres.core.normal import SLOTS, model_tag, raw_threshold
from edgeres.core.program import Program
from edgeres_export.c import self_test, text
from edgeres_export.c.adders import adders
from edgeres_export.c.plan import counter_bytes, make_plan, padded, sign_bytes

if TYPE_CHECKING:
    import jinja2


def header(
    model: Model, name: str = "model", precision: str = "q15", signs: str = "regenerate"
) -> str:
    """The text of `name`.h. The same arguments always give the same text, all of it ASCII."""
    text.check_name(name)
    program = model.program(precision)
    plan = make_plan(program, signs)
    detector = program.readout.prototypes is not None
    learns = detector and program.fixed
    if plan.compresses and not detector:
        raise ExportError("in C, only an anomaly detector can have knees")
    if program.fixed and not detector:
        _check_outputs(program)
    network = program.network
    shared = {
        "columns": _joined(plan.columns),
        "weights": _joined(plan.weights),
        "biases": _joined(plan.biases),
        "signs": sign_bytes(plan) if plan.baked else (),
    }
    runs, first = [], 0
    for kernel, blocks in groupby(block.kernel for block in plan.blocks):
        runs.append((kernel, first, first := first + len(list(blocks))))
    weights, feature_columns = _readout_weights(program)
    return (
        _templates()
        .get_template("header.h")
        .render(
            name=name,
            NAME=name.upper(),
            model=model,
            program=program,
            network=network,
            features=network.features,
            readout=program.readout,
            fixed=program.fixed,
            pooled="count" in program.layout,
            classifier=model.task == "classify",
            events=model.events if program.fixed else None,
            counter=f"uint{8 * counter_bytes(model.events)}_t",
            detector=detector,
            learns=learns,
            warmup=model.warmup,
            threshold=raw_threshold(program) if learns else None,
            tag=model_tag(program) if learns else None,
            slots=SLOTS,
            plan=plan,
            shared=shared,
            runs=runs,
            wide_offsets=max(plan.sign_bytes, *map(len, shared.values())) >= 2**16,
            readout_weights=weights,
            feature_columns=feature_columns,
            tanh_table=TANH_TABLE,
            test=self_test.expectation(program),
            generator=(self_test.MULTIPLIER, self_test.INCREMENT),
        )
    )


def _check_outputs(program: Program) -> None:
    """Training chooses the readout's shift so that this holds."""
    readout = program.readout
    reach = np.abs(readout.weights.astype(np.int64)).sum(axis=0) * ONE >> readout.shift
    if (reach + np.abs(readout.bias.astype(np.int64)) >= INT32_MAX).any():
        raise ExportError("this readout's outputs could leave 32 bits; train the model again")


def _joined(parts: list[Array]) -> Array:
    return np.concatenate(parts) if parts else np.zeros(0)


def _readout_weights(program: Program) -> tuple[Array, dict[str, int]]:
    """A row for each output, with each feature padded by zeros; and where each feature starts."""
    network = program.network
    sizes = [network.channels if name == "input" else network.units for name in network.features]
    parts = np.split(program.readout.weights.T, np.cumsum(sizes)[:-1], axis=1)
    parts = [np.pad(part, ((0, 0), (0, padded(part.shape[1]) - part.shape[1]))) for part in parts]
    starts = np.cumsum([0, *map(padded, sizes[:-1])]).tolist()
    return np.hstack(parts), dict(zip(network.features, starts, strict=True))


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # a Raspberry Pi that only streams does not have it

    def load(template: str) -> str:
        """Templates read as C: `name_` and `NAME_` are the prefix, `//%` starts a statement."""
        source = (files("edgeres_firmware") / "header" / template).read_text(encoding="ascii")
        return re.sub(r"\b(name|NAME)_", r"{{ \1 }}_", source)

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        line_statement_prefix="//%",
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        literal=text.string, number=text.number, numbers=text.numbers, padded=padded
    )
    environment.globals.update(zip=zip, adders=adders)
    return environment
