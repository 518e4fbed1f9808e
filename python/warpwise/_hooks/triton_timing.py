"""Triton's benchmarks and its autotuner, on simulated time. That has no noise, so one call does."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from warpwise import _driver
from warpwise._hooks.triton_arguments import taking_numpy_arrays
from warpwise.errors import warn_once
from warpwise.timing import Event

Work = Callable[[], object]
_RETURN_MODES = ("min", "max", "mean", "median", "all")


class CacheFiller:
    """Clearing this leaves nothing else in L2."""

    def __init__(self, device: int) -> None:
        size = _driver.attribute(_driver.Attribute.L2_CACHE_SIZE, device)
        self._parts = [_driver.Memory(size) for _ in range(2)]

    def clear(self) -> None:
        # Lines fall unevenly on the sets, so one L2's worth leaves some behind. The simulator
        # passes no more than that through from one range, and would join two that ascend.
        for part in sorted(self._parts, key=lambda part: -part.address):
            part.clear()


_filler_for = functools.cache(CacheFiller)


def cache_filler() -> CacheFiller:
    return _filler_for(_driver.current_device())


def _milliseconds(work: Work, *, cold: bool) -> float:
    start, end = Event(), Event()
    if cold:
        cache_filler().clear()
    start.record()
    work()
    end.record()
    return start.elapsed_time(end)


def _summarise(time: float, quantiles: Sequence[float] | None, return_mode: str) -> object:
    if quantiles is not None:
        return time if len(quantiles) == 1 else [time] * len(quantiles)
    return [time] if return_mode == "all" else time


def time_configuration(work: Work, *, quantiles: Sequence[float] | None = None) -> object:
    """The autotuner's measure. It needs no warm-up, since compiling takes no simulated time."""
    return _summarise(_milliseconds(work, cold=True), quantiles, "mean")


def _benchmark(work: Work, grad_to_none: Any, return_mode: str, *, cold: bool) -> float:
    if return_mode not in _RETURN_MODES:
        raise ValueError(f"return_mode is {return_mode!r}, and must be one of {_RETURN_MODES}")
    work()  # It may autotune, or set something up.
    for tensor in grad_to_none or ():
        tensor.grad = None
    idle = _milliseconds(lambda: None, cold=cold)
    time = _milliseconds(work, cold=cold)
    if time > idle:
        return time
    warn_once(
        "do_bench gives nan for a function that does nothing on the simulated GPU. "
        "PyTorch's own operations run on the CPU"
    )
    return math.nan


def do_bench(
    fn: Work,
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Any = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> object:
    """The simulated milliseconds of the second of two calls, which starts with a cold L2."""
    time = _benchmark(fn, grad_to_none, return_mode, cold=True)
    return _summarise(time, quantiles, return_mode)


def do_bench_cudagraph(
    fn: Work,
    rep: float = 20,
    grad_to_none: Any = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> object:
    """The simulated milliseconds of the second of two calls, with what the first left in L2."""
    time = _benchmark(fn, grad_to_none, return_mode, cold=False)
    return _summarise(time, quantiles, return_mode)


def adapt_testing(testing: Any) -> None:
    testing.do_bench = do_bench
    testing.do_bench_cudagraph = do_bench_cudagraph


def adapt_autotuner(autotuner: Any) -> None:
    def tune_afresh(_self: object, _key: object, _configs: object, benchmark: Work) -> bool:
        # Times on disk would pass between real GPUs, modes and simulated GPUs.
        benchmark()
        return False

    autotuner.Autotuner.check_disk_cache = tune_afresh
    autotuner.Autotuner.run = taking_numpy_arrays(autotuner.Autotuner.run)
