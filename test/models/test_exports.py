"""Small transformers from both of PyTorch's exporters, against PyTorch."""

import functools
import re

import harness
import numpy as np
import pytest
from target_limits import FULL, check_model, modelled_gpus

torch = pytest.importorskip("torch")
tiny = pytest.importorskip("models.tiny")

RANGES = {"batch": "1..4", "length": "1..256", "past": "0..200"}
exporters = pytest.mark.parametrize("exporter", tiny.EXPORTERS)


@functools.cache
def built(name):
    return tiny.NETWORKS[name].build()


@pytest.fixture
def exported(once):
    def get(name, exporter):
        export = functools.partial(tiny.NETWORKS[name].export, built(name), exporter)
        return once(f"{name}-{exporter}", lambda folder: export(folder / "m.onnx")) / "m.onnx"

    return get


def ranges(name):
    used = {extent for _, *shape in tiny.NETWORKS[name].inputs.values() for extent in shape}
    return [f"--dim={extent}={span}" for extent, span in RANGES.items() if extent in used]


def check(model, name, precision, device, *flags, **extents):
    feeds = tiny.NETWORKS[name].feeds(**extents)
    arrays = {key: feed.numpy() for key, feed in feeds.items()}
    got = harness.run(model, arrays, *flags, device=device)
    with torch.no_grad():
        for output, want in zip(got.values(), built(name)(*feeds.values()), strict=True):
            harness.assert_matches(output, want.numpy(), precision)


def kernels(path, name, *flags):
    """The emitter and the body of each dispatch."""
    text = harness.emit(path, "optimized", *ranges(name), *flags)
    return re.findall(r'graph\.fusion "(\w+)"(.*?)graph\.yield', text, re.DOTALL)


def dispatches_of_a_layer(found):
    first, second = (i for i, (emitter, _) in enumerate(found) if emitter == "attention")
    return second - first


# Only the newer lavapipe has f16 arithmetic and cooperative matrices.
@pytest.mark.parametrize("stack,precision", [("portable", "f32"), ("native", "f16")])
@exporters
@pytest.mark.parametrize("name", tiny.NETWORKS)
def test_one_module_matches_pytorch(exported, name, exporter, stack, precision, request, tmp_path):
    device, module = request.getfixturevalue(stack), tmp_path / "m.gcm"
    flags = ["-o", module, "--precision", precision, "--target", stack, *ranges(name)]
    harness.graphc("compile", exported(name, exporter), *flags, device=device)
    check(module, name, precision, device, batch=3, length=37, past=0)
    check(module, name, precision, device, batch=1, length=1, past=70)


@pytest.mark.parametrize("precision", ["f32", "f16"])
@pytest.mark.parametrize("exporter", tiny.EXPORTERS if FULL else ["torchscript"])
@pytest.mark.parametrize("name", tiny.NETWORKS)
def test_stays_inside_the_limits_of_modelled_gpus(exported, name, exporter, precision, tmp_path):
    samples = {"f32": ["apple-m1", "adreno-610"], "f16": ["amd-rdna3", "intel-arc-b580"]}
    targets = modelled_gpus(samples[precision][name in ("gpt2", "llama")])
    flags = ["--precision", precision, *ranges(name)]
    check_model(exported(name, exporter), tmp_path, *flags, targets=targets)


@exporters
def test_a_decoder_with_fixed_extents_and_an_empty_cache(exported, exporter, portable):
    check(exported("llama", exporter), "llama", "f32", portable, batch=2, length=5, past=0)


@pytest.mark.parametrize("precision", ["f32", "f16"])
@exporters
@pytest.mark.parametrize("name", ["vit", "bert", "gpt2"])
def test_a_layer_takes_at_most_eight_dispatches(exported, name, exporter, precision):
    found = kernels(exported(name, exporter), name, "--precision", precision)
    assert dispatches_of_a_layer(found) <= 8
    for body in (body for emitter, body in found if emitter == "attention"):
        assert ("causal [0]" in body) == (name == "gpt2") and "graph.gather" not in body


@exporters
def test_rotary_embeddings_and_shared_heads_take_no_dispatch(exported, exporter):
    found = kernels(exported("llama", exporter), "llama")
    # Two norms, five products, attention, and the two halves of the cache.
    assert dispatches_of_a_layer(found) <= 10
    for body in (body for emitter, body in found if emitter == "attention"):
        assert 'causal ["past' in body and "graph.concat" not in body


@exporters
def test_a_sequence_beyond_the_table_of_positions_is_refused(exported, exporter):
    feeds = {name: np.ones((1, 257), np.int64) for name in ("tokens", "mask")}
    with pytest.raises(harness.Refused, match="256"):
        harness.run(exported("bert", exporter), feeds, "--dim=length=1..512")


@pytest.mark.parametrize("form,most_compiles", [("onnx", 9), ("gcm", 0)])
def test_every_length(form, most_compiles, portable, program, tmp_path):
    gpt2, model = tiny.NETWORKS["gpt2"], tmp_path / "m.onnx"
    network = gpt2.build(hidden_size=8, num_attention_heads=1, num_hidden_layers=1)
    gpt2.export(network, "torchscript", model)
    if form == "gcm":
        harness.graphc("compile", model, "-o", tmp_path / "m.gcm", *ranges("gpt2"), device=portable)
        model = tmp_path / "m.gcm"
    tokens = tiny.tokens(1, 256)
    everything = form == "onnx" or FULL
    lengths = range(1, 257, 1 if everything else 15)
    for i, length in enumerate(lengths):
        np.save(tmp_path / f"x{i}.npy", tokens[:, :length].numpy())
    compiles = program("sweep", model, tmp_path, len(lengths), device=portable).stdout
    assert int(compiles) <= most_compiles
    # No position sees a later one, so each answer is the start of the longest.
    want = network(tokens)[0].detach().numpy()
    for i, length in enumerate(lengths):
        harness.assert_matches(np.load(tmp_path / f"y{i}.npy"), want[:, :length])
