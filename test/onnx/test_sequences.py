"""Sequences whose length is known when compiling."""

import numpy as np
import pytest
from batch import Batch, onnxruntime_outputs
from harness import REFERENCE, Refused, assert_matches, onnx_model, run

X = np.arange(14, dtype=np.float32).reshape(7, 2)
NUMBERS = "<int64 zero = {0}, int64 seven = {7}, bool yes = {1}, float half = {0.5}>"
APPENDING = """body = b (int64 i, bool c, seq(float[2]) list) => (bool d, seq(float[2]) longer) {
    d = Identity(c)  row = Gather(x, i)  longer = SequenceInsert(list, row, zero) }"""


def model_of(nodes):
    return onnx_model(f"(float[7,2] x) => (float[] y) {NUMBERS} {{ {nodes} }}")


@pytest.mark.parametrize("n", [1, 4])
def test_parts_are_cut_read_and_joined(n):
    b = Batch(n=(1, 5))
    x = b.input(("n", 7, 3))
    for split, keepdims in [(None, 0), (None, 1), (3, 1), ([2, 0, 5], 1)]:
        parts = b.op("SplitToSequence", x, split, axis=-2, keepdims=keepdims)
        b.case("SequenceLength", parts)
        b.case("SequenceAt", parts, -1)
        b.case("ConcatFromSequence", b.op("SequenceErase", b.op("Identity", parts), 0), axis=1)
    pair = b.op("SequenceConstruct", x, b.op("Neg", x))
    for position in (None, -1, 0, 2):
        longer = b.op("SequenceInsert", pair, b.op("Exp", x), position)
        b.case("ConcatFromSequence", longer, axis=-1, new_axis=1)
    b.case("ConcatFromSequence", b.op("SequenceErase", pair), axis=0)
    b.check(REFERENCE, n=n)


def test_a_loop_of_known_steps_fills_one(backend):
    model = model_of(f"""none = SequenceEmpty()  all = Loop (seven, yes, none) <{APPENDING}>
        y = ConcatFromSequence <axis = 0, new_axis = 1> (all)""")
    assert_matches(run(model, {"x": X}, device=backend), {"y": X[::-1]})


def test_a_loop_reads_one_at_each_step():
    model = model_of("""rows = SplitToSequence(x)
        y = Loop (seven, yes) <body = b (int64 i, bool c) => (bool d, float[1,2] row)
            { d = Identity(c)  row = SequenceAt(rows, i) }>""")
    assert_matches(run(model, {"x": X}), onnxruntime_outputs(model, {"x": X}))


@pytest.mark.parametrize(
    "nodes,message",
    [
        ("y = Identity(s)", "not supported as an output of the model"),
        ("y = Shape(s)", r'input 0 \("s"\) is a sequence'),
        ("y = SequenceLength(x)", "must be a sequence"),
        ("y = SequenceAt(s, seven)", "7 tensors has no position 7"),
        ("t = SequenceInsert(s, s)  y = SequenceLength(t)", "as an element of a sequence"),
        ("e = SequenceEmpty()  t = SequenceErase(e)  y = SequenceLength(t)", "has no position"),
        ("e = SequenceEmpty()  y = ConcatFromSequence <axis = 0> (e)", "nothing to join"),
        (
            f"t = Loop (seven, c, s) <{APPENDING}>  y = SequenceLength(t)",
            "unless its steps are known",
        ),
        (
            """t = If (c) <then_branch = a () => (seq(float) p) { p = Identity(s) },
                           else_branch = b () => (seq(float) q) { q = SequenceEmpty() }>
               y = SequenceLength(t)""",
            "unless the condition is known",
        ),
    ],
)
def test_refusals(nodes, message):
    # The sum of an input this large is not known when compiling.
    start = """s = SplitToSequence <keepdims = 0> (x)  many = Constant <value_ints = [999, 7, 2]> ()
        wide = Expand(x, many)  sum = ReduceSum <keepdims = 0> (wide)  c = Greater(sum, half)"""
    with pytest.raises(Refused, match=message):
        run(model_of(f"{start} {nodes}"), {"x": X})
