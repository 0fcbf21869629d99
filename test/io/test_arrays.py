""".npy, .npz and .pb files in every form that their writers produce, through an identity."""

import io
import zipfile

import numpy as np
import onnx
import pytest
from harness import REFERENCE, Refused, call, graphc, onnx_model, save_model

TYPES = ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
X = np.arange(30, dtype=np.float32).reshape(2, 3, 5)


def identity(like, name="x"):
    kind = onnx.helper.np_dtype_to_tensor_dtype(like.dtype.newbyteorder("="))
    ports = [[onnx.helper.make_tensor_value_info(n, kind, like.shape)] for n in (name, name + "'")]
    node = onnx.helper.make_node("Identity", [name], [name + "'"])
    graph = onnx.helper.make_graph([node], "identity", *ports)
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 20)])


def npy(array, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, **options)
    return stream.getvalue()


def npz(save, *arrays, **named):
    stream = io.BytesIO()
    save(stream, *arrays, **named)
    return stream.getvalue()


@pytest.fixture
def echo(tmp_path):
    """What a model with one input like `like` sees of a file."""

    def read(contents, like=X, file="in.npy", name="x", prefix=""):
        (tmp_path / file).write_bytes(contents)
        model = save_model(identity(like, name), tmp_path)
        out = tmp_path / "out.npz"
        graphc("run", model, "-i", f"{prefix}{tmp_path / file}", "-o", out, device=REFERENCE)
        with np.load(out) as outputs:
            return outputs[name + "'"]

    return read


