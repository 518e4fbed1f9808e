"""The five applications, and their inputs at each level of contention."""

from results.delegation.application import (
    ARCHITECTURES,
    CONTENTIONS,
    LOCK_FREE,
    LOCKS,
    ONE_KEY,
    SEVERAL_KEYS,
    THREADS,
    Application,
)
from results.delegation.mesh_flow import MAX_FLOW, REFINE
from results.problem import Problem

_OWN = (
    Application(
        "hash_table",
        {
            "low": "uniform insertions=131072 keys=65536",
            "medium": "uniform insertions=65536 keys=1024",
            "high": "uniform insertions=32768 keys=32",
        },
        {LOCKS: ONE_KEY, LOCK_FREE: THREADS},
    ),
    Application(
        "bank",
        {
            "low": "uniform transfers=65536 accounts=65536",
            "medium": "uniform transfers=65536 accounts=4096",
            "high": "uniform transfers=65536 accounts=256",
        },
        {LOCKS: SEVERAL_KEYS},
    ),
    Application(
        "spanning_tree",
        {
            "low": "grid nodes=32768",
            "medium": "random nodes=16384 degree=4",
            "high": "power-law nodes=4096 degree=16",
        },
        {LOCKS: ONE_KEY, LOCK_FREE: THREADS},
    ),
)
APPLICATIONS = {application.name: application for application in (*_OWN, REFINE, MAX_FLOW)}


def all_problems() -> list[Problem]:
    return [
        Problem(name, contention, gpu)
        for gpu in ARCHITECTURES
        for name in APPLICATIONS
        for contention in CONTENTIONS
    ]
