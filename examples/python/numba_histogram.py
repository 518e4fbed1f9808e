"""A histogram with numba-cuda. Each block counts in shared memory, and then adds its counts up."""

import numpy as np
from numba import cuda

BINS = 256


@cuda.jit
def histogram(values, counts):
    own = cuda.shared.array(BINS, np.int32)
    own[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for index in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(own, values[index], 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, cuda.threadIdx.x, own[cuda.threadIdx.x])


def main() -> None:
    values = np.random.default_rng(5).binomial(BINS - 1, 0.5, 200_000).astype(np.uint8)
    counts = cuda.to_device(np.zeros(BINS, np.int32))
    histogram[264, BINS](cuda.to_device(values), counts)
    np.testing.assert_array_equal(counts.copy_to_host(), np.bincount(values, minlength=BINS))
    print("PASS")


if __name__ == "__main__":
    main()
