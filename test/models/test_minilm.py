"""The published all-MiniLM-L6-v2, against onnxruntime. Run by `tools/test --models`."""

from pathlib import Path

import harness
import numpy as np
import onnxruntime
import pytest
from target_limits import check_model, modelled_gpus

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "A cat sleeps on the windowsill.",
    "Rain.",
    "The compiler fuses attention into one kernel, which never stores its scores.",
    "A kitten naps by the window.",
]


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_padded_batches(pretrained, precision, device, tmp_path):
    download = pytest.importorskip("huggingface_hub").hf_hub_download
    tokenizer = pytest.importorskip("tokenizers").Tokenizer.from_file(
        download(REPOSITORY, "tokenizer.json")
    )
    tokenizer.enable_padding()
    source, module = Path(download(REPOSITORY, "onnx/model.onnx")), tmp_path / "m.gcm"
    flags = ["--dim=batch_size=1..8", "--dim=sequence_length=1..128", "--precision", precision]
    harness.graphc("compile", source, "-o", module, *flags, device=device)
    check_model(source, tmp_path, *flags, targets=modelled_gpus("mali-valhall"))
    # The embeddings, the mask, and six layers.
    assert harness.inspect(module, device=device)["dispatches"] <= 2 + 6 * 8

    session = onnxruntime.InferenceSession(source)
    for batch in (SENTENCES, SENTENCES[:2]):
        rows = tokenizer.encode_batch(batch)
        feeds = {
            "input_ids": np.array([row.ids for row in rows]),
            "attention_mask": np.array([row.attention_mask for row in rows]),
            "token_type_ids": np.array([row.type_ids for row in rows]),
        }
        assert not feeds["attention_mask"].all()
        (got,) = harness.run(module, feeds, device=device).values()
        harness.assert_matches(got, session.run(None, feeds)[0], precision)
