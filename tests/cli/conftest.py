import re
import subprocess
from pathlib import Path

import pytest

SCENARIOS = Path(__file__).with_name("scenarios.cu")


@pytest.fixture(scope="session")
def scenarios(compile_cuda):
    """The test program. Its PTX is plain text, so that tests can damage it."""
    return compile_cuda(SCENARIOS, "--no-compress")


@pytest.fixture(scope="session")
def line_of():
    """Return the number of the line of the test program that holds some text."""
    lines = SCENARIOS.read_text().splitlines()
    return lambda text: next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture(scope="session")
def toolkit(build_folder):
    """The folder of the CUDA toolkit that warpwise uses."""
    command = [build_folder / "bin" / "warpwise-nvcc", "--dryrun", "-c", SCENARIOS]
    plan = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return Path(re.search(r"^#\$ TOP=(.*)", plan, re.MULTILINE)[1]).resolve()


@pytest.fixture
def script(tmp_path):
    """Return `script(text, name)`, which writes an executable file."""

    def write(text, name="script"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        path.chmod(0o755)
        return path

    return write


@pytest.fixture
def compile_c(tmp_path):
    """Return `compile_c(text, name, *flags)`, for host programs and stand-in libraries."""

    def build(text, name, *flags):
        path = tmp_path / name
        command = ["cc", "-xc", "-", "-xnone", "-o", path, "-Wl,--no-as-needed", *flags]
        subprocess.run(command, input=text, text=True, check=True)
        return path

    return build
