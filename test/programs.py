"""Writes `graph` programs as text, with seeded inputs, and checks them against the reference.

Starting the command is costly, so a test puts many cases into one program.
"""

import math
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np

NUMPY_TYPES = {
    "f16": np.float16, "f32": np.float32, "f64": np.float64, "i1": np.bool_, "i8": np.int8,
    "i16": np.int16, "i32": np.int32, "i64": np.int64, "ui8": np.uint8, "ui32": np.uint32,
    "ui16": np.uint16, "ui64": np.uint64,
}  # fmt: skip


@dataclass(frozen=True)
class Extent:
    """A symbolic extent. The text is Python too, once ranges are dropped."""

    text: str
    python: str

    def combine(self, form, other):
        other = other if isinstance(other, Extent) else Extent(f"({other})", f"({other})")
        python = form.replace("/", "//").format(self.python, other.python)
        return Extent(form.format(self.text, other.text), python)

    def __add__(self, other):
        return self if other == 0 else self.combine("({} + {})", other)

    def __sub__(self, other):
        return self.combine("({} - {})", other)

    def __mul__(self, other):
        return self if other == 1 else self.combine("({} * {})", other)

    def __floordiv__(self, other):
        return self if other == 1 else self.combine("({} / {})", other)

    __radd__ = __add__
    __rmul__ = __mul__


def symbol(name, low, high):
    return Extent(f"{name}[{low}..{high}]", name)


def listed(values):
    return "[" + ", ".join(f'"{v.text}"' if isinstance(v, Extent) else str(v) for v in values) + "]"


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple
    dtype: str

    @property
    def type(self):
        symbolic = [n for n in self.shape if isinstance(n, Extent)]
        axes = "".join("?x" if isinstance(n, Extent) else f"{n}x" for n in self.shape)
        encoding = f", #graph.dims<{listed(symbolic)[1:-1]}>" if symbolic else ""
        return f"tensor<{axes}{self.dtype}{encoding}>"


def names(tensors):
    return ", ".join(t.name for t in tensors)


def types(tensors):
    return ", ".join(t.type for t in tensors)


