"""Random numbers as pure functions of a key. Use each key once, and split it for more."""

from graphc._core._random import *
