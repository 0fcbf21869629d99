"""Each function's arguments reach the C++ API in the right places, and mistakes are explained."""

import operator

import graphc as gc
import numpy as np
import pytest
from harness import assert_matches

RNG = np.random.default_rng(0)
X = RNG.uniform(0.1, 0.9, (2, 3, 5)).astype(np.float32)


def assert_all_match(pairs):
    for name, got in gc.read({name: pair[0] for name, pair in pairs.items()}).items():
        print(name)
        assert_matches(got, pairs[name][1])


def test_elementwise():
    names = "abs sign square floor ceil round trunc sqrt exp expm1 log log1p sin cos tan asin acos"
    names += " atan sinh cosh tanh asinh acosh atanh isnan isinf isfinite logical_not"
    x = np.float32([0.3, -0.7, 0, 1.6, -2.5, np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert_all_match({n: (getattr(gc, n)(x), getattr(np, n)(x)) for n in names.split()})


def test_functions_with_numpys_names():
    index = np.int32([[[4, 0]], [[1, 1]]])
    calls = {
        "operators": lambda m, x: (-x) ** 2 + 2**x - abs(1 - x) / (+x),
        "shifts": lambda m, x: ~(1 << (x * 9).astype("int32")) >> 1,
        "matmul": lambda m, x: X[0].T @ x @ x[0, 0],
        "clip": lambda m, x: m.clip(x, 0.3, 0.7) + m.clip(x, None, 0.2) * m.clip(x, 0.8, None),
        "where": lambda m, x: m.where(x > 0.5, m.minimum(x, 0.7), m.maximum(x, 0.3)),
        "methods": lambda m, x: x.reshape(5, -1).T.reshape((3, 1, 10)).transpose(2, 0, 1).squeeze(),
        "views": lambda m, x: m.flip(m.swapaxes(m.expand_dims(x, 1), 0, -1), (0, 2)),
        "broadcast_to": lambda m, x: m.broadcast_to(x[:, :1], (4, 2, 3, 5)),
        "join": lambda m, x: m.stack([m.concatenate([x, X], axis=1)] * 2, -1),
        "split": lambda m, x: m.concatenate(m.split(x, [1, 3], -1)[::-1], 2) + m.split(x, 3, 1)[2],
        "pad": lambda m, x: m.pad(x, ((0, 1), (2, 0), (1, 3)), constant_values=7),
        "reflect": lambda m, x: m.pad(m.pad(x, 1, "reflect"), (0, 2), "wrap"),
        "take": lambda m, x: m.take(x, [2, -1, 0], axis=2) + m.take(x, 3, axis=-1)[..., None],
        "take_along_axis": lambda m, x: m.take_along_axis(x, index, 2),
        "flat take": lambda m, x: m.take(x, [17, 3]),
        "scans": lambda m, x: m.cumsum(x) + m.cumprod(x, 1).flatten(),
        "sort": lambda m, x: m.sort(x, 1) + m.argsort(x).astype("float32"),
        "var": lambda m, x: m.var(x, axis=1, ddof=1),
        "triangles": lambda m, x: m.tril(x, 1) + 2 * m.triu(x, k=2),
        "einsum": lambda m, x: m.einsum("abc,adc->bd", x, X),
        "ranges": lambda m, x: m.arange(9, 2, -3, dtype="int32") + m.arange(3, dtype="int32"),
        "linspace": lambda m, x: m.linspace(1, 2, 3, dtype="float32") * m.eye(3, dtype="float32"),
        "full": lambda m, x: m.full((3, 5), 2.5, "float32") + m.ones_like(x) + m.zeros_like(x),
    }
    x = gc.tensor(X)
    assert_all_match({name: (call(gc, x), call(np, X)) for name, call in calls.items()})


def test_pythons_integers_are_int64():
    assert gc.arange(100_000).sum().item() == 4_999_950_000
    assert (gc.arange(100_000) ** 2)[-1].item() == 99_999**2
    assert (gc.full(1, 100_000) ** 2).item() == 10**10
    assert gc.full(2, np.int32(1)).dtype == gc.int32


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.uint32, np.uint64])
def test_sums_and_products_of_integers_have_64_bits(dtype):
    x = np.full(5, min(np.iinfo(dtype).max, 2000), dtype)
    large = np.full(70_000, np.iinfo(dtype).max, dtype)
    given = {"sum": large, "cumsum": large, "prod": x, "cumprod": x}
    wide = np.uint64 if dtype is np.uint64 else np.int64
    assert_all_match(
        {n: (getattr(gc, n)(a), getattr(np, n)(a, dtype=wide)) for n, a in given.items()}
    )


