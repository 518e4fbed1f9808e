#!/usr/bin/env python3
"""Install under .deps what warpwise needs and this machine lacks. Needs no root."""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("set-up: error: Python 3.11 or newer is needed. Name one: make PYTHON=python3.11")

import argparse
import fcntl
import json
import os
import platform
import re
import shutil
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import host
import pins
from host import DEPS, SetupError
from pip_client import Pip

INTERRUPTED = 130


@dataclass(frozen=True)
class Bundle:
    """Packages that share a folder under .deps, and are installed or replaced together."""

    name: str
    pins: Sequence[str]
    installer: Callable[[Pip, Path, Sequence[str]], None]
    # What else, if it changes, makes the installed files wrong.
    built_for: str = ""

    @property
    def folder(self) -> Path:
        return DEPS / self.name

    @property
    def stamp(self) -> Path:
        return self.folder / "installed.txt"

    def description(self) -> str:
        return "\n".join(["set-up 1", self.built_for, *self.pins, ""])

    def is_installed(self) -> bool:
        return self.stamp.is_file() and self.stamp.read_bytes() == os.fsencode(self.description())

    def install(self, pip: Pip) -> None:
        # The stamp goes first and comes back last, so an interrupted install is made afresh.
        self.stamp.unlink(missing_ok=True)
        if self.folder.exists():
            shutil.rmtree(self.folder)
        try:
            self.installer(pip, self.folder, self.pins)
        except SetupError as error:
            raise SetupError(
                f"could not install .deps/{self.name}. Check the network and the free disk space, "
                f"then run make again. The installer said:\n{error}"
            ) from None
        self.stamp.write_bytes(os.fsencode(self.description()))


def install_libraries(pip: Pip, folder: Path, packages: Sequence[str]) -> None:
    # Bundles are installed side by side, so each has its own.
    client = pip.scratch / f"conda-client-{folder.name}"
    pip.install_in_folder(client, pins.CONDA_CLIENT)
    script = Path(__file__).with_name("conda_install.py")
    host.run(
        [sys.executable, script, folder, client / "cache", *packages],
        {**pip.env, "PYTHONPATH": str(client)},
    )
    # Packages keep the dates they were built on, which would hide a new version from Ninja.
    for path in folder.rglob("*"):
        os.utime(path, follow_symlinks=False)


def install_notices(pip: Pip, folder: Path, packages: Sequence[str]) -> None:
    """A package's licence is among the files that conda leaves in its cache."""
    unpacked = pip.scratch / folder.name
    install_libraries(pip, unpacked, packages)
    for path in (unpacked / "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        shutil.copytree(
            Path(record["extracted_package_dir"], "info/licenses"), folder / record["name"]
        )


def install_cuda(pip: Pip, folder: Path, packages: Sequence[str]) -> None:
    pip.install_in_folder(folder, packages)
    toolkit = folder / "nvidia" / "cu13"
    # Wheels cannot hold links, and nvcc and the linker look for these names.
    (toolkit / "lib64").symlink_to("lib")
    for library in sorted((toolkit / "lib").glob("*.so.*")):
        link = library.with_name(library.name.partition(".so.")[0] + ".so")
        if not link.exists():
            link.symlink_to(library.name)
    if glibc_declares_rsqrt():
        declare_rsqrt_noexcept(toolkit / "include" / "crt" / "math_functions.h")


def install_cross_compiler(pip: Pip, folder: Path, packages: Sequence[str]) -> None:
    # The rest is 18,000 files of libraries for other systems.
    needed = ("ziglang/zig", "ziglang/lib/include/", "ziglang/LICENSE")
    for path in pip.download(pip.scratch / "cross-compiler", packages):
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith(needed)])
    (folder / "ziglang" / "zig").chmod(0o755)


def glibc_declares_rsqrt() -> bool:
    return host.glibc_version() >= (2, 42)


def declare_rsqrt_noexcept(header: Path) -> None:
    """Make CUDA 13.0 agree with glibc, as CUDA 13.2 does. Otherwise no program compiles."""
    declaration = rb"(rsqrt\(double \w\)|rsqrtf\(float \w\))"
    header.write_bytes(re.sub(declaration, rb"\1 noexcept(true)", header.read_bytes()))


