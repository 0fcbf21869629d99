"""What scripts that were written for onnxruntime use."""