def test_an_unsigned_sum_stays_exact_beside_signed_integers():
    total = gc.tensor(np.full(70_001, 255, np.uint8)).sum()
    assert (total - gc.tensor([True, True, False]).sum()).item() == 70_001 * 255 - 2
    assert (gc.zeros(3, gc.uint8).sum() - 1).item() == -1


def test_integer_linspace():
    for ends in (0, 10**9 + 2, 3), (0, 1000, 31), (7, -299, 16), (-0.5, 9, 1), (0, 1, 0):
        assert gc.linspace(*ends, dtype="int64").tolist() == np.linspace(*ends, dtype="i8").tolist()


@pytest.mark.parametrize("signed", [np.int8, np.int64])
def test_uint64_compares_exactly_with_signed_integers(signed):
    limits = np.iinfo(signed)
    a = np.uint64([[0], [127], [2**24 + 1], [2**63 - 2], [2**63], [2**64 - 1]])
    b = signed([limits.min, -1, 0, min(2**24, limits.max), limits.max])
    pairs = {}
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        compare = getattr(operator, name)
        pairs[name] = compare(gc.tensor(a), b), compare(a.astype(object), b.astype(object))
        pairs["r" + name] = compare(gc.tensor(b), a), compare(b.astype(object), a.astype(object))
    assert_all_match(pairs)


def test_no_function_that_copies_has_the_name_of_one_that_writes():
    assert not hasattr(gc, "put_along_axis")
    x = gc.zeros((2, 2))
    assert gc.scatter_along_axis(x, [[1], [0]], 5, 1).tolist() == [[0, 5], [5, 0]]


def test_networks_against_torch():
    torch = pytest.importorskip("torch")
    f = torch.nn.functional
    torch.manual_seed(0)
    x, w, c = torch.randn(2, 4, 7, 9), torch.randn(4, 2, 3, 2), torch.rand(4) + 0.5
    grid, row = torch.rand(2, 3, 5, 2) * 3 - 1.5, torch.randn(9)
    window = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2), "groups": 2}
    pairs = {
        "conv": (gc.conv(x, w, c, **window), f.conv2d(x, w, c, **window)),
        "conv_transpose": (
            gc.conv_transpose(x, w, c, output_padding=(1, 0), **window),
            f.conv_transpose2d(x, w, c, output_padding=(1, 0), **window),
        ),
        "max_pool": (gc.max_pool(x, 3, 2, 1), f.max_pool2d(x, 3, 2, 1)),
        "avg_pool": (
            gc.avg_pool(x, (3, 2), padding=1, count_padding=False),
            f.avg_pool2d(x, (3, 2), padding=1, count_include_pad=False),
        ),
        "resize": (
            gc.resize(x, (5, 11), "cubic", align_corners=True),
            f.interpolate(x, (5, 11), mode="bicubic", align_corners=True),
        ),
        "grid_sample": (
            gc.grid_sample(x, grid, border="edge"),
            f.grid_sample(x, grid, padding_mode="border", align_corners=False),
        ),
        "layer_norm": (gc.layer_norm(x, row, -row, 0.1), f.layer_norm(x, [9], row, -row, 0.1)),
        "rms_norm": (gc.rms_norm(x, row, 0.1), f.rms_norm(x, [9], row, 0.1)),
        "group_norm": (gc.group_norm(x, 2, c, -c), f.group_norm(x, 2, c, -c)),
        "batch_norm": (gc.batch_norm(x, -c, c, 2 * c), f.batch_norm(x, -c, c, 2 * c)),
        "softmax": (gc.softmax(x, 1) + gc.log_softmax(x), x.softmax(1) + x.log_softmax(-1)),
        "attention": (
            gc.attention(x, -x, 2 * x, causal=True, scale=0.2),
            f.scaled_dot_product_attention(x, -x, 2 * x, is_causal=True, scale=0.2),
        ),
        "top_k": (gc.top_k(x, 2, 2, largest=False)[0], x.topk(2, 2, largest=False)[0]),
        "erf": (gc.erf(x) + gc.rsqrt(c[0]), x.erf() + c[0].rsqrt()),
    }
    for name in ("relu", "sigmoid", "softplus", "silu", "gelu"):
        pairs[name] = getattr(gc, name)(row), getattr(f, name)(row)
    assert_all_match(pairs)