class Program:
    def __init__(self):
        self.inputs, self.makers, self.lines, self.outputs = [], [], [], []
        self.count = 0
        self.captured = None

    def fresh(self, shape, dtype):
        self.count += 1
        return Tensor(f"%v{self.count}", tuple(shape), dtype)

    def input(self, shape, dtype="f32", make=None):
        """`make(rng, shape)` gives the values; by default they are small and random."""
        tensor = self.fresh(shape, dtype)
        self.inputs.append(tensor)
        self.makers.append(make)
        if self.captured is None:
            return tensor
        self.captured.append((tensor, self.fresh(shape, dtype)))
        return self.captured[-1][1]

    def output(self, *tensors):
        self.outputs += tensors

    @contextmanager
    def fusion(self, emitter, **config):
        """Makes one fusion, with a forced config, of what is declared inside."""
        outer, self.lines, self.captured = (self.lines, self.outputs), [], []
        self.outputs = []
        yield
        body, yielded, (self.lines, self.outputs) = self.lines, self.outputs, outer
        inputs, arguments = zip(*self.captured, strict=True)
        self.captured = None
        results = [self.fresh(t.shape, t.dtype) for t in yielded]
        settings = ", ".join(f"{key} = {value}" for key, value in config.items())
        self.lines += [
            f'{names(results)} = graph.fusion "{emitter}" ({names(inputs)})'
            f" attributes {{config = {{{settings}}}}} : ({types(inputs)}) -> ({types(results)}) {{",
            f"^body({', '.join(f'{t.name}: {t.type}' for t in arguments)}):",
            *body,
            f"graph.yield {names(yielded)} : {types(yielded)}",
            "}",
        ]
        self.output(*results)

    def op(self, text, typed, shape, dtype=None):
        result = self.fresh(shape, dtype or typed[0].dtype)
        self.lines.append(f"{result.name} = graph.{text} : {types(typed)}")
        return result

    def using(self, algorithm, result):
        """Forces the algorithm of the contraction that was just declared."""
        head, tail = self.lines[-1].rsplit(" : tensor", 1)
        head = f"{head[:-1]}, " if head.endswith("}") else f"{head} {{"
        self.lines[-1] = f'{head}algorithm = "{algorithm}"}} : tensor{tail}'
        return result

    def scalar(self, value, dtype):
        result = self.fresh((), dtype)
        text = f"{float(value):e}" if "f" in dtype else int(value)
        self.lines.append(f"{result.name} = graph.constant dense<{text}> : {result.type}")
        return result

    def unary(self, kind, x):
        return self.op(f"unary {kind} {x.name}", [x], x.shape)

    def binary(self, kind, x, y):
        """`y` may be a number, or a tensor that broadcasts to `x`."""
        y = self.broadcast(y if isinstance(y, Tensor) else self.scalar(y, x.dtype), x.shape)
        return self.op(f"binary {kind} {x.name}, {y.name}", [x], x.shape)

    def compare(self, kind, x, y):
        return self.op(f"compare {kind} {x.name}, {y.name}", [x], x.shape, "i1")

    def select(self, condition, x, y):
        return self.op(f"select {names([condition, x, y])}", [condition, x], x.shape, x.dtype)

    def cast(self, x, dtype):
        return self.op(f"cast {x.name} to {dtype}", [x], x.shape, dtype)

    def bitcast(self, x, dtype):
        return self.op(f"bitcast {x.name} to {dtype}", [x], x.shape, dtype)

    def reshape(self, x, shape):
        return self.op(f"reshape {x.name} {listed(shape)}", [x], shape)

    def transpose(self, x, order):
        return self.op(f"transpose {x.name} {listed(order)}", [x], [x.shape[i] for i in order])

    def broadcast(self, x, shape):
        if len(x.shape) < len(shape):
            x = self.reshape(x, (1,) * (len(shape) - len(x.shape)) + x.shape)
        if x.shape == tuple(shape):
            return x
        return self.op(f"broadcast {x.name} {listed(shape)}", [x], shape)

    def slice(self, x, starts, sizes, steps):
        text = f"slice {x.name} starts {listed(starts)} sizes {listed(sizes)} steps {listed(steps)}"
        return self.op(text, [x], sizes)

    def pad(self, mode, x, low, high, value=0):
        fill = self.scalar(value, x.dtype)
        text = f"pad {mode} {x.name}, {fill.name} low {listed(low)} high {listed(high)}"
        return self.op(text, [x, fill], map(sum, zip(x.shape, low, high, strict=True)))

    def concat(self, pieces, axis):
        shape = list(pieces[0].shape)
        shape[axis] = sum(piece.shape[axis] for piece in pieces)
        return self.op(f"concat {names(pieces)} axis {axis}", pieces, shape)

    def gather(self, x, indices, axis):
        shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
        return self.op(f"gather {names([x, indices])} axis {axis}", [x, indices], shape)

    def scatter(self, kind, x, indices, updates, axis):
        operands = [x, indices, updates]
        return self.op(f"scatter {kind} {names(operands)} axis {axis}", operands, x.shape)

    def sort(self, x, axis, descending=False):
        return self.op(
            f"sort {x.name} axis {axis}" + " {descending}" * descending, [x], x.shape, "i32"
        )

    def scan(self, kind, x, axis, *segments):
        operands = [x, *segments]
        return self.op(f"scan {kind} {names(operands)} axis {axis}", operands, x.shape)

    def reduce(self, kind, x, axes):
        shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
        return self.op(f"reduce {kind} {x.name} {listed(axes)}", [x], shape)

    def arg_reduce(self, kind, x, axis, last=False):
        shape = x.shape[:axis] + (1,) + x.shape[axis + 1 :]
        text = f"arg_reduce {kind} {x.name} axis {axis}" + " {last}" * last
        return self.op(text, [x], shape, "i64")

    def softmax(self, x, axes):
        return self.op(f"softmax {x.name} {listed(axes)}", [x], x.shape)

    def normalize(self, x, axes):
        return self.op(f"normalize {x.name} {listed(axes)} epsilon 1.0e-01", [x], x.shape)

    def pool(self, kind, x, window, strides, pads, dilations=None):
        dilations = dilations or [1] * len(window)
        sizes = [
            (n + 2 * p - (w - 1) * d - 1) // s + 1 if (w, s) != (1, 1) else n
            for n, w, s, p, d in zip(x.shape, window, strides, pads, dilations, strict=True)
        ]
        text = (
            f"pool {kind} {x.name} window {listed(window)} strides {listed(strides)} dilations "
            f"{listed(dilations)} low {listed(pads)} high {listed(pads)} sizes {listed(sizes)}"
        )
        return self.op(text, [x], sizes)

    def matmul(self, a, b):
        return self.op(f"matmul {a.name}, {b.name}", [a, b], a.shape[:-1] + b.shape[-1:])

    def attention(self, q, k, v, mask=None, scale=0.3, causal=None, guarded=False):
        """`mask` broadcasts to the scores, and `causal` is an offset."""
        operands = [q, k, v]
        if mask:
            operands.append(self.broadcast(mask, q.shape[:-1] + k.shape[-2:-1]))
        text = f"attention {names(operands)} scale {scale:e}"
        text += f" causal {listed([causal])}" * (causal is not None) + " {guarded}" * guarded
        return self.op(text, operands, q.shape[:-1] + v.shape[-1:])

    def conv(self, x, channels, taps, stride=1, low=0, high=0, dilation=1, groups=1, op="conv"):
        """A channels-last convolution, or its transpose, with a filter that is a new input."""
        depth = (*taps, x.shape[-1] // groups)
        scale = math.prod(depth) ** -0.5
        w = self.input((channels, *depth), x.dtype, lambda rng, s: rng.normal(0, scale, s))
        spans = [(t - 1) * dilation + 1 for t in taps]
        spatial = [
            (n + low + high - span) // stride + 1
            if op == "conv"
            else (n - 1) * stride + span - low - high
            for n, span in zip(x.shape[1:-1], spans, strict=True)
        ]
        each = [listed([value] * len(taps)) for value in (stride, dilation, low, high)]
        text = "{} {}, {} strides {} dilations {} low {} high {}".format(op, x.name, w.name, *each)
        text += f" {{channels_last, groups = {groups} : i64}}"
        return self.op(text, [x, w], [x.shape[0], *spatial, channels])

    def text(self):
        arguments = ", ".join(f"{t.name}: {t.type}" for t in self.inputs)
        head = f"func.func @main({arguments}) -> ({types(self.outputs)}) {{"
        tail = f"return {names(self.outputs)} : {types(self.outputs)}"
        return "\n".join([head, *self.lines, tail, "}\n"])

    def feeds(self, symbols):
        rng, feeds = np.random.default_rng(0), []
        for tensor, make in zip(self.inputs, self.makers, strict=True):
            shape = [eval(n.python, symbols) if isinstance(n, Extent) else n for n in tensor.shape]
            if make:
                values = make(rng, shape)
            elif tensor.dtype[0] == "f":
                values = rng.normal(0.3, 1, shape)
            else:
                values = rng.integers(0 if tensor.dtype[0] == "u" else -9, 9, shape)
                values = values > 0 if tensor.dtype == "i1" else values
            feeds.append(np.asarray(values).astype(NUMPY_TYPES[tensor.dtype]))
        return feeds

    def check(self, device, *flags, at=({},), precision="f32"):
        """Compiles once, and compares each output with the reference's for each set of extents."""
        with tempfile.TemporaryDirectory() as folder:
            source, module = harness.save_model(self.text(), folder), Path(folder, "program.gcm")
            target = [] if "--target" in flags or device.target else ["--target", "native"]
            harness.graphc("compile", source, "-o", module, *flags, *target, device=device)
            for symbols in at:
                feeds = self.feeds(dict(symbols))
                got, want = harness.run(module, feeds, device=device), harness.run(source, feeds)
                for tensor, name in zip(self.outputs, want, strict=True):
                    try:
                        harness.assert_matches(got[name], want[name], precision)
                    except AssertionError as error:
                        error.add_note(f"in {name} ({tensor.name}) at {symbols} of\n{self.text()}")
                        raise


def with_epilogue(p, x):
    """Bias, residual and activation."""
    x = p.binary("add", x, p.input(x.shape[-1:], x.dtype))
    return p.binary("max", p.binary("add", x, p.input(x.shape, x.dtype)), 0)


def tiling(tile, units, stages, matrices, taps=1):
    names = ["tile_m", "tile_n", "tile_k", "units_m", "units_n", "units_k"]
    return dict(zip(names, tile + units, strict=True), stages=stages, matrices=matrices, taps=taps)
