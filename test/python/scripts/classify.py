"""classify.py MODEL PHOTOGRAPH: prints the five likeliest classes, and all logits."""

import json
import sys

import numpy as np
import onnxruntime as ort
from PIL import Image

options = ort.SessionOptions()
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
session = ort.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
(port,) = session.get_inputs()
assert port.type == "tensor(float)"
_, _, height, width = port.shape

pixels = np.asarray(Image.open(sys.argv[2]).convert("RGB").resize((width, height))) / 255
pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
image = pixels.astype(np.float32).transpose(2, 0, 1)[np.newaxis]
(logits,) = session.run([session.get_outputs()[0].name], {port.name: image})[0]

logits -= logits.max()
print(json.dumps({"top": np.argsort(-logits)[:5].tolist(), "logits": logits.tolist()}))
