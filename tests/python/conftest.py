"""`python` runs a script under warpwise, with the real Triton, numba-cuda and cuda-python."""

import textwrap
from pathlib import Path

import pytest

DEPS = Path(__file__).resolve().parents[2] / ".deps"


@pytest.fixture
def python(warpwise, build_folder):
    """Return `python(script, *options, torch=False, status=0)`. `script` is a Path, or text."""
    if not (DEPS / "python" / "installed.txt").exists():
        pytest.skip("`make test-slow` installs the packages")
    packages = next((DEPS / "python" / "lib").glob("python*/site-packages"))

    def run(script, *options, torch=False, status=0, env=None):
        if torch and not (DEPS / "torch" / "installed.txt").exists():
            pytest.skip("set-up installs PyTorch only on x86-64, with Python 3.11")
        if isinstance(script, str):
            (warpwise.folder / "script.py").write_text(textwrap.dedent(script).lstrip("\n"))
            script = "script.py"
        env = {
            "TRITON_CACHE_DIR": build_folder / "test-cache" / "triton",
            "PYTHONPYCACHEPREFIX": build_folder / "test-cache" / "python",
            "PYTHONDONTWRITEBYTECODE": "",
            "OMP_NUM_THREADS": 1,
            **({"PYTHONPATH": packages} if torch else {}),
            **(env or {}),
        }
        interpreter = DEPS / ("torch" if torch else "python") / "bin" / "python"
        result = warpwise.run("--threads", 1, *options, interpreter, script, env=env)
        assert result.status == status, result.stdout + result.stderr
        return result

    return run
