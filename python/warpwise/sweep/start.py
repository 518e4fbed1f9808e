"""The C++ command runs this file, with its own path, the number of cores and the user's words."""

import os
import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        for minor in range(11, 20):
            newer = shutil.which("python3." + str(minor))
            if newer:
                os.execv(newer, [newer, *sys.argv])
        sys.stderr.write(
            "warpwise: error: sweep needs Python 3.11 or newer, and "
            + sys.executable
            + " is older. Set WARPWISE_PYTHON to another\n"
        )
        sys.exit(125)

    # This package, whatever other version is installed, and not this folder.
    folder = Path(__file__).resolve().parent
    others = [entry for entry in sys.path if Path(entry) != folder]
    sys.path[:] = [str(folder.parent.parent), *others]
    from warpwise.sweep.command import main

    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
