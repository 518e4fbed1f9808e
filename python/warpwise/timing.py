"""Waiting for the GPU, and reading its clock."""

from ctypes import byref, c_float, c_void_p

from warpwise import _driver


def synchronize() -> None:
    """Wait for all work on the current device. A kernel's fault raises DriverError."""
    _driver.call("cuCtxSynchronize")


class Event:
    """A point in the default stream. Under `warpwise run`, its time is simulated."""

    def __init__(self) -> None:
        self._handle = c_void_p()
        _driver.call("cuEventCreate", byref(self._handle), 0)
        _driver.release_with(self, "cuEventDestroy_v2", self._handle)

    def record(self) -> None:
        _driver.call("cuEventRecord", self._handle, None)

    def synchronize(self) -> None:
        _driver.call("cuEventSynchronize", self._handle)

    def elapsed_time(self, end: "Event") -> float:
        """Milliseconds from this event to `end`, which it waits for."""
        end.synchronize()
        milliseconds = c_float()
        _driver.call("cuEventElapsedTime_v2", byref(milliseconds), self._handle, end._handle)
        return milliseconds.value
