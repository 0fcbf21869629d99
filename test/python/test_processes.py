"""What needs an interpreter of its own: imports, forks, signals and exits."""

import importlib.util

import numpy as np
import pytest
from harness import onnx_model, save_model

SQUARE = onnx_model("(float[n] x) => (float[n] y) { y = Mul(x, x) }")


def test_importing_needs_only_numpy_and_opens_no_device(python, tmp_path):
    code = """
        import sys, numpy
        before = set(sys.modules)
        import graphc
        graphc.InferenceSession(sys.argv[1]).get_inputs()
        new = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(new - sys.stdlib_module_names - {"numpy"}, "vulkan" in open("/proc/self/maps").read())
    """
    assert python(code, save_model(SQUARE, tmp_path)) == "{'graphc'} False\n"


def test_without_a_driver(python, tmp_path):
    code = """
        import graphc
        try:
            graphc.tensor([1])
        except graphc.Error as error:
            print(error)
    """
    absent = str(tmp_path / "absent.json")
    assert "Vulkan" in python(code, VK_ICD_FILENAMES=absent, VK_DRIVER_FILES=absent)


@pytest.mark.parametrize("order", ["torch onnxruntime graphc", "graphc onnxruntime torch"])
def test_beside_torch_and_onnxruntime(python, order, tmp_path):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    code = """
        import importlib, sys
        def square(name):
            module, x = importlib.import_module(name), sys.modules["numpy"].float32([2, 3])
            if name == "torch":
                return module.from_numpy(x).square().tolist()
            return module.InferenceSession(sys.argv[1]).run(None, {"x": x})[0].tolist()
        print([square(name) for name in sys.argv[2:] * 2])
    """
    assert python(code, save_model(SQUARE, tmp_path), *order.split()) == f"{[[4.0, 9.0]] * 6}\n"


def test_process_pools(python, tmp_path):
    code = """
        import multiprocessing, sys, graphc, numpy as np
        session, feeds = graphc.InferenceSession(sys.argv[1]), {"x": np.float32([3])}
        def in_pool(method):
            with multiprocessing.get_context(method).Pool(1) as pool:
                try:
                    print(pool.apply_async(session.run, (None, feeds)).get(300)[0])
                except graphc.Error as error:
                    print(repr(error))
        in_pool("fork")
        session.run(None, feeds)
        in_pool("fork")
        in_pool("spawn")
    """
    before, after, spawned = python(code, save_model(SQUARE, tmp_path)).splitlines()
    assert before == spawned == "[9.]"
    assert "fork" in after and "spawn" in after


@pytest.mark.parametrize("tune", [False, True])
def test_ctrl_c_stops_a_compile(python, tune, tmp_path):
    # The thread that interrupts runs only because `run` has released the GIL.
    code = """
        import os, signal, sys, threading, time, graphc, numpy as np
        session = graphc.InferenceSession(sys.argv[1], tune=sys.argv[3] == "True")
        graphc.Device().name
        def interrupt():
            time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Thread(target=interrupt).start()
            session.run(None, {"x0": np.ones((5, 8), np.float32)})
        except KeyboardInterrupt:
            print("compiles:", graphc.stats().compiles)
        print(graphc.InferenceSession(sys.argv[2]).run(None, {"x": np.float32([3])})[0])
    """
    layers = range(200)
    nodes = " ".join(f"y{i} = MatMul(x{i}, w{i})  x{i + 1} = Tanh(y{i})" for i in layers)
    weights = {f"w{i}": np.ones((8 + i, 9 + i), np.float32) for i in layers}
    model = onnx_model(f"(float[5, 8] x0) => (float[5, 208] x200) {{ {nodes} }}", weights=weights)
    (tmp_path / "small").mkdir()
    paths = save_model(model, tmp_path), save_model(SQUARE, tmp_path / "small")
    assert python(code, *paths, tune, GRAPHC_CACHE_DIR=str(tmp_path)) == "compiles: 0\n[9.]\n"


def test_exit_while_daemon_threads_run(python, tmp_path):
    code = """
        import sys, threading, graphc, numpy as np
        session, ran = graphc.InferenceSession(sys.argv[1]), threading.Barrier(3)
        def work():
            session.run(None, {"x": np.float32([3])})
            ran.wait()
            while True:
                session.run(None, {"x": np.float32([3])})
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        pending = graphc.read_async(graphc.tensor([1.0]))
        ran.wait()
        print("leaving")
    """
    assert python(code, save_model(SQUARE, tmp_path)) == "leaving\n"


def test_exit_while_daemon_threads_are_called_back(python):
    code = """
        import threading, graphc
        inside = threading.Barrier(3)
        def spin(*given, **named):
            inside.wait()
            while True:
                pass
        class Data:
            __array__ = spin
        x = graphc.ones(2)
        for work in (lambda: graphc.jit(spin)(x), lambda: x + Data()):
            threading.Thread(target=work, daemon=True).start()
        inside.wait()
        print("leaving")
    """
    assert python(code) == "leaving\n"
