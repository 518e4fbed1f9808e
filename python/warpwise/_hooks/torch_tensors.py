"""Gives PyTorch's CPU build a device "cuda", so that scripts written for Triton need no edit.

Such a tensor is a CPU tensor whose storage is marked. It says that it is on the GPU, passes the
mark to what is computed from it, and is copied wherever a move between devices would copy it.
"""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

import torch
import torch.utils._device as defaults
from torch.overrides import TorchFunctionMode

from warpwise._hooks import device_interface, host_memory
from warpwise.errors import UnsupportedError, warn_once

_MARK = "_warpwise_device"
_CPU = torch.device("cpu")
# They return their argument's own memory when they can.
_CONVERSIONS = (torch.as_tensor, torch.asarray)


def _storage_of(tensor: Any) -> Any:
    try:
        return tensor.untyped_storage()
    except (RuntimeError, NotImplementedError):  # A sparse tensor, for one, has none.
        return None


def _gpu_of(tensor: Any) -> Any:
    return getattr(_storage_of(tensor), _MARK, None)


def _mark(tensor: Any, gpu: Any) -> None:
    if (storage := _storage_of(tensor)) is not None:
        setattr(storage, _MARK, gpu)


def _tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for member in value:
            yield from _tensors_in(member)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _as_gpu(device: Any) -> Any:
    """The device with its index, or None if it is not a GPU."""
    if not isinstance(device, int) and torch.device(device).type != "cuda":
        return None
    index = device_interface.index_of(device)
    if index >= device_interface.device_count():
        raise UnsupportedError(f"there is no simulated GPU cuda:{index}")
    warn_once(
        "PyTorch's own operations run on the CPU, take no simulated time and are not reported. "
        "Triton's kernels are simulated"
    )
    return torch.device("cuda", index)


def _move(tensor: Any, gpu: Any, **options: Any) -> Any:
    """To a GPU, or with None to the host."""
    moved = tensor.to(**{**options, "copy": options.get("copy", False) or gpu != _gpu_of(tensor)})
    _mark(moved, gpu)
    return moved


def _to(tensor: Any, *arguments: Any, copy: bool = False, **keywords: Any) -> Any:
    device, dtype, _, layout = torch._C._nn._parse_to(*arguments, **keywords)
    if device is not None and device.type not in ("cpu", "cuda"):
        return tensor.to(*arguments, copy=copy, **keywords)
    like = next(_tensors_in([*arguments, *keywords.values()]), tensor if device is None else None)
    gpu = _as_gpu(device) if like is None else _gpu_of(like)
    return _move(tensor, gpu, dtype=dtype, memory_format=layout, copy=copy)


