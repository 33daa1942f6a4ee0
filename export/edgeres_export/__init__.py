"""Exporters, toolchains and emulators. Users import `edgeres.export`."""

GRAPH_FORMATS = ("onnx", "tflite")
FORMATS = ("c", "arduino", "cmake", *GRAPH_FORMATS)
CHIPS = ("cortex-m0", "cortex-m4", "rv32", "avr")
TARGETS = ("host", *CHIPS, *GRAPH_FORMATS)
