"""No message is lost or repeated, and sections exclude each other, under seeds and with a clock."""

import pytest

FULL = "capacity=64"
CASES = [
    "messages count=0 receivers=2 senders=2",
    "messages count=1 receivers=3 senders=1 rounds=2",
    "messages count=1501 receivers=3 senders=2",
    f"messages count=1501 receivers=3 senders=3 {FULL} rounds=2",
    f"messages count=1501 receivers=2 senders=3 hot=1 {FULL}",
    "sections count=0 servers=2 clients=1",
    "sections count=0 many=1 keys=50 servers=4 clients=1",
    f"sections count=700 keys=1 servers=2 clients=2 {FULL}",
    "sections count=1001 keys=300 servers=4 clients=2 calls=1",
    # Too many values for shared memory, and keys that share locks.
    "sections count=1001 keys=40 stride=4096 servers=2 clients=2",
    "sections count=300 many=1 keys=1 servers=2 clients=1",
    "sections count=500 many=1 keys=12 servers=1 clients=2 calls=1",
    f"sections count=300 many=1 keys=9 servers=4 clients=2 {FULL}",
    f"sections count=1001 many=1 keys=500 stride=64 servers=4 clients=2 calls=1 {FULL}",
]
TRANSPORTS = ["kGlobal", "kCluster"]


@pytest.fixture
def passes(warpwise, program):
    def run(case, transport, *options):
        name, *settings = case.split()
        result = warpwise("run", "--quiet", *options, program(name, transport), *settings)
        assert (result.status, set(result.stdout.split())) == (0, {"ok"}), result.stderr
        return result.stdout.count("ok")

    return run


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("case", CASES)
def test_with_a_clock_and_a_few_seeds(passes, case, transport):
    passes(case, transport, "--max-cycles", 5_000_000)
    assert passes(case, transport, "--stress", "1-2") == 2


@pytest.mark.slow
@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("case", CASES)
def test_under_many_seeds(passes, case, transport):
    """Each case has seeds of its own, so that there are 700 in all."""
    first = 100 * (2 * CASES.index(case) + TRANSPORTS.index(transport)) + 3
    assert passes(case, transport, "--stress", f"{first}-{first + 24}") == 25


@pytest.mark.parametrize(
    "case",
    [
        "messages count=40000",
        "sections count=500 streams=1",
        "messages count=9000 receivers=70 senders=2",
        "sections count=9000 many=1 keys=9000 servers=16 calls=1",
    ],
)
def test_on_a_whole_gpu(passes, case):
    passes(case, "kGlobal", "--gpu", "gtx1080ti", "--max-cycles", 5_000_000)
