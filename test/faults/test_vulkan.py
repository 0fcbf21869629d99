"""Each fallible Vulkan call fails in turn, and the device is lost at each submit and wait.

Without GRAPHC_TEST_FULL, only a sample of the calls does. FaultyVulkan.h describes the plans.
"""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, GRAPHC, ROOT, graphc, onnx_model, save_model

FULL = os.environ.get("GRAPHC_TEST_FULL") == "true"
DRIVER = BUILD / "test/bin/fault-driver"
ONLY_COUNTED = r"vkCmd|vkDestroy|vkFree|vkQueueWaitIdle|vkGetPhysicalDeviceMemoryProperties"
CAN_LOSE = ("vkQueueSubmit", "vkWaitForFences", "vkGetFenceStatus", "vkGetQueryPoolResults")
CAUSES = {"vkCreateDevice": "failed to initialise", "vkMapMemory": "cannot map more memory"}
KINDS = "Buffer CommandPool Device Fence PipelineCache PipelineLayout QueryPool ShaderModule"
DESTROYERS = {f"vkCreate{kind}": f"vkDestroy{kind}" for kind in KINDS.split()} | {
    "vkAllocateMemory": "vkFreeMemory",
    "vkCreateComputePipelines": "vkDestroyPipeline",
}


def counts_in(printed):
    """The calls and the failures of each function."""
    return json.loads(re.search(r"^vulkan: (.*)", printed, re.MULTILINE)[1])


def alive(counts, create, destroy):
    return counts[create][0] - counts[create][1] - counts[destroy][0]


def plans_for(printed, only):
    """The faults of the functions like `only`, for a run that has `printed` this."""
    plans = []
    for name, (calls, _) in counts_in(printed).items():
        if not calls or re.match(ONLY_COUNTED, name) or not re.search(only, name):
            continue
        losses = ["loss"] if name in CAN_LOSE else []
        if FULL:
            kinds = ["once", "lasting", *losses]
            plans += [f"{kind} {name} {index}" for kind in kinds for index in range(calls)]
        else:
            # One failure to allocate is only tried again, and one to wait must be survived.
            kind = "once" if losses else "lasting"
            # The tuner's number of rounds depends on its timings, but is never below 2.
            index = 1 if name == "vkGetQueryPoolResults" else calls // 2
            plans += [f"{kind} {name} {min(index, calls - 1)}" for kind in (kind, *losses)]
    return plans


def check(plan, printed):
    """Returns whether the run met an error, which must name the cause."""
    kind, name, _ = plan.split()
    counts = counts_in(printed)
    leaks = {create: alive(counts, create, destroy) for create, destroy in DESTROYERS.items()}
    assert not any(leaks.values()), f"{plan}: {leaks}"
    assert alive(counts, "vkCreateInstance", "vkDestroyInstance") <= 1, plan
    errors = [line for line in printed.splitlines() if "cannot " in line]
    cause = "the device was lost" if kind == "loss" else CAUSES.get(name, "out of memory")
    assert all(cause in error for error in errors), f"{plan}:\n{printed}"
    return bool(errors)


def struck(plan, printed):
    return counts_in(printed)[plan.split()[1]][1] > 0


@pytest.fixture
def sweep(launch, tmp_path):
    """Runs a scenario of the driver under its faults. The driver checks the numbers."""

    def run(device, scenario, only=""):
        path = tmp_path / "model.gcm"
        if scenario in ("model", "embedded"):
            graph = "(float[3] x) => (float[3] y, int64[1,n] at) { y = Mul(x, w) at = NonZero(y) }"
            source = save_model(onnx_model(graph, weights={"w": np.float32([2, 3, 4])}), tmp_path)
            graphc("compile", source, "--target", "portable", "-o", path)

        def runs(plans):
            done = launch(device, DRIVER, scenario, path, *plans)
            sections = done.stderr.split("plan: ")[1:]
            assert done.returncode == 0, sections[-1] if sections else done.stderr
            return zip(plans, sections, strict=True)

        # Only the first run starts Vulkan and fills the caches.
        _, (_, clean) = runs(["none", "none"])
        results = list(runs(["once vkCreateInstance 0", *plans_for(clean, "" if FULL else only)]))
        for plan, printed in results:
            failed = check(plan, printed)
            assert failed or not (plan.startswith("loss") and struck(plan, printed)), plan
        # How many calls there are depends on the device's pace, so a late fault may not come.
        assert all(struck(*result) for result in results if result[0].endswith(" 0"))

    return run


