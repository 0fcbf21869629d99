#!/usr/bin/env python3
"""Times graphc beside PyTorch on one NVIDIA GPU, and prints a Markdown table.

Needs torch, torchvision, timm, transformers and onnx. docs/performance.md has the method.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_side
from networks import NETWORKS

F16_TOLERANCE = 1e-2


def time_graphc(graphc: str, folder: Path, *flags: str) -> dict[str, Any]:
    """The record of `graphc bench` from empty caches, once the output has been checked."""
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"GRAPHC_CACHE_DIR": cache, "__GL_SHADER_DISK_CACHE": "0"}

        def call(command: str, *more: str) -> bytes:
            words = [graphc, command, "model.onnx", "--precision", "f16", *flags, *more]
            return subprocess.check_output(words, cwd=folder, env=variables)

        record: dict[str, Any] = json.loads(
            call("bench", "--json", "--profile", "--warm-up", "0.3", "--duration", "0.3")
        )
        call("run", "-i", "x=x.npy", "-o", "out.npz")
    got, want = np.load(folder / "out.npz")["y"], np.load(folder / "y.npy")
    record["error"] = float(np.linalg.norm(got - want) / np.linalg.norm(want))
    if not record["error"] <= F16_TOLERANCE:
        sys.exit(f"{folder.name}: graphc's output is off by {record['error']:.2g}")
    if "NVIDIA" not in record["device"]:
        sys.exit(f"graphc ran on {record['device']}, which is not PyTorch's device")
    return record


def print_row(row: dict[str, Any]) -> None:
    torch_times, records = row["pytorch"], row["graphc"]
    cells = [NETWORKS[row["network"]].title, row["batch"]]
    cells += [f"{torch_times[way]:.2f}" for way in ("eager", "best")]
    cells += [f"{record['median_ms']:.2f}" for record in records]
    cells += [f"{row['ratio']:.2f}", f"{records[0]['first_result_ms'] / 1000:.1f} s"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--graphc", type=Path, default=Path("build/bin/graphc"))
    parser.add_argument("--tune", action="store_true", help="also time graphc with --tune")
    parser.add_argument("--json", type=Path, help="write every record, with its profile, here")
    options = parser.parse_args()
    graphc = str(options.graphc.resolve())
    ways: list[list[str]] = [[], ["--tune"]] if options.tune else [[]]

    cases = [(name, 1) for name in options.only]
    cases += [(name, NETWORKS[name].batch) for name in options.only]
    spawn = multiprocessing.get_context("spawn")
    workers = {case: ProcessPoolExecutor(1, spawn) for case in cases}
    rows: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as scratch:
        folders = {case: Path(scratch, "{}-{}".format(*case)) for case in cases}
        for folder in folders.values():
            folder.mkdir()
        for job in [workers[c].submit(pytorch_side.prepare, *c, folders[c]) for c in cases]:
            job.result()

        titles = ["Model", "Batch", "PyTorch eager", "PyTorch best", "graphc"]
        titles += ["Tuned"] * options.tune + ["Over best", "First result"]
        print("|", " | ".join(titles), "|\n|" + " --- |" * len(titles))
        # The workers' CUDA contexts stay open, which holds the clocks up for both sides.
        for case in cases:
            baseline = workers[case].submit(pytorch_side.measure).result()
            records = [time_graphc(graphc, folders[case], *flags) for flags in ways]
            ratio = records[-1]["median_ms"] / baseline["best"]
            rows.append(
                dict(network=case[0], batch=case[1], pytorch=baseline, graphc=records, ratio=ratio)
            )
            print_row(rows[-1])
            if options.json:
                options.json.write_text(json.dumps(rows))

    half = len(rows) // 2
    one, many = (
        statistics.geometric_mean(r["ratio"] for r in part) for part in (rows[:half], rows[half:])
    )
    print(f"\nOn {rows[0]['graphc'][0]['device']}, the geometric mean of the ratios", end=" ")
    print(f"is {one:.2f} at batch 1 and {many:.2f} batched.")


if __name__ == "__main__":
    main()
