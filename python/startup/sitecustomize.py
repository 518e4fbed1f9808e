"""`warpwise run` puts this first on the path of every Python below it, however old."""

import os
import sys


def _run_hidden_module():
    # type: () -> None
    """Import the sitecustomize that Python would have found without this one."""
    folder = os.path.dirname(__file__)  # noqa: PTH120 (pathlib is slow to import)
    places = [index for index, entry in enumerate(sys.path) if entry == folder]
    if not places:
        return
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)
        sys.path.insert(places[0], folder)


if sys.version_info >= (3, 10):  # noqa: UP036
    import warpwise

    warpwise.attach()
_run_hidden_module()
