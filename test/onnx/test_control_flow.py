"""If, Loop, Scan and the recurrent operators, compiled once and compared with onnxruntime."""

import harness
import numpy as np
import onnx
import pytest
from batch import Batch
from compiled import Compiled
from harness import Refused, assert_matches, onnx_model


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


BRANCHES = """(float[n,3] x, float[m,3] other, bool c) => (float[a,3] y, int64 rows) {
    y = If (c) <then_branch = t () => (float[a,3] p) { p = Add(x, other) },
                else_branch = e () => (float[a,3] q) { q = Concat <axis = 0> (x, other) }>
    rows = Size(y) }"""


def test_only_the_chosen_branch_runs(backend, tmp_path):
    model = Compiled(onnx_model(BRANCHES), backend, tmp_path, n="0..9", m="0..9")
    model.check(x=normal(5, 3), other=normal(5, 3) * 2, c=True)
    # The extents do not fit the other branch.
    model.check(x=normal(7, 3), other=normal(2, 3), c=False)
    with pytest.raises(Refused, match="must broadcast"):
        model.run(x=normal(7, 3), other=normal(2, 3), c=True)


def test_a_branch_that_does_not_fit_fixed_extents(backend, tmp_path):
    model = Compiled(onnx_model(BRANCHES), backend, tmp_path, n="7", m="2")
    model.check(x=normal(7, 3), other=normal(2, 3), c=False)
    if backend is not harness.REFERENCE:
        with pytest.raises(Refused, match='takes a branch that could not be compiled: node "p"'):
            model.run(x=normal(7, 3), other=normal(2, 3), c=True)


def test_a_condition_on_extents_needs_no_wait(backend, tmp_path):
    graph = """(float[n] x) => (float[a] y) <int64 four = {4}> {
        n = Size(x)  long = Greater(n, four)
        y = If (long) <then_branch = t () => (float[a] p) { p = ReduceSum(x) },
                       else_branch = e () => (float[a] q) { q = Concat <axis = 0> (x, x) }> }"""
    model = Compiled(onnx_model(graph), backend, tmp_path, n="1..300")
    assert model.waits() == []
    for length in (3, 299):
        model.check(x=normal(length))


def test_branches_of_different_ranks():
    graph = """(float[n,3] x) => (float[3] y) <int64 three = {3}, int64[1] first = {0}> {
        n = Size(x)  single = Equal(n, three)
        y = If (single) <then_branch = t () => (float[3] p) { p = Squeeze(x, first) },
                         else_branch = e () => (float[n,3] q) { q = Neg(x) }> }"""
    model, x = onnx_model(graph), normal(4, 3)
    assert_matches(harness.run(model, {"x": x}, "--dim=n=1..4")["y"], -x)
    assert_matches(harness.run(model, {"x": x[:1]})["y"], x[0])
    with pytest.raises(Refused, match="takes a branch that could not be compiled"):
        harness.run(model, {"x": x[:1]}, "--dim=n=1..4")


# It collects rows of 3 floats and of 1 bool, swaps two values, and lets one grow.
WHILE = """(float[3] x, int64 most, bool go, float limit)
    => (float[3] a, float[3] b, float[g] grown, float[s,3] seen, bool[s] flags) {
    minus = Neg(x)
    a, b, grown, seen, flags = Loop (most, go, x, minus, x) <body = step
        (int64 i, bool c, float[3] u, float[3] v, float[g] list) =>
        (bool more, float[3] u2, float[3] v2, float[h] list2, float[3] row, bool flag) {
        f = Cast <to = 1> (i)  u2 = Add(v, f)  v2 = Identity(u)
        list2 = Concat <axis = 0> (list, u2)  row = Mul(u, x)
        top = ReduceMax <keepdims = 0> (u2)  more = Less(top, limit)  flag = Greater(f, top) }> }"""


def test_a_loop_with_a_count_and_a_condition(backend, tmp_path):
    model = Compiled(onnx_model(WHILE), backend, tmp_path, **{"a.steps": "0..12"})
    x, far = normal(3), np.float32(1e9)
    model.check(x=x, most=12, go=True, limit=far)
    model.check(x=x, most=2**40, go=True, limit=np.float32(9))
    for most, go in [(0, True), (5, False)]:
        got = model.run(x=x, most=most, go=go, limit=far)
        assert_matches(got["b"], -x)
        assert [value.shape for value in got.values()] == [(3,), (3,), (3,), (0, 3), (0,)]
    with pytest.raises(Refused, match="more steps than the 12.*--dim a.steps"):
        model.run(x=x, most=13, go=True, limit=far)


def test_a_loop_without_a_bound_says_how_to_give_one():
    with pytest.raises(Refused, match=r'(?s)node "a" \(Loop\).*no upper bound.*--dim a.steps=0'):
        harness.emit(onnx_model(WHILE), "graph")
    doubling = """(float[3] x, int64 most) => (float[n] y) {
        y = Loop (most, , x) <body = b (int64 i, bool c, float[n] v) => (bool d, float[m] w)
            { d = Identity(c)  w = Concat <axis = 0> (v, v) }> }"""
    with pytest.raises(Refused, match="--dim y.extent0_0=0"):
        harness.emit(onnx_model(doubling), "graph")
    feeds = {"x": normal(3), "most": 11}
    got = harness.run(onnx_model(doubling), feeds, "--dim=y.extent0_0=0..6144")
    assert_matches(got["y"], np.tile(feeds["x"], 2**11))
    with pytest.raises(Refused, match="y.extent0_0 6144"):
        harness.run(onnx_model(doubling), feeds, "--dim=y.extent0_0=0..6143")


