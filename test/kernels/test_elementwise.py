"""Every elementwise kind over every type, element by element, on special and random values.

Float functions are compared with NumPy in f64, in units in the last place. What has one right
answer is compared with the reference interpreter, exactly.
"""

import json
import math

import numpy as np
import pytest
from harness import run
from programs import Program

INTEGERS = {
    f"{sign}i{bits}": np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# NumPy has no bf16: it enters and leaves a program as f32.
FLOATS = {"f16": np.float16, "bf16": np.float32, "f32": np.float32, "f64": np.float64}
TYPES = ["i1", *INTEGERS, *FLOATS]
PRECISION = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]

# Each kind's definition, and the error that it may have in f32.
EXACT_UNARY = {
    "neg": (np.negative, 0),
    "abs": (np.abs, 0),
    "sign": (np.sign, 0),
    "floor": (np.floor, 0),
    "ceil": (np.ceil, 0),
    "round": (np.rint, 0),
    "trunc": (np.trunc, 0),
}
ROOTS = {"sqrt": (np.sqrt, 3), "rsqrt": (lambda x: 1 / np.sqrt(x), 3)}
TRANSCENDENTALS = {
    "expm1": (np.expm1, 4),
    "log": (np.log, 4),
    "log1p": (np.log1p, 4),
    "sin": (np.sin, 4),
    "cos": (np.cos, 4),
    "tan": (np.tan, 6),
    "asin": (np.arcsin, 4),
    "acos": (np.arccos, 4),
    "atan": (np.arctan, 4),
    "sinh": (np.sinh, 4),
    "cosh": (np.cosh, 4),
    "tanh": (np.tanh, 4),
    "asinh": (np.arcsinh, 6),
    "acosh": (np.arccosh, 6),
    "atanh": (np.arctanh, 6),
    "erf": (np.vectorize(math.erf), 4),
}
# These use the device's exponential, to which Vulkan grants 3 + 2|x| units.
EXPONENTIALS = {
    "exp": np.exp,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
}
FLOAT_BINARY = {
    "add": (np.add, 0.5),
    "sub": (np.subtract, 0.5),
    "mul": (np.multiply, 0.5),
    "div": (np.divide, 2.5),
    "rem": (np.fmod, 0),
    "mod": (np.mod, 0.5),
    "min": (np.minimum, 0),
    "max": (np.maximum, 0),
    "pow": (np.power, 6),
}
BOOL_BINARY = ["and", "or", "xor", "min", "max"]
INTEGER_BINARY = [*FLOAT_BINARY, "and", "or", "xor", "shift_left", "shift_right"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


class Cases(Program):
    """Named results of ops on `arrays`, which are the tensors `operands` of `dtype`."""

    def __init__(self, dtype, *arrays):
        super().__init__()
        self.dtype, self.arrays, self.results = dtype, arrays, {}
        self.operands = [self.input(x.shape, "f32" if dtype == "bf16" else dtype) for x in arrays]
        if dtype == "bf16":
            self.operands = [self.cast(x, dtype) for x in self.operands]

    def apply(self, op, kinds):
        self.results |= {kind: op(kind, *self.operands) for kind in kinds}

    def run(self, *flags, **options):
        self.outputs = list(self.results.values())
        outputs = run(self.text(), self.arrays, *flags, **options)
        return dict(zip(self.results, outputs.values(), strict=True))


@pytest.fixture
def execute(device, tmp_path):
    """Runs a program on the device. The portable target gains f64, but never int64."""
    target = tmp_path / "doubles.json"
    target.write_text(json.dumps({"name": "doubles", "float64": True}))

    def execute(program, *flags):
        if device.name == "portable" and any("f64" in line for line in program.lines):
            flags += ("--target", target)
        return program.run(*flags, device=device)

    return execute


def store(values, dtype):
    """`values` in `dtype`, without the subnormals that devices may flush."""
    with np.errstate(over="ignore"):
        values = np.asarray(values).astype(FLOATS[dtype])
    if dtype == "bf16":
        values = (values.view(np.uint32) & 0xFFFF0000).view(np.float32)
    if dtype != "f16":
        values[np.abs(values) < np.finfo(values.dtype).tiny] = 0
    return values


def special_values(dtype):
    if dtype == "i1":
        return np.array([False, True])
    if dtype in INTEGERS:
        powers = [2**k + d for k in (7, 8, 15, 16, 24, 31, 32, 53, 63) for d in (-1, 0, 1)]
        sizes = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, *powers]
        wrapped = [sign * size % 2**64 for size in sizes for sign in (1, -1)]
        return np.unique(np.array(wrapped, np.uint64).astype(INTEGERS[dtype]))
    sizes = [0, 1e-30, 1e-7, 0.1, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 1.5, 2, 2.5, 3, np.pi, 10, 88.5]
    sizes = store([*sizes, 89.2, 127.5, 256, 65504, 2**23 + 1, 2**31, 2**64, 1e37, np.inf], dtype)
    return np.concatenate([sizes, -sizes, store([np.nan], dtype)])


