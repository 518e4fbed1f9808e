"""The few calls of the CUDA driver that the package makes."""

import ctypes
import functools
import weakref
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from enum import IntEnum

from warpwise.errors import DriverError

_ATTACH_GLOBAL = 1
_MAP_TO_DEVICE = 2


class Attribute(IntEnum):
    """The values are CUdevice_attribute's."""

    WARP_SIZE = 10
    MULTIPROCESSOR_COUNT = 16
    L2_CACHE_SIZE = 38
    MAX_THREADS_PER_MULTIPROCESSOR = 39
    COMPUTE_CAPABILITY_MAJOR = 75
    COMPUTE_CAPABILITY_MINOR = 76
    MAX_SHARED_MEMORY_PER_BLOCK = 8
    MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81
    MAX_REGISTERS_PER_MULTIPROCESSOR = 82
    MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise DriverError(
            f"there is no CUDA driver ({error}). Start the script with `warpwise run python ...`"
        ) from None


def _call_without_context(function: str, *arguments: object) -> None:
    library = _library()
    status = getattr(library, function)(*arguments)
    if status == 0:
        return
    name, words = ctypes.c_char_p(), ctypes.c_char_p()
    library.cuGetErrorName(status, byref(name))
    library.cuGetErrorString(status, byref(words))
    reason = f"{(name.value or b'%d' % status).decode()}: {(words.value or b'unknown').decode()}"
    raise DriverError(f"{function} failed with {reason}")


@functools.cache
def _initialise() -> None:
    _call_without_context("cuInit", 0)


def call(function: str, *arguments: object) -> None:
    """Call the driver, in device 0's primary context if this thread has none."""
    context = c_void_p()
    _initialise()
    _call_without_context("cuCtxGetCurrent", byref(context))
    if not context:
        set_device(0)
    _call_without_context(function, *arguments)


def set_device(device: int) -> None:
    context = c_void_p()
    _initialise()
    _call_without_context("cuDevicePrimaryCtxRetain", byref(context), device)
    _call_without_context("cuCtxSetCurrent", context)


def _integer(function: str, *arguments: object) -> int:
    value = c_int()
    call(function, byref(value), *arguments)
    return value.value


def current_device() -> int:
    return _integer("cuCtxGetDevice")


def device_count() -> int:
    return _integer("cuDeviceGetCount")


def version() -> int:
    value = c_int()
    _call_without_context("cuDriverGetVersion", byref(value))
    return value.value


def attribute(which: Attribute, device: int) -> int:
    return _integer("cuDeviceGetAttribute", int(which), device)


def capability(device: int) -> tuple[int, int]:
    return (
        attribute(Attribute.COMPUTE_CAPABILITY_MAJOR, device),
        attribute(Attribute.COMPUTE_CAPABILITY_MINOR, device),
    )


def device_name(device: int) -> str:
    name = ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), device)
    return name.value.decode(errors="replace")


def total_bytes(device: int) -> int:
    total = c_size_t()
    call("cuDeviceTotalMem_v2", byref(total), device)
    return total.value


def release_with(owner: object, function: str, handle: object) -> None:
    """Pass `handle` to the driver when `owner` goes. After a fault that fails, to no harm."""
    weakref.finalize(owner, getattr(_library(), function), handle).atexit = False  # type: ignore[misc]


class Memory:
    """An allocation on the current device, which lasts as long as this object."""

    def __init__(self, size: int, *, managed: bool = False) -> None:
        if not 0 <= size < 1 << 63:
            raise ValueError(f"cannot allocate {size} bytes")
        address = c_uint64()
        if size != 0:
            if managed:
                call("cuMemAllocManaged", byref(address), c_size_t(size), _ATTACH_GLOBAL)
            else:
                call("cuMemAlloc_v2", byref(address), c_size_t(size))
            release_with(self, "cuMemFree_v2", address)
        self.address = address.value
        self.size = size

    def data_ptr(self) -> int:
        return self.address

    def clear(self) -> None:
        if self.size != 0:
            call("cuMemsetD8_v2", c_uint64(self.address), 0, c_size_t(self.size))


class Registration:
    """Lets kernels reach a range of the host's memory, for as long as this object lasts."""

    def __init__(self, address: int, size: int) -> None:
        self.span = (address, size)
        if size != 0:
            call("cuMemHostRegister_v2", c_void_p(address), c_size_t(size), _MAP_TO_DEVICE)
            release_with(self, "cuMemHostUnregister", c_void_p(address))


def copy(destination: int, source: int, size: int) -> None:
    """Between any two of host and device memory."""
    if size != 0:
        call("cuMemcpy", c_uint64(destination), c_uint64(source), c_size_t(size))


def register_ptx(cubin: bytes, modules: Sequence[bytes]) -> None:
    """From now on, loading `cubin` loads these modules of PTX, linked, in its place."""
    text = b"\f".join(module.rstrip(b"\0") for module in modules)
    _call_without_context("warpwiseRegisterPtx", cubin, c_size_t(len(cubin)), text)
