"""One value for each recording, from Python and from files."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.model_selection import cross_val_score

from edgeres import DeepReservoir, EdgeresError, Regressor, load, read
from edgeres.cli import main
from edgeres.report import write_report

SMALL = {"units": 40}


def machine(count, seed, steps=(90, 130)):
    """Vibrations, with their speed in revolutions a minute and their load."""
    random = np.random.default_rng(seed)
    values = random.uniform([1000, 1], [3000, 3], (count, 2))
    series = []
    for speed, weight in values:
        phase = np.arange(random.integers(*steps)) * speed / 4000 + random.uniform(0, 6)
        waves = np.c_[np.sin(phase), weight * np.cos(phase / 3)]
        series.append(waves + 0.1 * random.standard_normal(waves.shape))
    return series, values


(SERIES, VALUES), (UNSEEN, TRUTH) = machine(80, 0), machine(60, 1)


@pytest.fixture(scope="module")
def model():
    return Regressor(**SMALL).fit(SERIES, pd.DataFrame(VALUES, columns=["speed", "load"]))


def run(line):
    result = CliRunner().invoke(main, list(map(str, line)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_it_learns_a_row_for_each_recording(model, tmp_path):
    assert model.model_.outputs == ("speed", "load")
    assert model.score(UNSEEN, TRUTH) > 0.95
    assert model.model_.training.validation.value == pytest.approx(
        model.score(UNSEEN, TRUTH), abs=0.03
    )
    model.save(tmp_path / "machine.edgeres")
    predicted = load(tmp_path / "machine.edgeres").predict(UNSEEN)
    np.testing.assert_array_equal(predicted, model.predict(UNSEEN))
    np.testing.assert_array_equal(model.predict(UNSEEN[3]), predicted[3])
    np.testing.assert_array_equal(model.stream().run(UNSEEN[3])[-1], predicted[3])
    assert model.with_precision("float32").score(UNSEEN, TRUTH) > 0.95


def test_a_stream_follows_the_value_with_no_reset(model):
    spells, truth = machine(20, 3, (900, 901))
    ends = model.stream().run(np.concatenate(spells))[899::900]
    assert (((ends - truth) ** 2).mean(axis=0) < 0.1 * truth.var(axis=0)).all()


def test_plain_numbers_give_plain_numbers_on_any_reservoir():
    given = Regressor(reservoir=DeepReservoir(units=12, leak_rate=0.5))
    assert given.fit(SERIES, list(VALUES[:, 1])).predict(UNSEEN).shape == (60,)
    assert given.score(UNSEEN, TRUTH[:, 1]) > 0.8
    same = np.array([each[:90] for each in SERIES])
    assert cross_val_score(Regressor(**SMALL), same, VALUES[:, 0], cv=2).min() > 0.85


def test_a_few_long_recordings_are_cut_up():
    series, values = machine(8, 2, (2000, 2500))
    fitted = Regressor(**SMALL).fit(series, values[:, 1])
    assert fitted.score(UNSEEN, TRUTH[:, 1]) > 0.7
    with pytest.raises(EdgeresError, match="at least 5 recordings"):
        Regressor(**SMALL).fit(SERIES[:3], VALUES[:3, 0])


def test_a_column_that_is_constant_in_each_file(tmp_path):
    for number, (samples, (speed, _)) in enumerate(zip(SERIES, VALUES, strict=True)):
        pd.DataFrame(samples, columns=["x", "y"]).assign(rpm=speed).to_csv(
            tmp_path / f"{number:02}.csv", index=False
        )
    data, file = sorted(tmp_path.glob("*.csv")), tmp_path / "rpm.edgeres"
    train = ["train", *data, "--task", "regress", "--predict", "rpm", "--units", 40, "-o", file]
    assert json.loads(run([*train, "--json"]))["r2"] > 0.9
    assert "80 recordings of one value each" in run(["eval", file, *data])
    title, *rows = csv.reader(run(["predict", file, *data]).splitlines())
    assert title == ["recording", "rpm"]
    assert np.corrcoef([float(row[1]) for row in rows], VALUES[:, 0])[0, 1] > 0.98
    run([*train, "--washout", 20, "--trials", 2])
    assert not load(file).model_.network.pooled


def test_a_ts_file_and_arrays_with_one_target_each(tmp_path):
    lines = [
        "@problemName machine",
        "@targetLabel true",
        "@data",
        "1,2,3,?:4,5,6,?:-2.5",
        "7,8:9,1:3",
    ]
    (tmp_path / "set.ts").write_text("\n".join(lines))
    np.savez(tmp_path / "set.npz", X=np.arange(24.0).reshape(2, 6, 2), y=[-2.5, 3])
    for name, lengths in (("set.ts", (3, 2)), ("set.npz", (6, 6))):
        dataset = read(tmp_path / name, task="regress")
        assert [each.shape for each in dataset.sequences] == [(steps, 2) for steps in lengths]
        np.testing.assert_array_equal(Regressor().fit_arguments(dataset)[0], [[-2.5], [3]])
    (tmp_path / "set.ts").write_text("\n".join([*lines, "1,2:3,4:"]))
    with pytest.raises(EdgeresError, match=r"set\.ts:6 does not end in a target"):
        read(tmp_path / "set.ts", task="regress")


def test_the_report_shows_each_recording(model, tmp_path):
    write_report(model, UNSEEN, tmp_path / "page.html", TRUTH)
    assert "A dot for each recording" in (tmp_path / "page.html").read_text()
