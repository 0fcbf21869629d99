"""Compute shaders of your own, as operations on tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphc import _core
from graphc._dtypes import DTypeLike, to_dtype
from graphc._gradients import Backward, flat_backward
from graphc._types import Path, ShapeLike, TensorLike

__all__ = ["Kernel", "KernelOutput"]


class KernelOutput(NamedTuple):
    """Unless it starts `zeroed`, as it must for atomics, the kernel has to write every element."""

    shape: Sequence[int]
    dtype: DTypeLike = "f32"
    zeroed: bool = False


def _macros(defines: Mapping[str, object] | None) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in (defines or {}).items()
    }


class Kernel:
    """A compute shader. By binding, its readonly buffers are the inputs and the others outputs."""

    def __init__(self, native: _core._Kernel) -> None:
        if not isinstance(native, _core._Kernel):
            raise TypeError("Kernel.from_glsl, from_spirv and load make a kernel")
        self._native = native

    @classmethod
    def from_glsl(
        cls, source: str, name: str = "kernel", defines: Mapping[str, object] | None = None
    ) -> Kernel:
        """`name` is for messages and profiles, and `defines` for the preprocessor."""
        return cls(_core._kernel_from_glsl(source, name, _macros(defines)))

    @classmethod
    def from_spirv(cls, code: bytes | Sequence[int], name: str = "kernel") -> Kernel:
        """From a file's bytes, or from 32-bit words."""
        words: Any = np.frombuffer(code, np.uint32) if isinstance(code, bytes) else np.asarray(code)
        return cls(_core._kernel_from_spirv(words.tolist(), name))

    @classmethod
    def load(cls, path: Path, defines: Mapping[str, object] | None = None) -> Kernel:
        """Reads a file of either kind. GLSL may `#include` the files beside it."""
        return cls(_core._load_kernel(path, _macros(defines)))

    @property
    def name(self) -> str:
        """As in messages and profiles."""
        return self._native.name

    def __call__(
        self,
        *inputs: TensorLike,
        outputs: Sequence[KernelOutput],
        grid: ShapeLike,
        constants: Mapping[str, TensorLike] | None = None,
        backward: Backward | None = None,
    ) -> list[_core.Tensor]:
        """The outputs. Like any operation, it only adds to the trace.

        `grid` counts invocations along up to three axes, each rounded up to whole workgroups.
        `constants` gives each push constant by name. `backward` is as for `custom_gradient`.
        """
        if not all(isinstance(output, KernelOutput) for output in outputs):
            raise TypeError(f"{self.name}: outputs must be a list of KernelOutput")
        listed = [(shape, to_dtype(dtype).value, zeroed) for shape, dtype, zeroed in outputs]
        return self._native.call(
            inputs, listed, grid, constants or {}, flat_backward(backward) if backward else None
        )
