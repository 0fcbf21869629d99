"""generate.py MODEL TOKENIZER: continues a prompt greedily, with the cache kept by IOBinding."""

import json
import sys

import numpy as np
import onnxruntime as ort
from tokenizers import Tokenizer

device = "cuda" if ort.get_device() == "GPU" else "cpu"
tokenizer = Tokenizer.from_file(sys.argv[2])
session = ort.InferenceSession(sys.argv[1])
pasts = [port for port in session.get_inputs() if port.name.startswith("past")]
others = [port.name for port in session.get_inputs() if not port.name.startswith("past")]
cache = [
    ort.OrtValue.ortvalue_from_numpy(np.zeros((1, port.shape[1], 0, port.shape[3]), "f"), device, 0)
    for port in pasts
]

tokens, done = tokenizer.encode("the cat sat on the").ids, 0
binding = session.io_binding()
for _ in range(8):
    known = {"tokens": np.array([tokens[done:]]), "positions": np.arange(done, len(tokens))[None]}
    for name in others:
        binding.bind_cpu_input(name, known[name])
    for port, value in zip(pasts, cache, strict=True):
        binding.bind_ortvalue_input(port.name, value)
    binding.clear_binding_outputs()
    for port in session.get_outputs():
        binding.bind_output(port.name, device)
    session.run_with_iobinding(binding)
    logits, *cache = binding.get_outputs()
    last, done = logits.numpy()[0, -1], len(tokens)
    tokens.append(int(last.argmax()))

print(json.dumps({"text": tokenizer.decode(tokens), "tokens": tokens, "logits": last.tolist()}))
