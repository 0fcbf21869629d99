"""The `graphc` command. In a wheel it is a function of the library, which is then there once."""

import ctypes
import os
import signal
import sys

from graphc import _core


def main() -> int:
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    words = [os.fsencode(word) for word in sys.argv]
    arguments = (ctypes.c_char_p * (len(words) + 1))(*words)
    # The search takes in the libraries that the extension needs.
    return int(ctypes.CDLL(_core.__file__).graphc_command(len(words), arguments))
