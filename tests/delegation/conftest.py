import hashlib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "include"


@pytest.fixture(scope="session")
def program(compile_cuda):
    """Return `program(name, transport, folder)`. A `warpwise` folder beside it replaces ours."""

    def build(name, transport="kGlobal", folder=HERE):
        library = b"".join(path.read_bytes() for path in sorted(INCLUDE.rglob("*.cuh")))
        return compile_cuda(
            folder / f"{name}.cu",
            "-arch=sm_90" if transport == "kCluster" else "-arch=sm_75",
            f"-DTRANSPORT={transport}",
            # So that it is built again when the library changes.
            f"-DHEADERS=h{hashlib.sha256(library).hexdigest()}",
        )

    return build
