"""Resize takes the same pixels whether its extents are fixed or symbolic."""

from math import inf

import harness
import numpy as np
import pytest
from batch import Batch, onnxruntime_outputs


def assert_as_onnxruntime(backend, build, length, exactly=True):
    """`build` adds cases for an input that counts its positions."""
    for extent in (length, "n"):
        b = Batch(**({"n": (1, 64)} if extent == "n" else {}))
        build(b, b.input((1, 1, extent)))
        feeds = {"x0": np.arange(length, dtype=np.float32)[None, None]}
        got = b.run(backend, feeds)
        for name, want in onnxruntime_outputs(b.model(), feeds).items():
            tolerance = 0 if exactly else 1e-5
            np.testing.assert_allclose(got[name], want, tolerance, err_msg=f"{name}, {extent}")


@pytest.mark.parametrize("length", [26, 40])
def test_ties_fall_alike(backend, length):
    def build(b, x):
        for grid, rounding, *target in [
            ("asymmetric", "floor", [1, 1, 1.2]),
            ("asymmetric", "floor", [1, 1, 0.6]),
            ("asymmetric", "floor", None, [1, 1, 22]),
            ("half_pixel", "round_prefer_ceil", [1, 1, 1.5]),
            ("half_pixel_symmetric", "ceil", [1, 1, 0.6]),
            ("align_corners", "round_prefer_floor", None, [1, 1, 7]),
        ]:
            options = {"coordinate_transformation_mode": grid, "nearest_mode": rounding}
            b.case("Resize", x, None, *target, **options)

    assert_as_onnxruntime(backend, build, length)


def test_quotients_very_near_a_tie(backend):
    """A power of two over this scale is 2^-24 units above a tie, where a GPU may round down."""
    scale = np.nextafter(np.float32(1), 0, dtype=np.float32)
    text = f"""!x = tensor<?xf32, #graph.dims<"n[1..64]">>
        func.func @main(%x: !x) -> !x {{
          %y = graph.resize ceil asymmetric %x axis 0 size ["n[1..64]"]
              {{scale = {float(scale)}}} : !x
          return %y : !x
        }}"""
    x = np.arange(40, dtype=np.float32)
    got = harness.run(text, [x], device=backend)["output0"]
    np.testing.assert_array_equal(got, np.minimum(np.ceil(x / scale), 39))


@pytest.mark.parametrize("length", [3, 4])
def test_a_scale_that_may_keep_the_shape(backend, length):
    def build(b, x):
        b.case("Resize", x, None, [1, 1, 1.3], mode="linear")
        b.case("Resize", x, None, [1, 1.5, 1.3], nearest_mode="floor")

    assert_as_onnxruntime(backend, build, length, exactly=False)


def test_a_size_that_turns_out_equal_copies(backend):
    b = Batch(n=(1, 9))
    x, values = b.input(("n",)), np.float32([1, inf, 3, 4])
    b.case("Resize", x, None, None, [4], mode="linear")
    b.case("Resize", x, None, None, [4], mode="cubic", antialias=1)
    shifted = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "ceil"}
    b.case("Resize", x, None, None, [4], **shifted)
    for got in b.run(backend, {"x0": values}).values():
        np.testing.assert_array_equal(got, values)


@pytest.mark.parametrize(
    "target, most", [([[1, 1, 2, 2]], 1), ([[1, 1, 1.2, 1.2]], 3), ([None, [1, 8, 50, 70]], 3)]
)
def test_few_kernels_find_the_pixels(target, most):
    b = Batch()
    b.case("Resize", b.input((1, 8, "h", "w")), None, *target)
    assert harness.inspect(b.model(), "--dim=h=8..64", "--dim=w=8..64")["dispatches"] <= most
