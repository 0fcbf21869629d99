"""Barriers order copies, kernels and the host's reads, in every way that graphc submits work."""

from collections import defaultdict

import numpy as np
import pytest
from harness import BUILD, GRAPHC, graphc, onnx_model, save_model
from hazards import BARRIER, COPY, HOST, KERNEL, READS, WRITES, find_hazards, read_log

DRIVER = BUILD / "test/bin/fault-driver"
BENCH = "bench --duration 0 --warm-up 0"


@pytest.fixture
def record(launch, tmp_path):
    """The commands of a scenario of the driver, or of a line of the command."""
    graph = "(float[3] x) => (float[3] y, int64[1,n] at) { y = Mul(x, w) at = NonZero(y) }"
    source = save_model(onnx_model(graph, weights={"w": np.float32([2, 3, 4])}), tmp_path)
    module, log = tmp_path / "model.gcm", tmp_path / "commands"
    graphc("compile", source, "--target", "portable", "-o", module)

    def run(device, what, validates=True):
        variables = {"GRAPHC_TEST_COMMANDS": str(log), "GRAPHC_VULKAN_VALIDATION": f"{validates:d}"}
        command = [DRIVER, what, module, "none"]
        if what.startswith("bench"):
            command = [GRAPHC, *what.split(), module, "--device", device.selector]
            variables["LD_LIBRARY_PATH"] = str(BUILD / "test/faults/lib")
        done = launch(device, *command, **variables)
        assert done.returncode == 0, done.stderr
        return read_log(log)

    return run


def barriers_by_kind(log):
    """The lines of the barriers that have the same masks and the same neighbours."""
    kinds = defaultdict(list)
    for line, (name, _, *masks) in enumerate(log):
        if name == BARRIER:
            before, after = (
                other[0] if other[0].startswith("vkCmd") else None
                for other in (log[line - 1], log[line + 1])
            )
            kinds[before, *masks, after].append(line)
    return kinds


def without(log, lines):
    return [call for line, call in enumerate(log) if line not in lines]


def test_all_work_is_ordered_and_every_barrier_is_missed(record, portable, native):
    scenarios = ["reads", "futures", "uploads", "training", "model", "embedded", BENCH]
    logs = [record(portable, scenario) for scenario in scenarios]
    # Validation adds fills with barriers of their own, and matrices add a probe.
    logs += [record(portable, scenario, validates=False) for scenario in ("embedded", BENCH)]
    logs += [record(native, "reads")]
    missed = defaultdict(bool)
    for log in logs:
        assert not find_hazards(log)
        for kind, lines in barriers_by_kind(log).items():
            missed[kind] = missed[kind] or bool(find_hazards(without(log, set(lines))))
    # Those between dispatches are the schedule's, and a run may start with one to spare.
    spare = {("vkCmdDispatch", "vkCmdDispatch"), (None, BARRIER), (BARRIER, "vkCmdDispatch")}
    needed = [kind for kind in missed if (kind[0], kind[-1]) not in spare]
    assert len(needed) >= 8 and [kind for kind in needed if not missed[kind]] == []


@pytest.mark.parametrize(
    "field, bit, hazard",
    [
        (2, KERNEL, "copy read after kernel write"),
        (3, WRITES[COPY], "kernel read after copy write"),
        (4, KERNEL, "kernel write after copy read"),
        (5, READS[KERNEL], "kernel read after kernel write"),
        (4, HOST, "host read after copy write"),
    ],
    ids=["source-stage", "source-access", "stage", "access", "host"],
)
def test_a_barrier_that_lacks_a_stage_or_an_access_is_noticed(record, portable, field, bit, hazard):
    log = [list(call) for call in record(portable, "uploads")]
    for call in log:
        if call[0] == BARRIER:
            call[field] &= ~bit
    assert hazard in find_hazards(log)
