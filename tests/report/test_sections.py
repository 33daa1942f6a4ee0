"""The figures on a page are those that the estimator gives."""

from dataclasses import replace

import numpy as np
import pytest

from edgeres import Classifier, DeepReservoir, Regressor
from edgeres.core.alarms import AlarmRule
from edgeres.core.events import OperatingPoint
from edgeres.core.model import SearchLog, Training
from edgeres.data import basic_motions
from edgeres.report import charts
from edgeres.training.datasets import with_training
from edgeres.training.evaluation.metrics import evaluate
from edgeres.training.search.budget import model_cost
from models import wander
from report.pages import SMALL, untrained

CHANNELS = "How much each channel matters"
PRECISIONS = "Precisions side by side"
CHIPS = "Flash, RAM and time on each chip"


@pytest.fixture(scope="module")
def motions():
    training, test = basic_motions()
    return Classifier(reservoir=SMALL).fit(training.sequences, training.labels), training, test


@pytest.fixture
def drawn(monkeypatch):
    """The arguments of every call of the chart with that name."""

    def watch(name):
        calls, chart = [], getattr(charts, name)
        monkeypatch.setattr(charts, name, lambda *given: calls.append(given) or chart(*given))
        return calls

    return watch


def test_the_confusion_matrix_counts_true_rows_and_predicted_columns(show, motions):
    estimator, _, test = motions
    labels = ["Walking"] * 4 + test.labels[4:]
    pairs = list(zip(labels, estimator.predict(test.sequences), strict=True))
    (_, *columns, _), *rows = show(estimator, test.sequences, labels).rows["Confusion matrix"]
    assert columns == [row[0] for row in rows] == sorted(set(labels))
    for true, *counts, _ in rows:
        assert [int(each or 0) for each in counts] == [pairs.count((true, p)) for p in columns]


def test_events_are_shown_by_class_and_in_time(show, motions, drawn):
    estimator, _, test = motions
    timelines, stream = drawn("timeline"), evaluate(estimator, test)["stream"]
    page = show(estimator, test)
    _, *rows = page.rows["Events on the stream"]
    assert {row[0]: int(row[1]) for row in rows} == {
        name: each["events"] for name, each in stream["classes"].items()
    }
    assert "simulated" in page.text["Events on the stream"]
    ((bouts, _, lanes, right, classes),) = timelines
    assert len(bouts) == stream["events"]
    assert np.count_nonzero(~right & (lanes < classes)) == stream["false_events"]


def test_operating_points_are_plotted(show, motions, drawn):
    estimator, _, test = motions
    rule, curves = estimator.model_.events, drawn("operating_curve")
    points = [
        OperatingPoint(rule.margin, rule.debounce + n, 1e-4 / (n + 1), 0.9, 5 + n, 1)
        for n in (1, 0)
    ]
    page = show(with_training(estimator, operating_points=tuple(points)), test)
    assert [row[0] for row in page.rows["Operating points"][1:]] == ["", "in use"]
    assert [(each[0].tolist(), each[1].tolist()) for each in curves] == [
        ([5, 10], [0.9, 0.9]),
        ([5, 10], [6, 5]),
    ]


def test_the_surest_mistake_comes_first(show, motions):
    estimator, _, test = motions
    labels = list(estimator.predict(test.sequences))
    order = estimator.predict_proba(test.sequences).max(axis=1).argsort()
    for index in order[[0, -1]]:
        labels[index] = "Jumping"
    page = show(estimator, test.sequences, labels)
    text = page.text["Worst mistakes"]
    assert text.index(f"recording {order[-1]}\n") < text.index(f"recording {order[0]}\n")
    assert "2 recordings got a wrong label" in text
    assert page.rows["Confusion matrix"][-1][-1] == "unknown"


def test_it_says_which_data_it_scored_and_whether_training_saw_it(show, motions):
    estimator, training, test = motions
    assert "trained on this data" in show(estimator, training).text[""]
    both = replace(test, recordings=training.recordings + test.recordings)
    top = show(estimator, both).text[""]
    assert "the test part of BasicMotions_TEST: 40 recordings" in top
    assert "trained on this data" not in top


def test_each_precision_has_its_own_score(show):
    series = wander(500)
    targets = 0.1 * series[:, 0]
    estimator = Regressor(reservoir=SMALL, features=("input",)).fit(series, targets)
    titles, *rows = show(estimator, series, targets).rows[PRECISIONS]
    errors = next(row[1:] for row in rows if row[0] == "MSE")
    assert titles[1:] == ["q15", "float32"] and errors[0] != errors[1]
    for precision, shown in zip(titles[1:], errors, strict=True):
        error = estimator.with_precision(precision).predict(series) - targets
        assert float(shown) == pytest.approx(np.mean(error[100:] ** 2), rel=1e-3)


def test_the_channel_that_makes_the_target_matters_most(show):
    series = wander(900)
    reservoir = DeepReservoir(units=30, input_scaling=0.1, channels=(0, 2))
    estimator = Regressor(reservoir=reservoir).fit(series, series[:, 2])
    rows = show(estimator, series, series[:, 2]).rows[CHANNELS][1:]
    assert [row[0] for row in rows] == ["ch3", "ch1", "ch2 (muted)"]
    assert float(rows[0][2]) == pytest.approx(series[100:, 2].var(), rel=0.1)
    assert rows[2][1] == "0%"


