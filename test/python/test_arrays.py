"""Host data goes in and comes out unchanged, however it is laid out."""

import array
import copy
import pickle

import graphc as gc
import ml_dtypes
import numpy as np
import pytest
from harness import assert_matches, onnx_model

BLOCK = np.arange(-30, 30, dtype=np.float32).reshape(3, 4, 5)
UNALIGNED = np.frombuffer(b"\0" + BLOCK.tobytes(), np.float32, offset=1).reshape(BLOCK.shape)
LAYOUTS = {
    "strided": BLOCK[:, ::2, 1:],
    "reversed": BLOCK[::-1, :, ::-1],
    "fortran": np.asfortranarray(BLOCK),
    "broadcast": np.broadcast_to(BLOCK[0, 0], (3, 4, 5)),
    "read-only": np.frombuffer(BLOCK.tobytes(), np.float32).reshape(BLOCK.shape),
    "byte-swapped": BLOCK.astype(">f4"),
    "byte order spelled out": BLOCK.astype(np.dtype(">f4").newbyteorder()),
    "unaligned": UNALIGNED,
    "field": np.rec.fromarrays([BLOCK.astype(np.int8), BLOCK])["f1"],
    "empty": BLOCK[:, :0],
    "no axes": np.array(-2.5, np.float32),
    "byte-swapped without axes": np.array(-2.5, ">f4"),
    "scalar": np.float32(-2.5),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name):
    given = LAYOUTS[name]
    clean = np.array(given, np.float32)
    assert_matches(gc.tensor(given).numpy(), clean)

    shape = f"[{','.join('abc'[: clean.ndim])}]" if clean.ndim else ""
    model = onnx_model(f"(float{shape} x) => (float{shape} y) {{ y = Neg(x) }}")
    (negated,) = gc.InferenceSession(model.SerializeToString()).run(None, {"x": given})
    assert_matches(negated, -clean)
    assert negated.flags.writeable and negated.flags.c_contiguous


@pytest.mark.parametrize("dtype", list(gc.DType), ids=str)
def test_types(dtype):
    given = np.array([[0, 1, 100], [7, 0, 96]]).astype(dtype.dtype)
    x = gc.tensor(given, dtype)
    assert x.dtype is dtype and x.dtype == given.dtype and np.dtype(x.dtype) == given.dtype
    assert x.numpy().tobytes() == given.tobytes() and x.numpy().dtype == given.dtype
    assert gc.tensor(given.T, dtype).numpy().tobytes() == given.T.tobytes()
    for clone in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x), copy.copy(x)):
        assert clone.dtype is dtype and clone.numpy().tobytes() == given.tobytes()


def test_python_data():
    assert_matches(gc.tensor([[1.5, 2], [3, 4]]).numpy(), np.float32([[1.5, 2], [3, 4]]))
    assert_matches(gc.tensor([2**40, -1]).numpy(), np.int64([2**40, -1]))
    assert_matches(gc.tensor(True).numpy(), np.array(True))
    assert_matches(gc.tensor(array.array("h", [1, -2])).numpy(), np.int16([1, -2]))
    assert gc.tensor(np.ones(2)).dtype is gc.float32
    assert gc.tensor([1 + 2**-40], gc.float64).item() == 1 + 2**-40
    assert gc.tensor(np.float64([2**24 + 1]), "int32").item() == 2**24 + 1


def test_float64_is_kept_beside_float64():
    given = np.array([0.1, 0.2])
    x = gc.tensor(given, gc.float64)
    joined = gc.concatenate([given, x * [1.0, 0.1]])
    assert joined.tolist() == [0.1, 0.2, 0.1, 0.2 * 0.1] and (given == x).all()
    assert gc.full(2, given, gc.float64).tolist() == [0.1, 0.2]
    assert (gc.ones(2) + given).dtype is gc.jit(lambda n: n * given)(0.5).dtype is gc.float32


def test_float64_is_converted_with_one_rounding():
    # In float32, these are 2**24, 0, and a tie between two of float16.
    given = np.array([2**24 + 1, 1e-60, 1 + 2**-11 + 2**-40])
    for convert in gc.astype, lambda x, dtype: gc.full(3, x, dtype):
        assert convert(given, gc.int64).tolist() == [2**24 + 1, 0, 1]
        assert convert(given, bool).tolist() == [True, True, True]
        assert convert(given, gc.float16).tolist() == [np.inf, 0, 1 + 2**-10]
        assert convert(float(given[2]), gc.float16).max().item() == 1 + 2**-10
        assert convert(1 + 2**-8 + 2**-40, gc.bfloat16).max().item() == 1 + 2**-7
    assert gc.full(3, given).dtype is gc.float32


def test_any_byte_but_zero_is_true():
    assert (~gc.tensor(np.uint8([255, 0, 2]).view(bool))).tolist() == [False, True, False]


def test_the_data_is_copied_both_ways():
    given = np.arange(3, dtype=np.int32)
    x = gc.tensor(given)
    given[0] = 9
    first, second = gc.read(x, x)
    first[1] = 9
    assert second.tolist() == x.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ("abc", TypeError, "tensor: data must hold .* not 'abc'"),
        (b"abc", TypeError, "tensor: data must hold"),
        (None, TypeError, "not None"),
        (np.ones(2, complex), TypeError, "not an array of complex128"),
        (np.array([object()]), TypeError, "not an array of object"),
        (np.datetime64("2020"), TypeError, "tensor: data must hold"),
        (np.ones(2, np.longdouble), TypeError, "tensor: data must hold"),
        ([[1, 2], [3]], TypeError, "tensor: data cannot be read"),
    ],
)
def test_bad_data(data, error, message):
    with pytest.raises(error, match=message):
        gc.tensor(data)


def test_numbers_that_do_not_fit():
    with pytest.raises(OverflowError, match="tensor: data: .*300"):
        gc.tensor([300], gc.uint8)
    with pytest.raises(OverflowError, match="more than 64 bits"):
        gc.ones(2) + 2**70


def test_numpy_reads_a_tensor():
    x = gc.tensor(BLOCK)
    assert_matches(np.asarray(x), BLOCK)
    assert_matches(np.from_dlpack(x), BLOCK)
    assert np.asarray(x, np.float64).dtype == np.float64
    with pytest.raises(ValueError, match="always a copy"):
        np.asarray(x, copy=False)


def test_bfloat16_without_ml_dtypes(python):
    printed = python("""
        import sys
        sys.modules["ml_dtypes"] = None
        import graphc as gc
        x = gc.tensor([1.5, -3e20], gc.bfloat16)
        print(x.dtype, x.numpy().dtype, x.tolist())
    """)
    assert printed == f"bfloat16 float32 [1.5, {float(ml_dtypes.bfloat16(-3e20))}]\n"


def test_dlpack_with_torch():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.float64, torch.bfloat16, torch.bool, torch.int64):
        given = torch.from_numpy(BLOCK).to(dtype).permute(2, 0, 1)[1:]
        back = torch.from_dlpack(gc.from_dlpack(given))
        assert back.dtype == dtype and torch.equal(back, given)
    with pytest.raises(TypeError, match="tensor: data .*detach"):
        gc.tensor(torch.ones(2, requires_grad=True))
