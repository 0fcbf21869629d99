"""Looking into programs: their IR, their picture and their time."""

from __future__ import annotations

import html
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from graphc import _core
from graphc._errors import Error
from graphc._nests import tensors_of
from graphc._types import Nest

__all__ = ["Picture", "Timing", "benchmark", "explain", "picture"]

# Graphviz takes minutes over more.
_MOST_DRAWN_NODES = 1000


def explain(
    nest: Nest, stage: Literal["graph", "optimized", "kernel", "schedule", "dot"] = "graph"
) -> str:
    """The MLIR text, at some stage, of the programs that reading `nest` now would run."""
    return _core._explain(tensors_of(nest, "explain")[0], stage)


class Picture:
    """Kernels, with the operations that each has fused. A notebook draws it."""

    def __init__(self, dot: str) -> None:
        self.dot = dot
        """Graphviz text, with a graph for each program."""

    def _repr_html_(self) -> str:
        graphs = re.findall(r"^digraph .*?^}$", self.dot, re.MULTILINE | re.DOTALL)
        parts = [_drawn(graph) or _listed(graph) for graph in graphs]
        if re.search(r"^// .* is compiled already\.$", self.dot, re.MULTILINE):
            parts.append("A compiled module has no picture. Its ONNX file has one.")
        return "\n".join(parts) or "No kernels."


def _drawn(graph: str) -> str | None:
    program = shutil.which("dot")
    if not program or graph.count("label=<<") > _MOST_DRAWN_NODES:
        return None
    done = subprocess.run([program, "-Tsvg"], input=graph, capture_output=True, encoding="utf-8")
    start = done.stdout.find("<svg")
    return done.stdout[start:] if done.returncode == 0 and start >= 0 else None


def _listed(graph: str) -> str:
    """Without Graphviz: the same boxes in order, each beside what it reads."""
    edges = re.findall(r"^  (\w+) -> (\w+) \[label=<(.*)>\];$", graph, re.MULTILINE)
    nodes = dict(re.findall(r"^  (\w+) \[.*?label=<(.*)>\];$", graph, re.MULTILINE))
    titles = {name: label for name, label in nodes.items() if not name.startswith("kernel")}
    reads: dict[str, list[str]] = {name: [] for name in nodes}
    for source, target, tensor in edges:
        reads[target].append(f"{tensor} from {titles.get(source, source)}")
    rows = [
        f'<tr><td>{name}</td><td><div style="color: black; background: #d9ead3">{label}</div></td>'
        f'<td style="text-align: left">{"<br>".join(reads[name])}</td></tr>'
        for name, label in nodes.items()
    ]
    return f"<table><tr><th></th><th>Holds</th><th>Reads</th></tr>{''.join(rows)}</table>"


def picture(nest: Nest) -> Picture:
    """The kernels that reading `nest` now would run."""
    return Picture(explain(nest, "dot"))


def notebook_picture(work: Callable[[], Nest]) -> str:
    """For `_repr_html_`, which should show a refusal rather than raise it."""
    try:
        return picture(work())._repr_html_()
    except Error as error:
        return f"<pre>{html.escape(str(error))}</pre>"


@dataclass(frozen=True)
class Timing:
    """What `benchmark` measured."""

    median_ms: float
    min_ms: float
    max_ms: float


def benchmark(work: Callable[[], Nest], runs: int = 20) -> Timing:
    """Times calls of `work`, after one that compiles. Each lasts until its tensors are computed."""
    return Timing(*_core._benchmark(lambda: tensors_of(work(), "benchmark")[0], runs))