def _cuda(tensor: Any, device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    return _move(tensor, _as_gpu("cuda" if device is None else device), **options)


def _expose(tensor: Any) -> None:
    if _gpu_of(tensor) and (place := host_memory.locate(tensor)):
        place[1].expose()


def _data_ptr(tensor: Any) -> int:
    # Above this are the mode's handler, and then the caller. Triton's generated code has no name.
    if _package_of(sys._getframe(2)) not in ("", "torch", "triton", "warpwise"):
        _expose(tensor)
    return int(tensor.data_ptr())


def _cuda_array_interface(tensor: Any) -> dict[str, object]:
    if not _gpu_of(tensor):
        raise AttributeError("a tensor on the CPU has no __cuda_array_interface__")
    _expose(tensor)
    return {**tensor.numpy().__array_interface__, "version": 2}


_REPLACEMENTS: dict[object, Callable[..., Any]] = {
    torch.Tensor.to: _to,
    torch.Tensor.type_as: _to,
    torch.Tensor.cuda: _cuda,
    torch.Tensor.pin_memory: lambda tensor: tensor.clone(),
    torch.Tensor.data_ptr: _data_ptr,
    torch.Tensor.__cuda_array_interface__.__get__: _cuda_array_interface,
    torch.Tensor.cpu: lambda tensor, **options: _move(tensor, None, **options),
    torch.Tensor.device.__get__: lambda tensor: _gpu_of(tensor) or tensor.device,
    torch.Tensor.is_cuda.__get__: lambda tensor: _gpu_of(tensor) is not None,
    torch.Tensor.is_cpu.__get__: lambda tensor: tensor.is_cpu and _gpu_of(tensor) is None,
    torch.Tensor.get_device: lambda tensor: getattr(_gpu_of(tensor), "index", -1),
}


def _compute(
    function: Any, arguments: Sequence[Any], keywords: dict[str, Any], inputs: Sequence[Any]
) -> Any:
    if keywords.get("pin_memory"):
        keywords = {**keywords, "pin_memory": False}
    # The mode that applies set_default_device comes after this one, which is too late.
    if keywords.get("device") is None and function in defaults._device_constructors():
        keywords = {**keywords, "device": defaults.CURRENT_DEVICE}
    if keywords.get("device") is None:
        gpu = next(filter(None, map(_gpu_of, inputs)), None)
    else:
        gpu = _as_gpu(keywords["device"])
        keywords = keywords if gpu is None else {**keywords, "device": _CPU}
        if function in _CONVERSIONS:
            converted = function(*arguments, **keywords)
            return _move(converted, gpu) if converted.is_cpu else converted
    result = function(*arguments, **keywords)
    if gpu is not None:
        # What was there before, such as the target of copy_, stays where it is.
        old = [_storage_of(tensor) for tensor in inputs]
        for tensor in _tensors_in(result):
            if not any(_storage_of(tensor) is storage for storage in old):
                _mark(tensor, gpu)
    return result


class _CudaOnCpu(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, _types: object, arguments: Sequence[Any] = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        if function is torch.device or function is torch._C._nn._parse_to:
            return function(*arguments, **keywords)
        inputs = list(_tensors_in([*arguments, *keywords.values()]))
        # On a GPU, the operation would follow the kernels that are writing to its inputs.
        if any(host_memory.is_exposed(_storage_of(tensor)) for tensor in inputs):
            device_interface.synchronize()
        if function in _REPLACEMENTS:
            return _REPLACEMENTS[function](*arguments, **keywords)
        return _compute(function, arguments, keywords, inputs)


def _adapt_autograd(autograd: Any) -> None:
    """PyTorch suspends the mode during `backward`, where scripts launch kernels too."""
    forward, backward = autograd.Function.apply.__func__, autograd.BackwardCFunction.apply

    @functools.wraps(forward)
    def note_device(function: type, *arguments: Any, **keywords: Any) -> Any:
        result = forward(function, *arguments, **keywords)
        for tensor in _tensors_in(result):
            if isinstance(tensor.grad_fn, autograd.BackwardCFunction) and _gpu_of(tensor):
                setattr(tensor.grad_fn, _MARK, _gpu_of(tensor))
        return result

    @functools.wraps(backward)
    def in_mode(node: Any, *gradients: Any) -> Any:
        if gpu := getattr(node, _MARK, None):
            for gradient in _tensors_in(gradients):
                _mark(gradient, gpu)
        with _CudaOnCpu():
            return backward(node, *gradients)

    autograd.Function.apply = classmethod(note_device)
    autograd.BackwardCFunction.apply = in_mode


def _for_scripts(name: str) -> property:
    """PyTorch itself must go on seeing that it has no CUDA."""

    def get(module: Any) -> object:
        own = _package_of(sys._getframe(1)) == "torch"
        return vars(module)[name] if own else getattr(device_interface, name)

    return property(get, lambda module, value: vars(module).update({name: value}))


def _refuse() -> None:
    raise UnsupportedError(
        'warpwise provides device="cuda" only for making tensors and moving them, in the thread '
        "that imported torch. Use the default generator, and no CUDA graphs. "
        "docs/python.md lists what of torch.cuda works"
    )


def adapt(_module: object) -> None:
    members = {name: _for_scripts(name) for name in device_interface.__all__}
    torch.cuda.__class__ = type("module", (type(torch.cuda),), members)
    start_cuda = torch.cuda._lazy_init
    for name, module in list(sys.modules.items()):
        if name.startswith("torch.cuda") and vars(module).get("_lazy_init") is start_cuda:
            vars(module)["_lazy_init"] = _refuse
    _adapt_autograd(torch.autograd.function)
    _CudaOnCpu().__enter__()
