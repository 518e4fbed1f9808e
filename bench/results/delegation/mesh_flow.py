"""Mesh refinement and maximum flow: their inputs, and the settings that their baselines try."""

from results.delegation.application import LOCK_FREE, LOCKS, SEVERAL_KEYS, Application, Space

# A thread has one triangle or node at most, so more than these would be idle.
_THREADS: Space = {"threads": (8192, 1024, 2048, 4096, 16384)}
_LOCKS: Space = {**SEVERAL_KEYS, **_THREADS}
_SWEEPS: Space = {"sweeps": (4, 2, 1)}

REFINE = Application(
    "refine",
    {
        "low": "jittered points=32768",
        "medium": "random points=6144",
        "high": "tracks points=3072",
    },
    {
        LOCKS: {"patience": (1, 2, 4, 64), **_LOCKS, "grain": (1, 2)},
        LOCK_FREE: {"phases": (2, 3), **_THREADS},
    },
)
MAX_FLOW = Application(
    "max_flow",
    {
        "low": "image nodes=16384",
        "medium": "supply nodes=8192 customers=4",
        "high": "supply nodes=8192 customers=32",
    },
    {LOCKS: {**_SWEEPS, **_LOCKS}, LOCK_FREE: {**_SWEEPS, **_THREADS}},
)