def test_nested_control_flow(backend, tmp_path):
    graph = """(float[n,5] x) => (float[5] y, float[n,5] all)
        <int64 zero = {0}, int64 one = {1}, float half = {0.5}, float none = {0}> {
        shape = Shape(x)  n = Gather(shape, zero)  start = Gather(x, zero)
        y, all = Loop (n, , start) <body = outer (int64 i, bool c, float[5] v) =>
            (bool c2, float[5] w, float[5] seen) {
            c2 = Identity(c)  row = Gather(x, i)  total = ReduceSum <keepdims = 0> (row)
            positive = Greater(total, none)
            w = If (positive) <
                then_branch = t () => (float[5] p) {
                    count = Add(i, one)
                    p = Loop (count, , v) <body = inner (int64 j, bool d, float[5] s) =>
                        (bool d2, float[5] s2)
                        { d2 = Identity(d)  r = Gather(x, j)  h = Mul(s, half)  s2 = Add(h, r) }> },
                else_branch = e () => (float[5] q) { q = Sub(v, row) }>
            seen = Softmax(w) }> }"""
    model = Compiled(onnx_model(graph), backend, tmp_path, n="1..16")
    assert model.waits() == ["w"]
    model.check(x=normal(11, 5))


def test_a_long_scan(backend, tmp_path):
    graph = """(float[2,t] x, float[t,3] z, float[2] s) => (float[2] last, float[2,t] all) {
        last, all = Scan (s, x, z) <num_scan_inputs = 2, scan_input_axes = [1, 0],
            scan_input_directions = [1, 0], scan_output_axes = [1], scan_output_directions = [1],
            body = b (float[2] a, float[2] e, float[3] f) => (float[2] u, float[2] w)
            { m = ReduceMax(f)  p = Add(e, m)  q = Add(a, p)  u = Tanh(q)  w = Sub(u, a) }> }"""
    model = Compiled(onnx_model(graph), backend, tmp_path, t="0..2000")
    assert model.waits() == []
    model.check(x=normal(2, 1100), z=normal(1100, 3), s=normal(2))
    got = model.run(x=normal(2, 0), z=normal(0, 3), s=normal(2))
    assert_matches(got, {"last": normal(2), "all": normal(2, 0)})


def recurrent_batch():
    batch = Batch(opset=14, time=(1, 64), rows=(1, 4))
    x, state = batch.input(("time", "rows", 5)), batch.input((2, "rows", 7))
    lengths = batch.given([9, 0, 4], np.int32)
    for operator, gates, states in [("LSTM", 4, 2), ("GRU", 3, 1)]:
        weights = [batch.normal(2, gates * 7, *rest) / 3 for rest in [(5,), (7,)]]
        operands = [x, *weights, batch.normal(2, gates * 14), lengths, *[state] * states]
        options = {"hidden_size": 7, "direction": "bidirectional", "outputs": 1 + states}
        batch.case(operator, *operands, **options)
    batch.case("RNN", x, batch.normal(1, 7, 5), batch.normal(1, 7, 7) / 3, hidden_size=7)
    return batch


def test_recurrent_operators_over_a_symbolic_length(backend):
    recurrent_batch().check(backend, time=9, rows=3)


def test_a_recurrent_step_is_compiled_once():
    batch = Batch(opset=14)
    x = batch.input((5000, 2, 24))
    batch.case("LSTM", x, batch.normal(1, 128, 24), batch.normal(1, 128, 32), hidden_size=32)
    plan = harness.inspect(batch.model())
    assert plan["waits"] == []
    # The projection, two initial states, two for a step, and the output.
    assert plan["dispatches"] <= 6


def test_determinants(backend):
    batch = Batch(opset=20)
    singular = np.ones((5, 5), np.float32)
    batch.case("Det", batch.given(np.stack([batch.normal(5, 5), singular, np.eye(5)[::-1]]), "f"))
    batch.check(backend)


def test_torch_exports(device, tmp_path):
    torch = pytest.importorskip("torch")

    @torch.jit.script
    def settle(x):
        total = torch.zeros_like(x[0])
        for i in range(x.size(0)):
            total = total * 0.5 + x[i]
        while bool(total.abs().sum() > 0.05):
            total = total * 0.7
        return total

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = torch.nn.LSTM(6, 8, num_layers=2, bidirectional=True)

        def forward(self, x):
            y, (h, _) = self.lstm(x)
            return y, h, settle(y)

    torch.manual_seed(0)
    path = tmp_path / "net.onnx"
    axes = {"x": {0: "time", 1: "rows"}}
    example = (torch.zeros(3, 1, 6),)
    torch.onnx.export(Net(), example, path, input_names=["x"], dynamic_axes=axes, dynamo=False)
    model = Compiled(onnx.load(path), device, tmp_path, time="1..40", rows="1..3")
    model.check(x=normal(13, 2, 6))
    model.check(x=normal(1, 3, 6))


def test_a_recurrent_operator_in_f16(device, tmp_path):
    batch = Batch(opset=14)
    weights = [batch.normal(1, 3 * 16, size) / 4 for size in (24, 16)]
    batch.case("GRU", batch.input((21, 3, 24)), *weights, hidden_size=16, outputs=2)
    Compiled(batch.model(), device, tmp_path, "--precision=f16").check("f16", **batch.feeds())
