from pathlib import Path

import pytest

FOLDER = Path(__file__).parent


@pytest.fixture(params=["timing", "functional"])
def mode(request):
    return request.param


@pytest.fixture(scope="session")
def program(compile_cuda):
    """Return `program(name, build)`, the path of NAME.cu of this folder, built in that way."""
    flags = {"lineinfo": [], "debug": ["-G"]}
    built = {}

    def find(name, build="lineinfo"):
        if (name, build) not in built:
            source = FOLDER / f"{name}.cu"
            built[name, build] = compile_cuda(source, *flags.get(build, []), lines=build != "plain")
        return built[name, build]

    return find


@pytest.fixture
def run(warpwise, mode):
    """Return `run(*words)`, which runs a program in each mode, with messages but no summary."""
    return lambda *words: warpwise.run("--quiet", "--mode", mode, *words)


@pytest.fixture(scope="session")
def line_named():
    """Return `line_named(name, comment)`, the number of the line of NAME.cu with that comment."""

    def find(name, comment):
        lines = (FOLDER / f"{name}.cu").read_text().splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"  // {comment}"))
        return number

    return find
