"""Whether the graphs of default models are refused or drift, on real data.

python -m benchmarks.agreement --data DIR [--quick]
"""

import sys
from functools import partial
from itertools import product

import numpy as np

from benchmarks.measuring import print_table, section_options
from edgeres import AnomalyDetector, Classifier, Forecaster, Regressor, read
from edgeres.kernels import fastest_runner
from edgeres_export.graphs.serialise import onnx_bytes, tflite_bytes
from edgeres_export.verify.graph import check_graph

DRIFT_STEPS = 100_000
WRITERS = {
    "ONNX": onnx_bytes,
    "ONNX Scan": partial(onnx_bytes, sequence=True),
    "TFLite": tflite_bytes,
}
GRAPHS = list(product(("float32", "q15"), WRITERS))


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


def row(name, estimator, more):
    model, cells = estimator.model_, []
    endless = np.resize(np.concatenate(more), (DRIFT_STEPS, len(model.channels)))
    for precision, kind in GRAPHS:
        check = partial(check_graph, model, WRITERS[kind](model, precision), precision)
        cells.append(largest_error(check(), check(more, fastest_runner)))
        if kind != "ONNX":  # whose nodes are the body of the Scan
            cells[-1] += f" ({largest_error(check([endless], fastest_runner))})"
    return name, *cells


def largest_error(*agreements):
    error = max(each.error for each in agreements)
    text = "exact" if all(each.bit_exact for each in agreements) else f"{error:.0e}"
    return text if all(each.ok for each in agreements) else f"{text}, REFUSED"


if __name__ == "__main__":
    options = section_options()
    trained = trained_models(options.data, {"trials": 40} if options.quick else {})
    rows = [row(*each) for each in trained]
    print_table(
        "Largest error as a share of the output's spread: on the check signals and on unseen "
        f"data, and in brackets on that data repeated for {DRIFT_STEPS:,} steps.",
        ("data", *(f"{kind} {precision}" for precision, kind in GRAPHS)),
        rows,
    )
    sys.exit("REFUSED" in str(rows))
