#!/usr/bin/env python3
"""Write a tarball and a wheel of a finished build. Nothing is compiled. See docs/install.md."""

import argparse
import sys
import tempfile
from pathlib import Path

from host import DEPS, ROOT, SetupError, run


def write_packages(build: Path, out: Path) -> list[Path]:
    """They appear by rename, so a failure leaves older ones as they were."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".package-") as name:
        folder = Path(name)
        run(["cpack", "--config", build / "CPackConfig.cmake", "-B", folder])
        python = DEPS / "package" / "bin" / "python"
        wheel = ["--wheel", "--no-isolation", "--skip-dependency-check", "--outdir", name]
        # Elsewhere, Python could take the folder `build` for the module.
        run(
            [python, "-m", "build", *wheel, f"-Ccmake.define.WARPWISE_BUILD={build}", ROOT],
            cwd=folder,
        )
        made = [*folder.glob("*.tar.gz"), *folder.glob("*.whl")]
        return [path.replace(out / path.name) for path in made]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="where the packages go")
    options = parser.parse_args()
    if not all((DEPS / name / "installed.txt").is_file() for name in ("package", "licenses")):
        parser.error("its tools are not installed; `make package` installs them")
    try:
        for path in write_packages(options.build.resolve(), options.out.resolve()):
            print(f"package: wrote {path}")
    except (SetupError, OSError) as error:
        print(f"package: error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
