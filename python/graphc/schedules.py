"""Learning rates as functions of the step."""

from graphc._core._schedules import *
