"""The reference models stay within their budgets. Emulated counts are the same on any computer."""

from dataclasses import replace

import pytest

from edgeres.core.network import POOLED_FEATURES
from edgeres.core.reference import encode
from edgeres.training.reservoirs import DeepReservoir
from edgeres_export.c import header
from edgeres_export.cost.measure import measure
from export.c.designs import measured
from export.c.toolchains import CONTINUOUS, compiler_for
from models import R1, R2, make_model, wander

MODELS = {"R1": make_model(R1, outputs=4), "R2": make_model(R2, channels=1, outputs=1)}


@pytest.mark.parametrize(
    "name, chip, signs, most",
    [
        ("R1", "cortex-m4", "regenerate", 5200),
        ("R1", "cortex-m4", "baked", 4000),
        ("R1", "cortex-m0", "regenerate", 9500),
        ("R1", "cortex-m0", "baked", 8000),
        ("R1", "avr", "regenerate", 80_000),
        ("R2", "cortex-m4", "regenerate", 2000),
        ("R2", "cortex-m4", "baked", 2000),
        ("R2", "cortex-m0", "regenerate", 3450),
        ("R2", "cortex-m0", "baked", 3450),
        ("R2", "avr", "regenerate", 30_000),
    ],
)
def test_a_step_and_a_read(name, chip, signs, most):
    compiler_for(chip)
    model = MODELS[name]
    program = model.program("q15")
    codes = encode(program, wander(16, model.network.channels))
    text = header(model, signs=signs)
    cost = measure(text, "model", program, chip, [codes], startup=chip == "cortex-m4")
    assert cost.step + cost.read <= most
    assert cost.ram <= 1024
    assert cost.flash <= 3100 or signs == "baked" or chip == "avr"
    assert cost.startup <= 3e6 or chip != "cortex-m4"


@pytest.mark.parametrize("units, call", [(52, "flash"), (40, "whole_flash")])
def test_a_classifier_with_four_features_fits_a_corner_of_an_uno(units, call):
    compiler_for("avr")
    model = make_model(DeepReservoir(1, units, bias_scaling=0.2), POOLED_FEATURES, outputs=4)
    cost = measured(replace(model, events=CONTINUOUS), "regenerate", "avr", "q15")
    assert cost[call] <= 6000
    assert cost["ram"] <= 1024
