"""PNG and JPEG inputs, against Pillow."""

import io

import numpy as np
import pytest
from harness import REFERENCE, Refused, graphc, onnx_model, save_model
from PIL import Image, ImageOps, PngImagePlugin

NOISE = np.random.default_rng(0).integers(0, 256, (23, 37, 4), np.uint8)
# Smooth, because JPEG decoders upsample colour differently.
RAMP = np.einsum("iyx,ic->yxc", np.indices((23, 37)), [[9, 0, 4], [0, 6, 3]]).astype(np.uint8)


def encode(image, form="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, form, **options)
    return stream.getvalue()


def planes(image, mode="RGB"):
    return np.atleast_3d(image.convert(mode)).transpose(2, 0, 1)[None] / 255


@pytest.fixture
def load(tmp_path):
    """The tensor that an input of this type gets from an image file."""

    def read(contents, *flags, kind="float[n, 3, h, w]"):
        model = onnx_model(f"({kind} x) => ({kind} y) {{ y = Identity(x) }}")
        (tmp_path / "picture").write_bytes(contents)
        files = ["-i", tmp_path / "picture", "-o", tmp_path / "out.npz"]
        graphc("run", save_model(model, tmp_path), *files, *flags, device=REFERENCE)
        return np.load(tmp_path / "out.npz")["y"]

    return read


def assert_close(got, want, levels=0.001):
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=0, atol=levels / 255)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_png_modes(load, mode):
    image = Image.fromarray(NOISE if mode.endswith("A") else NOISE[..., :3]).convert(mode)
    assert_close(load(encode(image)), planes(image))


def test_sixteen_bits_are_kept(load):
    values = np.random.default_rng(0).integers(0, 65536, (5, 7), np.uint16)
    got = load(encode(Image.fromarray(values)), kind="float[1, c, h, w]")
    assert_close(got, values[None, None] / 65535)


def test_colour_for_a_grey_input(load):
    image = Image.fromarray(NOISE[..., :3])
    assert_close(load(encode(image), kind="float[1, 1, h, w]"), planes(image, "L"), 0.51)


@pytest.mark.parametrize(
    "mode, options", [("RGB", {}), ("RGB", {"progressive": True}), ("L", {}), ("CMYK", {})]
)
def test_jpeg(load, mode, options):
    contents = encode(Image.fromarray(RAMP).convert(mode), "JPEG", subsampling=0, **options)
    assert_close(load(contents), planes(Image.open(io.BytesIO(contents))), 3)


def assert_upright(load, contents):
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
    assert_close(load(contents), planes(upright), 3)


