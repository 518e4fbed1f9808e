"""Graphs, stream capture and memory pools. The programs check themselves."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MODES = pytest.mark.parametrize("mode", ["timing", "functional"])


def passes(warpwise, *arguments, **keywords):
    result = warpwise.run("--threads", "1", *arguments, **keywords)
    assert (result.status, result.stdout) == (0, ""), result.stdout + result.stderr
    return result


@MODES
def test_graphs_that_are_built(warpwise, compile_cuda, mode):
    passes(warpwise, "--mode", mode, compile_cuda(HERE / "building.cu"))


@MODES
def test_capture(warpwise, compile_cuda, mode):
    clock = ["with-times"] if mode == "timing" else []
    passes(warpwise, "--mode", mode, "--devices", "2", compile_cuda(HERE / "capture.cu"), *clock)


def test_capture_when_launches_block(warpwise, compile_cuda):
    program = compile_cuda(HERE / "capture.cu")
    passes(warpwise, "--devices", "2", program, env={"CUDA_LAUNCH_BLOCKING": 1})


@MODES
def test_pools_and_the_memory_of_graphs(warpwise, compile_cuda, mode):
    result = warpwise.run("--mode", mode, "--devices", "2", compile_cuda(HERE / "pools.cu"))
    assert result.stdout == "", result.stderr
    # It ends by using memory that a graph allocated, after the free.
    assert result.report["kernels"][-1]["status"] == "out-of-bounds"


def test_the_drivers_calls(warpwise, compile_cuda):
    passes(warpwise, compile_cuda(HERE / "through_driver.cu", "-lcuda"))


@MODES
def test_each_run_of_a_kernel_node_has_a_record_in_its_place(warpwise, compile_cuda, mode):
    result = passes(warpwise, "--mode", mode, compile_cuda(HERE / "building.cu"), "show")
    names = [kernel["name"].split("(")[0] for kernel in result.report["kernels"]]
    turn = ["store", "choose", "append", *["append", "count_down"] * 3, "count_down"]
    assert names == ["store", *turn * 2, "append", "busy"]


def test_a_dot_file_has_every_node_and_edge(warpwise, compile_cuda):
    passes(warpwise, "--mode", "functional", compile_cuda(HERE / "building.cu"), "show")
    dot = (warpwise.folder / "loops.dot").read_text()
    labels = dict(re.findall(r'(node_\d+) \[shape=box, label="\d+: ([^"]*)"', dot))
    edges = re.findall(r"(node_\d+) -> (node_\d+);", dot)
    assert (len(labels), len(edges), dot.count("subgraph")) == (10, 6, 3)
    assert labels[edges[0][0]].startswith(r"kernel\nstore(int*, int)\n<<<(1, 1, 1)")
    assert labels[edges[0][1]].startswith(r"conditional\nwhile")
