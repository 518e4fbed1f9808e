"""A half-precision matrix product on the tensor cores, autotuned on simulated time."""

import numpy as np
import triton
import triton.language as tl

import warpwise

CONFIGURATIONS = [
    triton.Config({"ROWS": 128, "COLUMNS": 128, "DEPTH": 64}, num_warps=8, num_stages=3),
    triton.Config({"ROWS": 64, "COLUMNS": 64, "DEPTH": 64}, num_warps=4, num_stages=4),
    triton.Config({"ROWS": 32, "COLUMNS": 32, "DEPTH": 32}, num_warps=2, num_stages=2),
]


@triton.autotune(CONFIGURATIONS, key=["m", "n", "k"])
@triton.jit
def matmul(a, b, c, m, n, k, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, k, DEPTH):
        across = start + tl.arange(0, DEPTH)[None, :]
        down = start + tl.arange(0, DEPTH)[:, None]
        left = tl.load(a + row * k + across, mask=(row < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + column, mask=(down < k) & (column < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + row * n + column, total.to(tl.float16), mask=(row < m) & (column < n))


def main() -> None:
    m, n, k = 272, 256, 336
    random = np.random.default_rng(3)
    a = random.standard_normal((m, k)).astype(np.float16)
    b = random.standard_normal((k, n)).astype(np.float16)
    c = warpwise.empty((m, n), np.float16)

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(m, tile["ROWS"]), triton.cdiv(n, tile["COLUMNS"])

    matmul[grid](warpwise.to_device(a), warpwise.to_device(b), c, m, n, k)

    expected = a.astype(np.float64) @ b.astype(np.float64)
    np.testing.assert_allclose(c.numpy(), expected, rtol=1e-3, atol=1e-3)
    for configuration, (milliseconds, *_) in matmul.configs_timings.items():
        print(f"{configuration.kwargs}: {milliseconds * 1000:.2f} us")
    print(f"PASS: chose {matmul.best_config.kwargs}")


if __name__ == "__main__":
    main()
