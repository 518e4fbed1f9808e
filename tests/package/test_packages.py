"""The tarball and the wheel of `make package`, used far from the checkout."""

import csv
import json
import os
import re
import sys
from pathlib import Path

import pytest

import pins
from pip_client import Pip
from warpwise import __version__

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
CONSUMER = Path(__file__).with_name("consumer")
HINTED = ROOT / "tests/cli/tasks.cu"
EXAMPLE = "share/warpwise/examples/transpose.cu"
NO_SYSTEM_CUDA = {"WARPWISE_IGNORE_SYSTEM_CUDA": 1}


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def fake_nvcc(folder):
    folder.mkdir(parents=True)
    (folder / "nvcc").write_text(f"#!/bin/sh\necho 'nvcc in {folder}'\n")
    (folder / "nvcc").chmod(0o755)
    return f"nvcc in {folder}\n"


@pytest.fixture(scope="module")
def prefix(shell, dist, tmp_path_factory):
    """The tarball, moved to a path with spaces and made read-only."""
    folder = tmp_path_factory.mktemp("tarball")
    (archive,) = dist.glob(f"warpwise-{__version__}-linux-*.tar.gz")
    shell("tar", "xf", archive, cwd=folder)
    moved = (folder / archive.name.removesuffix(".tar.gz")).rename(folder / "my tools")
    shell("chmod", "-R", "a-w", moved)
    yield moved
    shell("chmod", "-R", "u+w", moved)


@pytest.fixture(scope="module")
def venv(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = dist.glob(f"warpwise-{__version__}-py3-none-linux_*.whl")
    Pip(folder).install_in_new_venv(folder / "my venv", [str(wheel)])
    return folder / "my venv"


def test_the_tarball_runs_an_example_as_the_build_does(shell, prefix, build_folder, tmp_path):
    def kernels(command):
        shell(command, "run", "--advice=off", "--json=r.json", prefix / EXAMPLE, cwd=tmp_path)
        return json.loads((tmp_path / "r.json").read_text())["kernels"]

    before = {path: path.stat().st_mtime_ns for path in files(prefix)}
    (tmp_path / "link").symlink_to(prefix / "bin/warpwise")
    installed = kernels(tmp_path / "link")
    assert len(installed) >= 3
    assert installed == kernels(build_folder / "bin/warpwise")
    assert {path: path.stat().st_mtime_ns for path in files(prefix)} == before


def test_nothing_leads_back_to_the_build(shell, prefix, build_folder):
    places = {os.fsencode(path) for path in (ROOT, build_folder, (ROOT / ".deps/libs").resolve())}
    for path in files(prefix):
        contents = path.read_bytes()
        assert not any(place + b"/" in contents for place in places), path
        if contents.startswith(b"\x7fELF"):
            for folders in re.findall(r"R(?:UN)?PATH +(.*)", shell("objdump", "-p", path)):
                assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), path
            for found in re.findall(
                r"lib(?:fmt|hwy|zstd|lz4|cud|warp)\S* => (.*)", shell("ldd", path)
            ):
                assert found.startswith(str(prefix)), path


def test_the_notices_and_the_manual_come_along(prefix):
    shared = prefix / "share/warpwise"
    for pin in pins.SHIPPED_LIBRARIES:
        notices = files(shared / "licenses" / pin.partition("==")[0])
        assert any("copyright" in path.read_text().lower() for path in notices), pin
    for name in ("README.md", "docs/install.md", "gpus/h100.toml", "firmware/quco/main.cpp"):
        assert (shared / name).read_bytes() == (ROOT / name).read_bytes()


def test_the_techniques_can_be_built_in(shell, prefix, tmp_path):
    def build_and_run(*options):
        shell(prefix / "bin/warpwise-nvcc", *options, "-arch=sm_90", HINTED, "-o", tmp_path / "a")
        return shell(prefix / "bin/warpwise", "run", "--mode=functional", "--quiet", tmp_path / "a")

    assert build_and_run("--apply=reconverge,placement") == build_and_run()


def test_firmware_builds_with_the_compiler_from_pip(shell, prefix, tmp_path):
    def build(root, name, **keywords):
        source = root / "firmware/quco/examples/double_buffer.cpp"
        return shell(sys.executable, root / "scripts/firmware.py", source, "-o", name, **keywords)

    assert "pip install ziglang" in build(prefix / "share/warpwise", "a.elf", status=2)
    (tmp_path / "ziglang").mkdir()
    (tmp_path / "ziglang/__init__.py").touch()
    for name in ("zig", "lib"):
        (tmp_path / "ziglang" / name).symlink_to(ROOT / ".deps/riscv/ziglang" / name)
    build(prefix / "share/warpwise", tmp_path / "a.elf", env={"PYTHONPATH": tmp_path})
    build(ROOT, tmp_path / "b.elf")
    assert (tmp_path / "a.elf").read_bytes() == (tmp_path / "b.elf").read_bytes()


