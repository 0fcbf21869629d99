#!/usr/bin/env python3
"""Times a mixed-precision training step in graphc and in PyTorch, and prints a Markdown table.

Needs torch and safetensors. docs/training.md has the method.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from trained_networks import FULL, TINY, Settings, build

F16_TOLERANCE = 1e-2
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Record = dict[str, Any]


def time_pytorch(settings: Settings, model: nn.Module, inputs: Tensor, labels: Tensor) -> Record:
    torch.backends.cudnn.benchmark = True
    model, inputs, labels = model.to(DEVICE), inputs.to(DEVICE), labels.to(DEVICE)
    is_resnet = settings["network"] == "resnet50"
    shared = dict(lr=settings["rate"], weight_decay=settings["weight_decay"])
    shared["fused"] = DEVICE == "cuda"
    if is_resnet:
        model = model.to(memory_format=torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
        optimizer = torch.optim.SGD(model.parameters(), momentum=0.9, **shared)
    else:
        optimizer = torch.optim.AdamW(model.parameters(), **shared)
    scaler = torch.amp.GradScaler(DEVICE, settings["loss_scale"])

    def step() -> Tensor:
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.float16):
            loss = F.cross_entropy(model(inputs).flatten(0, -2), labels.flatten())
        scaler.scale(loss).backward()
        if not is_resnet:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1)
        scaler.step(optimizer)
        scaler.update()
        return loss.detach()

    def one_round() -> float:
        start = time.perf_counter()
        [step() for _ in range(settings["steps"])][-1].item()
        return float(1000 * (time.perf_counter() - start) / settings["steps"])

    losses = [step().item() for _ in range(settings["checked_steps"])]
    return dict(losses=losses, times=[one_round() for _ in range(settings["rounds"])])


def time_graphc(programs: Path, path: Path, profile: Path | None) -> Record:
    """The record of a run from empty caches."""
    variables = os.environ | {"GRAPHC_CACHE_DIR": f"{path}.cache", "__GL_SHADER_DISK_CACHE": "0"}
    bench = programs / "graphc-train-bench"
    record: Record = json.loads(subprocess.check_output([bench, path], env=variables))
    for key in ("losses", "times"):
        record[key] = [float(value) for value in record[key]]
    if profile:
        graph = profile / f"{path.stem}.mlir"
        subprocess.check_call([bench, path, graph], env=variables)
        with graph.with_suffix(".json").open("w") as out:
            flags = ["--json", "--profile", "--warm-up", "0.2", "--duration", "0.2"]
            subprocess.call(
                [programs / "graphc", "bench", graph, *flags], stdout=out, env=variables
            )
    return record


def problems_of(ours: Record, theirs: Record) -> list[str]:
    problems = []
    pairs = zip(ours["losses"], theirs["losses"], strict=True)
    if not all(abs(got - want) <= F16_TOLERANCE * want for got, want in pairs):
        problems.append("the losses differ")
    if not theirs["losses"][-1] < (1 - 2 * F16_TOLERANCE) * theirs["losses"][0]:
        problems.append("the loss falls too little to check the gradients")
    if ours["submits"] != 1:
        problems.append(f"a step takes {ours['submits']} submits")
    if ("NVIDIA" in ours["device"]) != (DEVICE == "cuda"):
        problems.append(f"graphc ran on {ours['device']}, which is not PyTorch's device")
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=FULL, default=list(FULL))
    parser.add_argument("--programs", type=Path, default=Path("build/bin"), help="graphc's folder")
    parser.add_argument("--tiny", action="store_true", help="sizes for a software device")
    parser.add_argument("--profile", type=Path, help="a folder for each step's IR and kernel times")
    options = parser.parse_args()
    if options.profile:
        options.profile.mkdir(parents=True, exist_ok=True)

    titles = ["Model", "PyTorch eager", "graphc", "Ratio", "First step", "Dispatches", "Memory"]
    print("|", " | ".join(titles), "|\n|" + " --- |" * len(titles))
    problems = []
    for name in options.only:
        settings = FULL[name] | dict(network=name, loss_scale=1024, checked_steps=6)
        settings |= (
            TINY[name] | dict(rounds=1, steps=2) if options.tiny else dict(rounds=5, steps=10)
        )
        model, inputs, labels = build(settings)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{name}.safetensors")
            tensors = model.state_dict() | dict(inputs=inputs, labels=labels)
            save_file(tensors, path, {key: str(value) for key, value in settings.items()})
            theirs = time_pytorch(settings, model, inputs, labels)
            ours = time_graphc(options.programs, path, options.profile)

        eager, step = (statistics.median(record["times"]) for record in (theirs, ours))
        cells = [name, f"{eager:.2f} ms", f"{step:.2f} ms", f"{step / eager:.2f}"]
        cells += [f"{ours['first_ms'] / 1000:.1f} s", str(ours["dispatches"])]
        print("|", " | ".join(cells), f"| {ours['peak_bytes'] / 2**30:.1f} GiB |", flush=True)
        for side, record in (("PyTorch", theirs), ("graphc", ours)):
            print(f"{name} in {side}:", *(f"{x:.4f}" for x in record["losses"]), file=sys.stderr)
        problems += [f"{name}: {problem}" for problem in problems_of(ours, theirs)]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
