#!/usr/bin/env python3
"""Compiles and runs a model of usual size, and then with ten times its nodes, weights or input.

Outputs are checked against onnxruntime. The exit status is 1 if a cost grows more than tenfold.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import large_graphs
from compiling import apart, check, compile_model, print_row

# Attention blocks: how many nodes, and the input's shape, whose last extent sets the weights.
CASES = {
    "Usual: 400 nodes, 28 MB of weights": (400, [4, 128, 256]),
    "Ten times the nodes and weights": (4000, [4, 128, 256]),
    "Ten times the weights": (400, [4, 128, 810]),
    "Ten times the input": (400, [40, 128, 256]),
}


def costs(graphc: Path, nodes: int, shape: list[int]) -> list[float]:
    """Seconds of all cores together and peak megabytes, of compiling and then of running."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GRAPHC_CACHE_DIR"] = str(folder / "cache")
        apart(large_graphs.write, folder, large_graphs.attention, shape, nodes=nodes)
        usages = compile_model(graphc, folder, "f32"), check(graphc, folder, "f32")
    return [n for u in usages for n in (u.ru_utime + u.ru_stime, u.ru_maxrss * 1024 / 1e6)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphc", type=Path, default=Path("build/bin/graphc"))
    graphc = parser.parse_args().graphc.resolve()
    # The cases share kernels, which a driver would otherwise remember.
    os.environ.update(__GL_SHADER_DISK_CACHE="0", MESA_SHADER_CACHE_DISABLE="true")
    print_row("Model", "Compiling, s", "Its memory, MB", "Running, s", "Its memory, MB")
    print_row(*["---"] * 5)
    rows = []
    for title, (nodes, shape) in CASES.items():
        rows.append(costs(graphc, nodes, shape))
        print_row(title, *(f"{cost:.2f}" if cost < 20 else f"{cost:,.0f}" for cost in rows[-1]))
    growth = max(cost / usual for row in rows for cost, usual in zip(row, rows[0], strict=True))
    print(f"\nThe greatest growth is {growth:.1f} times.")
    sys.exit(growth > 10)


if __name__ == "__main__":
    main()
