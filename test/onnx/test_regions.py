"""RoiAlign with as many samples as each region has pixels."""

import itertools

import numpy as np
import pytest
from batch import Batch
from harness import REFERENCE

BOXES = [
    [0.3, 1.1, 20.7, 15.2],
    [2, 2, 14, 10],  # Whole numbers of pixels in each bin.
    [5, 5, 5.4, 5.3],
    [4, 4, 4, 9],
    [9, 9, 3, 2],
    [-90.3, -7.7, 140.9, 61.1],
    [50, 40, 70.5, 90],
]


def regions(b, x, count):
    return x, b.given(np.float32(BOXES[:count]).reshape(count, 4)), b.given(np.arange(count) % 2)


def test_adaptive_samples(backend):
    b = Batch(h=(1, 40))
    operands = regions(b, b.input((2, 3, "h", 11)), len(BOXES))
    forms = itertools.product(["avg", "max"], ["half_pixel", "output_half_pixel"])
    for mode, grid in list(forms)[:: 1 if backend is REFERENCE else 3]:
        bins = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
        b.case("RoiAlign", *operands, mode=mode, coordinate_transformation_mode=grid, **bins)
    b.check(backend, h=9)


@pytest.mark.parametrize("count", [0, 6])
def test_the_zeros_outside_count_among_maxima(count):
    b = Batch(opset=10)
    b.case("RoiAlign", *regions(b, b.input((2, 1, 9, 11), between=(-5, -1)), count), mode="max")
    b.check(REFERENCE)


def test_a_vast_region_takes_only_the_samples_in_the_image():
    b = Batch()
    # 5 by 5 of its 2e5 by 2e5 samples are near enough, each worth 4e10.
    x, box = b.given(np.full((1, 1, 4, 4), 4e10, np.float32)), b.given([[-1e5, -1e5, 1e5, 1e5]])
    b.case("RoiAlign", x, box, [0], coordinate_transformation_mode="output_half_pixel", want=[25])
    b.check(REFERENCE)