def random_values(dtype, count, seed):
    rng = np.random.default_rng(seed)
    if dtype == "i1":
        return rng.random(count) < 0.5
    if dtype in INTEGERS:
        bits = rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)
        return bits.astype(INTEGERS[dtype])
    reach = {"f16": 15, "f64": 1000}.get(dtype, 120)
    exponents = rng.choice([1, 3, 7, reach], count) * rng.uniform(-1, 1, count)
    return store(rng.choice([-1, 1], count) * 2**exponents, dtype)


def operands(dtype, count=20001):
    return np.concatenate([special_values(dtype), random_values(dtype, count, 1)])


def operand_pairs(dtype, count=4001):
    grid = np.meshgrid(special_values(dtype), special_values(dtype))
    return [np.concatenate([g.ravel(), random_values(dtype, count, i)]) for i, g in enumerate(grid)]


def describe(kind, wrong, got, want, feeds):
    """A list with one complaint if any element is wrong."""
    shown = np.flatnonzero(wrong)[:4]
    cases = [f"{[x[i].item() for x in feeds]} gave {got[i]}, not {want[i]}" for i in shown]
    return [f"{kind}: {wrong.sum()} wrong: {'; '.join(cases)}"] if cases else []


def find_inaccuracies(kind, got, definition, units, program):
    """Compares with `definition` in f64. A 16-bit result is an f32 one, rounded once more."""
    dtype = program.dtype
    want = definition(*(x.astype(np.float64) for x in program.arrays))
    computed = "f64" if dtype == "f64" else "f32"
    limits = np.finfo(FLOATS[dtype])
    # Beyond the greatest float, the next value stands for infinity.
    beyond = np.inf if dtype == "f64" else 2.0**limits.maxexp
    near, exact = (np.clip(x.astype(np.float64), -beyond, beyond) for x in (got, want))
    exponent = np.frexp(np.maximum(np.abs(exact), float(limits.tiny)))[1]
    allowed = np.ldexp(units + np.zeros_like(want), exponent - PRECISION[computed])
    if dtype != computed:
        allowed += np.ldexp(0.5, exponent - PRECISION[dtype])
    close = np.abs(near - exact) <= allowed
    if dtype != "f16":
        close |= (np.abs(want) < 2 * limits.tiny) & (np.abs(got) < 2 * limits.tiny)
    right = np.where(np.isfinite(want), close, (got == want) | (np.isnan(got) & np.isnan(want)))
    if kind not in ("min", "max"):
        right &= (want != 0) | (np.signbit(got) == np.signbit(want))
    return describe(kind, ~right, got, want, program.arrays)


def assert_none(complaints):
    assert not complaints, "\n".join(complaints)


