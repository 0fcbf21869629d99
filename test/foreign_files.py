"""What people are left with in place of the file that they wanted, by the name it is called."""

import gzip
import io
import pickle
import zipfile

from PIL import Image


def _checkpoint():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}, 2))
        archive.writestr("model/data/0", bytes(64))
    return stream.getvalue()


def _image(form):
    stream = io.BytesIO()
    Image.new("RGB", (3, 2)).save(stream, form)
    return stream.getvalue()


POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 99\n"
PAGE = b'\r\n<!DOCTYPE html>\n<html lang="en"><title>Sign in</title></html>\n'
COMMON = {
    "Git LFS pointer": POINTER,
    "saved web page": PAGE,
    "PyTorch checkpoint": _checkpoint(),
    "Python pickle": pickle.dumps({"weight": [1.0]}, 2),
    "gzip archive": gzip.compress(b"model"),
}
IMAGES = {f"{form} image": _image(form) for form in ["WebP", "GIF", "TIFF", "BMP"]}
