#!/usr/bin/env python3
"""Times graphc beside PyTorch on one NVIDIA GPU, and prints Markdown tables.

Needs torch, torchvision, timm, transformers and onnx. docs/performance.md has the method.
"""

import argparse
import json
import multiprocessing
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import chart
import ncnn_side
import pytorch_side
from graphc_side import Graphc, Record
from networks import NETWORKS

# The network that is also compared with ncnn, stored as a module and compiled without passes.
STUDIED = "resnet50"


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_titles(*titles: str) -> None:
    print()
    print_cells(*titles)
    print_cells(*["---"] * len(titles))


def print_row(row: Record) -> None:
    records = row["graphc"]
    times = [row["pytorch"]["eager"], row["pytorch"]["best"], *(r["median_ms"] for r in records)]
    cells = [f"{number:.2f}" for number in (*times, row["ratio"])]
    print_cells(row["title"], row["batch"], *cells, f"{records[0]['first_result_ms'] / 1e3:.1f} s")


def measure_graphc(options: argparse.Namespace, folder: Path, is_studied: bool) -> Record:
    row: Record = dict(graphc=[], without={})
    for flags in [[], ["--tune"]][: 1 + options.tune]:
        graphc = Graphc(options.graphc, folder)
        row["graphc"].append(graphc.measure("model.onnx", *flags))
    if "NVIDIA" not in row["graphc"][0]["device"]:
        sys.exit(f"graphc ran on {row['graphc'][0]['device']}, which is not PyTorch's device")
    if is_studied:
        row["module"] = graphc.measure_module(*flags)
        for flag in ("--no-fusion", "--no-nhwc"):
            row["without"][flag] = Graphc(options.graphc, folder).measure("model.onnx", flag)
    return row


def print_summary(rows: list[Record]) -> None:
    print(f"\nOn {rows[0]['graphc'][0]['device']}:")
    for batched, words in enumerate(["at batch 1", "batched"]):
        if ratios := [row["ratio"] for row in rows if (row["batch"] > 1) == batched]:
            mean = statistics.geometric_mean(ratios)
            print(f"The geometric mean of the ratios is {mean:.2f} {words}.")
    gains = [r["graphc"][0]["median_ms"] / r["graphc"][-1]["median_ms"] for r in rows]
    print(f"That of untuned time over tuned is {statistics.geometric_mean(gains):.2f}.")

    studied = [row for row in rows if "module" in row]
    if studied:
        print_titles("Batch", "Untuned", "No fusion", "No NHWC", "First result", "From a module")
    for row in studied:
        untuned, last = row["graphc"][0], row["graphc"][-1]
        times = [f"{record['median_ms']:.2f}" for record in (untuned, *row["without"].values())]
        start = f"{row['module']['first_result_once_open_ms']:.0f} ms"
        print_cells(row["batch"], *times, f"{last['first_result_ms'] / 1e3:.1f} s", start)
    for row in rows:
        if "ncnn" in row:
            ours, theirs = row["module"]["median_ms"], row["ncnn"]["median_ms"]
            print(f"\nWith host copies, ncnn on {row['ncnn']['device']} takes {theirs:.2f} ms")
            print(f"and graphc {ours:.2f} ms, which is {theirs / ours:.1f} times as fast.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--batch", choices=["one", "many"], help="only one of a network's rows")
    parser.add_argument("--graphc", type=Path, default=Path("build/bin/graphc"))
    parser.add_argument("--tune", action="store_true", help="also time graphc with --tune")
    parser.add_argument("--ncnn", action="store_true", help="also time ncnn; needs ncnn and pnnx")
    parser.add_argument("--json", type=Path, help="write every record, with its profile, here")
    parser.add_argument("--chart", type=Path, help="draw the ratios here; needs matplotlib")
    options = parser.parse_args()

    cases = [(name, 1) for name in options.only if options.batch != "many"]
    cases += [(name, NETWORKS[name].batch) for name in options.only if options.batch != "one"]
    spawn = multiprocessing.get_context("spawn")
    workers = {case: ProcessPoolExecutor(1, spawn) for case in cases}
    rows: list[Record] = []
    with tempfile.TemporaryDirectory() as scratch:
        folders = {case: Path(scratch, "{}-{}".format(*case)) for case in cases}
        for folder in folders.values():
            folder.mkdir()
        for job in [workers[c].submit(pytorch_side.prepare, *c, folders[c]) for c in cases]:
            job.result()

        ways = ["graphc", "Tuned"][: 1 + options.tune]
        print_titles(
            "Model", "Batch", "PyTorch eager", "PyTorch best", *ways, "Over best", "First result"
        )
        # The workers' CUDA contexts stay open, which holds the clocks up for all sides.
        for (name, batch), worker in workers.items():
            folder = folders[name, batch]
            row: Record = dict(network=name, title=NETWORKS[name].title, batch=batch)
            row["pytorch"] = worker.submit(pytorch_side.measure).result()
            row |= measure_graphc(options, folder, name == STUDIED)
            row["ratio"] = row["graphc"][-1]["median_ms"] / row["pytorch"]["best"]
            rows.append(row)
            print_row(row)
            if options.ncnn and (name, batch) == (STUDIED, 1):
                worker.submit(ncnn_side.convert, name, folder).result()
                row["ncnn"] = worker.submit(ncnn_side.measure, folder).result()
            if options.json:
                options.json.write_text(json.dumps(rows))

    print_summary(rows)
    if options.chart:
        chart.draw(rows, options.chart)


if __name__ == "__main__":
    main()
