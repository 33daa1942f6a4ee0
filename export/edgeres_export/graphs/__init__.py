"""ONNX and TFLite graphs, recorded from the one step."""
