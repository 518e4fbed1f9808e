"""Set-up's decisions, with stand-ins for the installers and tools. Nothing is downloaded."""

from dataclasses import replace

import pytest

import host
import pins
import setup
from host import SetupError


@pytest.fixture(autouse=True)
def deps(tmp_path, monkeypatch):
    folder = tmp_path / ".deps"
    monkeypatch.setattr(setup, "DEPS", folder)
    monkeypatch.setattr(host, "DEPS", folder)
    monkeypatch.setattr(setup, "Pip", lambda scratch: None)
    return folder


def create_files(pip, folder, packages):
    folder.mkdir()
    for package in packages:
        (folder / package).touch()


def failing_with(error):
    def installer(pip, folder, packages):
        create_files(pip, folder, ["half"])
        raise error

    return installer


def contents(bundle):
    return {path.name for path in bundle.folder.iterdir()} - {bundle.stamp.name}


def fake_tool(folder, name, output):
    folder.mkdir(parents=True, exist_ok=True)
    tool = folder / name
    tool.write_text(f"#!/bin/sh\necho '{output}'\n")
    tool.chmod(0o755)
    return tool


BUNDLE = setup.Bundle("libs", ["a==1"], create_files)


def test_says_what_it_installs_and_installs_it_once(capsys):
    setup.install_missing([BUNDLE])
    assert ".deps/libs: a 1" in capsys.readouterr().out
    setup.install_missing([BUNDLE])
    assert capsys.readouterr().out == ""


def test_a_changed_pin_replaces_only_its_bundle():
    other = replace(BUNDLE, name="other")
    setup.install_missing([BUNDLE, other])
    (other.folder / "untouched").touch()
    setup.install_missing([replace(BUNDLE, pins=["a==2"]), other])
    assert contents(BUNDLE) == {"a==2"}
    assert contents(other) == {"a==1", "untouched"}


def test_an_interrupted_install_is_made_afresh():
    with pytest.raises(KeyboardInterrupt):
        setup.install_missing([replace(BUNDLE, installer=failing_with(KeyboardInterrupt()))])
    setup.install_missing([BUNDLE])
    assert contents(BUNDLE) == {"a==1"}


def test_a_failure_names_its_bundle_and_keeps_the_others():
    broken = setup.Bundle("cuda", ["b==1"], failing_with(SetupError("no route")))
    with pytest.raises(SetupError, match=r"(?s)\.deps/cuda.*network.*no route"):
        setup.install_missing([broken, BUNDLE])
    assert BUNDLE.is_installed()
    assert not broken.is_installed()


@pytest.mark.parametrize(
    ("release", "accepted"), [("12.9", False), ("13.0", True), ("14.0", False)]
)
def test_only_cuda_13_counts(tmp_path, monkeypatch, release, accepted):
    fake_tool(tmp_path / "bin", "nvcc", f"Cuda compilation tools, release {release}, V{release}.1")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("CUDA_HOME", raising=False)
    monkeypatch.delenv("WARPWISE_IGNORE_SYSTEM_CUDA", raising=False)
    monkeypatch.setattr(host, "USUAL_CUDA_HOME", str(tmp_path / "none"))
    assert host.has_cuda() == accepted
    monkeypatch.setenv("WARPWISE_IGNORE_SYSTEM_CUDA", "1")
    assert not host.has_cuda()


@pytest.mark.parametrize(
    ("folder", "version", "accepted"),
    [("bin", "3.22.1", False), ("bin", "4.0.0", True), (".deps/tools/bin", "4.0.0", False)],
)
def test_build_tools_must_be_recent_and_the_systems(
    tmp_path, monkeypatch, folder, version, accepted
):
    fake_tool(tmp_path / folder, "cmake", f"cmake version {version}")
    fake_tool(tmp_path / folder, "ninja", "1.11.1")
    monkeypatch.setenv("PATH", str(tmp_path / folder))
    assert host.has_build_tools() == accepted


def test_an_old_or_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(fake_tool(tmp_path, "g++", "#define __GNUC__ 9")))
    with pytest.raises(SetupError, match="is GCC 9, which is too old"):
        host.check_compiler()
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(SetupError, match="no C.. compiler called no-such-compiler"):
        host.check_compiler()


def test_only_the_declarations_that_glibc_shares_become_noexcept(tmp_path):
    header = tmp_path / "math.h"
    header.write_text("double rsqrt(double x);\nfloat rsqrtf(float y);\nfloat rsqrt(float x);\n")
    setup.declare_rsqrt_noexcept(header)
    assert header.read_text().splitlines() == [
        "double rsqrt(double x) noexcept(true);",
        "float rsqrtf(float y) noexcept(true);",
        "float rsqrt(float x);",
    ]


def test_every_pin_is_exact():
    groups = [group for name, group in vars(pins).items() if name.isupper()]
    # After a space, a conda pin may choose among the builds of that version.
    versions = [pin.partition("==")[2].partition(" ")[0] for group in groups for pin in group]
    assert versions
    assert all(version.replace(".", "").isdigit() for version in versions)
