"""PyTorch's side of one row. Each row has a process, so that all compile at once."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from graphc_side import check
from networks import NETWORKS

Call = Callable[[], torch.Tensor]
prepared: dict[str, Call] = {}


def capture(call: Call) -> Call:
    """`call` as a CUDA graph, which overwrites one output."""
    with torch.cuda.stream(torch.cuda.Stream()):
        call()
        call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = call()

    def replay() -> torch.Tensor:
        graph.replay()
        return output

    return replay


def prepare(name: str, batch: int, folder: Path) -> None:
    """Writes model.onnx, x.npy and PyTorch's f32 answer y.npy, and compiles the f16 network."""
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    model, x = NETWORKS[name].build(), NETWORKS[name].make_input(batch)
    np.save(folder / "x.npy", x.numpy())
    model, x = model.cuda(), x.cuda()
    np.save(folder / "y.npy", model(x).cpu().numpy())
    torch.onnx.export(
        model, (x,), folder / "model.onnx", input_names=["x"], output_names=["y"], dynamo=False
    )

    model = model.half().to(memory_format=torch.channels_last)
    if x.is_floating_point():
        x = x.half().to(memory_format=torch.channels_last)
    compiled = torch.compile(model)
    with torch._inductor.config.patch(freezing=True, compile_threads=1):
        compiled(x)
    prepared.update(eager=lambda: model(x), best=capture(lambda: compiled(x)))
    for way, call in prepared.items():
        check(f"{folder.name} in PyTorch, {way}", call().cpu().numpy(), np.load(folder / "y.npy"))


def measure() -> dict[str, float]:
    """The median milliseconds of each prepared call, with one wait a call."""

    def once(call: Call) -> float:
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start)

    warm_up, timed = 20, 60
    return {
        way: statistics.median([once(call) for _ in range(warm_up + timed)][warm_up:])
        for way, call in prepared.items()
    }