def needed_bundles(
    test: bool, lint: bool, plots: bool, slow: bool, package: bool, cluster: bool, fuzz: bool
) -> list[Bundle]:
    def venv(name: str, packages: Sequence[str]) -> Bundle:
        python = f"Python {sys.version_info.major}.{sys.version_info.minor} in {sys.base_prefix}"
        return Bundle(name, packages, Pip.install_in_new_venv, f"{DEPS}, {python}")

    bundles = [
        Bundle("libs", pins.LIBRARIES, install_libraries),
        Bundle("licenses", pins.SHIPPED_LIBRARIES, install_notices),
        Bundle("riscv", pins.CROSS_COMPILER, install_cross_compiler),
    ]
    if not host.has_cuda():
        glibc = "glibc with rsqrt" if glibc_declares_rsqrt() else ""
        bundles.append(Bundle("cuda", pins.CUDA, install_cuda, glibc))
    # Once installed, these come first on make's PATH, so they must be kept up to date.
    if (DEPS / "tools").exists() or not host.has_build_tools():
        bundles.append(venv("tools", pins.BUILD_TOOLS))
    if test:
        bundles.append(venv("venv", pins.PYTEST))
    if slow and platform.machine() == "x86_64":
        bundles.append(Bundle("compilers", pins.OTHER_COMPILERS, install_libraries, str(DEPS)))
        bundles.append(Bundle("browser", pins.BROWSER, install_libraries, str(DEPS)))
        # It shares the packages below, which are for this Python's version.
        if sys.version_info[:2] == (3, 11):
            bundles.append(Bundle("torch", pins.PYTORCH, install_libraries, str(DEPS)))
    if slow:
        bundles.append(venv("python", pins.PYTHON_CLIENTS))
    if slow or cluster:
        bundles.append(venv("cluster", pins.CLUSTER))
    if fuzz:
        if platform.machine() != "x86_64":
            raise SetupError(
                "the pinned libFuzzer is for x86-64; run `make fuzz` on such a machine"
            )
        bundles.append(Bundle("fuzzer", pins.FUZZER, install_libraries, str(DEPS)))
    if lint:
        bundles.append(venv("lint", pins.LINTERS))
    if plots:
        bundles.append(venv("plots", pins.PLOTTING))
    if package:
        bundles.append(venv("package", pins.PACKAGING))
    return bundles


def install_together(bundles: Sequence[Bundle]) -> None:
    for bundle in bundles:
        packages = ", ".join(pin.replace("==", " ") for pin in bundle.pins)
        print(f"set-up: installing in .deps/{bundle.name}: {packages}", flush=True)
    scratch = DEPS / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        pip = Pip(scratch)
        with ThreadPoolExecutor(len(bundles)) as pool:
            for job in [pool.submit(bundle.install, pip) for bundle in bundles]:
                job.result()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    print("set-up: done", flush=True)


def install_missing(bundles: Sequence[Bundle]) -> None:
    if all(bundle.is_installed() for bundle in bundles):
        return
    DEPS.mkdir(exist_ok=True)
    with (DEPS / "lock").open("w") as lock:
        os.set_inheritable(lock.fileno(), True)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("set-up: waiting for another set-up to finish", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        missing = [bundle for bundle in bundles if not bundle.is_installed()]
        if missing:
            install_together(missing)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", action="store_true", help="also install pytest")
    parser.add_argument("--lint", action="store_true", help="also install the linters")
    parser.add_argument("--plots", action="store_true", help="also install matplotlib")
    parser.add_argument("--cluster", action="store_true", help="also install Dask")
    parser.add_argument("--slow", action="store_true", help="also install what slow tests run")
    parser.add_argument("--package", action="store_true", help="also install what makes a wheel")
    parser.add_argument("--fuzz", action="store_true", help="also install clang and libFuzzer")
    options = parser.parse_args()
    try:
        host.check_compiler()
        install_missing(needed_bundles(**vars(options)))
    except (SetupError, OSError) as error:
        print(f"set-up: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("set-up: interrupted; run make again to finish", file=sys.stderr)
        return INTERRUPTED
    return 0


if __name__ == "__main__":
    sys.exit(main())
