import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeres import Classifier, EdgeresError
from edgeres.core.model_file import model_to_bytes
from edgeres.data import basic_motions, cylinder_bell_funnel
from edgeres.training.prepare.scaling import fit_encoding
from edgeres.training.search import workers
from edgeres.training.search.space import KINDS, History, Space
from edgeres.training.search.trial import FixedParts
from edgeres_export.cost.estimate import estimate
from edgeres_export.cost.stand_in import stand_in
from models import wander

SHAPES = cylinder_bell_funnel(18)
MOTIONS = basic_motions()[0]


def fitted(**settings):
    return Classifier(**{"units": 24, "trials": 45, **settings}).fit(*SHAPES).model_


def stop_at_trial(monkeypatch, count):
    calls, run_trial = itertools.count(1), workers.run_trial

    def interrupting(*arguments):
        if next(calls) > count:
            raise KeyboardInterrupt
        return run_trial(*arguments)

    monkeypatch.setattr(workers, "run_trial", interrupting)


def test_the_seed_alone_decides():
    one, two = (model_to_bytes(fitted(jobs=jobs)) for jobs in (1, 3))
    assert one == two
    assert fitted(seed=1).training.search != fitted().training.search


@pytest.mark.parametrize("trials", [1, 7, 64])
def test_it_makes_as_many_trials_as_it_is_told(trials):
    assert fitted(trials=trials).training.search.trials == trials


def test_a_time_limit_ends_it_with_a_model():
    assert 1 <= fitted(trials=10**6, time_limit=1e-6).training.search.trials < 10


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    stop_at_trial(monkeypatch, 9)
    search = fitted(jobs=1).training.search
    assert (search.trials, search.interrupted) == (9, True)


def test_a_journal_never_writes_over_another_file(tmp_path):
    (tmp_path / "notes.txt").write_text("my notes\n")
    with pytest.raises(EdgeresError, match="not a search journal"):
        fitted(journal=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "my notes\n"


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_can_be_searched(kind):
    model = Classifier(reservoir=kind, units=36, trials=5).fit(MOTIONS.sequences, MOTIONS.labels)
    assert model.score(MOTIONS.sequences, MOTIONS.labels) > 0.9
    assert model.model_.training.search.trials == 5
    if kind != "auto":  # where the search has to beat a multi-scale reservoir
        assert model.reservoir_.kind == {"routed": "ring-pi"}.get(
            kind, kind.removeprefix("routed-")
        )


def test_the_users_groups_of_channels_are_kept():
    model = Classifier(units=24, trials=5, channel_groups=[["ch1", "ch2", "ch3"], [3, 4]])
    groups = model.fit(MOTIONS.sequences, MOTIONS.labels).reservoir_.groups
    assert set(groups) == {(0, 1, 2), (3, 4)}


@given(
    st.integers(1, 1500),
    st.integers(1, 40),
    st.sampled_from(["pooled", "step", "forecast"]),
    st.data(),
)
def test_any_default_design_is_stable_small_enough_and_quick_to_start(units, width, job, data):
    channels = tuple(range(width))
    history = History(channels[:3], 24) if job == "forecast" else None
    space = Space("auto", units, job == "pooled", 100, channels, None, None, 0, history)
    point = data.draw(st.lists(st.floats(-6, 6), min_size=11, max_size=11))
    design = space.design(data.draw(st.sampled_from(space.shapes())), np.array(point), units)
    parts = FixedParts(fit_encoding([wander(50, width)], 3)[0], ("",) * width, "q15")
    network = parts.network(design)
    assert design.units == network.units <= units
    assert all(block.ring_weight < 1 for block in network.blocks)
    assert estimate(stand_in(network, 2), "cortex-m4").startup < 64e6
