"""ONNX's standard back-end interface, which its test runner drives. It needs the onnx package.

onnx.backend.test.BackendTest(graphc.backend)
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from graphc._ort.session import InferenceSession


class BackendRep(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **options: Any) -> tuple[Any, ...]:
        """Takes a list in the model's order, a dict, or the only array. The outputs can be indexed
        by position and by name."""
        if not isinstance(inputs, Mapping):
            given = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [port.name for port in self.session.get_inputs()]
            if len(given) != len(names):
                raise ValueError(f"the model's inputs are {names}, but {len(given)} were given")
            inputs = dict(zip(names, given, strict=True))
        outputs = base.namedtupledict("Outputs", [port.name for port in self.session.get_outputs()])
        return outputs(*self.session.run(None, inputs))


class Backend(base.Backend):
    """To ONNX, "CPU" is where the arrays are; the model runs on the Vulkan device."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Only "CPU", since "CUDA" is the one other name that ONNX has."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(
        cls,
        model: onnx.ModelProto | str | os.PathLike[str] | bytes,
        device: str = "CPU",
        **options: Any,
    ) -> BackendRep:
        """`options` are the keywords of `InferenceSession`."""
        if not cls.supports_device(device):
            raise ValueError(f"the device must be 'CPU', not {device!r}")
        # The test runner passes its tolerances along.
        options = {name: value for name, value in options.items() if name not in ("rtol", "atol")}
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(InferenceSession(source, **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, of `opset_version` or else the newest, on a list or dict of arrays."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        helper = onnx.helper
        graph = helper.make_graph(
            [node],
            node.op_type,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape
                )
                for name, a in arrays.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        version = options.pop("opset_version", onnx.defs.onnx_opset_version())
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", version)])
        return cls.prepare(onnx.shape_inference.infer_shapes(model), device, **options).run(arrays)


prepare = Backend.prepare
run = run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
is_compatible = Backend.is_compatible
