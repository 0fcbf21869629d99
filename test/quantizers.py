"""Runs onnxruntime's quantisers, and checks models that quantise their activations."""

import harness
import numpy as np
import onnx
import pytest
from batch import onnxruntime_outputs
from onnx import helper


def operators(model):
    return {node.op_type for node in model.graph.node}


def quantize_weights(model, bits):
    """In blocks of 32, with zero points. At 4 bits, the embeddings too."""
    nbits = pytest.importorskip("onnxruntime.quantization.matmul_nbits_quantizer")
    config = nbits.DefaultWeightOnlyQuantConfig(
        block_size=32,
        bits=bits,
        op_types_to_quantize=("MatMul", "Gather") if bits == 4 else ("MatMul",),
        quant_axes=(("MatMul", 0), ("Gather", 1)),
    )
    # The quantiser names opset 21 without converting the nodes.
    model = onnx.version_converter.convert_version(model, 21)
    quantizer = nbits.MatMulNBitsQuantizer(model, bits=bits, algo_config=config)
    quantizer.process()
    return quantizer.model.model


def assert_matches_between_roundings(model, feeds, *flags, device):
    """Compares each stretch between two DynamicQuantizeLinear nodes by itself.

    A last-bit difference before such a node can move a code by one, which later ones amplify.
    So the readers of each are given onnxruntime's results, and graphc's own become outputs.
    """
    cut = onnx.ModelProto()
    cut.CopyFrom(model)
    roundings = [node for node in cut.graph.node if node.op_type == "DynamicQuantizeLinear"]
    names = [name for node in roundings for name in node.output]
    assert names
    cut.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    want = onnxruntime_outputs(cut, feeds)

    given = {f"given{index}": want[name] for index, name in enumerate(names)}
    renamed = dict(zip(names, given, strict=True))
    for node in cut.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    for name, value in given.items():
        dtype = helper.np_dtype_to_tensor_dtype(value.dtype)
        cut.graph.input.append(helper.make_tensor_value_info(name, dtype, value.shape))
    got = harness.run(cut, feeds | given, *flags, device=device)

    for node in roundings:
        steps = np.abs(got.pop(node.output[0]).astype(int) - want.pop(node.output[0]))
        assert steps.max() <= 1 and steps.mean() < 1e-3, node.name
    harness.assert_matches(got, want)
