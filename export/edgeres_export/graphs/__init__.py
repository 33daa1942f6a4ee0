"""ONNX and TFLite graphs, recorded from the one step. Importing this loads NumPy alone."""

from edgeres_export.graphs.agreement import Agreement
from edgeres_export.graphs.checking import check_graph, checked_bytes
from edgeres_export.graphs.metadata import Metadata
from edgeres_export.graphs.running import Graph, open_graph
from edgeres_export.graphs.writing import onnx_bytes, tflite_bytes

__all__ = [
    "Agreement",
    "Graph",
    "Metadata",
    "check_graph",
    "checked_bytes",
    "onnx_bytes",
    "open_graph",
    "tflite_bytes",
]
