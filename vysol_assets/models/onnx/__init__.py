"""Small local models on onnxruntime."""
