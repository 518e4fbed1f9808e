"""The programs of bench/programs whose speed is measured, and the sizes to measure them at."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    """A program that takes one size. It has `size ** dimensions` elements."""

    name: str
    # Where the peer can run it, small enough for the peer to finish in about a minute.
    speed_size: int
    # One to three seconds in timing mode.
    threads_size: int
    # At least a wave of blocks, and enough work to outweigh loading the kernels.
    elements_per_sm: int
    # What the program has written and not yet freed at its peak, on the host and on the device.
    bytes_per_element: int
    dimensions: int = 1
    # Whether an element's work grows with the size too, as in a matrix product.
    is_product: bool = False
    size_step: int = 1
    peer_runs_it: bool = True

    def own_bytes(self, size: int) -> int:
        """Return the memory that the program itself needs."""
        return int(self.bytes_per_element * size**self.dimensions)

    def filling_size(self, sms: int) -> int:
        """Return a size that keeps this many SMs full."""
        return self._at_least((self.elements_per_sm * sms) ** (1 / self.dimensions))

    def scaled(self, size: int, factor: int) -> int:
        """Return the least size with `factor` times the work of `size`."""
        return self._at_least(size * factor ** (1 / (self.dimensions + self.is_product)))

    def _at_least(self, size: float) -> int:
        return math.ceil(size / self.size_step) * self.size_step


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("saxpy", 524288, 12582912, 131072, 20),
        Workload("sgemm", 192, 400, 2304, 28, dimensions=2, is_product=True, size_step=16),
        Workload("stencil", 256, 1152, 16384, 16, dimensions=2),
        Workload("bfs", 16384, 196608, 6144, 96),
        Workload("montecarlo", 10240, 81920, 2048, 16),
        Workload(
            "tensor_gemm",
            512,
            1152,
            32768,
            14,
            dimensions=2,
            is_product=True,
            size_step=128,
            peer_runs_it=False,
        ),
        Workload("radix_sort", 65536, 294912, 18432, 28, peer_runs_it=False),
        Workload("locks", 32768, 147456, 4096, 32, peer_runs_it=False),
    )
}
