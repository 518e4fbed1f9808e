"""Lets a kernel take NumPy arrays and PyTorch's CPU tensors.

Each buffer has a mirror in managed memory, which is filled before a launch and read back after it.
The host does that directly, so it takes no simulated time. The kernel is not given the buffer
itself because its address differs from run to run, and an overrun would damage Python's heap.
"""

import ctypes
import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from warpwise import _driver
from warpwise.errors import UnsupportedError
from warpwise.timing import synchronize

# Triton compiles a kernel for whether each pointer is a multiple of this.
_ALIGNMENT = 16

# By the owner's id. A buffer keeps its address from launch to launch, and so its place in L2.
_mirrors: dict[int, _driver.Memory] = {}
# Likewise, the buffers that kernels reach where they are.
_exposed: dict[int, _driver.Registration] = {}


@dataclass(frozen=True, eq=False)
class Buffer:
    """All the host memory that an array is a view of."""

    owner: object
    start: int
    size: int
    writable: bool

    def holds(self, other: "Buffer") -> bool:
        return self.start <= other.start and other.start + other.size <= self.start + self.size

    def overlaps(self, other: "Buffer") -> bool:
        return self.start < other.start + other.size and other.start < self.start + self.size

    def mirror(self) -> int:
        if is_exposed(self.owner):
            self.expose()  # It may have been resized.
            return self.start
        key, size = id(self.owner), self.size + self.start % _ALIGNMENT
        if key not in _mirrors:
            weakref.finalize(self.owner, _mirrors.pop, key, None).atexit = False  # type: ignore[misc]
        if key not in _mirrors or _mirrors[key].size != size:
            _mirrors[key] = _driver.Memory(size, managed=True)
        return _mirrors[key].address + self.start % _ALIGNMENT

    def expose(self) -> None:
        """For a script that takes the address itself, and may pass it to any kernel."""
        key = id(self.owner)
        if key not in _exposed:
            weakref.finalize(self.owner, _exposed.pop, key, None).atexit = False  # type: ignore[misc]
        elif _exposed[key].span == (self.start, self.size):
            return
        _exposed.pop(key, None)
        _exposed[key] = _driver.Registration(self.start, self.size)


def is_exposed(owner: object) -> bool:
    return id(owner) in _exposed


def locate(value: Any) -> tuple[int, Buffer] | None:
    """The address and the buffer of an array on the host, or None for anything else."""
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if numpy and isinstance(value, numpy.ndarray):
        return value.ctypes.data, _buffer_of_array(value, numpy.ndarray)
    if torch and isinstance(value, torch.Tensor):
        storage = value.untyped_storage()
        if storage.device.type == "cpu":
            return value.data_ptr(), Buffer(storage, storage.data_ptr(), storage.nbytes(), True)
    return None


def _buffer_of_array(array: Any, ndarray: Any) -> Buffer:
    while isinstance(array.base, ndarray):
        array = array.base
    if array.size == 0:
        return Buffer(array, array.ctypes.data, 0, False)
    spans = [(size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)]
    start = array.ctypes.data + sum(span for span in spans if span < 0)
    return Buffer(array, start, sum(map(abs, spans)) + array.itemsize, array.flags.writeable)


def _outermost(buffers: Sequence[Buffer]) -> list[Buffer]:
    """Arguments that share memory on the host must share a mirror."""
    kept: list[Buffer] = []
    for buffer in sorted(buffers, key=lambda each: (-each.size, not each.writable)):
        shared = next((other for other in kept if other.overlaps(buffer)), None)
        if shared is not None and not shared.holds(buffer):
            raise UnsupportedError(
                "two of a kernel's arguments share part of their memory, and are not views of one "
                "array. Make both from one array, or copy one"
            )
        if shared is None and buffer.size != 0:
            kept.append(buffer)
    return kept


@contextmanager
def mirrored(places: Sequence[tuple[int, Buffer]]) -> Iterator[list[int]]:
    """Give the device's address of each place that `locate` found, for one launch."""
    mirrors = {buffer: buffer.mirror() for buffer in _outermost([each for _, each in places])}

    def on_device(address: int, buffer: Buffer) -> int:
        outer = next((each for each in mirrors if each.holds(buffer)), None)
        return 0 if outer is None or address == 0 else mirrors[outer] + address - outer.start

    copies = [(buffer, mirror) for buffer, mirror in mirrors.items() if mirror != buffer.start]
    for buffer, mirror in copies:
        ctypes.memmove(mirror, buffer.start, buffer.size)
    yield [on_device(*place) for place in places]
    synchronize()
    for buffer, mirror in copies:
        if buffer.writable:
            ctypes.memmove(buffer.start, mirror, buffer.size)
        elif _bytes_at(mirror, buffer.size) != _bytes_at(buffer.start, buffer.size):
            raise ValueError("a kernel wrote to a read-only NumPy array. Pass a copy of it")


def _bytes_at(address: int, size: int) -> bytes:
    return bytes((ctypes.c_char * size).from_address(address))
