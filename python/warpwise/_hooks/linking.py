"""Works out the PTX of a cubin that nvJitLink made, from what went into it.

The loader hook gives NVRTC and nvJitLink -lineinfo, so their cubins hold PTX. But that copy has
lost its source lines.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from warpwise import _driver
from warpwise._hooks import device_runtime

# By the cubin's hash, since a relocatable cubin may be linked into another.
_known: dict[bytes, Sequence[bytes]] = {}


def _key(cubin: bytes) -> bytes:
    return hashlib.sha256(cubin).digest()


def register(cubin: bytes, modules: Sequence[bytes]) -> None:
    _known[_key(cubin)] = modules
    _driver.register_ptx(cubin, modules)


def is_registered(cubin: bytes) -> bool:
    return _key(cubin) in _known


def register_link(
    cubin: bytes, inputs: Iterable[tuple[str, bytes]], optimise: Callable[[], bytes]
) -> None:
    """`inputs` are kinds, such as "ptx", and code. `optimise` links the LTO IR among them to PTX.

    If an input has no PTX that is known, loading falls back on what the cubin itself holds.
    """
    modules: list[bytes] = []
    kinds = set()
    for kind, code in inputs:
        kinds.add(kind)
        if kind == "ptx":
            modules.append(code)
        elif kind == "cubin" and is_registered(code):
            modules += _known[_key(code)]
        elif device_runtime.is_its_archive(code):
            modules.append(device_runtime.PTX)
        elif kind != "ltoir":
            return
    register(cubin, [optimise(), *modules] if "ltoir" in kinds else modules)
