"""Takes the PTX of each cubin that cuda.core compiles or links, and so of numba-cuda's."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

from warpwise._hooks import linking


def _bytes_of(code: bytes | str | Path) -> bytes:
    """An ObjectCode holds the code itself, or its file's name."""
    return Path(code).read_bytes() if isinstance(code, str | Path) else bytes(code)


def _adapt_program(core: Any) -> None:
    original = core.Program

    class Program(original):  # type: ignore[misc, valid-type]
        __doc__ = original.__doc__

        def __init__(self, code: Any, code_type: str, options: Any = None) -> None:
            super().__init__(code, code_type, options)
            self._recipe = (code, code_type, options)

        def compile(self, target_type: str, name_expressions: Any = (), *a: Any, **k: Any) -> Any:
            result = super().compile(target_type, name_expressions, *a, **k)
            if target_type == "cubin" and result.code:
                linking.register(result.code, [self._ptx(name_expressions)])
            return result

        def _ptx(self, name_expressions: Any) -> bytes:
            code, code_type, _ = self._recipe
            if code_type == "ptx":
                return bytes(code.encode() if isinstance(code, str) else code)
            # It warns that a driver older than NVRTC could not load the PTX, but warpwise can.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return bytes(original(*self._recipe).compile("ptx", name_expressions).code)

    core.Program = Program


def _adapt_linker(core: Any) -> None:
    original = core.Linker

    class Linker(original):  # type: ignore[misc, valid-type]
        __doc__ = original.__doc__

        def __init__(self, *object_codes: Any, options: Any = None) -> None:
            super().__init__(*object_codes, options=options)
            self._inputs = object_codes
            self._settings = core.LinkerOptions(**options) if isinstance(options, dict) else options

        def link(self, target_type: str) -> Any:
            result = super().link(target_type)
            if target_type == "cubin":
                inputs = [(each.code_type, _bytes_of(each.code)) for each in self._inputs]
                linking.register_link(result.code, inputs, self._optimise)
            return result

        def _optimise(self) -> bytes:
            inputs = [each for each in self._inputs if each.code_type == "ltoir"]
            options = dataclasses.replace(self._settings, ptx=True)
            return bytes(original(*inputs, options=options).link("ptx").code)

    core.Linker = Linker


def adapt(core: Any) -> None:
    # The classes are compiled and cannot be changed, so subclasses take their names.
    if hasattr(core, "Program"):
        _adapt_program(core)
        _adapt_linker(core)
