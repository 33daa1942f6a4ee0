"""The reference models stay within their budgets. Emulated counts are the same on any computer."""

from dataclasses import replace

import pytest

from edgeres.core.network import POOLED_FEATURES
from edgeres.core.reference import encode
from edgeres.training.reservoirs import DeepReservoir
from edgeres_export.c import header
from edgeres_export.cost.measure import measure
from edgeres_export.verify.header import verify
from export.c.toolchains import CONTINUOUS, compiler_for
from models import R1, R2, make_model, wander

MODELS = {"R1": make_model(R1, outputs=4), "R2": make_model(R2, channels=1, outputs=1)}


@pytest.mark.parametrize(
    "name, chip, signs, count, flash, startup",
    [
        ("R1", "cortex-m4", "regenerate", 5200, 2900, 1_600_000),
        ("R1", "cortex-m4", "baked", 3800, 3500, 1000),
        ("R1", "cortex-m0", "regenerate", 9300, 3100, 4_700_000),
        ("R1", "cortex-m0", "baked", 8000, 3650, 1000),
        ("R1", "avr", "regenerate", 69_000, 4500, 57_000_000),
        ("R2", "cortex-m4", "regenerate", 1750, 1500, 60_000),
        ("R2", "cortex-m4", "baked", 1750, 1250, 1000),
        ("R2", "cortex-m0", "regenerate", 3450, 1750, 215_000),
        ("R2", "cortex-m0", "baked", 3450, 1350, 1000),
        ("R2", "avr", "regenerate", 22_500, 2950, 1_900_000),
    ],
)
def test_a_step_and_a_read(name, chip, signs, count, flash, startup):
    compiler_for(chip)
    model = MODELS[name]
    program = model.program("q15")
    codes = encode(program, wander(16, model.network.channels))
    cost = measure(header(model, signs=signs), "model", program, chip, [codes])
    assert cost.step + cost.read <= count
    assert cost.ram <= 1024
    assert cost.flash <= flash
    assert 0 < cost.startup <= startup


@pytest.mark.parametrize("units, listens", [(52, False), (40, True)])
def test_a_classifier_with_four_features_fits_a_corner_of_an_uno(units, listens):
    compiler_for("avr")
    model = make_model(DeepReservoir(1, units, bias_scaling=0.2), POOLED_FEATURES, outputs=4)
    cost = verify(replace(model, events=CONTINUOUS), "avr", [wander(4)]).cost
    needs = cost.larger["listen"] if listens else cost
    assert needs.flash <= 6000
    assert needs.ram <= 1024
