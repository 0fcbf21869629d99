"""Operators that sort, scan and scatter, where the node cases and onnxruntime say too little."""

import numpy as np
from batch import Batch


def test_a_scatter_drops_what_is_out_of_range_on_any_axis(backend):
    b = Batch()
    x = b.given(np.zeros((2, 3), np.float32))
    # As row-major offsets, all of these would name some other element.
    indices = b.given([[3, -1], [-4, 1 << 32]])
    b.case("ScatterElements", x, indices, [[1.0, 2.0], [3.0, 4.0]], axis=1, want=[0, 0, 2, 0, 0, 0])
    coordinates = b.given([[0, 4], [1, -4], [-1, 1], [1, 1]])
    b.case("ScatterND", x, coordinates, [1.0, 2.0, 3.0, 4.0], want=[0, 0, 0, 0, 4, 0])
    flags, where = b.given([False, True, False]), b.given([0, 0, 1])
    b.case("ScatterElements", flags, where, [True, False, False], reduction="add", want=[1, 1, 0])
    b.check(backend)


def test_top_k_takes_nan_as_largest_and_the_first_of_equals(backend):
    b = Batch()
    x = b.given([1.0, np.nan, 3.0, 1.0, 3.0, np.nan])
    for largest, want in [(1, [1, 5, 2, 4, 0]), (0, [0, 3, 2, 4, 1])]:
        _, positions = b.op("TopK", x, [5], largest=largest, outputs=2)
        b.case("Identity", positions, want=want)
    b.check(backend)


def test_symbolic_lengths(backend):
    b = Batch(n=(3, 3000))
    x = b.input((2, "n"))
    b.case("TopK", x, [3], outputs=2)
    b.case("CumSum", x, -1, exclusive=1, reverse=1)
    indices = b.input((2, "n"), np.int64, between=(-3, 3))
    b.case("ScatterElements", b.input((2, 4)), indices, x, axis=1, reduction="max")
    b.check(backend, n=2500)
