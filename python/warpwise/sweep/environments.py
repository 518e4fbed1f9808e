"""Finds a Python that has the packages for plots or for Dask."""

import importlib.util
import sys
from pathlib import Path

_PACKAGES = {"plots": "matplotlib", "cluster": "distributed dask-jobqueue"}


def python_with(modules: list[str], extra: str, command: Path) -> Path | None:
    """This one, or else the checkout's for that purpose."""
    if all(importlib.util.find_spec(module) for module in modules):
        return Path(sys.executable)
    for checkout in _checkouts(command):
        folder = checkout / ".deps" / extra
        python = folder / "bin" / "python"
        found = (any(folder.glob(f"lib/python3*/site-packages/{module}")) for module in modules)
        if python.exists() and all(found) and folder.resolve() != Path(sys.prefix).resolve():
            return python
    return None


def how_to_install(extra: str, command: Path) -> str:
    if checkouts := _checkouts(command):
        return f"Run `python3 {checkouts[0]}/scripts/setup.py --{extra}`"
    return (
        f"Run `{sys.executable} -m pip install {_PACKAGES[extra]}`, or set WARPWISE_PYTHON to a "
        "Python that has that"
    )


def _checkouts(command: Path) -> list[Path]:
    """The one whose build/bin holds the command, or none."""
    return [each for each in command.parents[2:3] if (each / "scripts" / "pins.py").is_file()]
