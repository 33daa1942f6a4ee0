"""Tables with one quantity a row, and logs that are written on change."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from edgeres.core.errors import DataError
from edgeres.data import read


def stamp(seconds):
    return f"{datetime(2024, 3, 1) + timedelta(seconds=float(seconds)):%Y-%m-%dT%H:%M:%S}Z"


@pytest.mark.parametrize("in_turns", [False, True])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        (",result,table,_start,_time,_value,_field,host", ",,{n},{start},{time},{value},{name},a"),
        ("entity_id,state,last_changed", "{name},{value},{time}"),
        ("timestamp,what,value,unit", "{time},{name},{value},u{n}"),
        ("date,sensor,level", "{time},{name},{value}"),
    ],
)
def test_each_quantity_becomes_a_channel(write, values, header, form, in_turns):
    values = np.tile(values, (3, 1))  # the first quantity alone fills the preview
    cells = sorted(np.ndindex(values.shape), key=lambda at: at if in_turns else at[::-1])
    lines = [
        form.format(n=n, start=stamp(0), time=stamp(10 * at), value=values[at, n], name="xyz"[n])
        for at, n in cells
    ]
    data = read(write([header, *lines]), task="forecast")
    assert (data.channels, data.rate) == (("x", "y", "z"), 0.1)
    np.testing.assert_array_equal(data.sequences, [values])


def test_tags_tell_series_apart_and_ids_recordings(write, values):
    def lines(tag):
        yield f"_time,_value,_field,{tag}"
        for field, owner in ["ta", "tb", "ha", "hb"]:
            yield from (f"{stamp(at)},{x},{field},{owner}" for at, x in enumerate(values[:, 0]))

    assert read(write([*lines("room")])).channels == ("t a", "t b", "h a", "h b")
    assert np.shape(read(write([*lines("device_id")])).sequences) == (2, 120, 2)


def test_rows_of_several_sensors(write, rows, values):
    lines = (f"{at // 2 * 20},{['acc', 'gyro'][at % 2]},{row}" for at, row in enumerate(rows))
    data = read(write(["time_ms,sensor,x,y,z", *lines]))
    assert (data.channels[::3], data.rate) == (("acc x", "gyro x"), 50)
    np.testing.assert_array_equal(data.sequences, [values.reshape(60, 6)])


def test_classes_whose_clocks_start_again_are_no_quantities(write, values):
    lines = (f"{at % 60 * 20},{x},{['up', 'down'][at // 60]}" for at, x in enumerate(values[:, 0]))
    assert read(write(["time,value,move", *lines]), task="classify").labels == ["up", "down"]


def test_quantities_without_time_stamps_are_refused(write, values):
    path = write(
        ["entity_id,state", *(f"{'ab'[at // 60]},{x}" for at, x in enumerate(values[:, 0]))]
    )
    with pytest.raises(DataError, match="no time stamps"):
        read(path)
    assert np.shape(read(path, recording="entity_id").sequences) == (2, 60, 1)


def test_a_value_holds_until_the_next(write):
    changes = {
        "power": {0: 1, 10: 2, 20: 3, 60: "unavailable", 70: 4, 80: 5},
        "door": {0: "off", 30: "on"},
        "sky": {0: "sunny"},
    }
    lines = [f"{name},{x},{stamp(at)}" for name in changes for at, x in changes[name].items()]
    path = write(["entity_id,state,last_changed", *lines])
    data = read(path)
    assert (data.channels, data.rate) == (("power", "door"), 0.1)
    assert data.sequences[0].T.tolist() == [[1, 2, 3, 3, 3, 3, 4, 5], [0, 0, 0, 1, 1, 1, 1, 1]]
    assert read(path, columns=["door"], rate=0.2).sequences[0].ravel().tolist() == [0] * 6 + [1]
    with pytest.raises(DataError, match="beyond the limit"):
        read(path, rate=1e7)


def test_a_log_on_change_is_told_by_its_values_or_by_the_user(write):
    random = np.random.default_rng(0)
    times = np.cumsum(random.geometric(0.3, 200)) * 10
    levels = 200 + np.cumsum(random.choice([-1, 1], 200))
    path = write(["time,level", *map("{},{}".format, map(stamp, times), levels)])
    assert len(read(path, rate=0.1).sequences[0]) == np.ptp(times) / 10 + 1
    assert sum(map(len, read(path, gaps="split").sequences)) == 200
    path = write(["time_s,a,b", "0,1,2", "1,3,2", "2,3,5", "5,6,1"])
    assert read(path, gaps="hold").sequences[0][:, 0].tolist() == [1, 3, 3, 3, 3, 6]
