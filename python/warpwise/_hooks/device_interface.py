"""The part of `torch.cuda` that Triton and its scripts use, for the simulated GPU."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import SimpleNamespace
from typing import Any

from warpwise import _driver, timing
from warpwise._driver import Attribute, current_device, device_count

__all__ = [
    "Event",
    "Stream",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "is_available",
    "is_bf16_supported",
    "set_device",
    "set_stream",
    "stream",
    "synchronize",
]

_PROPERTIES = {
    "major": Attribute.COMPUTE_CAPABILITY_MAJOR,
    "minor": Attribute.COMPUTE_CAPABILITY_MINOR,
    "multi_processor_count": Attribute.MULTIPROCESSOR_COUNT,
    "max_threads_per_multi_processor": Attribute.MAX_THREADS_PER_MULTIPROCESSOR,
    "regs_per_multiprocessor": Attribute.MAX_REGISTERS_PER_MULTIPROCESSOR,
    "shared_memory_per_block": Attribute.MAX_SHARED_MEMORY_PER_BLOCK,
    "shared_memory_per_block_optin": Attribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    "shared_memory_per_multiprocessor": Attribute.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
    "L2_cache_size": Attribute.L2_CACHE_SIZE,
    "warp_size": Attribute.WARP_SIZE,
}


def index_of(device: Any) -> int:
    """Of None, 0, "cuda", "cuda:0", or a torch.device."""
    if isinstance(device, int):
        return device if device >= 0 else current_device()
    number = str(device).partition(":")[2]
    return int(number) if number else current_device()


def is_available() -> bool:
    return True


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return including_emulation or get_device_capability() >= (8, 0)


def set_device(device: object) -> None:
    _driver.set_device(index_of(device))


@contextmanager
def device(device: object) -> Iterator[None]:
    before = current_device()
    set_device(device)
    try:
        yield
    finally:
        set_device(before)


_on_device = device


def synchronize(device: object = None) -> None:
    with _on_device(device):
        timing.synchronize()


def get_device_capability(device: object = None) -> tuple[int, int]:
    return _driver.capability(index_of(device))


def get_device_name(device: object = None) -> str:
    return _driver.device_name(index_of(device))


def get_device_properties(device: object = None) -> SimpleNamespace:
    index = index_of(device)
    return SimpleNamespace(
        name=_driver.device_name(index),
        total_memory=_driver.total_bytes(index),
        **{name: _driver.attribute(which, index) for name, which in _PROPERTIES.items()},
    )


class Stream:
    """Each is the default stream. The host waits for every launch that takes a tensor anyway."""

    cuda_stream = 0

    def __init__(self, device: object = None, priority: int = 0) -> None:
        self._device = index_of(device)

    def synchronize(self) -> None:
        synchronize(self._device)

    def wait_stream(self, stream: "Stream") -> None:
        """One stream is always in order."""

    def wait_event(self, event: "Event") -> None:
        """Likewise."""


def current_stream(device: object = None) -> Stream:
    return Stream(device)


default_stream = current_stream


def set_stream(stream: Stream) -> None:
    set_device(stream._device)


def stream(stream: Stream | None) -> AbstractContextManager[None]:
    return device(stream and stream._device)


class Event(timing.Event):
    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        super().__init__()

    def record(self, stream: object = None) -> None:
        super().record()
