#!/usr/bin/env python3
"""Build firmware for the QuCo unit, for `warpwise run --firmware`. See docs/quco-unit.md."""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Installed, ROOT is share/warpwise, and the compiler comes from pip.
INSTALLED = not (ROOT / "include").is_dir()
HEADERS = (ROOT.parent.parent if INSTALLED else ROOT) / "include"
FROM_PIP = importlib.util.find_spec("ziglang") if INSTALLED else None
TOOLS = (
    Path(FROM_PIP.origin).parent if FROM_PIP and FROM_PIP.origin else ROOT / ".deps/riscv/ziglang"
)
SUPPORT = ROOT / "firmware" / "quco"
LANGUAGES = {".cpp": ["-std=c++20", "-fno-exceptions", "-fno-rtti"], ".c": ["-std=c17"], ".S": []}
COMPILE = (
    "--target=riscv32-unknown-elf",
    "-march=rv32imf",
    "-mabi=ilp32f",
    "-Os",
    "-flto",
    "-Wall",
    "-Wextra",
    "-ffreestanding",
    "-fno-threadsafe-statics",
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-math-errno",
    "-ffp-contract=off",  # The host must get the same bits.
    "-nostdinc",
    f"-isystem{TOOLS / 'lib' / 'include'}",
    f"-I{HEADERS}",
    f"-I{SUPPORT}",
)
LINK = ("--gc-sections", "--nmagic", f"--script={SUPPORT / 'unit.ld'}")


def build(sources: Sequence[Path], output: Path, options: Sequence[str]) -> None:
    """`output` appears by rename, so a failure leaves an older file as it was."""
    zig = TOOLS / "zig"
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".firmware-") as folder:
        objects = []
        for index, source in enumerate([SUPPORT / "start.S", SUPPORT / "memory.c", *sources]):
            objects.append(Path(folder, f"{index}-{source.stem}.o"))
            flags = [*COMPILE, *LANGUAGES[source.suffix], *options, "-Qunused-arguments"]
            subprocess.run([zig, "clang", *flags, "-c", source, "-o", objects[-1]], check=True)
        linked = Path(folder, output.name)
        subprocess.run([zig, "ld.lld", *LINK, *objects, "-o", linked], check=True)
        linked.replace(output)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="one of them defines quco_main")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE.elf")
    parser.add_argument("-D", dest="macros", action="append", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()
    if not (TOOLS / "zig").is_file():
        command = "pip install ziglang==0.15.2" if INSTALLED else "make setup"
        parser.error(f"the cross-compiler is not installed; `{command}` installs it")
    for source in options.sources:
        if not source.is_file():
            parser.error(f"no such file: {source}")
        if source.suffix not in LANGUAGES:
            parser.error(f"the name of {source} must end in one of {', '.join(LANGUAGES)}")
    if options.output.suffix != ".elf":
        parser.error(f"the name of the output, {options.output}, must end in .elf")
    if not options.output.parent.is_dir():
        parser.error(f"no such folder: {options.output.parent}")
    return options


def main() -> int:
    options = parse_options()
    sources = [source.absolute() for source in options.sources]
    try:
        build(sources, options.output.absolute(), [f"-D{macro}" for macro in options.macros])
    except subprocess.CalledProcessError:
        return 1  # The tool has said why.
    except OSError as error:
        print(f"firmware: error: cannot build {options.output}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
