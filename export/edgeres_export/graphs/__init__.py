"""ONNX and TFLite graphs, traced from the one step."""
