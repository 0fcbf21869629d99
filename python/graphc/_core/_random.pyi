# Generated from lib/python by `ninja python-stubs`.
import graphc._core
import graphc._dtypes
import graphc._types


def key(seed: int, device: graphc._core.Device | None = None) -> graphc._core.Tensor:
    """A key: a uint32 tensor of shape (2,)."""

def split(key: graphc._types.TensorLike, count: int = 2) -> graphc._core.Tensor:
    """Independent keys, as rows: `a, b = split(key)`."""

def bits(key: graphc._types.TensorLike, shape: graphc._types.ShapeLike) -> graphc._core.Tensor:
    """uint32 words, which are the same on every device."""

def uniform(key: graphc._types.TensorLike, shape: graphc._types.ShapeLike, dtype: graphc._dtypes.DTypeLike | None = None) -> graphc._core.Tensor:
    """From 0 up to, but without, 1."""

def normal(key: graphc._types.TensorLike, shape: graphc._types.ShapeLike, dtype: graphc._dtypes.DTypeLike | None = None) -> graphc._core.Tensor:
    """Of mean 0 and variance 1."""

def bernoulli(key: graphc._types.TensorLike, shape: graphc._types.ShapeLike, probability: graphc._types.TensorLike) -> graphc._core.Tensor:
    """True with a probability, which broadcasts to `shape`."""

def integers(key: graphc._types.TensorLike, shape: graphc._types.ShapeLike, low: int, high: int) -> graphc._core.Tensor:
    """int32, from `low` up to, but without, `high`."""
