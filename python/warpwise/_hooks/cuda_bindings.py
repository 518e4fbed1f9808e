"""Takes the PTX of each cubin that is made through cuda.bindings."""

import ctypes
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from warpwise._hooks import linking


def adapt_nvrtc(nvrtc: Any) -> None:
    compile_program = nvrtc.nvrtcCompileProgram

    def output(program: object, size_of: Callable[..., Any], get: Callable[..., Any]) -> bytes:
        status, size = size_of(program)
        if status != 0 or size == 0:
            return b""
        buffer = bytearray(size)
        get(program, buffer)
        return bytes(buffer)

    @functools.wraps(compile_program)
    def compile_and_register(prog: object, *arguments: Any, **keywords: Any) -> Any:
        result = compile_program(prog, *arguments, **keywords)
        if result[0] == 0:
            cubin = output(prog, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
            ptx = output(prog, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
            if cubin and ptx:
                linking.register(cubin, [ptx])
        return result

    nvrtc.nvrtcCompileProgram = compile_and_register


class _Links:
    """Notes the options and the inputs of each link, by its handle."""

    def __init__(self, nvjitlink: Any) -> None:
        self._kinds = nvjitlink.InputType
        self._call: dict[str, Any] = dict(vars(nvjitlink))
        self._options: dict[int, list[Any]] = {}
        self._inputs: dict[int, list[tuple[str, bytes]]] = {}

    def create(self, num_options: int, options: Any) -> int:
        handle: int = self._call["create"](num_options, options)
        if isinstance(options, list | tuple):  # It may also be an address.
            self._options[handle], self._inputs[handle] = list(options[:num_options]), []
        return handle

    def destroy(self, handle: int) -> None:
        self._options.pop(handle, None)
        self._inputs.pop(handle, None)
        self._call["destroy"](handle)

    def add_data(self, handle: int, input_type: int, data: Any, size: int, name: str) -> None:
        self._call["add_data"](handle, input_type, data, size, name)
        code = ctypes.string_at(data, size) if isinstance(data, int) else bytes(data)[:size]
        self._note(handle, input_type, code)

    def add_file(self, handle: int, input_type: int, file_name: str) -> None:
        self._call["add_file"](handle, input_type, file_name)
        self._note(handle, input_type, Path(file_name).read_bytes())

    def complete(self, handle: int) -> None:
        self._call["complete"](handle)
        if handle in self._inputs and "-ptx" not in self._options[handle]:
            cubin = self._output(handle, "cubin")
            linking.register_link(cubin, self._inputs[handle], lambda: self._optimise(handle))

    def _note(self, handle: int, input_type: int, code: bytes) -> None:
        if handle in self._inputs:
            self._inputs[handle].append((self._kinds(input_type).name.lower(), code))

    def _output(self, handle: int, kind: str) -> bytes:
        buffer = bytearray(self._call[f"get_linked_{kind}_size"](handle))
        self._call[f"get_linked_{kind}"](handle, buffer)
        return bytes(buffer)

    def _optimise(self, handle: int) -> bytes:
        options = [*self._options[handle], "-ptx"]
        twin = self._call["create"](len(options), options)
        try:
            for kind, code in self._inputs[handle]:
                if kind == "ltoir":
                    self._call["add_data"](twin, self._kinds.LTOIR, code, len(code), "input")
            self._call["complete"](twin)
            return self._output(twin, "ptx")
        finally:
            self._call["destroy"](twin)


def adapt_nvjitlink(nvjitlink: Any) -> None:
    links = _Links(nvjitlink)
    for name in ("create", "destroy", "add_data", "add_file", "complete"):
        setattr(nvjitlink, name, getattr(links, name))
