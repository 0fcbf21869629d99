"""Tensor programs and ONNX models on any GPU, through Vulkan.

    import graphc as gc
    y = gc.tanh(gc.tensor(array) @ weight)      # traced; nothing has run
    values, mean = gc.read(y, y.mean())         # one submit and one wait

    import graphc as ort
    outputs = ort.InferenceSession("model.onnx").run(None, {"x": array})

Importing opens no device.
"""

# First, so that an environment with a C++ library of its own, as conda's have, loads that one. The
# extension would load the system's, which may be too old for what is imported later.
import numpy as _np  # noqa: F401

from graphc import _core
from graphc import random as random
from graphc import schedules as schedules
from graphc._arrays import *
from graphc._core import *
from graphc._dtypes import *
from graphc._errors import *
from graphc._functions import *
from graphc._gradients import *
from graphc._inspection import *
from graphc._kernels import *
from graphc._model import *
from graphc._nests import *
from graphc._optimizers import *
from graphc._ort.binding import *
from graphc._ort.options import *
from graphc._ort.session import *
from graphc._ort.value import *
from graphc._quantized import *
from graphc._reading import *
from graphc._shapes import *
from graphc._state import *
from graphc._trainer import *

__version__: str = _core._version
