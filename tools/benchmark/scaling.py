#!/usr/bin/env python3
"""Compiles and runs a model of usual size, and then with ten times its nodes, weights or input.

Outputs are checked against onnxruntime. The exit status is 1 if a cost grows faster than the job.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import large_graphs
from compiling import MOST_GROWTH, apart, check, compile_model, print_row

# How much each cost may grow for ten times the job. The first four include a fixed part, which
# hides growth. The last two do not: a run slows once its tensors outgrow the device's cache, and
# the arena is aligned.
COLUMNS = {
    "Compiling, s": 10,
    "Compiling, MB": 10,
    "Starting and running once, s": 10,
    "Starting and running once, MB": 10,
    "A run, ms": 10 * MOST_GROWTH,
    "Arena, MB": 10.5,
}


def report(graphc: Path, folder: Path, command: str, field: str) -> float:
    printed = subprocess.check_output([graphc, command, "model.gcm", "--json"], cwd=folder)
    return float(json.loads(printed)[field])


def costs(graphc: Path, nodes: int, shape: list[int]) -> list[float]:
    """Those of COLUMNS. Seconds are of all cores together, and megabytes the host's peak."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GRAPHC_CACHE_DIR"] = str(folder / "cache")
        apart(large_graphs.write, folder, large_graphs.attention, shape, nodes, width=shape[-1])
        usages = compile_model(graphc, folder, "f32"), check(graphc, folder, "f32")
        return [
            *(n for u in usages for n in (u.ru_utime + u.ru_stime, u.ru_maxrss * 1024 / 1e6)),
            report(graphc, folder, "bench", "median_ms"),
            report(graphc, folder, "inspect", "arena_bytes") / 1e6,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphc", type=Path, default=Path("build/bin/graphc"))
    parser.add_argument("--nodes", type=int, default=400, help="of the usual attention blocks")
    parser.add_argument(
        "--shape",
        type=int,
        nargs=3,
        default=[64, 256, 256],
        metavar=("BATCH", "TOKENS", "WIDTH"),
        help="of the usual input, which should keep the device busy",
    )
    options = parser.parse_args()
    nodes, (batch, tokens, width) = options.nodes, options.shape
    # A multiple of 8 stays as easy to vectorise.
    wider = int(width * 10**0.5) // 8 * 8
    cases = {
        f"Usual: {nodes} nodes on {options.shape}": (nodes, [batch, tokens, width]),
        "Ten times the nodes and weights": (10 * nodes, [batch, tokens, width]),
        "Ten times the weights": (nodes, [batch, tokens, wider]),
        "Ten times the input": (nodes, [10 * batch, tokens, width]),
    }
    # The cases share kernels, which a driver would otherwise remember.
    os.environ.update(__GL_SHADER_DISK_CACHE="0", MESA_SHADER_CACHE_DISABLE="true")
    print_row("Model", *COLUMNS)
    print_row(*["---"] * (len(COLUMNS) + 1))
    rows = []
    for title, case in cases.items():
        rows.append(costs(options.graphc.resolve(), *case))
        print_row(title, *(f"{cost:.3g}" if cost < 100 else f"{cost:,.0f}" for cost in rows[-1]))
    growths = [max(column) / column[0] for column in zip(*rows, strict=True)]
    print_row("Greatest growth", *(f"{growth:.1f}" for growth in growths))
    print_row("Allowed", *(f"{most:.1f}" for most in COLUMNS.values()))
    sys.exit(any(growth > most for growth, most in zip(growths, COLUMNS.values(), strict=True)))


if __name__ == "__main__":
    main()