def test_quantized_tensors():
    weight = RNG.standard_normal((6, 40), np.float32)
    packed = gc.quantize(weight, bits=4, axis=1, block_size=16)
    host = gc.read(packed)
    assert (host.codes.shape, host.scales.shape, host.shape) == ((6, 20), (6, 3), (6, 40))
    floats = gc.dequantize(host)
    assert 0 < abs(floats - weight).max() <= host.scales.max() * 0.501
    x = gc.tensor(weight[:2])
    assert_all_match(
        {
            "dequantize": (gc.dequantize(gc.map_nest(gc.tensor, host)), floats),
            "transposed": (gc.jit(lambda x, w: x @ w.T)(x, packed), weight[:2] @ floats.T),
            "matmul": (x[:, :6] @ packed, weight[:2, :6] @ floats),
            "take": (gc.take(packed, [5, 0], axis=0), floats[[5, 0]]),
        }
    )


def test_random_numbers():
    first, second = gc.random.split(gc.random.key(7))
    normal, again, other = gc.read([gc.random.normal(key, 4000) for key in (first, first, second)])
    assert np.array_equal(normal, again) and not np.array_equal(normal, other)
    assert abs(normal.mean()) < 0.1 and abs(normal.std() - 1) < 0.1
    assert set(gc.random.integers(first, (9, 11), -1, 2).numpy().flat) == {-1, 0, 1}


def test_assignment_changes_one_object():
    x = gc.tensor(np.arange(6, dtype=np.int32).reshape(2, 3))
    alias, row, whole = x, x[0], x[...]
    x[0, 1:] += 10
    x[x > 11] = -1
    assert alias.tolist() == [[0, 11, -1], [3, 4, 5]]
    assert row.tolist() == whole[0].tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match=r"write x\[i, j\]"):
        x[0][1] = 5
    with pytest.raises(ValueError, match=r"cannot assign the shape \(2,\) to the shape \(3,\)"):
        x[0] = [1, 2]


def test_operators_in_place():
    weights = [gc.ones(2), gc.ones((), gc.float16)]
    earlier = weights[0][:]
    for weight in weights:
        weight -= np.float32(0.5)
    assert [weight.tolist() for weight in (*weights, earlier)] == [[0.5, 0.5], 0.5, [1, 1]]
    assert weights[1].dtype is gc.float16
    counts = gc.arange(2)
    with pytest.raises(TypeError, match=r"float32\[2\] cannot be stored in .* int64\[2\]"):
        counts /= 2
    with pytest.raises(ValueError, match=r"int64\[3, 2\] cannot be stored"):
        counts += [[1], [2], [3]]

    def scaled(x, n):
        more = n
        more += 0.5
        return x * n + more

    assert gc.jit(scaled)(earlier, 2).tolist() == scaled(earlier, 2).tolist() == [4.5, 4.5]


def test_numpys_own_functions():
    x, total = gc.tensor(X), np.ones_like(X)
    alias = total
    total += x
    assert_matches(alias, X + 1)
    for name in ("sum", "mean", "max", "std", "all", "exp", "shape"):
        assert np.array_equal(getattr(np, name)(x), getattr(np, name)(X))
    assert_matches(np.concatenate([x, X]), np.concatenate([X, X]))
    with pytest.raises(TypeError):
        np.exp(X, out=x)


def test_ranges_of_integers():
    assert gc.arange(250, 256, dtype=gc.uint8).tolist()[-1] == 255
    assert gc.linspace(-10, 0, 4, dtype=gc.int32).tolist() == [-10, -7, -4, 0]


def test_tensor_indices_out_of_range_stay_on_their_axis():
    x = gc.tensor(np.arange(6, dtype=np.int32).reshape(2, 3))
    rows, columns = gc.tensor([0, 0, 1]), gc.tensor([1, 3, -4])
    assert x[rows, columns].tolist() == [1, 2, 3]
    x[rows, columns] = -1
    assert x.tolist() == [[0, -1, 2], [3, 4, 5]]


def test_conversions_to_python():
    x = gc.tensor([[1.5, 2]])
    assert repr(x) == "tensor([[1.5, 2. ]], dtype=float32)"
    assert (x.shape, x.ndim, x.size, len(x)) == ((1, 2), 2, 2, 1)
    assert [float(value) for value in x[0]] == [1.5, 2] and f"{x[0, 0]:.2f}" == "1.50"
    assert 2 in x and 3 not in x and "abc"[gc.tensor(1)] == "b"
    assert x != None and {x: 1}[x]  # noqa: E711


