"""Stress mode must notice when a release or an acquire between blocks is made relaxed."""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
MESSAGES = "messages count=1501 receivers=3 senders=2 capacity=64"
HOPS = "sections count=600 many=1 keys=30 servers=4 clients=2"
CALLS = "sections count=1001 keys=300 servers=4 clients=2 calls=1"
SLOW = pytest.mark.slow

WEAKENINGS = [
    pytest.param("channel/ring.cuh", "Order::fence();", MESSAGES, id="publish"),
    pytest.param("channel/ring.cuh", "load_acquire(valid_word", MESSAGES, id="receive"),
    pytest.param("channel/layout.cuh", "InDevice::fence();", MESSAGES, id="end", marks=SLOW),
    pytest.param(
        "delegate/server.cuh", "Order::fence();  // Releases", HOPS, id="signal", marks=SLOW
    ),
    pytest.param(
        "delegate/server.cuh", "Order::fence();  // Acquires", HOPS, id="obey", marks=SLOW
    ),
    pytest.param("delegate/server.cuh", "store_release(&mailbox", CALLS, id="reply", marks=SLOW),
    pytest.param("delegate.cuh", "load_acquire(&mailbox", CALLS, id="await", marks=SLOW),
]


@pytest.mark.parametrize(("header", "ordering", "case"), WEAKENINGS)
def test_a_missing_ordering_fails(warpwise, program, tmp_path, header, ordering, case):
    folder = shutil.copytree(HERE, tmp_path / "weakened")
    path = shutil.copytree(HERE.parents[1] / "include/warpwise", folder / "warpwise") / header
    text = path.read_text()
    assert text.count(ordering) == 1
    relaxed = ordering.replace("acquire", "relaxed").replace("release", "relaxed")
    path.write_text(text.replace(ordering, "; //" if "fence" in ordering else relaxed))

    name, *settings = case.split()
    result = warpwise(
        "run", "--quiet", "--stress", "1-100", program(name, folder=folder), *settings
    )
    assert result.status == 1
    assert result.stdout.splitlines()[-1].startswith("wrong: ")
