"""The package's exceptions, and its messages on standard error."""

import functools
import sys


class WarpwiseError(Exception):
    """The base of the others."""


class ReportError(WarpwiseError, ValueError):
    """A file is not a report that this package can read."""


class DriverError(WarpwiseError, RuntimeError):
    """The CUDA driver is missing, or a call of it failed."""


class UnsupportedError(WarpwiseError, RuntimeError):
    """The script asked for something that cannot be simulated."""


@functools.cache
def warn_once(message: str) -> None:
    """In the command's style, and out of reach of the script's warning filters."""
    print(f"warpwise: warning: {message}", file=sys.stderr, flush=True)
