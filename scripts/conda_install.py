"""Install conda-forge packages without their dependencies: PREFIX CACHE NAME==VERSION...

The dependencies would bring conda's libstdc++, and warpwise is loaded into programs that use the
system's. Set-up runs this with py-rattler on the module path.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, Platform, install


async def install_packages(prefix: Path, cache: Path, pins: list[str]) -> None:
    platforms = [Platform.current(), Platform("noarch")]
    found = await Gateway(cache / "index").query(["conda-forge"], platforms, pins, recursive=False)
    builds = sorted(
        (build for subdir in found for build in subdir), key=lambda build: build.build_number
    )
    newest = {build.name.normalized: build for build in builds}
    missing = [pin for pin in pins if pin.partition("==")[0] not in newest]
    if missing:
        raise LookupError(f"conda-forge has no {', '.join(missing)} for {platforms[0]}")
    await install(list(newest.values()), prefix, cache_dir=cache / "packages", show_progress=False)


def main() -> int:
    prefix, cache, *pins = sys.argv[1:]
    try:
        asyncio.run(install_packages(Path(prefix), Path(cache), pins))
    except Exception as error:  # rattler's errors share no narrower base.
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    status = main()
    # rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(status)
