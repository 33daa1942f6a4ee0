from dataclasses import replace

import pytest

from edgeres.core.events import EventRule, Trigger
from edgeres.core.network import POOLED_FEATURES, STEP_FEATURES
from models import FAMILIES, make_detector, make_model


@pytest.fixture(autouse=True)
def _no_compiler_choice(monkeypatch):
    monkeypatch.delenv("CC", raising=False)


@pytest.fixture(scope="session")
def regressor():
    return make_model(FAMILIES["shallow-ring-pi"], STEP_FEATURES)


@pytest.fixture(scope="session")
def classifier():
    model = make_model(FAMILIES["deep-ring-pi"], POOLED_FEATURES, outputs=3, memory_bits=3, seed=4)
    labels = ('say "hi" */', "café", "back\\slash??/")
    return replace(model, labels=labels, outputs=labels)


@pytest.fixture(scope="session")
def listener(classifier):
    return replace(classifier, events=EventRule(0.05, stride=2, debounce=2))


@pytest.fixture(scope="session")
def gestures(classifier):
    return replace(classifier, events=EventRule(0.05, trigger=Trigger(15000, 2, 3, 9, 1)))


@pytest.fixture(scope="session")
def detector():
    return make_detector(FAMILIES["routed-pi"])
