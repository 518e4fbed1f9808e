"""What a Triton kernel can be given, with no PyTorch. It runs under warpwise."""

import copy

import numpy as np
import triton
import triton.language as tl
from triton.tools.ragged_tma import create_ragged_descriptor
from triton.tools.tensor_descriptor import TensorDescriptor

import check
import warpwise


@triton.jit
def increment(source, target, step, COUNT: tl.constexpr):
    index = tl.arange(0, COUNT) * step
    tl.store(target + index, tl.load(source + index) + 1)


@triton.jit
def write_both(pair):
    tl.store(pair[0], 5)
    tl.store(pair[1] + 1, 6)


@triton.jit
def double_tile(tiles):
    tiles.store([0, 0], 2 * tiles.load([0, 0]))


@triton.autotune(
    [triton.Config({}, num_warps=n) for n in (1, 2)],
    key=[],
    reset_to_zero=["total"],
    restore_value=["kept"],
)
@triton.jit
def accumulate(total, kept):
    tl.atomic_add(total, 3)
    tl.atomic_add(kept, 4)


def device_arrays():
    host = np.arange(24, dtype=">i4").reshape(2, 3, 4).transpose(2, 0, 1)
    array = warpwise.to_device(host)
    assert (array.shape, array.dtype, array.stride()) == ((4, 2, 3), np.int32, (6, 3, 1))
    assert (array.stride(-2), array.nbytes, array.data_ptr() % 256) == (3, 96, 0)
    for twin in array.clone(), copy.deepcopy(array):
        assert twin.data_ptr() != array.data_ptr()
        assert np.array_equal(twin, host)
    assert not array.zero_().numpy().any()
    assert warpwise.to_device(np.float16(3)).numpy().shape == ()
    assert warpwise.zeros((0, 3)).numpy().shape == (0, 3)
    check.raises(ValueError, "cannot copy int64", array.copy_, np.zeros((4, 2, 3), np.int64))
    check.raises(TypeError, "a GPU cannot read", warpwise.to_device, [None])
    check.raises(ValueError, "negative size", warpwise.empty, (-2, -2))
    check.raises(warpwise.DriverError, "OUT_OF_MEMORY", warpwise.empty, 1 << 50)


def views_of_one_array():
    data = np.arange(16, dtype=np.int32)
    increment[(1,)](data[::2], target=data[1::2], step=2, COUNT=8)
    assert data.tolist() == list(range(16))
    data[:] = 0
    write_both[(1,)]((data[3:], data[3:]))
    assert data[:6].tolist() == [0, 0, 0, 5, 6, 0]

    data = np.arange(8, dtype=np.int32)
    increment[(1,)](data[::-1], data[::-1], -2, COUNT=4)
    assert data.tolist() == [0, 2, 2, 4, 4, 6, 6, 8]


def memory_that_is_read_only_or_shared():
    constant, target = np.frombuffer(bytes(32), np.int32), np.empty(8, np.int32)
    increment[(1,)](constant, target, 1, COUNT=8)
    assert target.tolist() == [1] * 8
    check.raises(ValueError, "read-only", increment[(1,)], target, constant, 1, COUNT=8)
    assert not constant.any()

    block = bytearray(48)
    halves = [np.frombuffer(block, np.int32, 8, offset) for offset in (0, 16)]
    check.raises(warpwise.UnsupportedError, "share part", increment[(1,)], *halves, 1, COUNT=8)


def descriptors():
    array = warpwise.to_device(np.ones((16, 32), np.float32))
    double_tile[(1,)](TensorDescriptor.from_tensor(array, [8, 32]))
    assert array.numpy()[:, 7].tolist() == [2] * 8 + [1] * 8
    assert TensorDescriptor.from_tensor(array, [8, 32], padding="nan").base is array

    host = np.ones((16, 64), np.float32)
    double_tile[(1,)](TensorDescriptor.from_tensor(host[4:, 32:], [8, 32]))
    double_tile[(1,)](TensorDescriptor(host, [16, 64], [64, 1], [8, 32]))
    assert host[:, 7].tolist() == [2] * 8 + [1] * 8
    assert host[:, 39].tolist() == [1] * 4 + [2] * 8 + [1] * 4
    assert create_ragged_descriptor(host, [8, 32]).strides[-2:] == [64, 1]
    describe = TensorDescriptor.from_tensor
    check.raises(AssertionError, "16-byte aligned", describe, host[:, 1:], [8, 32])
    check.raises(AssertionError, "floating point", describe, host.view(np.int32), [8, 32], "nan")


def autotuning_puts_values_back():
    for place in np.array, warpwise.to_device:
        accumulate.cache.clear()
        total, kept = place(np.int32([100])), place(np.int32([10]))
        accumulate[(1,)](total, kept)
        assert (np.asarray(total)[0], np.asarray(kept)[0]) == (3, 14)


device_arrays()
views_of_one_array()
memory_that_is_read_only_or_shared()
descriptors()
autotuning_puts_values_back()
