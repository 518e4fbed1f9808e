#!/usr/bin/env python3
"""Build and run the libFuzzer targets of tests/fuzz, one after another. `make fuzz` runs this."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from host import ROOT

BUILD = ROOT / "build-fuzz"
PROGRAMS = BUILD / "tests" / "fuzz"
# An input of a few kilobytes that needs more has found a limit that is missing.
BOUNDS = ("-timeout=10", "-rss_limit_mb=2048", "-malloc_limit_mb=512")
# The pinned clang has no llvm-symbolizer, and binutils comes with g++.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "allow_addr2line=1:malloc_context_size=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}
LOG_LINES_SHOWN = 40
INTERRUPTED = 130


def summary(log: str) -> str:
    runs, edges, inputs = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+).* corp: (\d+)", log)[-1]
    return f"{int(runs):,} executions, {int(edges):,} edges, {int(inputs):,} inputs kept"


def fuzz(name: str, seconds: int) -> bool:
    """Go on from the corpus of earlier runs, and return whether nothing was found."""
    corpus, findings = BUILD / "corpus" / name, BUILD / "findings"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    program, log = PROGRAMS / f"{name}_fuzzer", BUILD / f"{name}.log"
    command: list[str | Path] = [
        program,
        corpus,
        PROGRAMS / "seeds" / name,
        f"-dict={PROGRAMS / name}.dict",
        f"-artifact_prefix={findings / name}-",
        f"-max_total_time={seconds}",
        *BOUNDS,
    ]
    with log.open("w") as output:
        done = subprocess.run(
            command, stderr=output, env={**SANITIZER_OPTIONS, **os.environ}, check=False
        )
    said = log.read_text(errors="replace")
    if done.returncode == 0:
        print(f"{name}: {summary(said)}", flush=True)
        return True
    print("\n".join(said.splitlines()[-LOG_LINES_SHOWN:]))
    print(f"{name}: FAILED. See {log}. To repeat it: {program} {findings / name}-...", flush=True)
    return False


def main() -> int:
    known = sorted(path.stem for path in PROGRAMS.glob("*.dict"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="targets (default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="for each target (default: 60)")
    parser.add_argument("--jobs", type=int, default=1, help="of the build")
    options = parser.parse_args()
    if not known:
        parser.error("build-fuzz is not configured; run `make fuzz`")
    if options.seconds < 1:
        parser.error("the seconds must be at least 1")
    for name in options.names:
        if name not in known:
            parser.error(f"no target is called {name!r}; there are {', '.join(known)}")
    names = options.names or known
    build = ["cmake", "--build", str(BUILD), "--parallel", str(options.jobs), "--target"]
    if subprocess.run([*build, *(f"{name}_fuzzer" for name in names)], check=False).returncode:
        return 1
    clean = [fuzz(name, options.seconds) for name in names]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
