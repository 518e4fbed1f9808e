"""Lets `python3 bench/accuracy` run the command."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from accuracy.command import main

    sys.exit(main())
