"""embed.py MODEL TOKENIZER: prints the embeddings of sentences, alone and as a padded batch."""

import json
import sys

import numpy as np
import onnxruntime as ort
from tokenizers import Tokenizer

SENTENCES = [
    "the cat sat",
    "a dog ran after the cat and then sat down",
    "rain",
    "the rain came down on a dog",
]

tokenizer = Tokenizer.from_file(sys.argv[2])
tokenizer.enable_padding()
session = ort.InferenceSession(sys.argv[1], providers=ort.get_available_providers()[-1:])


def embed(sentences):
    encoded = tokenizer.encode_batch(sentences)
    known = {
        "input_ids": np.array([e.ids for e in encoded]),
        "attention_mask": np.array([e.attention_mask for e in encoded]),
        "token_type_ids": np.array([e.type_ids for e in encoded]),
    }
    states = session.run(None, {port.name: known[port.name] for port in session.get_inputs()})[0]
    pooled = (states * known["attention_mask"][..., None]).sum(1)
    return (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).tolist()


print(json.dumps({"alone": [embed([s])[0] for s in SENTENCES], "batch": embed(SENTENCES)}))
