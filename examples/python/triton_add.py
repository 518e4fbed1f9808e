"""Adds two vectors with Triton: warpwise run python examples/python/triton_add.py"""

import numpy as np
import triton
import triton.language as tl

import warpwise


@triton.jit
def add(x, y, total, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    left = tl.load(x + index, mask=inside)
    right = tl.load(y + index, mask=inside)
    tl.store(total + index, left + right, mask=inside)


def main() -> None:
    count, block = 100_003, 1024
    x, y = np.random.default_rng(1).random((2, count), dtype=np.float32)
    arrays = warpwise.to_device(x), warpwise.to_device(y), warpwise.empty(count, np.float32)

    def launch() -> None:
        add[(triton.cdiv(count, block),)](*arrays, count, BLOCK=block)

    milliseconds = triton.testing.do_bench(launch)
    np.testing.assert_array_equal(arrays[2].numpy(), x + y)
    print(f"PASS: {3 * x.nbytes / milliseconds / 1e6:.0f} GB/s")


if __name__ == "__main__":
    main()
