"""Autotunes a kernel whose configurations differ in work, and prints the times as JSON."""

import json

import triton
import triton.language as tl

import warpwise

CONFIGURATIONS = [triton.Config({"rounds": rounds}) for rounds in (4000, 1000, 2000)]


@triton.autotune(CONFIGURATIONS, key=["count"], cache_results=True)
@triton.jit
def spin(data, count, rounds):
    value = tl.load(data)
    for _ in range(rounds):
        value = value * value + 0.25
    tl.store(data, value)


data = warpwise.zeros(1)


def launch():
    spin[(1,)](data, 1)


times = {
    "bench": triton.testing.do_bench(launch),
    "quantiles": triton.testing.do_bench(launch, quantiles=[0.5, 0.2]),
    "graph": triton.testing.do_bench_cudagraph(launch, return_mode="all"),
    "idle": triton.testing.do_bench(lambda: None),
    "chosen": spin.best_config.kwargs["rounds"],
}
print(json.dumps(times))
