"""Lets `python3 bench/results` run the command."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from results.command import main

    sys.exit(main())