def test_a_read_is_one_transaction():
    x = gc.tensor(X)
    before = gc.stats()
    nested = gc.read({"a": [x + 1, None], "b": (x.sum(), "text")})
    after = gc.stats()
    assert (after.submits - before.submits, after.waits - before.waits) == (1, 1)
    assert nested["a"][1] is None and nested["b"][1] == "text"
    assert_matches(nested["a"][0], X + 1)

    metrics = gc.Transaction()
    positions = metrics.add(x), metrics.add(3)
    future = metrics.read_async()
    assert future.get()[positions[1]] == 3 and future.ready()
    assert_matches(future.get()[positions[0]], X)


def test_blocks_may_end_in_any_order():
    default, first, second = gc.Device(), gc.Device.create(0), gc.Device.create()

    def generator():
        with first:
            yield

    next(running := generator())
    with second:
        running.close()
        assert gc.Device() == second
    assert gc.Device() == default


def test_devices():
    other = gc.Device.create()
    assert not other.is_open and other != gc.Device() and gc.Device() == gc.Device()
    with other:
        x = gc.tensor(X)
    assert x.device == other != gc.tensor(X).device and other.memory_usage().in_use >= X.nbytes
    # An array goes to the device of the tensor that it meets.
    assert (X + x).device == gc.concatenate([X, x]).device == x[[1, 0]].device == other
    with pytest.raises(gc.Error, match="device"):
        x + gc.tensor(X)
    assert_matches(x.to(gc.Device()).numpy(), X)

    other.set_memory_limit(other.memory_usage().reserved)
    with pytest.raises(MemoryError) as caught:
        gc.tensor(np.zeros(1 << 25, np.float32), device=other)
    assert isinstance(caught.value, gc.OutOfMemory)
    assert_matches(x.numpy(), X)
    with pytest.raises(gc.Error, match="no such GPU"):
        gc.tensor(X, device=gc.Device.create("no such GPU"))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x @ x, ValueError, r"matmul: .*\[2, 3, 5\]"),
        (lambda x: gc.expand_dims(x, 9), RuntimeError, "expand_dims: axis 9"),
        (lambda x: gc.sum(x, True), TypeError, "sum: axis must be an integer .* not True"),
        (lambda x: x.reshape(2.5, 12), TypeError, "reshape: shape must be an integer"),
        (lambda x: x.astype("complex64"), TypeError, "astype: dtype must be one of"),
        (lambda x: gc.pad(x, 1, "mirror"), ValueError, "pad: mode must be one of 'constant'"),
        (lambda x: gc.conv(x, "w"), TypeError, "conv: weight must hold"),
        (lambda x: gc.stack(x), TypeError, "stack: tensors must be a list"),
        (lambda x: gc.zeros(3, device="gpu"), TypeError, "zeros: device must be a Device"),
        (lambda x: gc.zeros((2**40, 2**40)), gc.Error, "zeros"),
        (lambda x: gc.arange(0.5), TypeError, "arange: start must be an integer"),
        (lambda x: gc.arange(np.float32(0.5)), TypeError, "arange: start must be an integer"),
        (
            lambda x: gc.arange(2**31 - 2, 2**31 + 1, dtype="int32"),
            gc.Error,
            "arange: .*2147483648 does not fit",
        ),
        (lambda x: gc.linspace(0, 256, 3, dtype="uint8"), gc.Error, "linspace: .*256 does not fit"),
        (lambda x: gc.scatter(x, [0], 1), TypeError, "axis"),
        (lambda x: gc.arange(257, dtype="uint8"), gc.Error, "arange: .*256 does not fit"),
        (lambda x: gc.tensor(1).reshape([1] * 65).numpy(), ValueError, "64 axes|rank"),
        (lambda x: bool(x), ValueError, "neither true nor false"),
        (lambda x: x[0, 3], IndexError, r"index 3 is out of range for axis 1 of \(2, 3, 5\)"),
        (lambda x: x[x], IndexError, "not float32"),
        (lambda x: x["a"], IndexError, "not 'a'"),
        (lambda x: x[::0], ValueError, "step"),
        (lambda x: gc.read(object()), TypeError, "read: .*object is not a tensor"),
        (lambda x: gc.Tensor(), TypeError, "no constructor"),
    ],
)
def test_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call(gc.tensor(X))


def test_validation_names_the_operation():
    gc.set_validation(True)
    try:
        with pytest.raises(gc.Error, match="NaN.*sqrt"):
            gc.sqrt(gc.tensor([-1.0])).numpy()
        assert "NaN" in repr(gc.sqrt(gc.tensor([-1.0])))
    finally:
        gc.set_validation(False)
