import hashlib
import os
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def plugin(build_folder):
    """Return `plugin(source, *flags)`: the library, built as a user would, named as its source."""
    headers = sorted((build_folder / "include/warpwise/plugin").glob("*.h"))

    def build(source, *flags):
        source = Path(__file__).parent / source
        inputs = [path.read_bytes() for path in [source, *headers]]
        digest = hashlib.sha256(repr((inputs, flags)).encode()).hexdigest()[:16]
        library = build_folder / "test-plugins" / digest / f"{source.stem}.so"
        if not library.exists():
            library.parent.mkdir(parents=True, exist_ok=True)
            partial = library.with_suffix(f".{os.getpid()}")
            options = ["-std=c++20", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", *flags]
            include = build_folder / "include"
            subprocess.run(["g++", *options, "-I", include, source, "-o", partial], check=True)
            partial.rename(library)
        return library

    return build


@pytest.fixture
def schedulers(warpwise):
    """The built-in ones, as the command lists them."""
    refusal = warpwise("run", "--scheduler", "none", "true").stderr
    names = re.search(r"choose (.*), or a library", refusal)[1].split(", ")
    assert {"lrr", "gto", "two-level", "wpsas"} <= set(names)
    return names


@pytest.fixture
def traffic(warpwise, compile_cuda):
    """Return `traffic(*options)`, which runs traffic.cu on a GPU with caches that it overflows."""
    program = compile_cuda(Path(__file__).with_name("traffic.cu"), "-arch=sm_75")
    small = ["--set", "sm.count=3", "--set", "l2.bytes=196608"]
    return lambda *options, **keywords: warpwise.run(
        "--quiet", *small, *options, program, **keywords
    )
