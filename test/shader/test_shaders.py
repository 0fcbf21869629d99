"""Users' shaders in programs for the command, which can choose the target."""

import numpy as np
import pytest
from harness import Refused, assert_matches, emit, inspect, run

# Each invocation takes a ticket, so the values that atomicAdd returns are checked too.
TICKETS = """
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Total { float total; };
layout(binding = 2) writeonly buffer Tickets { float tickets[]; };
shared float place;
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < x.length()) tickets[i] = atomicAdd(PLACE, x[i]);
}
"""


def tickets(place="total"):
    code = TICKETS.replace("PLACE", place).replace("\n", "\\n")
    return f"""
    !x = tensor<?xf32, #graph.dims<"n[1..300]">>
    func.func @main(%x: !x) -> (tensor<f32>, !x) {{
      %0:2 = graph.shader "tickets"(%x) grid ["n[1..300]", 1, 1] zeroed [0] {{code = "{code}"}}
          : (!x) -> (tensor<f32>, !x)
      return %0#0, %0#1 : tensor<f32>, !x
    }}"""


def test_float_atomics_work_with_and_without_the_feature(device):
    total, taken = run(tickets(), [np.full(203, 0.5, np.float32)], device=device).values()
    assert total == 101.5
    assert_matches(np.sort(taken), np.arange(203, dtype=np.float32) / 2)


def test_portable_float_atomics_are_compare_and_swap(tmp_path):
    emit(tickets(), "glsl", "-o", tmp_path)
    text = (tmp_path / "tickets.comp").read_text()
    assert "atomicCompSwap" in text and "atomic_float" not in text


def test_shared_float_atomics_need_the_feature():
    with pytest.raises(Refused, match='"tickets" needs AtomicFloat32AddEXT'):
        inspect(tickets("place"))


def test_the_reference_refuses_a_shader_by_name():
    with pytest.raises(Refused, match='cannot run the kernel "tickets"'):
        run(tickets(), [np.ones(3, np.float32)])


def test_the_picture_shows_a_shader():
    assert "shader" in emit(tickets(), "dot")
