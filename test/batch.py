"""Builds one ONNX model of many small cases, so that one run of graphc checks them all.

batch = Batch(opset=13)
batch.case("Relu", batch.input((2, 3)))                       # against onnxruntime
batch.case("Neg", batch.given([1.0, -2.0]), want=[-1, 2])     # against these values
batch.check(backend)
"""

from dataclasses import dataclass

import harness
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Value:
    name: str


def _array(values, dtype=None):
    """Python's floats become f32."""
    array = np.asarray(values, dtype)
    is_python = dtype is None and not isinstance(values, np.ndarray | np.generic)
    return array.astype(np.float32) if is_python and array.dtype == np.float64 else array


def onnxruntime_outputs(model, feeds):
    """The outputs by name, from the operators as they are written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in model.graph.output]
    return dict(zip(names, session.run(names, feeds), strict=True))


class Batch:
    def __init__(self, opset=20, **ranges):
        """`ranges` has the (least, greatest) of each symbolic extent."""
        self.opset, self.ranges = opset, ranges
        self.random = np.random.default_rng(7)
        self._nodes, self._weights = [], []
        self._inputs = {}  # name: (shape, dtype, function from a concrete shape to values)
        self._cases = {}  # output name: (description, wanted values or None)

    def normal(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def input(self, shape, dtype=np.float32, between=None):
        """An input of normal values, or of uniform ones `between` two bounds."""

        def make(extents):
            if between:
                return self.random.uniform(*between, extents).astype(dtype)
            return self.normal(*extents).astype(dtype)

        return self._add_input(shape, dtype, make)

    def given(self, values, dtype=None):
        """An input with these values."""
        array = _array(values, dtype)
        return self._add_input(array.shape, array.dtype, lambda _: array)

    def _add_input(self, shape, dtype, make):
        name = f"x{len(self._inputs)}"
        self._inputs[name] = (shape, np.dtype(dtype), make)
        return Value(name)

    def _name_of(self, operand):
        if operand is None or isinstance(operand, Value):
            return operand.name if operand else ""
        self._weights.append(numpy_helper.from_array(_array(operand), f"w{len(self._weights)}"))
        return self._weights[-1].name

    def op(self, operator, *operands, outputs=1, **attributes):
        """Adds a node. An operand is a `Value`, None if it is left out, or else a weight."""
        domain, _, operator = operator.rpartition(".")
        names = [f"{operator}{len(self._nodes)}_{index}" for index in range(outputs)]
        inputs = [self._name_of(operand) for operand in operands]
        self._nodes.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return Value(names[0]) if outputs == 1 else [Value(name) for name in names]

    def case(self, operator, *operands, want=None, **attributes):
        """Like `op`, and checks each output: against `want`, flat or nested, if it is given."""
        results = self.op(operator, *operands, **attributes)
        for result in results if isinstance(results, list) else [results]:
            self._cases[result.name] = (helper.printable_node(self._nodes[-1])[:300], want)
        return results

    def model(self):
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (shape, dtype, _) in self._inputs.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in self._cases]
        graph = helper.make_graph(self._nodes, "batch", inputs, outputs, self._weights)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def feeds(self, **extents):
        return {
            name: make([extents.get(extent, extent) for extent in shape])
            for name, (shape, _, make) in self._inputs.items()
        }

    def run(self, device, feeds):
        """Compiles for the whole of each range, not for the extents of `feeds`."""
        flags = [f"--dim={name}={low}..{high}" for name, (low, high) in self.ranges.items()]
        return harness.run(self.model(), feeds, *flags, device=device)

    def check(self, device, **extents):
        feeds = self.feeds(**extents)
        got = self.run(device, feeds)
        assert list(got) == list(self._cases)
        needs_oracle = any(want is None for _, want in self._cases.values())
        oracle = onnxruntime_outputs(self.model(), feeds) if needs_oracle else {}
        problems = []
        for name, (description, want) in self._cases.items():
            try:
                if want is None:
                    harness.assert_matches(got[name], oracle[name])
                else:
                    _assert_elements(got[name], want)
            except AssertionError as error:
                problems.append(f"{description}\n{str(error)[:400]}")
        assert not problems, "\n\n".join(problems)


def _assert_elements(got, want):
    if got.dtype.kind == "f":
        np.testing.assert_allclose(got.ravel(), np.ravel(want), rtol=1e-4, atol=1e-6)
    else:
        np.testing.assert_array_equal(got.ravel(), np.ravel(want))
