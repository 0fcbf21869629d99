"""What InferenceSession.run adds to the same upload, call and read in C++, on a tiny model.

PYTHONPATH=build/python python tools/benchmark/python_overhead.py build/bin/graphc-run-bench
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import graphc
import numpy as np
import onnx
import onnx.parser

FEEDS = {"x": np.ones((1, 16), np.float32)}


def write_model(path: Path) -> float:
    """Returns the first element of the output."""
    weight = np.random.default_rng(0).random((16, 4), np.float32)
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 20]> tiny (float[1, 16] x) => (float[1, 4] y)'
        "{ product = MatMul(x, weight)  y = Relu(product) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "weight"))
    onnx.save(model, path)
    return float(weight[:, 0].sum())


def time_python(session: graphc.InferenceSession, calls: int) -> tuple[float, float]:
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        outputs = session.run(None, FEEDS)
        times.append((time.perf_counter() - start) * 1e6)
    return float(outputs[0][0, 0]), statistics.median(times)


def time_cpp(program: subprocess.Popen[str], calls: int) -> tuple[float, float]:
    assert program.stdin and program.stdout
    print(calls, file=program.stdin, flush=True)
    first, median = program.stdout.readline().split()
    return float(first), float(median)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="graphc-run-bench")
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--calls", type=int, default=200, help="in each round, on each side")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tiny.onnx")
        want = write_model(path)
        session = graphc.InferenceSession(path)
        pipe = subprocess.PIPE
        with subprocess.Popen([options.program, path], stdin=pipe, stdout=pipe, text=True) as cpp:
            # The sides take turns, so that both meet the same clocks and the same noise.
            rounds = np.array(
                [
                    (time_cpp(cpp, options.calls), time_python(session, options.calls))
                    for _ in range(1 + options.rounds)
                ]
            )[1:]
    np.testing.assert_allclose(rounds[..., 0], want, 1e-4)
    in_cpp, in_python = rounds[..., 1].T
    low, added, high = np.percentile(in_python - in_cpp, [25, 50, 75])
    print(graphc.Device().name)
    print(f"C++ {np.median(in_cpp):.1f} us, Python {np.median(in_python):.1f} us")
    print(f"run adds {added:.1f} us (quartiles of the rounds: {low:.1f} to {high:.1f})")


if __name__ == "__main__":
    main()
