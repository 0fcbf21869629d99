"""Programs compile for GPUs that the tests cannot run, and stay inside their limits."""

import pytest
from every_emitter import add_attention, add_products, every_emitter
from gradient_programs import Rerun
from programs import Program, symbol
from target_limits import FULL, TARGETS, check_model, check_module


def emitters(plan):
    return {kernel["name"].split("_")[0].rstrip("0123456789") for kernel in plan["kernels"]}


@pytest.mark.parametrize("dtype", ["f16", "f32"] if FULL else ["f16"])
def test_every_emitter_suits_every_modelled_gpu(dtype, tmp_path):
    module = check_model(every_emitter(dtype).text(), tmp_path, targets=TARGETS.values())
    for plan in module["plans"]:
        assert emitters(plan) == {"attention", "loop", "matvec", "row", "scan", "sort", "tiled"}


def with_matrices(m, n, k, subgroup_size):
    shape = {"matrix_m": m, "matrix_n": n, "matrix_k": k}
    return shape | {"subgroup_size": subgroup_size, "float16": True}


SIDES = (8, 16, 32, 64)
SHAPES = [(64, 64, 16, 64), (16, 32, 32, 16), (64, 64, 64, 4), (8, 8, 16, 128)]
if FULL:
    SHAPES = [(m, n, k, s) for m in SIDES for n in SIDES for k in SIDES for s in (8, 32, 128)][::5]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_any_shape_of_matrices_with_the_least_memory(shape, tmp_path):
    p = Rerun()
    add_products(p, "f16")
    add_attention(p, "f16")
    (plan,) = check_model(p.text(), tmp_path, targets=[with_matrices(*shape)])["plans"]
    assert {"attention", "tiled"} <= emitters(plan)


def test_grids_of_the_largest_tensors(tmp_path):
    p = Program()
    x = p.input((symbol("rows", 1, 1 << 28), 3))
    p.output(p.unary("neg", x), p.reduce("max", x, [1]))
    check_model(p.text(), tmp_path, targets=TARGETS.values())


@pytest.mark.parametrize(
    "change,message",
    [
        ({"float16": False}, "needs float16"),
        ({"max_workgroup_size": 16}, "workgroup is too large"),
        ({"shared_memory_bytes": 64}, "too much shared memory"),
        ({"max_grid_width": 1}, "grid .* is too large"),
        ({"matrix_m": 16}, "another shape"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_the_check_notices_a_lesser_target(change, message, tmp_path):
    p, target = Program(), TARGETS["intel-arc-b580"]
    p.output(p.matmul(p.input((200, 24), "f16"), p.input((24, 200), "f16")))
    check_model(p.text(), tmp_path, targets=[target])
    with pytest.raises(AssertionError, match=message):
        check_module(tmp_path / "checked.gcm", [target | change])


def test_the_check_notices_a_barrier_that_only_some_reach(tmp_path):
    def with_barrier_if(condition):
        code = f"""layout(local_size_x = 8) in; layout(binding = 0) buffer Y {{ int y[]; }};
            void main() {{ if ({condition} < 3) barrier(); y[gl_LocalInvocationID.x] = 1; }}"""
        return f"""func.func @main() -> tensor<8xi32> {{
            %0 = graph.shader "s"() grid [8, 1, 1] {{code = "{" ".join(code.split())}"}}
                : () -> tensor<8xi32>
            return %0 : tensor<8xi32> }}"""

    check_model(with_barrier_if("gl_WorkGroupID.x"), tmp_path, targets=[{}])
    with pytest.raises(AssertionError, match="only some invocations reach a barrier"):
        check_model(with_barrier_if("gl_LocalInvocationID.x"), tmp_path, targets=[{}])
