"""A script for a real GPU, which PyTorch's CPU build must run to the same results."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import check

GPU = triton.runtime.driver.active.get_active_torch_device()


@triton.jit
def scale(source, target, factor, COUNT: tl.constexpr):
    index = tl.arange(0, COUNT)
    tl.store(target + index, tl.load(source + index) * factor)


@triton.jit
def copy_tile(source, target):
    tiles = tl.make_tensor_descriptor(target, [8, 32], [32, 1], [8, 32])
    tiles.store([0, 0], source.load([8, 0]))


@triton.jit
def fill_each(pointers):
    pointer = tl.load(pointers + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(pointer, tl.load(pointer) + 5)


def scaled(x, factor):
    assert x.is_cuda and x.device == GPU
    result = torch.empty(x.shape, device="cuda")
    scale[(1,)](x.contiguous(), result, factor, x.numel())
    return result


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return scaled(x, 3.0)

    @staticmethod
    def backward(context, gradient):
        return scaled(gradient, 3.0)


def moves_copy_as_on_a_gpu():
    host = torch.arange(8.0)
    moves = (
        host.cuda(),
        host.to("cuda"),
        host.to(GPU, torch.float32),
        host.to(torch.empty(1, device=0)),
        torch.as_tensor(host.numpy(), device="cuda:0"),
    )
    for moved in moves:
        before = moved.cpu()
        scale[(1,)](moved, moved.cuda(), 2.0, 8)
        assert (moved.device, before.device) == (GPU, host.device)
        assert before.tolist() == host.tolist() == list(range(8))
        assert moved.tolist() == list(range(0, 16, 2))


def results_stay_where_their_inputs_are():
    host, x = torch.zeros(4), torch.ones(4, device="cuda")
    for tensor in x + 1, x[1:], x.half(), torch.empty_like(x), x.new_ones(2), x.sort().indices:
        assert tensor.is_cuda and tensor.get_device() == 0
    for tensor in host.copy_(x), x.to("cpu"), torch.zeros_like(x, device="cpu"), x.type_as(host):
        assert tensor.is_cpu and not tensor.is_cuda
    assert torch.nn.Linear(4, 2).cuda()(x).device == GPU
    torch.set_default_device("cuda")
    assert torch.ones(2).is_cuda and not torch.ones(2, device="cpu", pin_memory=True).is_cuda
    torch.set_default_device(None)


def gradients():
    x = torch.arange(4.0, device="cuda", requires_grad=True)
    (Triple.apply(x) ** 2).sum().backward()
    assert x.grad.is_cuda
    torch.testing.assert_close(x.grad, 18 * x)


def descriptors_and_scratch():
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    source = torch.randn(16, 32, device="cuda").bfloat16()
    target = torch.zeros_like(source[:8])
    copy_tile[(1,)](TensorDescriptor.from_tensor(source, [8, 32]), target)
    assert torch.equal(target, source[8:])


def addresses_that_the_script_takes():
    x, y = torch.ones(1, device="cuda"), torch.zeros(4, device="cuda")
    fill_each[(2,)](torch.tensor([x.data_ptr(), y[2:].data_ptr()], device="cuda"))
    assert (x.item(), y.tolist()) == (6, [0, 0, 5, 0])
    scale[(1,)](y, y, 2.0, 4)
    assert y.tolist() == [0, 0, 10, 0]
    assert y[1:].__cuda_array_interface__["data"] == (y.data_ptr() + 4, False)


def the_device():
    assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
    assert torch.cuda.get_device_properties("cuda").multi_processor_count == 132
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    with torch.cuda.stream(torch.cuda.Stream()):
        scaled(torch.ones(8, device="cuda"), 2.0)
    end.record()
    torch.cuda.synchronize()
    assert 0 < start.elapsed_time(end) < 0.1
    check.raises(RuntimeError, "no simulated GPU cuda:1", torch.ones, 1, device="cuda:1")
    check.raises(RuntimeError, "docs/python.md", torch.cuda.get_rng_state)


moves_copy_as_on_a_gpu()
results_stay_where_their_inputs_are()
gradients()
descriptors_and_scratch()
addresses_that_the_script_takes()
the_device()
