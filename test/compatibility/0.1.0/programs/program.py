"""What signatures do not show of the Python API. Usage: program.py MODEL, where y = 2x + 1."""

import pickle
import sys

import graphc as gc
import numpy as np

X = np.float32([0, 1, -2])

session = pickle.loads(pickle.dumps(gc.InferenceSession(sys.argv[1], providers=["any"])))
(port,) = session.get_inputs()
assert (port.name, port.type, port.shape) == ("x", "tensor(float)", ["n"])
(y,) = session.run(None, {"x": X})
assert (type(y), y.dtype, y.tolist()) == (np.ndarray, np.float32, [1, 3, -3])

binding = session.io_binding()
binding.bind_ortvalue_input("x", gc.OrtValue.ortvalue_from_numpy(y, "cuda"))
binding.bind_output("y", "cuda")
session.run_with_iobinding(binding)
assert binding.get_outputs()[0].numpy().tolist() == [3, 7, -5]

x = alias = gc.tensor(X)
part = x[1:]
x[0] = 4
x += 1
assert gc.read({"alias": alias})["alias"].tolist() == [5, 2, -1] and part.tolist() == [1, -2]
types = gc.tensor([0.5]), gc.tensor([1]), gc.arange(2) / 2, (x > 0).sum(), x.argmax(), X + x
assert [t.dtype for t in types] == ["float32", "int64", "float32", "int32", "int64", "float32"]


@gc.jit
def step(line, rate):
    slopes = gc.grad(lambda line: gc.square(line["slope"] * X + line["offset"] - y).sum())(line)
    return gc.map_nest(lambda value, slope: value - rate * slope, line, slopes)


assert gc.read(step({"slope": gc.zeros(()), "offset": gc.zeros(())}, 0.5)) == dict(
    slope=9, offset=1
)
# A seed gives the same numbers in every version.
assert gc.random.bits(gc.random.key(7), 2).tolist() == [2895194379, 4185947648]

try:
    session.run(None, {})
except ValueError:
    print("passed")
