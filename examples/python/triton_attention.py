"""Causal attention in one Triton kernel, which keeps a running softmax and stores no scores."""

import numpy as np
import triton
import triton.language as tl
from numpy.typing import NDArray

import warpwise


@triton.jit
def attention(q, k, v, out, length, scale, WIDTH: tl.constexpr, TILE: tl.constexpr):
    head = tl.program_id(1) * length * WIDTH
    feature = tl.arange(0, WIDTH)[None, :]
    query = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    queries = tl.load(q + head + query * WIDTH + feature, mask=query < length, other=0.0)

    peak = tl.full((TILE, 1), -float("inf"), tl.float32)
    mass = tl.zeros((TILE, 1), tl.float32)
    mixed = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        key = start + tl.arange(0, TILE)
        index, inside = head + key[:, None] * WIDTH + feature, key[:, None] < length
        scores = tl.dot(queries, tl.load(k + index, mask=inside, other=0.0).T) * scale
        scores = tl.where(key[None, :] <= query, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1, keep_dims=True))
        weights, decay = tl.exp(scores - new_peak), tl.exp(peak - new_peak)
        values = tl.load(v + index, mask=inside, other=0.0)
        mixed = tl.dot(weights.to(tl.float16), values, mixed * decay)
        mass = mass * decay + tl.sum(weights, axis=1, keep_dims=True)
        peak = new_peak
    result = (mixed / mass).to(tl.float16)
    tl.store(out + head + query * WIDTH + feature, result, mask=query < length)


def on_host(inputs: NDArray[np.float16], scale: float) -> NDArray[np.float64]:
    q, k, v = inputs.astype(np.float64)
    weights = np.tril(np.exp(q @ k.transpose(0, 2, 1) * scale))
    return np.asarray(weights / weights.sum(axis=2, keepdims=True) @ v)


def main() -> None:
    heads, length, width, tile = 4, 240, 64, 64
    scale = width**-0.5
    inputs = np.random.default_rng(4).standard_normal((3, heads, length, width)).astype(np.float16)
    q, k, v = map(warpwise.to_device, inputs)
    out = warpwise.empty_like(q)

    grid = (triton.cdiv(length, tile), heads)
    attention[grid](q, k, v, out, length, scale, WIDTH=width, TILE=tile)
    np.testing.assert_allclose(out.numpy(), on_host(inputs, scale), atol=2e-3)
    print("PASS")


if __name__ == "__main__":
    main()
