"""Softmax of each row, in one Triton kernel. It takes NumPy's arrays as they are."""

import numpy as np
import triton
import triton.language as tl


@triton.jit
def softmax(scores, weights, columns, WIDTH: tl.constexpr):
    column = tl.arange(0, WIDTH)
    inside = column < columns
    index = tl.program_id(0) * columns + column
    row = tl.load(scores + index, mask=inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(weights + index, powers / tl.sum(powers), mask=inside)


def main() -> None:
    rows, columns = 200, 781
    scores = np.random.default_rng(2).standard_normal((rows, columns), dtype=np.float32)
    weights = np.empty_like(scores)
    softmax[(rows,)](scores, weights, columns, WIDTH=triton.next_power_of_2(columns))

    powers = np.exp(scores.astype(np.float64))
    np.testing.assert_allclose(weights, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
    print("PASS")


if __name__ == "__main__":
    main()