def assert_equals_reference(program, execute, *flags):
    got, complaints = execute(program, *flags), []
    for kind, want in program.run().items():
        assert got[kind].dtype == want.dtype
        wrong = (got[kind] != want) & ~(np.isnan(got[kind]) & np.isnan(want))
        if want.dtype in (np.float32, np.float64):
            wrong &= ~((got[kind] == 0) & (np.abs(want) < np.finfo(want.dtype).tiny))
        complaints += describe(kind, wrong, got[kind], want, program.arrays)
    assert_none(complaints)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_unary(execute, dtype):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16) if dtype == "f16" else operands(dtype)
    kinds = EXACT_UNARY | ROOTS
    if dtype != "f64":
        units = 6 + 2 * np.fmin(np.abs(x.astype(np.float64)), 104)
        kinds |= TRANSCENDENTALS | {kind: (f, units) for kind, f in EXPONENTIALS.items()}
    program = Cases(dtype, x)
    program.apply(program.unary, kinds)
    got = execute(program)
    assert_none([c for k in kinds for c in find_inaccuracies(k, got[k], *kinds[k], program)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_binary(execute, dtype):
    kinds = {kind: rule for kind, rule in FLOAT_BINARY.items() if (kind, dtype) != ("pow", "f64")}
    program = Cases(dtype, *operand_pairs(dtype))
    program.apply(program.binary, kinds)
    got = execute(program)
    assert_none([c for k in kinds for c in find_inaccuracies(k, got[k], *kinds[k], program)])


@pytest.mark.parametrize(
    ("dtype", "flags"), [("f32", []), ("f16", ["--no-fusion"]), ("bf16", ["--no-fusion"])]
)
def test_float_binary_with_constants(execute, dtype, flags):
    """Constants take shortcuts, in the compiler and in drivers. None may add a rounding."""
    cases = [("pow", "x", y) for y in (-1, -0.5, 0, 0.5, 1, 2, 3, 4, 2.5, 7)]
    cases += [("max", "x", 0), ("min", 6, "x"), ("mul", "x", 0), ("mul", -0.0, "x")]
    cases += [("div", "x", 0), ("div", 0, "x"), ("div", "x", "x"), ("sub", "x", "x")]
    program = Cases(dtype, operands(dtype))
    (x,) = program.operands
    for kind, *sides in cases:
        lhs, rhs = (x if side == "x" else program.scalar(side, dtype) for side in sides)
        program.results[kind, *sides] = program.binary(kind, program.broadcast(lhs, x.shape), rhs)
    complaints = []
    for (kind, *sides), got in execute(program, *flags).items():
        function, units = FLOAT_BINARY[kind]

        def definition(x, function=function, sides=sides):
            return function(*(x if side == "x" else np.full_like(x, side) for side in sides))

        found = find_inaccuracies(kind, got, definition, units, program)
        complaints += [f"{sides} {complaint}" for complaint in found]
    assert_none(complaints)


def test_zeros_that_only_a_driver_finds(execute):
    p = Cases("f32", np.float32([np.nan, np.inf, -np.inf, -3, 0]))
    (x,) = p.operands
    bits = p.bitcast(x, "i32")

    def zero(shift):
        """One for each reader, so that it is not stored."""
        word = p.binary("shift_right", bits, shift)
        return p.cast(p.binary("xor", word, word), "f32")

    factor = p.slice(p.reshape(zero(4), (1, 5)), [0, 0], [1, 1], [1, 1])
    p.results = {
        "x * 0": p.binary("mul", x, zero(1)),
        "0 / x": p.binary("div", zero(2), x),
        "x / 0": p.binary("div", x, zero(3)),
        "x + -x": p.binary("add", x, p.unary("neg", x)),
        "x - x": p.binary("sub", x, p.bitcast(p.binary("or", bits, bits), "f32")),
        "x[:, None] @ [0]": p.reshape(p.matmul(p.reshape(x, (5, 1)), factor), (5,)),
    }
    for formula, got in execute(p).items():
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(got, eval(formula, {"x": p.arrays[0]}), formula)


def test_whole_powers_are_exact(execute):
    """A model may cast them to integers."""
    pairs = [(x, y) for x in range(-30, 31) for y in range(24) if abs(x) ** y < 2**20]
    x, y = np.array(pairs, np.float32).T.copy()
    program = Cases("f32", x, y)
    program.apply(program.binary, ["pow"])
    np.testing.assert_array_equal(execute(program)["pow"], [a**b for a, b in pairs])


@pytest.mark.parametrize("dtype", ["i1", *INTEGERS])
def test_integer_ops(execute, dtype):
    program = Cases(dtype, *operand_pairs(dtype))
    program.apply(program.binary, BOOL_BINARY if dtype == "i1" else INTEGER_BINARY)
    x = program.operands[0]
    for kind in ["not"] if dtype == "i1" else ["not", "neg", "abs", "sign"]:
        program.results[kind] = program.unary(kind, x)
    if dtype != "i1":
        for kind in ("pow", "div", "mod", "shift_left", "shift_right"):
            program.results[f"{kind} by 5"] = program.binary(kind, x, 5)
    assert_equals_reference(program, execute)


@pytest.mark.parametrize("dtype", TYPES)
def test_compare_and_select(execute, dtype):
    program = Cases(dtype, *operand_pairs(dtype))
    program.apply(program.compare, COMPARISONS)
    program.results["select"] = program.select(program.results["lt"], *program.operands[::-1])
    assert_equals_reference(program, execute)


def near_ties(dtype):
    """Values on and beside the midpoints of narrower floats, where rounding twice goes wrong."""
    ties = [(2**p + odd, p) for p in (8, 11, 24) for odd in (1, 3)]
    if dtype in INTEGERS:
        whole = [(t << (e - p)) + d for t, p in ties for e in (25, 30, 40, 62) for d in (-1, 0, 1)]
        return np.array(whole + [-n for n in whole]).astype(INTEGERS[dtype])
    if dtype == "i1":
        return special_values(dtype)
    middles = np.array([t / 2**p for t, p in ties] + [65520, 2**-25, 3 * 2**-25, 2**-14 - 2**-25])
    return store(np.outer(middles, [1, -1, 1 + 2**-40, 1 - 2**-40, 1 + 2**-23]).ravel(), dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_casts(execute, dtype):
    program = Cases(dtype, np.concatenate([near_ties(dtype), operands(dtype, 4001)]))
    program.results = {to: program.cast(*program.operands, to) for to in TYPES}
    assert_equals_reference(program, execute)


@pytest.mark.parametrize("flags", [(), ("--no-fusion",)], ids=["in_registers", "stored"])
@pytest.mark.parametrize("dtype", ["f32", "f64", "i32"])
def test_casts_round_even_when_undone(execute, dtype, flags):
    x = np.concatenate([near_ties(dtype), operands(dtype)])
    # Devices may flush what is subnormal in the type on the way.
    program = Cases(dtype, x[(x == 0) | ~(np.abs(x) < np.finfo(np.float32).tiny)])
    for through in ("f32", "f16", "bf16", "i8"):
        program.results[through] = program.cast(program.cast(*program.operands, through), dtype)
    assert_equals_reference(program, execute, *flags)


def test_quotients_and_roots_are_rounded_correctly(execute):
    """A unit's error would move exact results, and ties, across a later `floor` or `round`."""
    a, b = (grid.ravel() for grid in np.meshgrid(*[np.arange(1, 130, dtype=np.float32)] * 2))
    wide = np.exp2(np.random.default_rng(0).uniform(-35, 35, (2, 5001))).astype(np.float32)
    x, y = np.concatenate([a * b, a * b / 2, wide[0]]), np.concatenate([b, -b, wide[1]])
    program = Cases("f32", x, y)
    program.apply(program.binary, ["div"])
    program.results["sqrt"] = program.unary("sqrt", program.operands[0])
    got = execute(program)
    np.testing.assert_array_equal(got["div"], x / y)
    np.testing.assert_array_equal(got["sqrt"], np.sqrt(x))


def test_sums_are_not_regrouped(execute):
    x = np.float32([np.inf, 1e8, 2**23, 3, -0.3])
    y = np.float32([1, 1, 0.7, 1e-8, 2.5])
    p = Cases("f32", x, y)
    a, b = p.operands
    total, large = p.binary("add", a, b), 3e6
    p.results = {
        "(x + y) - x": p.binary("sub", total, a),
        "x - (x + y)": p.binary("sub", a, total),
        "-(x + y) + x": p.binary("add", p.unary("neg", total), a),
        "(y - x) + x": p.binary("add", p.binary("sub", b, a), a),
        "(y + large) - large": p.binary("sub", p.binary("add", b, large), large),
    }
    for formula, got in execute(p).items():
        np.testing.assert_array_equal(got, eval(formula), formula)


def test_a_gate_keeps_nan(execute):
    p = Cases("f32", np.float32([np.nan, 1]), np.float32([1, np.nan]))
    a, b = p.operands
    p.results["own"] = p.binary("mul", a, p.unary("sigmoid", a))
    p.results["other"] = p.binary("mul", a, p.unary("sigmoid", b))
    got = execute(p)
    assert np.isnan(got["own"]).tolist() == [True, False] and np.isnan(got["other"]).all()
