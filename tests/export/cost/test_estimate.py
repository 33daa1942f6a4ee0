"""The cost model against real builds of designs that its prices were not fitted to."""

from dataclasses import replace

import pytest

from edgeres.core.errors import EdgeresError
from edgeres.core.network import POOLED_FEATURES, STEP_FEATURES
from edgeres.core.program import lower
from edgeres.training.reservoirs import DeepReservoir, RoutedReservoir
from edgeres_export.cost.estimate import estimate
from edgeres_export.verify.header import verify
from export.c.designs import measured, random_design
from export.c.toolchains import CHIPS, CONTINUOUS, TRIGGERED, compiler_for
from models import R1, R2, make_detector, make_model

RINGS = RoutedReservoir(16, leak_rate=(0.1, 0.3, 0.9), bias_scaling=0.2)
POOLED = make_model(RINGS, POOLED_FEATURES, outputs=4)
FORGETFUL = make_model(DeepReservoir(2, 20, bias_scaling=0.2), ("mean", "max"), memory_bits=6)
TYPICAL = {
    "R1": (make_model(R1, outputs=4), "regenerate", "q15"),
    "R1 baked": (make_model(R1, outputs=4), "baked", "q15"),
    "R2": (make_model(R2, channels=1, outputs=1), "regenerate", "q15"),
    "squares": (make_model(DeepReservoir(3, 20), STEP_FEATURES, 6, 1), "regenerate", "q15"),
    "stored": (make_model(DeepReservoir(1, 40, kind="sparse")), "regenerate", "q15"),
    "triggered": (replace(POOLED, events=TRIGGERED), "regenerate", "q15"),
    "continuous": (replace(FORGETFUL, events=CONTINUOUS), "regenerate", "q15"),
    "detector": (make_detector(RINGS), "regenerate", "q15"),
    "float": (POOLED, "regenerate", "float32"),
}


def assert_close_above(model, signs, chip, precision="q15", step=1.15, spare_ram=0):
    compiler_for(chip)
    cost = estimate(model.program(precision), chip, signs, model.events, model.labels)
    built = measured(model, signs, chip, precision)
    most = {name: 1.15 * each for name, each in built.items()}
    most |= {"step": step * built["step"], "ram": max(most["ram"], built["ram"] + spare_ram)}
    for name in vars(cost).keys() & built.keys():
        assert built[name] <= getattr(cost, name) <= most[name], name


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", TYPICAL)
def test_never_under_and_at_most_15_percent_over(name, chip):
    model, signs, precision = TYPICAL[name]
    assert_close_above(model, signs, chip, precision)


@pytest.mark.parametrize("seed", range(1000, 1016))
def test_random_designs(seed):
    """Whether gcc spills a register shows in the tiniest frames, and in a Cortex-M0's loops."""
    chip = CHIPS[seed % 4]
    step = 1.25 if chip == "cortex-m0" else 1.15
    assert_close_above(*random_design(seed), chip, step=step, spare_ram=64)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", ["triggered", "continuous", "detector"])
def test_the_ram_of_listening_and_learning(name, chip):
    compiler_for(chip)
    model = TYPICAL[name][0]
    cost = estimate(model.program("q15"), chip, events=model.events, labels=model.labels)
    larger = verify(model, chip, model.checks[:1]).cost.larger
    ram, call = (cost.learning_ram, "learn") if name == "detector" else (cost.whole_ram, "listen")
    assert 1 <= ram / larger[call].ram <= 1.15


def test_no_readout_is_needed():
    for model, prototypes in ((POOLED, 0), (TYPICAL["detector"][0], 12)):
        bare = lower(replace(model.network, readouts={}), "q15")
        unfitted = estimate(bare, "avr", outputs=len(model.outputs), prototypes=prototypes)
        assert unfitted == estimate(model.program("q15"), "avr")


def test_an_unknown_chip_is_refused():
    with pytest.raises(EdgeresError, match="cortex-m0, cortex-m4, rv32, avr"):
        estimate(POOLED.program("q15"), "z80")