def turned(orientation, form="JPEG", **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(Image.fromarray(RAMP), form, exif=exif, subsampling=0, **options)


@pytest.mark.parametrize("form", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(10))
def test_images_are_turned_upright(load, form, orientation):
    assert_upright(load, turned(orientation, form))


@pytest.mark.parametrize(
    "marker, payload",
    [(0xE1, b"http://ns.adobe.com/xap/1.0/\0<x/>"), (0xE2, b"other\0"), (0xFE, b"a comment")],
)
def test_exif_behind_other_segments(load, marker, payload):
    contents = turned(6)
    segment = bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload
    assert_upright(load, contents[:2] + segment + contents[2:])


def raw_profile(header=b"Exif\0\0", padding=0):
    """ImageMagick's text for the EXIF data of an image that lies on its side."""
    exif = Image.Exif()
    exif[0x0112] = 6
    data = header + exif.tobytes()[6:] + bytes(padding)
    return f"\nexif\n{len(data):8}\n{data.hex(chr(10), -36)}\n"


def assert_turned_by(load, texts, turns=-1, **options):
    got = load(encode(Image.fromarray(RAMP), pnginfo=texts, **options))
    assert_close(got, planes(Image.fromarray(np.rot90(RAMP, turns))))


@pytest.mark.parametrize(
    "name, header", [("exif", b"Exif\0\0"), ("exif", b""), ("APP1", b"Exif\0\0")]
)
@pytest.mark.parametrize("deflated", [False, True])
@pytest.mark.parametrize("add", ["add_text", "add_itxt"])
def test_exif_in_a_text_chunk(load, add, deflated, name, header):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Raw profile type APP1", raw_profile(b"http://ns.adobe.com/xap/1.0/\0"))
    getattr(texts, add)(f"Raw profile type {name}", raw_profile(header), zip=deflated)
    assert_turned_by(load, texts)


def test_the_start_of_a_long_text_is_enough(load):
    texts = PngImagePlugin.PngInfo()
    texts.add_text("Raw profile type exif", raw_profile(padding=1 << 20), zip=True)
    assert_turned_by(load, texts)


def test_the_exif_chunk_goes_before_a_text(load):
    texts, exif = PngImagePlugin.PngInfo(), Image.Exif()
    texts.add_text("Raw profile type exif", raw_profile())
    exif[0x0112] = 3
    assert_turned_by(load, texts, 2, exif=exif)


@pytest.mark.parametrize("kind", [b"tEXt", b"zTXt", b"iTXt"])
@pytest.mark.parametrize("rest", [b"", b"\0\1\0\0\0\nexif\n3\n4d4"])
def test_a_damaged_text_is_ignored(load, kind, rest):
    texts = PngImagePlugin.PngInfo()
    texts.add(kind, b"Raw profile type exif" + rest)
    assert_turned_by(load, texts, 0)


@pytest.mark.parametrize("orientation", [2, 6, 7])
def test_a_turned_image_is_resized(load, orientation):
    contents = turned(orientation, "PNG")
    upright = encode(ImageOps.exif_transpose(Image.open(io.BytesIO(contents))))
    for kind in ["float[1, 3, 9, 50]", "float[1, 3, h, 5]"]:
        assert_close(load(contents, kind=kind), load(upright, kind=kind))


def test_a_video_behind_a_photograph(load):
    assert_upright(load, turned(8) + b"\0\0\0\x18ftypmp42" + bytes(99))


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_palettes_with_transparency(load, bits):
    image = Image.fromarray(NOISE[..., :3]).quantize(1 << bits)
    assert_close(load(encode(image, bits=bits, transparency=0)), planes(image))


@pytest.mark.parametrize("mode, form", [("1", "PNG"), ("L", "JPEG")])
def test_blank_images_are_not_too_small(load, mode, form):
    contents = encode(Image.new(mode, (1500, 1400)), form, optimize=True, progressive=True)
    assert_close(load(contents, kind="float[1, 1, 2, 2]"), np.zeros((1, 1, 2, 2)))


@pytest.mark.parametrize("form", ["PNG", "JPEG"])
@pytest.mark.parametrize(
    "side, message", [(12000, "12000 by 12000, more than the 134217728"), (9000, "too few bytes")]
)
def test_headers_that_claim_too_much(load, form, side, message):
    contents, width = encode(Image.fromarray(RAMP), form), 4 if form == "PNG" else 2
    first, second = (37, 23) if form == "PNG" else (23, 37)
    size = first.to_bytes(width) + second.to_bytes(width)
    with pytest.raises(Refused, match=message):
        load(contents.replace(size, side.to_bytes(width) * 2, 1))


def test_an_input_too_large_to_resize_to(load):
    with pytest.raises(Refused, match="the image as a tensor is 50000 by 40000"):
        load(encode(Image.fromarray(RAMP)), kind="float[1, 3, 40000, 50000]")


@pytest.mark.parametrize("height, width", [(7, 5), (64, 50), (11, 80), (1, 1)])
def test_resizing_is_antialiased(load, height, width):
    image = Image.fromarray(NOISE[..., :3])
    bands = [band.convert("F").resize((width, height), Image.BILINEAR) for band in image.split()]
    want = np.stack(bands)[None] / 255
    assert_close(load(encode(image), kind=f"float[1, 3, {height}, {width}]"), want)
    assert_close(load(encode(image), "--shape", f"x=1x3x{height}x{width}"), want)
    assert_close(load(encode(image), "--dim", f"h={height}", "--dim", f"w={width}"), want)


def test_mean_and_std(load):
    image = Image.fromarray(NOISE[..., :3])
    got = load(encode(image), "--mean", "0.1,-0.2,0.3", "--std", "2")
    assert_close(got, (planes(image) - np.array([0.1, -0.2, 0.3])[:, None, None]) / 2)


def test_half_floats_without_a_batch(load):
    image = Image.fromarray(NOISE[..., :3])
    got = load(encode(image), kind="float16[3, h, w]")
    assert got.dtype == np.float16
    assert_close(got, planes(image)[0], 0.1)


@pytest.mark.parametrize("form", ["PNG", "JPEG"])
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
def test_cut_files(load, form, kept):
    contents = encode(Image.fromarray(NOISE[..., :3]), form)
    with pytest.raises(Refused, match="picture: cannot decode the image"):
        load(contents[: int(len(contents) * kept)])


@pytest.mark.parametrize(
    "offset, message", [(-4, "it ends inside a chunk"), (100, "a checksum is wrong")]
)
def test_a_damaged_chunk(load, offset, message):
    """One claims a gigabyte, and the other would give a wrong pixel."""
    contents = bytearray(encode(Image.fromarray(NOISE[..., :3]), compress_level=0))
    contents[contents.index(b"IDAT") + offset] ^= 0x40
    with pytest.raises(Refused, match=message):
        load(contents)


@pytest.mark.parametrize("kind", ["float[1, 8, 8, 3]", "uint8[1, 3, 8, 8]", "float[1, 10]"])
def test_inputs_that_take_no_image(load, kind):
    with pytest.raises(Refused, match='an image becomes .* but input "x" is'):
        load(encode(Image.fromarray(RAMP)), kind=kind)


def test_wrong_number_of_means(load):
    with pytest.raises(Refused, match="3 channel.* with 2 values"):
        load(encode(Image.fromarray(RAMP)), "--mean", "1,2")