def test_a_project_uses_every_target_of_the_package(shell, prefix, tmp_path):
    wanted = ".".join(__version__.split(".")[:2])
    toolchain = f"--toolchain={prefix}/share/warpwise/toolchain.cmake"
    shell("cmake", CONSUMER, toolchain, f"-DWANTED={wanted}", cwd=tmp_path)
    shell("cmake", "--build", tmp_path)
    assert re.search(r"100% tests passed.* out of 2", shell("ctest", cwd=tmp_path))
    replay = tmp_path / "embedding/replay"
    assert shell(replay) == "count ran, timed\n" * 2 + "1024 threads\nrefused\n"
    assert "libcud" not in shell("ldd", replay)


def test_the_headers_need_no_other_library(prefix):
    for path in files(prefix / "include/warpwise/detail"):
        for header in re.findall(r"#include (\S+)", path.read_text()):
            assert header.startswith("<warpwise/") or "/" not in header, path


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [("99", f"version: {__version__}"), ("COMPONENTS dvice", "no component dvice")],
)
def test_find_package_refuses_what_it_is_not(shell, prefix, tmp_path, request_, complaint):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user LANGUAGES NONE)
        find_package(warpwise {request_} REQUIRED)""")
    output = shell("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, status=1)
    assert complaint in output


def test_nvcc_is_looked_for_in_order(shell, prefix, tmp_path):
    env = {"PATH": "/nowhere"}
    for variable, below in [
        ("CUDA_HOME", "bin"),
        ("PATH", "."),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/bin"),
    ]:
        env[variable] = tmp_path / variable
        banner = fake_nvcc(env[variable] / below)
        assert shell(prefix / "bin/warpwise-nvcc", "--version", env=env) == banner


def test_only_a_source_needs_nvcc(shell, prefix, tmp_path):
    command = prefix / "bin/warpwise"
    said = shell(command, "run", prefix / EXAMPLE, env=NO_SYSTEM_CUDA, status=125)
    assert "cannot find nvcc" in said
    assert "pip install" in said
    shell(command, "nvcc", prefix / EXAMPLE, "-o", tmp_path / "a")
    assert "transpose" in shell(
        command, "run", "--mode=functional", tmp_path / "a", env=NO_SYSTEM_CUDA
    )


def test_the_wheel_runs_an_example_from_python(shell, venv):
    script = "import sys, warpwise; print(len(warpwise.run(sys.argv[1]).report.kernels) >= 3)"
    assert shell(venv / "bin/python", "-c", script, venv / EXAMPLE) == "True\n"


def test_the_wheel_gives_python_the_simulated_driver(shell, venv):
    script = "import warpwise; warpwise.synchronize(); print(warpwise.__file__)"
    said = shell(venv / "bin/warpwise", "run", "--quiet", venv / "bin/python", "-c", script)
    assert said.splitlines()[0] == f"{venv}/lib/warpwise/lib/python/warpwise/__init__.py"


def test_the_wheel_prefers_the_nvcc_of_its_environment(shell, venv):
    (packages,) = venv.glob("lib/python3*/site-packages")
    banner = fake_nvcc(packages / "nvidia/cu13/bin")
    try:
        assert shell(venv / "bin/warpwise", "nvcc", "--version") == banner
    finally:
        (packages / "nvidia/cu13/bin/nvcc").unlink()


def test_the_tarball_sweeps(shell, prefix, tmp_path):
    (tmp_path / "study.toml").write_text(f"""
        version = 1
        mode = "functional"
        set.sm.count = [4, 8]
        [[program]]
        path = "{prefix / EXAMPLE}"
        """)
    shell(prefix / "bin/warpwise", "sweep", "study.toml", cwd=tmp_path)
    with (tmp_path / "sweep-results/study.csv").open() as table:
        rows = {(row["sm.count"], row["status"]) for row in csv.DictReader(table)}
    assert rows == {("4", "ok"), ("8", "ok")}


def test_the_wheel_sweeps_with_the_python_of_its_environment(shell, venv, tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\necho the wrong Python; exit 9\n")
    (tmp_path / "python3").chmod(0o755)
    assert "SWEEP.toml" in shell(venv / "bin/warpwise", "sweep", "--help", env={"PATH": tmp_path})