def test_clipping_is_counted_with_or_without_targets(show):
    series = wander(400)
    series[:100, 1] = 1e6
    for targets in (None, np.zeros((400, 2))):
        page = show(untrained("regress"), series, targets)
        rows = page.rows["How often inputs clip"][1:]
        assert [(row[0], row[2]) for row in rows[:2]] == [("channel1", "25.0%"), ("channel0", "0%")]
        assert "samples clip in channel1" in page.text[""]


def test_chip_figures_are_called_estimates(show):
    estimator = untrained("regress", sample_rate=20_000.0)
    page = show(estimator, wander(200))
    (_, *chips), (_, *flash), (_, *ram), *_ = page.rows[CHIPS]
    costs = [model_cost(estimator.model_, chip) for chip in chips]
    assert flash + ram == [f"{c.whole_flash:,} B" for c in costs] + [
        f"{c.whole_ram:,} B" for c in costs
    ]
    assert "estimates" in page.text[CHIPS]
    slow = page.text[CHIPS].split("too slow")[1].splitlines()[0]
    assert "avr" in slow and "rv32" not in slow


def test_the_trade_off_lists_the_best_of_each_size_that_earns_it(show):
    sizes = [(8, 0.3, 0.9), (8, 0.2, 0.95), (6, 0.5, 0.7), (4, 0.4, 0.8), (2, 0.9, 0.5)]
    history = [[units, "mean", loss, accuracy] for units, loss, accuracy in sizes]
    estimator = untrained("classify", training=Training(search=SearchLog(5, False, history)))
    assert show(estimator, [wander(30)]).rows["Accuracy against size"][1:] == [
        ["2", "50.0%", "0.9"],
        ["4", "80.0%", "0.4"],
        ["8 (this size)", "95.0%", "0.2"],
    ]


def test_each_forecast_is_drawn_at_the_step_that_it_is_for(show, forecaster, drawn, monkeypatch):
    monkeypatch.setattr("edgeres.report.series._CHUNK_VALUES", 700)
    series, close_ups, horizons = wander(703, seed=1), drawn("close_up"), drawn("horizon_errors")
    show(forecaster, series)
    forecasts, widths = forecaster.predict(series), forecaster.interval()
    for target, (first, truth, outputs, reach, _) in enumerate(close_ups):
        assert np.array_equal(truth, series[first:, (2, 0)[target]])
        assert np.allclose(outputs, forecasts[first - 1 :: 5, :, target].ravel()[: len(truth)])
        assert np.array_equal(reach[5:10], widths[:, target])
    errors = (forecasts[:-5] - forecaster.truth(series))[20:]
    assert len(close_ups) == 2
    assert np.allclose(horizons[0][0], np.sqrt(np.mean(errors**2, axis=(0, 2))))


def test_an_alarm_is_listed_where_it_starts(show):
    detector = untrained("anomaly")
    series = wander(60, seed=60).copy()
    series[40:] *= 3
    alarms, scores = detector.alarms(series), detector.anomaly_score(series)
    where, steps, peak = show(detector, series).rows["Strongest alarms"][1]
    assert (where, int(steps)) == (f"recording 0, step {alarms.argmax()}", alarms.sum())
    assert float(peak) == pytest.approx(scores[alarms].max(), rel=1e-3)


def test_a_detector_of_steps_marks_the_stretches_labelled_anomalous(show, drawn):
    detector, calls = untrained("anomaly"), drawn("step_scores")
    page = show(detector, [wander(40), 3 * wander(30)], ["normal", "worn"])
    ((scores, anomalous),) = calls
    assert anomalous.tolist() == [False] * 40 + [True] * 30
    hidden = detector.model_.warmup - 1
    assert np.isnan(scores[40 : 40 + hidden]).all()
    assert np.array_equal(scores[40 + hidden :], detector.anomaly_score(3 * wander(30))[hidden:])
    assert "labelled otherwise" in page.text["Anomaly scores against the threshold"]


@pytest.mark.parametrize("flags", [[False, True, True], [1, -1, -1], ["normal", "worn", "loose"]])
def test_a_detector_takes_flags_or_labels(show, flags):
    detector = untrained("anomaly", alarm=AlarmRule(24, by_recording=True))
    normal = wander(60, seed=60)
    page = show(detector, [normal, normal * 2, normal * 3], flags)
    assert page.rows[PRECISIONS][1][:2] == ["ROC AUC", "1.000"]
    assert [row[0] for row in page.rows["Highest scores"][1:]] == ["recording 0"]
    assert len(page.rows["Faintest anomalies"][1:]) == 2


@pytest.mark.parametrize("steps", [1, 7, 23, 300])
@pytest.mark.parametrize("task", ["classify", "regress", "forecast", "anomaly"])
def test_one_recording_without_answers_gives_a_whole_page(show, forecaster, task, steps):
    page = show(forecaster if task == "forecast" else untrained(task), wander(steps))
    assert {CHANNELS, PRECISIONS, CHIPS, "Accuracy against size"} < page.text.keys()
    assert "nan" not in "".join(page.text.values())
    unscored = task in ("classify", "regress") or (task == "forecast" and steps < 26)
    assert ("There are no scores" in page.text[""]) == unscored
