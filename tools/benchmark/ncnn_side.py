"""ncnn on Vulkan, with its default f16 settings. Needs its makers' packages, ncnn and pnnx."""

import contextlib
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from graphc_side import Record, check
from networks import NETWORKS


def convert(name: str, folder: Path) -> None:
    import pnnx

    with contextlib.chdir(folder):
        pnnx.export(NETWORKS[name].build(), "model.pt", torch.from_numpy(np.load("x.npy")))


def measure(folder: Path) -> Record:
    """Times one image from host memory to host memory."""
    import ncnn

    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.load_param(str(folder / "model.ncnn.param"))
    net.load_model(str(folder / "model.ncnn.bin"))
    pixels = np.load(folder / "x.npy")[0]
    image = ncnn.Mat(pixels).clone()

    def call() -> tuple[float, Any]:
        start = time.perf_counter()
        with net.create_extractor() as extractor:
            extractor.input("in0", image)
            result = np.array(extractor.extract("out0")[1])
        return 1000 * (time.perf_counter() - start), result

    warm_up, timed = 50, 100
    times, results = zip(*(call() for _ in range(warm_up + timed)), strict=True)
    return dict(
        median_ms=statistics.median(times[warm_up:]),
        error=check("ncnn", results[-1], np.load(folder / "y.npy")),
        device=ncnn.get_gpu_info(ncnn.get_default_gpu_index()).device_name(),
    )
