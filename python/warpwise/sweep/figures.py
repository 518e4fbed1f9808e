"""The figures of a launch, and of several together. Names are those of `warpwise run --csv`."""

import math
from collections.abc import Sequence
from typing import Any

Figures = dict[str, int | float]

_SUM, _MOST = "sum", "most"
# How launches combine: a sum, the largest, or the mean weighted by the figure that is named.
_RULES = {
    "launches": _SUM,
    "cycles": _SUM,
    "duration_ns": _SUM,
    "sampling_error": "cycles",
    "copy_cycles": _SUM,
    "warp_instructions": _SUM,
    "thread_instructions": _SUM,
    "tensor_operations": _SUM,
    "flops_fp16": _SUM,
    "flops_fp32": _SUM,
    "flops_fp64": _SUM,
    "ipc": "cycles",
    "simt_efficiency": "warp_instructions",
    "achieved_occupancy": "cycles",
    "wps": "cycles",
    "registers": _MOST,
    "shared_bytes": _MOST,
    "global_requests": _SUM,
    "global_sectors": _SUM,
    "shared_requests": _SUM,
    "shared_bank_conflicts": _SUM,
    "local_requests": _SUM,
    "constant_requests": _SUM,
    "l1_sectors": _SUM,
    "l1_hit_rate": "l1_sectors",
    "l2_sectors": _SUM,
    "l2_hit_rate": "l2_sectors",
    "dram_bytes": _SUM,
    "dram_read_bytes": _SUM,
    "dram_write_bytes": _SUM,
}
FIGURES = tuple(_RULES)
# Columns that exist only if a run has them, and the table of the report that each comes from.
FAMILIES = {"stall_": "stalls", "counters.": "counters"}


def launch_figures(launch: dict[str, Any]) -> Figures:
    """From an entry of a report's `kernels`."""
    found = {"launches": 1, **launch, **launch.get("memory", {})}
    found |= {f"flops_{kind}": count for kind, count in launch.get("flops", {}).items()}
    found["sampling_error"] = launch.get("sampling", {}).get("error")
    found["copy_cycles"] = launch.get("placement", {}).get("copy_cycles")
    figures = {name: found[name] for name in FIGURES if found.get(name) is not None}
    for prefix, table in FAMILIES.items():
        figures |= {prefix + name: count for name, count in launch.get(table, {}).items()}
    return figures


def combined(launches: Sequence[Figures]) -> Figures:
    """A figure covers the launches that have it, as those that were timed have cycles."""
    if len(launches) == 1:
        return launches[0]
    total: Figures = {"launches": 0}
    for name in dict.fromkeys(name for launch in launches for name in launch):
        having = [launch for launch in launches if name in launch]
        values = [launch[name] for launch in having]
        rule = _RULES.get(name, _SUM)
        if rule == _MOST:
            total[name] = max(values)
        elif rule == _SUM and all(isinstance(value, int) for value in values):
            total[name] = sum(values)
        elif rule == _SUM:
            total[name] = _tidy(math.fsum(values))
        else:
            weights = [launch.get(rule, 0) for launch in having]
            weighted = math.fsum(a * b for a, b in zip(values, weights, strict=True))
            total[name] = _tidy(weighted / sum(weights)) if sum(weights) else 0.0
    return total


def _tidy(value: float) -> float:
    """Without the digits that only rounding made."""
    return float(f"{value:.13g}")
