"""The command line."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from accuracy.points import USES
from harness import BENCH, pattern, positive

ROOT = BENCH.parent


def parse_options(parts: Sequence[str], arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="accuracy",
        description="Compare simulated times with published ones, and write tables and plots.",
        epilog="Run it again to resume. bench/accuracy/README.md describes the manifests.",
    )
    add = parser.add_argument_group("input").add_argument
    add("manifests", nargs="*", type=Path, metavar="MANIFEST", help="default: those built in")
    add("--hardware", type=Path, metavar="FOLDER", help="the published measurements")
    add("--binaries", action="append", type=Path, metavar="FOLDER", help="the programs; repeatable")
    add("--warpwise", default=str(ROOT / "build/bin/warpwise"), metavar="PATH", help="the command")

    add = parser.add_argument_group("selection (all but --only can be repeated)").add_argument
    add("--part", action="append", choices=parts, help="only this part")
    add("--gpu", action="append", metavar="NAME", help="only this description, such as v100")
    add("--use", action="append", choices=USES, help="only points with this use")
    add("--only", type=pattern, default="", metavar="REGEX", help="only names with a match")
    add("--unseal", action="store_true", help="include the sealed points")

    add = parser.add_argument_group("running").add_argument
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="for every description")
    cores = len(os.sched_getaffinity(0))
    add("--jobs", type=positive, default=cores, metavar="N", help="runs at once (default: cores)")
    add("--threads", type=positive, default=1, metavar="N", help="for each run (default: 1)")
    add("--timeout", type=positive, default=3600, metavar="S", help="for each run (default: 3600)")
    kept = ROOT / ".cache/accuracy"
    add("--kept", type=Path, default=kept, metavar="FOLDER", help="default: .cache/accuracy")

    add = parser.add_argument_group("output").add_argument
    out = ROOT / "build/accuracy"
    add("--out", type=Path, default=out, metavar="FOLDER", help="default: build/accuracy")
    add("--details", action="store_true", help="print every point, not only the summaries")
    add("--no-plots", action="store_true", help="write only the tables")
    add("--list", action="store_true", help="print the runs that are needed, and simulate nothing")

    options = parser.parse_intermixed_args(arguments)
    if "sealed" in (options.use or ()) and not options.unseal:
        parser.error("--use sealed needs --unseal")
    if options.binaries is None and not options.list:
        parser.error("name the folder of programs with --binaries; --list shows what they are")
    for folder in (options.hardware, *(options.binaries or ())):
        if folder is not None and not folder.is_dir():
            parser.error(f"no such folder: {folder}")
    options.manifests = options.manifests or sorted(Path(__file__).parent.glob("*.toml"))
    return options
