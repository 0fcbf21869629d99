"""A model that is compiled once, without its inputs' values, and then run on many."""

import harness
import numpy as np
from batch import onnxruntime_outputs


class Compiled:
    """`ranges` are the values of --dim. The reference has no modules, and runs the file."""

    def __init__(self, model, backend, folder, *flags, **ranges):
        self.model, self.backend = model, backend
        self.path = harness.save_model(model, folder)
        self.flags = [*flags, *(f"--dim={name}={value}" for name, value in ranges.items())]
        if backend is not harness.REFERENCE:
            target = ["--target", backend.target or "native"]
            module = folder / "model.gcm"
            harness.graphc("compile", self.path, "-o", module, *target, *self.flags, device=backend)
            self.path, self.flags = module, []

    def waits(self):
        """The names of the nodes that make the program wait."""
        return [wait["node"] for wait in harness.inspect(self.path, *self.flags)["waits"]]

    def run(self, **feeds):
        return harness.run(self.path, feeds, *self.flags, device=self.backend)

    def check(self, precision="f32", **feeds):
        """Compares a run with onnxruntime's, and returns its outputs."""
        got = self.run(**feeds)
        arrays = {name: np.asarray(value) for name, value in feeds.items()}
        harness.assert_matches(got, onnxruntime_outputs(self.model, arrays), precision)
        return got
