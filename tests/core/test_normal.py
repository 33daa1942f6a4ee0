import numpy as np
import pytest

from edgeres import EdgeresError
from edgeres.core.alarms import raw_threshold
from edgeres.core.normal import SLOTS, Normal
from edgeres.core.reference import Reference, new_state, readout
from models import FAMILIES, make_detector, make_model, wander

PROGRAM = make_detector(
    FAMILIES["routed-pi"], ("mean", "change", "max"), normal=wander(60, seed=60)
).program()


def points(samples):
    return Reference(PROGRAM).features(samples, new_state(PROGRAM))[16:]


def alarms(normal, rows):
    return np.mean([normal.score(row) > raw_threshold(PROGRAM) for row in rows])


def test_the_trained_baseline_scores_like_the_readout():
    rows, normal = points(wander(80)), Normal.trained(PROGRAM)
    assert [normal.score(row) for row in rows] == readout(PROGRAM, rows)[:, 0].tolist()


@pytest.mark.parametrize("start", [Normal.blank, Normal.trained])
def test_a_normal_too_varied_for_the_slots_is_learned_all_the_same(start):
    normal, samples = start(PROGRAM), wander(1200)
    rows = points(samples)
    assert alarms(normal, rows[800:]) > 0.9
    for row in rows[:800]:
        normal.learn(row)
    assert normal.used == SLOTS
    assert alarms(normal, rows[800:]) < 0.05
    assert alarms(normal, points(samples[:200] * [0.2, 1, 1])) > 0.9


def test_learned_bytes_come_back_whole_and_foreign_ones_are_refused():
    normal = Normal.trained(PROGRAM)
    for row in points(wander(200)):
        normal.learn(row)
    saved = normal.to_bytes()
    assert Normal.from_bytes(PROGRAM, saved).to_bytes() == saved
    other = make_detector(FAMILIES["routed-pi"], seed=1).program()
    for program, content in [
        (other, saved),
        (PROGRAM, saved[:-2]),
        (PROGRAM, b"\xff" * len(saved)),
    ]:
        with pytest.raises(EdgeresError, match="not learned by this detector"):
            Normal.from_bytes(program, content)


def test_only_a_detector_learns():
    with pytest.raises(EdgeresError, match="only an anomaly detector"):
        Normal.blank(make_model(FAMILIES["dense"]).program())
