"""Writes losses and their gradients into a `Program`."""

import os

import pytest
from programs import Program, names


def skip_unless_full():
    if os.environ.get("GRAPHC_TEST_FULL") != "true":
        pytest.skip("another device covers these kernels; set GRAPHC_TEST_FULL=true")


class Rerun(Program):
    """A program in which a function may run again on the same inputs that it once declared."""

    def __init__(self):
        super().__init__()
        self.declared, self.replayed = [], iter(())

    def input(self, *arguments):
        tensor = next(self.replayed, None) or super().input(*arguments)
        self.declared.append(tensor)
        return tensor

    def repeatable(self, function):
        first = []

        def run(*arguments):
            start = len(self.declared)
            if first:
                self.replayed = iter(first)
            result = function(*arguments)
            first[:] = self.declared[start:]
            return result

        return run

    def operands(self, specs, dtype):
        pairs = [s if len(s) == 2 and callable(s[1]) else (s, None) for s in specs]
        return [self.input(shape, dtype, make) for shape, make in pairs]

    def total(self, x):
        return self.reshape(self.reduce("sum", x, range(len(x.shape))) if x.shape else x, ())

    def project(self, x):
        """The product with random weights, which shows a change to any element."""
        return self.total(self.binary("mul", x, self.input(x.shape, x.dtype)))

    def loss(self, y):
        """Not linear, so that the cotangent has a gradient too."""
        return self.project(self.binary("mul", y, self.binary("add", y, 1)))

    def gradients(self, function, operands):
        variables = [self.op(f"variable {x.name}", [x], x.shape) for x in operands]
        loss = function(*variables)
        return [
            self.op(f"gradient {names([loss, v])}", [loss, v], v.shape, v.dtype) for v in variables
        ]
