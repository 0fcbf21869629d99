"""all-MiniLM-L6-v2, quantised and fused, against onnxruntime. Run by `tools/test --models`."""

import harness
import numpy as np
import onnx
import pytest
from batch import onnxruntime_outputs
from quantizers import assert_matches_between_roundings, operators, quantize_weights
from target_limits import check_model, modelled_gpus

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
RANGES = ["--dim", "batch_size=1..4", "--dim", "sequence_length=1..32"]
SENTENCES = [
    "A kettle whistles.",
    "The ferry to the island was cancelled because of the storm last night.",
    "Two otters share a fish on the bank.",
]


def download(name):
    return pytest.importorskip("huggingface_hub").hf_hub_download(REPOSITORY, name)


def quantized(bits):
    return quantize_weights(onnx.load(download("onnx/model.onnx")), bits)


def published():
    """It quantises its activations too."""
    return onnx.load(download("onnx/model_quantized.onnx"))


def optimized():
    from onnxruntime.transformers.optimizer import optimize_model

    source = download("onnx/model.onnx")
    return optimize_model(source, "bert", num_heads=12, hidden_size=384, opt_level=0).model


@pytest.fixture(scope="module")
def feeds(pretrained):
    tokenizer = pytest.importorskip("tokenizers").Tokenizer.from_file(download("tokenizer.json"))
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(SENTENCES)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {name: np.array([getattr(row, key) for row in rows]) for name, key in fields.items()}


@pytest.mark.parametrize(
    "make, expected",
    [
        (lambda: quantized(8), {"MatMulNBits"}),
        (lambda: quantized(4), {"MatMulNBits", "GatherBlockQuantized"}),
        (optimized, {"Attention", "SkipLayerNormalization"}),
    ],
    ids=["8-bit", "4-bit", "optimized"],
)
def test_padded_batch(make, expected, feeds, device, tmp_path):
    model = make()
    assert expected <= operators(model)
    assert not feeds["attention_mask"].all()

    module = tmp_path / "model.gcm"
    flags = [*RANGES, "-o", module]
    flags += [] if device.target else ["--target", "native"]
    harness.graphc("compile", harness.save_model(model, tmp_path), *flags, device=device)
    assert harness.inspect(module)["weight_bytes"] < 1.05 * model.ByteSize()
    got = harness.run(module, feeds, device=device)
    harness.assert_matches(got, onnxruntime_outputs(model, feeds))


def test_the_published_8_bit_model(feeds, device):
    assert_matches_between_roundings(published(), feeds, device=device)


@pytest.mark.parametrize(
    "make",
    [lambda: quantized(8), lambda: quantized(4), optimized, published],
    ids=["8-bit", "4-bit", "optimized", "published"],
)
def test_stays_inside_the_limits_of_modelled_gpus(make, pretrained, tmp_path):
    check_model(make(), tmp_path, *RANGES, targets=modelled_gpus("adreno-610"))
