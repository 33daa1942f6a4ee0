from edgeres.core.events import NO_EVENT, UNKNOWN, Debouncer, Gate, Phase, Trigger, decide


def test_a_narrow_lead_is_unknown():
    assert decide([1, 5, 3], 2) == 1
    assert decide([1, 5, 4], 2) == UNKNOWN
    assert decide([5, 5, 1], 0) == 0


def test_a_decision_is_an_event_once_it_has_held_and_only_once():
    debouncer = Debouncer(3)
    events = [debouncer.update(each) for each in [0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1]]
    assert {place: event for place, event in enumerate(events) if event != NO_EVENT} == {
        2: 0,
        11: 1,
    }


def test_the_gate_finds_a_gesture_and_ignores_a_steady_offset():
    gate = Gate(Trigger(level=500, baseline_bits=2, shortest=4, longest=50, quiet=3))
    signal = [9000] * 10 + [11000, 7000] * 5 + [9000] * 20
    ages = [gate.update([value]) for value in signal]
    moving = [age for age in ages if age]
    assert ages.index(1) == 10
    assert moving == list(range(1, len(moving) + 1))
    assert 10 <= len(moving) <= 14
    assert gate.phase is Phase.ARMED


def test_endless_motion_gives_one_gesture():
    gate = Gate(Trigger(level=500, baseline_bits=2, shortest=4, longest=8, quiet=3))
    ages = [gate.update([value]) for value in [3000, -3000] * 40]
    assert [age for age in ages if age] == list(range(1, 9))
