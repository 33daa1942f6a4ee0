"""Runs the graphs in a folder on `samples.npy`, in an environment that has one other runtime.

python other_runtime.py FOLDER [micro]
"""

import sys
from pathlib import Path

import numpy as np


def run_in_micro(path, samples):
    from tflite_micro.python.tflite_micro import runtime

    interpreter = runtime.Interpreter.from_bytes(path.read_bytes())
    details = interpreter.get_input_details(1)
    state = np.zeros(details["shape"], details["dtype"])
    # The output in the user's units, or the raw one if the graph is an integer one.
    wanted, rows = 2 if state.dtype == np.int32 else 0, []
    for sample in samples.astype(np.float32):
        interpreter.set_input(sample[None], 0)
        interpreter.set_input(state, 1)
        interpreter.invoke()
        rows.append(interpreter.get_output(wanted)[0].copy())
        state = interpreter.get_output(1).copy()
    return np.array(rows), state


def run_in_edgeres(path, samples):
    from edgeres_export.graphs.runtimes import open_graph

    graph = open_graph(path)
    outputs, state, *raw = graph.results(samples, graph.new_state())
    return raw[0] if raw else outputs, state


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    run = run_in_micro if sys.argv[2:] == ["micro"] else run_in_edgeres
    for path in folder.glob("*.graph"):
        outputs, state = run(path, np.load(folder / "samples.npy"))
        np.savez(path.with_suffix(".npz"), outputs=outputs, state=state)
