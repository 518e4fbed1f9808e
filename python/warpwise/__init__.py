"""Run programs on warpwise's simulated GPU, and read its reports. See docs/python.md."""

# Every Python below `warpwise run` imports this as it starts, so the rest waits until it is used.
from warpwise._hooks import attach

# CMake and both pyproject.toml read the version from this line.
__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwise.arrays import DeviceArray, empty, empty_like, to_device, zeros
    from warpwise.errors import DriverError, ReportError, UnsupportedError, WarpwiseError
    from warpwise.report import Report, read_report
    from warpwise.runner import Run, RunError, run
    from warpwise.timing import Event, synchronize

__all__ = [
    "DeviceArray",
    "DriverError",
    "Event",
    "Report",
    "ReportError",
    "Run",
    "RunError",
    "UnsupportedError",
    "WarpwiseError",
    "attach",
    "empty",
    "empty_like",
    "read_report",
    "run",
    "synchronize",
    "to_device",
    "zeros",
]

_NAMES_BY_MODULE = {
    "arrays": ("DeviceArray", "empty", "empty_like", "to_device", "zeros"),
    "errors": ("DriverError", "ReportError", "UnsupportedError", "WarpwiseError"),
    "report": ("Report", "read_report"),
    "runner": ("Run", "RunError", "run"),
    "timing": ("Event", "synchronize"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(__import__(f"warpwise.{module}", fromlist=[name]), name)
        raise AttributeError(f"module 'warpwise' has no attribute '{name}'")