@pytest.mark.parametrize("scenario", ["reads", "futures", "training", "model", "embedded"])
def test_a_program_survives(scenario, portable, sweep):
    sweep(portable, scenario, "" if scenario == "reads" else "Submit|Fence[sS]|AllocateMemory")


def test_the_probe_of_the_matrix_units_survives(native, sweep):
    sweep(native, "reads", "Matrix|Wait")


def test_tuning_survives(portable, sweep):
    sweep(portable, "tuning", "Pipelines|QueryPoolResults")


def test_a_run_of_several_submits_is_never_half_repeated(portable, launch):
    def run(*plans, **variables):
        done = launch(portable, DRIVER, "futures", "-", *plans, **variables)
        assert done.returncode == 0, done.stderr
        return done.stderr

    split = {"GRAPHC_VULKAN_RESTRICT": "submit_microseconds=1"}
    submits = counts_in(run("none", **split))["vkQueueSubmit"][0]
    assert submits > counts_in(run("none"))["vkQueueSubmit"][0]
    plans = [f"{kind} vkQueueSubmit {i}" for kind in ("once", "lasting") for i in range(submits)]
    for plan, printed in zip(plans, run(*plans, **split).split("plan: ")[1:], strict=True):
        check(plan, printed)
        assert struck(plan, printed) and not (plan.startswith("once") and "lost" in printed)


def test_a_lost_default_device_is_replaced(portable, launch):
    done = launch(portable, DRIVER, "default", "", "loss vkWaitForFences 0")
    assert done.returncode == 0, done.stderr
    assert alive(counts_in(done.stderr), "vkCreateDevice", "vkDestroyDevice") == 1


@pytest.mark.parametrize(
    "line, only",
    [
        ("run", "" if FULL else "Enumerate|Instance|Messenger|Submit"),
        ("run --tune", "QueryPoolResults"),
        ("bench --profile --duration 0 --warm-up 0", "QueryPool"),
    ],
    ids=["run", "tune", "bench"],
)
def test_the_command_fails_or_is_right(line, only, model, portable, launch, tmp_path):
    output = tmp_path / "y.npz"
    files = ["-i", tmp_path / "x.npy", "-o", output] if line.startswith("run") else []
    command = [GRAPHC, *line.split(), model, *files, *portable.flags([])]

    def run(plan):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        output.unlink(missing_ok=True)
        loader = str(BUILD / "test/faults/lib")
        return launch(portable, *command, GRAPHC_TEST_FAULT=plan, LD_LIBRARY_PATH=loader)

    plans = plans_for(run("none").stderr, only)
    failures = 0
    for plan in plans:
        done = run(plan)
        assert done.returncode == check(plan, done.stderr), f"{plan}:\n{done.stderr}"
        failures += done.returncode
        if files and done.returncode == 0:
            assert np.load(output)["y"].tolist() == [14]
        else:
            assert not output.exists()
    assert failures >= 2


def test_every_fallible_call_of_the_runtime_is_wrapped():
    header = Path("/usr/include/vulkan/vulkan_core.h").read_text()
    fallible = set(re.findall(r"VkResult \(VKAPI_PTR \*PFN_(\w+)\)", header))
    source = "".join(path.read_text() for path in (ROOT / "runtime").rglob("*.cpp"))
    wrapped = re.findall(
        r"(?:WRAP|COUNT)\((\w+)", (ROOT / "test/faults/FaultyVulkan.cpp").read_text()
    )
    # That one is only looked for.
    assert fallible & set(re.findall(r"vk\w+", source)) - set(wrapped) == {
        "vkEnumerateInstanceVersion"
    }
