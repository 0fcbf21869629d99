"""The splat example as a program: its result, its files and its window."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD

skimage = pytest.importorskip("skimage")
PHOTO = Path(skimage.__file__).parent / "data/chelsea.png"


def splats(device, *arguments, **environment):
    variables = {"GRAPHC_VULKAN_VALIDATION": "1", "GRAPHC_CACHE_DIR": str(BUILD / "test/cache")}
    variables |= os.environ | device.environment
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"):
        variables.pop(name, None)
    command = [BUILD / "bin/splats", "--device", device.selector, *map(str, arguments)]
    return subprocess.run(
        command, env=variables | environment, capture_output=True, text=True, timeout=600
    )


def test_it_reaches_25_db_and_writes_frames_without_a_display(portable, tmp_path):
    sizes = ["--size", 120, "--first", 264, "--last", 512, "--steps", 60]
    done = splats(portable, PHOTO, *sizes, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(r"its own device: \d+ frames, median .* 99th percentile .* worst", done.stdout)
    assert (tmp_path / "frame-0000.png").exists()

    # The middle of the viewer's picture, against the photograph as another library shrinks it.
    shown = skimage.io.imread(tmp_path / "final.png")[:, 120:240] / 255
    wanted = skimage.transform.resize(skimage.io.imread(PHOTO), (80, 120))
    assert -10 * np.log10(np.mean((shown - wanted) ** 2)) >= 25
    assert float(re.search(r"step 60, 512 splats, (\S+) dB", done.stdout)[1]) >= 25


def test_it_opens_a_window_and_can_share_the_device(portable, tmp_path):
    if b"libSDL2" not in (BUILD / "bin/splats").read_bytes():
        pytest.skip("the example was built without SDL2")
    sizes = ["--size", 120, "--first", 264, "--last", 264, "--steps", 3]
    flags = [*sizes, "--out", tmp_path, "--share-device"]
    done = splats(portable, PHOTO, *flags, SDL_VIDEODRIVER="dummy")
    assert done.returncode == 0, done.stderr
    assert "showing a window (dummy)" in done.stdout and "the trainer's device" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["final.png"]


def test_it_refuses_bad_arguments(portable, tmp_path):
    done = splats(portable, tmp_path / "none.png")
    assert done.returncode == 1 and "none.png" in done.stderr
    for flags in (["--steps", 0], ["--size", "9x"], ["--unknown"], [PHOTO]):
        done = splats(portable, PHOTO, *flags)
        assert done.returncode == 2 and "usage:" in done.stderr
