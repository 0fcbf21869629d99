"""Python has every name of the C++ API, with a docstring and a current stub."""

import inspect
import re
import subprocess
import sys

import graphc
from harness import BUILD, ROOT

# What Python spells in its own way.
SPELLED = {
    "Array": "numpy.ndarray",
    "DeviceScope": "with device",
    "InterruptScope": "Ctrl-C",
    "Interrupted": "KeyboardInterrupt",
    "Traces": "jit",
    "differentiate": "value_and_grad",
    "slice": "x[a:b]",
    "toString": "repr",
    "loadNpy": "numpy.load",
    "saveNpy": "numpy.save",
}
SPELLED_METHODS = {
    "Tensor": {"isDefined"},
    "Model": {"load", "fromBytes"},
    "Optimizer": {"rule", "options"},
}


def snake_case(name):
    return name if name[0].isupper() else re.sub("[A-Z]", lambda m: "_" + m[0].lower(), name)


def headers():
    for path in sorted((ROOT / "include/graphc").glob("*.hpp")):
        text = re.sub(r"//.*|#define.*", "", path.read_text())
        yield re.sub(r"^namespace detail \{.*?^\}  ?$", "", text, flags=re.MULTILINE | re.DOTALL)


def test_every_exported_name_is_bound():
    missing, count = set(), 0
    for text in headers():
        scopes = [
            graphc,
            *(getattr(graphc, n) for n in ("random", "schedules") if f"{n} {{" in text),
        ]
        for name in re.findall(r"GRAPHC_EXPORT[^;({]*?(\w+)(?:\(| \{| :)", text):
            count += 1
            if not any(hasattr(scope, snake_case(name)) for scope in scopes):
                missing.add(name)
        for name, body in re.findall(r"class GRAPHC_EXPORT (\w+) \{(.*?)private:", text, re.DOTALL):
            methods = set(re.findall(r"^  \w[^=(\n]*[ &]([a-z]\w*)\(", body, re.MULTILINE))
            for method in methods - {"operator"} - SPELLED_METHODS.get(name, set()):
                if name not in SPELLED and not hasattr(getattr(graphc, name), snake_case(method)):
                    missing.add(f"{name}.{method}")
    assert count > 150
    assert missing == SPELLED.keys()


def test_public_names_have_docstrings():
    def is_documented(value):
        # nanobind's docstrings begin with the signature.
        lines = (value.__doc__ or "").strip().splitlines()
        return len(lines) > type(value).__name__.startswith("nb_") * (not inspect.isclass(value))

    for module in (graphc, graphc.random, graphc.schedules):
        public = {name: value for name, value in vars(module).items() if name[0] != "_"}
        assert [name for name, value in public.items() if not is_documented(value)] == []


def test_the_stubs_are_current(tmp_path):
    script = ROOT / "lib/python/write_stubs.py"
    subprocess.run([sys.executable, script, BUILD / "python", tmp_path], check=True)

    def contents(folder):
        return {path.name: path.read_text() for path in folder.glob("*.pyi")}

    kept = contents(ROOT / "python/graphc/_core")
    assert kept and kept == contents(tmp_path), "run `ninja -C build python-stubs`"
