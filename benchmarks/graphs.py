"""How fast the ONNX and TFLite graphs run, and whether any trained model is refused.

python benchmarks/graphs.py               # step and export times
python benchmarks/graphs.py --data DIR    # also train on DIR's sequences, series and logs
"""

import argparse
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import onnxruntime

from edgeres import (
    AnomalyDetector,
    Classifier,
    DeepReservoir,
    Forecaster,
    Regressor,
    RoutedReservoir,
    read,
)
from edgeres.kernels import fastest_runner
from edgeres_export.graphs import check_graph, checked_bytes, onnx_bytes, open_graph, tflite_bytes
from edgeres_export.graphs.metadata import describe
from edgeres_export.graphs.onnx_writer import write_onnx
from edgeres_export.graphs.recording import record

STEPS, ROUNDS, DRIFT_STEPS = 100, 45, 100_000
PRECISIONS = ("float32", "q15")
WRITERS = {
    "ONNX": onnx_bytes,
    "ONNX Scan": partial(onnx_bytes, sequence=True),
    "TFLite": tflite_bytes,
}


def timed_models():
    random = np.random.default_rng(0)
    series, sequences = random.standard_normal((1500, 3)), random.standard_normal((24, 40, 6))
    for layers, units in ((4, 25), (1, 100), (4, 250)):
        reservoir = DeepReservoir(layers, units, 0.9, 0.45, 0.22, 0.3)
        regressor = Regressor(reservoir=reservoir, features=("state",))
        yield f"{layers} × {units}", regressor.fit(series, series[:, [0, 1, 2, 0]]).model_
    for name, reservoir in (
        ("4 × 50, pooled", DeepReservoir(4, 50, leak_rate=0.3, bias_scaling=0.2)),
        ("6 rings of 33, pooled", RoutedReservoir(33, leak_rate=0.3, bias_scaling=0.2)),
    ):
        classifier = Classifier(reservoir=reservoir, features=("last", "mean", "change", "max"))
        yield name, classifier.fit(sequences, np.arange(24) % 4).model_


def best_seconds(jobs):
    """The least time of each job, taking turns so that all meet the same noise."""
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def session_loop(content, samples):
    """The loop that a user of onnxruntime writes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, first = onnxruntime.InferenceSession(content, options), open_graph(content).new_state()

    def loop():
        state = first
        for sample in samples[:, None]:
            state = session.run(None, {"sample": sample, "state": state})[1]

    return loop


def graph_run(content, samples):
    graph = open_graph(content)
    return partial(graph.run, samples, graph.new_state())


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*titles):
    print_row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def time_graphs():
    ways = {
        "ONNX, `session.run`": (session_loop, False),
        "ONNX, `Graph.run`": (graph_run, False),
        "ONNX Scan": (graph_run, True),
    }
    print("Microseconds a step, and in brackets the speed-up over one node a term.\n")
    print_head("model", "precision", *ways, "TFLite", "checked export, ONNX / TFLite (ms)")
    for name, model in timed_models():
        samples = np.resize(model.checks[0], (STEPS, model.network.channels)).astype(np.float32)
        for precision in PRECISIONS:
            write = partial(write_onnx, record(model, precision), describe(model, precision))
            jobs = {
                (way, fused): job(write(sequence, fused), samples)
                for way, (job, sequence) in ways.items()
                for fused in (True, False)
            }
            jobs["TFLite"] = graph_run(tflite_bytes(model, precision), samples)
            best = {key: 1e6 * seconds / STEPS for key, seconds in best_seconds(jobs).items()}
            cells = [
                f"{best[way, True]:.1f} ({best[way, False] / best[way, True]:.2f}×)" for way in ways
            ]
            exports = []
            for format in ("onnx", "tflite"):
                start = time.perf_counter()
                checked_bytes(model, format, precision)
                exports.append(f"{1e3 * (time.perf_counter() - start):.0f}")
            print_row(name, precision, *cells, f"{best['TFLite']:.1f}", " / ".join(exports))


def trained_models(folder, settings):
    """Default models for each data set, and samples to check them on besides their own vectors."""
    for path in sorted(folder.glob("sequences/*/*_TRAIN.ts")):
        train, test = read(path), read(path.with_name(path.name.replace("_TRAIN", "_TEST")))
        name, unseen = path.parent.name, test.sequences[:: max(1, len(test.sequences) // 40)]
        yield name, Classifier(**settings).fit(train.sequences, train.labels), unseen
        yield f"{name}, detector", AnomalyDetector().fit(train.sequences), unseen
    for path in sorted(folder.glob("series/*.csv")):
        inputs, targets = np.hsplit(np.loadtxt(path, delimiter=",", skiprows=1), 2)
        yield path.stem, Regressor(**settings).fit(inputs[:5000], targets[:5000]), [inputs[5000:]]
    for path in sorted(folder.glob("logs/*")):
        log = read(path)
        if len(set(log.labels or ())) > 1:
            yield (
                path.name,
                Classifier(**settings).fit(log.sequences, log.labels),
                log.sequences[::8],
            )
        else:
            series = max(log.sequences, key=len)[:5000]
            yield path.name, Forecaster(**settings).fit(series), [series]


def check_data(folder, settings):
    """Print each graph's largest error, and return how many would be refused."""
    print("\nLargest error as a share of the output's spread: on the check vectors and on")
    print(f"unseen data, and in brackets on that data repeated for {DRIFT_STEPS:,} steps.\n")
    print_head("data", *(f"{kind} {precision}" for precision in PRECISIONS for kind in WRITERS))
    refused = 0
    for name, estimator, more in trained_models(folder, settings):
        model, cells = estimator.model_, []
        endless = np.resize(np.concatenate(more), (DRIFT_STEPS, len(model.channels)))
        for precision, (kind, write) in product(PRECISIONS, WRITERS.items()):
            check = partial(check_graph, model, write(model, precision), precision)
            found = [check(), check(more, fastest_runner)]
            cell = figure(found)
            if kind != "ONNX":  # whose nodes are the body of the Scan
                found.append(check([endless], fastest_runner))
                cell += f" ({figure(found[-1:])})"
            cells.append(cell)
            refused += not all(each.ok for each in found)
        print_row(name, *cells)
    return refused


def figure(agreements):
    error = max(each.error for each in agreements)
    text = "exact" if all(each.bit_exact for each in agreements) else f"{error:.0e}"
    return text if all(each.ok for each in agreements) else f"{text}, REFUSED"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="a folder with sequences/, series/ and logs/")
    parser.add_argument("--trials", type=int, help="search trials a model; the default otherwise")
    arguments = parser.parse_args()
    time_graphs()
    if arguments.data:
        settings = {"trials": arguments.trials} if arguments.trials else {}
        sys.exit(check_data(arguments.data, settings) > 0)
