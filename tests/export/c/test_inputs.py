"""What `step` takes: raw counts or codes, of 16 or 32 bits, and never one mistaken for another."""

import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeres.core.network import POOLED_FEATURES, STEP_FEATURES
from edgeres.core.reference import Reference, new_state
from edgeres.training.reservoirs import DeepReservoir
from edgeres_export import CHIPS
from edgeres_export.c import header
from edgeres_export.c.inputs import to_inputs
from edgeres_export.targets.driver import DEFAULT_FLAGS, Job, open_driver
from edgeres_export.verify.header import verify
from export.c.toolchains import STRICT, compiler_for, run, tool, write_header
from models import FAMILIES, make_detector, make_model, samples_for

SMALL = DeepReservoir(units=5, leak_rate=0.7)
COARSE, TREND = (make_model(SMALL, STEP_FEATURES, kind=kind) for kind in ("coarse", "trend"))


def outputs_of(model, samples):
    program = model.program("q15")
    return Reference(program).outputs(np.asarray(samples, float), new_state(program))


@pytest.mark.parametrize("chip", CHIPS)
def test_wide_inputs_and_trends_are_bit_exact_on_each_chip(chip):
    compiler_for(chip)
    report = verify(TREND, chip, [samples_for(kind="trend")[1] + 1e5, TREND.checks[1] * 1e5])
    assert report.ok and {"saturation", "raw counts"} <= set(report.checked), report


@pytest.mark.parametrize(
    "model, precision",
    [
        (make_model(SMALL, POOLED_FEATURES, kind="coarse"), "q15"),
        (make_detector(FAMILIES["routed-pi"], kind="trend"), "q15"),
        (make_detector(FAMILIES["routed-pi"], kind="trend"), "float32"),
        (TREND, "float32"),
    ],
)
def test_every_task_takes_them(model, precision):
    compiler_for("host")
    report = verify(model, "host", precision=precision)
    assert report.ok, report


@pytest.fixture(scope="module", params=[COARSE, TREND], ids=["coarse", "trend"])
def stepper(request):
    """A model, and a call that gives its header's outputs for rows of inputs."""
    compiler_for("host")
    model = request.param
    flags = [*DEFAULT_FLAGS, "-fsanitize=undefined", "-fno-sanitize-recover=all"]
    with open_driver(header(model), "model", model.program("q15"), "host", flags) as driver:
        state = driver.start(Job.START).result().state

        def outputs(inputs):
            (reply,) = driver.feed(Job.COUNT, state, inputs, np.zeros(len(inputs), bool))
            return reply.records["output"]

        yield model, outputs


NEAR = st.integers(-9, 9).map(lambda count: count + 40_000) | st.integers(0, 20_000)


@settings(max_examples=30)
@given(
    st.lists(
        NEAR | st.integers(-(2**24), 2**24) | st.sampled_from([-(2**30), 2**31 - 1]),
        min_size=1,
        max_size=9,
    )
)
def test_a_raw_count_gives_what_its_encoding_does(stepper, counts):
    model, outputs = stepper
    samples = np.array([[1000.5, count, 1013.0] for count in counts])
    inputs = to_inputs(model.program("q15"), samples)
    assert (inputs[:, 1] != counts).all()
    inputs[:, 1] = counts
    np.testing.assert_array_equal(outputs(inputs), outputs_of(model, samples))


def test_encode_keeps_a_fraction_of_a_count():
    compiler_for("host")
    samples = np.array([[0, 40_000.45, 1013]] * 5)
    assert (outputs_of(COARSE, samples) != outputs_of(COARSE, np.round(samples))).any()
    assert verify(COARSE, "host", [samples]).ok


CALLER = """
#include <stdio.h>
int main(void)
{
    static model_state_t state;
    const TYPE counts[3] = {0, COUNT, 0};
    model_output_t output[MODEL_OUTPUTS];
    model_init(&state);
    model_step(&state, counts);
    model_read(&state, output);
    printf("%ld", (long)output[1]);
    return 0;
}
"""


@pytest.mark.parametrize(
    "kind, language, array, works",
    [
        ("coarse", "c", "int32_t", True),
        ("coarse", "c", "uint16_t", False),
        ("coarse", "c", "int16_t", False),
        ("coarse", "c", "float", False),
        ("coarse", "c++", "uint16_t", True),
        ("coarse", "c++", "float", False),
        ("plain", "c", "int16_t", True),
        ("plain", "c", "int32_t", False),
    ],
)
def test_an_array_of_counts_works_or_does_not_compile(tmp_path, kind, language, array, works):
    model = make_model(SMALL, kind=kind)
    count = 40_001 if kind == "coarse" else 700
    (tmp_path / "main.c").write_text(write_header(tmp_path, "model", model) + CALLER)
    command = [tool("gcc"), "-x", language, f"-DTYPE={array}", f"-DCOUNT={count}", "main.c"]
    if not works:  # even with no warnings on
        assert subprocess.run([*command, "-w"], cwd=tmp_path, capture_output=True).returncode
        return
    run(tmp_path, *command, *STRICT, "-o", "main")
    centre = model.network.encoding.centre
    assert int(run(tmp_path, "./main")) == outputs_of(model, [[centre[0], count, centre[2]]])[0, 1]


GAP = """
#include <math.h>
#include <stdio.h>
int main(void)
{
    static model_state_t state;
    model_init(&state);
    for (int step = 0; step < 4; ++step) {
        const float sample[3] = {step == 2 ? NAN : 9000.0f + (float)step, 9000.0f, 1013.0f};
        model_input_t input[3];
        model_output_t output[2];
        float values[2];
        model_encode(sample, input);
        printf("%d ", model_saturated(&state, input));
        model_step(&state, input);
        model_read(&state, output);
        model_decode(output, values);
        printf("%d ", isfinite(values[0]) != 0);
    }
}
"""


@pytest.mark.parametrize("precision", ["q15", "float32"])
def test_a_nan_does_not_spoil_the_level_of_a_trend(tmp_path, precision):
    (tmp_path / "main.c").write_text(write_header(tmp_path, "model", TREND, precision) + GAP)
    run(tmp_path, tool("gcc"), "main.c", "-o", "main")
    assert run(tmp_path, "./main").split() == [b"-1", b"1"] * 4
