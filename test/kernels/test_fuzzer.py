"""Random programs by `graphc-fuzz`, and the proof that its checks can fail."""

import os
import re
import subprocess

import harness
import numpy as np
import pytest

FULL = os.environ.get("GRAPHC_TEST_FULL") == "true"
SIMULATOR = harness.Device("simulator", "simulator")


def fuzz(*flags, device=SIMULATOR):
    done = subprocess.run(
        [harness.BUILD / "bin" / "graphc-fuzz", "--device", device.selector, *map(str, flags)],
        env=os.environ | device.environment | {"GRAPHC_VULKAN_VALIDATION": "1"},
        capture_output=True,
        text=True,
    )
    harness.assert_clean(done.stdout + done.stderr)
    return done


def check_programs(device, first, count, folder):
    count *= 20 if FULL else 1
    done = fuzz("--seed", first, "--count", count, "--output", folder, device=device)
    assert done.returncode == 0, done.stdout + done.stderr
    programs, limited = map(int, re.search(r"programs: (\d+) .*, (\d+) of", done.stdout).groups())
    outputs, sharp = map(int, re.search(r"outputs: (\d+), (\d+) of", done.stdout).groups())
    assert programs == count and limited <= count // 6
    assert outputs >= 3 * count and sharp >= 0.7 * outputs
    return done.stdout


def test_on_a_device(device, tmp_path):
    check_programs(device, {"portable": 1000, "native": 2000}.get(device.name, 3000), 12, tmp_path)


def test_on_the_simulator(tmp_path):
    summary = check_programs(SIMULATOR, 80, 120, tmp_path)
    assert int(re.search(r"gradients: (\d+)", summary)[1]) >= 5


def test_larger_tensors(portable, tmp_path):
    def count_compared(*flags):
        done = fuzz("--seed", 60, "--count", 3, "--output", tmp_path, *flags, device=portable)
        assert done.returncode == 0, done.stdout + done.stderr
        return sum(map(int, re.search(r"(\d+) exact, (\d+) close", done.stdout).groups()))

    assert count_compared("--elements", 300_000) > max(1_000_000, 5 * count_compared())


def test_every_op_is_generated():
    counts = dict(line.split() for line in fuzz("--ops", "--count", 600).stdout.splitlines())
    missing = {name for name, count in counts.items() if count == "0"}
    # Only passes make these.
    assert missing == {"graph.fusion", "graph.yield", "graph.stage"}


@pytest.mark.parametrize(
    "fault", ["fusion", "layout", "arena", "edge", "barrier", "overrun", "crash"]
)
def test_a_planted_fault_is_found_and_shrunk(portable, tmp_path, fault):
    finding = fault if fault in ("overrun", "crash") else "mismatch"
    flags = ["--seed", 1, "--plant", fault, "--failures", 1, "--output", tmp_path]
    done = fuzz(*flags, "--target", "portable", device=portable)
    found = re.search(rf"seed (\d+): {finding} ", done.stdout)
    assert done.returncode == 1 and found, done.stdout + done.stderr
    program = tmp_path / f"{found[1]}.mlir"
    assert program.read_text().count("= graph.") <= 10
    # The files are for `graphc run`, which has no such fault.
    harness.run(program, dict(np.load(program.with_suffix(".npz"))), device=portable)


def test_the_simulator_sees_a_race(tmp_path):
    done = fuzz("--plant", "race", "--failures", 1, "--output", tmp_path)
    assert done.returncode == 1 and "has a race" in done.stdout, done.stdout + done.stderr
