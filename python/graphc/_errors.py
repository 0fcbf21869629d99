"""What the C++ API's exceptions become."""

__all__ = ["Error", "OutOfMemory"]


class Error(RuntimeError, ValueError):
    """A failure of graphc, from a wrong shape to a lost device. The message names the cause."""

    __module__ = "graphc"


class OutOfMemory(Error, MemoryError):
    """The device has too little memory. It stays usable, and so do all tensors."""

    __module__ = "graphc"