def assert_same(got, want):
    np.testing.assert_array_equal(got, want.astype(want.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize("code", TYPES)
@pytest.mark.parametrize("byte_order, axis_order", ["<C", ">C", "<F", ">F"])
def test_types_and_orders(echo, code, byte_order, axis_order):
    values = np.random.default_rng(0).integers(-(2**62), 2**62, X.shape)
    values = values / 2**60 if code[0] == "f" else values % 2 if code == "bool" else values
    array = values.astype(np.dtype(code).newbyteorder(byte_order), order=axis_order)
    assert_same(echo(npy(array), array), array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions(echo, version):
    assert_same(echo(npy(X, version=version)), X)


@pytest.mark.parametrize("shape", [(), (1,), (7,), (0,), (3, 0, 2), (1,) * 6 + (2, 3)])
def test_shapes(echo, shape):
    array = np.random.default_rng(0).random(shape).astype(np.float32)
    assert_same(echo(npy(array), array), array)


def with_header(header, data=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


def test_header_of_another_writer(echo):
    header = '{"shape":(2L,3L,5L,),"fortran_order":False,"descr":"=f4"}\n'
    assert (10 + len(header) + 1) % 4
    assert_same(echo(with_header(header + " ", X.tobytes())), X)


def test_any_byte_but_zero_is_true(echo):
    array = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert echo(npy(array), array).view(np.uint8).tolist() == [0, 1, 1, 1]


def test_float64_is_converted_with_a_note(tmp_path):
    np.save(tmp_path / "x.npy", X.astype(np.float64) / 7)
    model, out = save_model(identity(X), tmp_path), tmp_path / "out.npz"
    done = call("run", model, "-i", tmp_path / "x.npy", "-o", out, device=REFERENCE)
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr == 'note: input "x" was converted from f64 to f32\n'
    assert_same(np.load(out)["x'"], (X.astype(np.float64) / 7).astype(np.float32))


def test_bfloat16_goes_in_and_out_as_float32(tmp_path):
    model = onnx_model("(bfloat16[2] x) => (bfloat16[2] y) { y = Identity(x) }")
    np.save(tmp_path / "x.npy", np.array([1.5, 257], np.float32))
    flags = ["-i", tmp_path / "x.npy", "-o", tmp_path / "out.npz"]
    graphc("run", save_model(model, tmp_path), *flags, device=REFERENCE)
    assert_same(np.load(tmp_path / "out.npz")["y"], np.array([1.5, 256], np.float32))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(echo, save):
    assert_same(echo(npz(save, x=X), file="in.npz"), X)
    assert_same(echo(npz(save, X), file="in.npz"), X)
    assert_same(echo(npz(save, other=-X, x=X), file="in.npz", prefix="x="), X)


def test_zip64_directory(echo, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    contents = npz(np.savez, x=X)
    assert b"PK\6\6" in contents
    assert_same(echo(contents, file="in.npz"), X)


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, contents in entries.items():
            archive.writestr(name, contents)
    return stream.getvalue()


def test_archive_of_a_file_manager(echo):
    entries = {"__MACOSX/": b"", "X.NPY": npy(X), "__MACOSX/._X.NPY": b"\0\5\x16\7"}
    assert_same(echo(zipped(entries), name="X", file="Archive 2.ZIP"), X)


def test_zeros_compress_as_far_as_deflate_goes(echo):
    zeros = np.zeros(1 << 20, np.uint64)
    assert_same(echo(npz(np.savez_compressed, x=zeros), zeros, file="in.npz"), zeros)


def test_first_of_several_arrays_in_one_file(echo):
    assert_same(echo(npy(X) + npy(-X)), X)


@pytest.mark.parametrize("name", ["/layer/Conv:0", "a=b", "größe 画像", "file.npy"])
def test_awkward_names(echo, name):
    assert_same(echo(npy(X), name=name, prefix=name + "=", file="k=1.npy"), X)
    assert_same(echo(npz(np.savez, **{name: X}), name=name, file="in.npz"), X)


@pytest.mark.parametrize("name", ["x", "", "unrelated"])
def test_tensor_proto(echo, name):
    proto = onnx.numpy_helper.from_array(X, name)
    assert_same(echo(proto.SerializeToString(), file="input_0.pb"), X)
    assert_same(echo(proto.SerializeToString(), file="MY INPUT.PB"), X)


def flip_data_byte(archive):
    position = archive.index(X.tobytes()) + 9
    return archive[:position] + bytes([archive[position] ^ 1]) + archive[position + 1 :]


def understate_size(archive):
    position = archive.index(b"PK\1\2") + 24
    return archive[:position] + (200).to_bytes(4, "little") + archive[position + 4 :]


HUGE = "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d)}"
BAD = {
    "empty": (b"", "the file is empty"),
    "text": (b"1, 2, 3\n", "not an .npy, .npz, .pb, PNG or JPEG file"),
    "cut magic": (npy(X)[:8], "cut short inside its header"),
    "cut header": (npy(X)[:40], "cut short inside its header"),
    "cut data": (npy(X)[:-1], "it has 119 of its 120 bytes"),
    "new version": (b"\x93NUMPY\4" + npy(X)[7:], "version 4"),
    "complex": (npy(X.astype(np.complex64)), "'<c8', is not bool"),
    "strings": (npy(np.array(["a"])), "'<U1', is not bool"),
    "objects": (npy(np.array([None])), "pickled Python objects.*\n.*numpy.savez"),
    "records": (npy(np.zeros(2, "f4,i4")), "structured"),
    "no keys": (with_header("{}    "), "no valid 'descr'"),
    "negative": (with_header(HUGE % (-1, 2)), "no valid 'shape'"),
    "overflow": (with_header(HUGE % (2**62, 2**62)), "no valid 'shape'"),
    "huge": (with_header(HUGE % (2**20, 2**20)), "cut short"),
    "line ends": (npy(X).replace(b"\n", b"\r\n"), "121 bytes of data, but its header asks for 120"),
    "axes": (npy(np.zeros((1,) * 33)), "more than the 32 axes"),
    "bomb": (zipped({"x.npy": bytes(1 << 21)}, zipfile.ZIP_BZIP2), "would unpack to 2097152 bytes"),
    "long entry": (understate_size(npz(np.savez_compressed, x=X)), 'entry "x": it is damaged'),
    "cut archive": (npz(np.savez, x=X)[:-30], "cut short or damaged"),
    "checksum": (flip_data_byte(npz(np.savez, x=X)), 'entry "x": it is damaged'),
    "extra array": (npz(np.savez, x=X, z=X), 'no input "z"'),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_files(echo, case):
    contents, message = BAD[case]
    with pytest.raises(Refused, match=f"in.npy: .*{message}"):
        echo(contents)
