"""Seeded random graphs, which find what fusion and layout do to combinations of ops.

GRAPHC_TEST_SEEDS=FIRST..END tries other seeds than the usual ones.
"""

import math
import os
import random

import pytest
from programs import Extent, Program, symbol

EXTENTS = [1, 2, 3, 4, 5, 7, 8, 12, 16, 17]
MOST_ELEMENTS = 6000


class Generator:
    """Each `add_` method applies one op to `x`, or returns None where it does not suit."""

    def __init__(self, seed):
        self.random, self.p = random.Random(seed), Program()
        self.dtype = self.random.choice(["f32", "f32", "f16"])
        self.extents = EXTENTS + [symbol("n", 1, 9)] * 2 * (seed % 2)
        self.values = []

    def build(self):
        steps = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        steps += [self.add_binary] * 3
        for _ in range(3):
            shape = self.random.choices(self.extents, k=self.random.randint(1, 4))
            self.values = [self.p.input(shape, self.dtype)]
            for _ in range(16):
                x = self.random.choice(self.values[-3:])
                result = self.random.choice(steps)(x)
                if result and self.size(result.shape) <= MOST_ELEMENTS:
                    self.values.append(result)
            self.p.output(self.values[-1], *self.random.choices(self.values, k=2))
        return self.p

    @staticmethod
    def size(shape):
        return math.prod(eval(n.python, {"n": 9}) if isinstance(n, Extent) else n for n in shape)

    def axis(self, x):
        return self.random.randrange(len(x.shape))

    def axes(self, x):
        return sorted({self.axis(x), self.axis(x)})

    def add_unary(self, x):
        return self.p.unary(self.random.choice(["neg", "abs", "tanh", "sigmoid"]), x)

    def add_binary(self, x):
        def broadcasts(y):
            pairs = zip(y.shape, x.shape, strict=False)
            return len(y.shape) == len(x.shape) and all(a in (1, b) for a, b in pairs)

        others = [y for y in self.values if y is not x and broadcasts(y)]
        if not others or self.random.random() < 0.3:
            others = [self.p.input([self.random.choice([1, n]) for n in x.shape], self.dtype)]
        kind = self.random.choice(["add", "mul", "max"])
        return self.p.binary(kind, x, self.random.choice(others))

    def add_transpose(self, x):
        return self.p.transpose(x, self.random.sample(range(len(x.shape)), len(x.shape)))

    def add_reshape(self, x):
        shape, axis = list(x.shape), self.axis(x)
        if axis + 1 < len(shape):
            shape[axis : axis + 2] = [shape[axis] * shape[axis + 1]]
        axis = self.random.randrange(len(shape))
        extent = shape[axis]
        factors = [f for f in (1, 2, 3, 4) if isinstance(extent, int) and extent % f == 0]
        if factors and len(shape) < 4:
            factor = self.random.choice(factors)
            shape[axis : axis + 1] = [factor, extent // factor]
        return self.p.reshape(x, shape)

    def add_slice(self, x):
        axis, step = self.axis(x), self.random.choice([2, 3, -1, -2])
        starts, sizes, steps = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
        starts[axis], steps[axis] = 0 if step > 0 else x.shape[axis] - 1, step
        sizes[axis] = (x.shape[axis] - 1) // abs(step) + 1
        return self.p.slice(x, starts, sizes, steps)

    def add_pad(self, x):
        low, high = (self.random.choices([0, 0, 0, 1, 4], k=len(x.shape)) for _ in range(2))
        mode = self.random.choice(["constant", "constant", "edge", "reflect", "wrap"])
        return self.p.pad(mode, x, low, high, self.random.choice([0, 2]))

    def add_concat(self, x):
        other = self.random.choice([y for y in self.values if y.shape == x.shape])
        return self.p.concat([x, other], self.axis(x))

    def add_gather(self, x):
        return self.p.gather(x, self.p.input([self.random.choice(EXTENTS)], "i32"), self.axis(x))

    def add_reduce(self, x):
        return self.p.reduce(self.random.choice(["mean", "max", "min"]), x, self.axes(x))

    def add_row_program(self, x):
        if self.random.random() < 0.5:
            return self.p.softmax(x, self.axes(x))
        return self.p.binary("add", self.p.normalize(x, self.axes(x)), 1)

    def add_pool(self, x):
        pads = self.random.choices([0, 0, 1], k=len(x.shape))
        strides = [self.random.randint(1, 1 + pad) for pad in pads]
        kind = self.random.choice(["max", "mean"])
        return self.p.pool(kind, x, [1 + 2 * pad for pad in pads], strides, pads)

    def add_matmul(self, x):
        if len(x.shape) < 2:
            return None
        shape = (*x.shape[:-2], x.shape[-1], self.random.choice(self.extents))
        return self.p.binary("add", self.p.matmul(x, self.p.input(shape, self.dtype)), 3)

    def add_conv(self, x):
        if len(x.shape) < 3 or isinstance(x.shape[-1], Extent):
            return None
        groups = self.random.choice([1, 1, x.shape[-1]])
        channels = groups * (1 if groups > 1 else self.random.choice(EXTENTS))
        taps, stride = self.random.choice([1, 3]), self.random.randint(1, 2)
        op = self.random.choice(["conv", "conv", "conv_transpose"])
        window, pad = [taps] * (len(x.shape) - 2), taps // 2
        y = self.p.conv(x, channels, window, stride, pad, pad, groups=groups, op=op)
        return self.p.binary("add", y, 1)


@pytest.mark.parametrize(
    "seed", range(*map(int, os.environ.get("GRAPHC_TEST_SEEDS", "0..12").split("..")))
)
def test_random_program(device, seed):
    flags = ["--no-fusion"] if seed % 6 == 5 else []
    Generator(seed).build().check(device, *flags, at=[dict(n=9), dict(n=2)][: 1 + seed % 2])
