"""hash_table, bank and spanning_tree: each variant on edge inputs, and the files that they read."""

import re
import struct
from collections import Counter

import pytest

from results.lab import ROOT

FOLDER = ROOT / "examples" / "delegation"
SLOW = pytest.mark.slow
QUICK = "spanning_tree"
NAMES = [QUICK, pytest.param("hash_table", marks=SLOW), pytest.param("bank", marks=SLOW)]
# No work, one key, a part of a warp, and more requests than threads.
INPUTS = {
    "hash_table": (
        "uniform insertions=0",
        "uniform insertions=200 keys=1",
        "uniform insertions=300 keys=50 buckets=1",
        "power-law insertions=777 keys=300",
    ),
    "bank": (
        "uniform transfers=0",
        "uniform transfers=70 accounts=1",
        "uniform transfers=200 accounts=2",
        "power-law transfers=777 accounts=5000",
    ),
    "spanning_tree": (
        "grid nodes=1",
        "grid nodes=2",
        "random nodes=99 degree=1",
        "power-law nodes=77 degree=5",
    ),
}
DELEGATED = ("delegated", "delegated servers=2 clients=3 capacity=64")
LOCKS = ("locks threads=96", "locks threads=96 test=0 combine=0 hold=1 backoff=512 spacing=8")
GRAPH = "c a square\np sp 5 5\na 1 2 7\na 2 3 -1\na 3 4 7\na 4 1 2\na 4 4 -9\n"
MATRIX = "%%MatrixMarket matrix coordinate "


def variants_of(name):
    return (*LOCKS, *DELEGATED, *(() if name == "bank" else ("lock-free threads=96",)))


@pytest.fixture
def run(warpwise, compile_cuda):
    def run(name, variant, arguments, *options, arch="sm_75"):
        program = compile_cuda(FOLDER / f"{name}.cu", f"-arch={arch}")
        variant, *settings = variant.split()
        options = options or ("--gpu", "gtx1080ti")
        return warpwise("run", "--quiet", *options, program, variant, *arguments.split(), *settings)

    return run


@pytest.fixture
def read(run, tmp_path):
    def read(name, content):
        (tmp_path / "input").write_bytes(content.encode())
        return run(name, "locks threads=32", "input")

    return read


def checksum_of(result):
    assert result.status == 0, result.stdout + result.stderr
    return re.search(r"PASS.*checksum (\w+)", result.stdout)[1]


def fnv(data):
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"{digest:016x}"


@pytest.mark.parametrize("name", NAMES)
def test_every_variant_passes_with_the_same_results(run, name):
    for arguments in INPUTS[name]:
        assert len({checksum_of(run(name, each, arguments)) for each in variants_of(name)}) == 1


@SLOW
@pytest.mark.parametrize("name", INPUTS)
def test_hopper_gives_the_same_results(run, name):
    for arguments in INPUTS[name]:
        results = [
            run(name, variant, arguments, "--gpu", "h100", arch="sm_90")
            for variant in (*LOCKS, "delegated", "cluster")
        ]
        assert set(map(checksum_of, results)) == {checksum_of(run(name, LOCKS[0], arguments))}


@SLOW
@pytest.mark.parametrize("name", INPUTS)
def test_every_variant_passes_under_stress(run, name):
    for arguments in INPUTS[name][2:]:
        results = [
            run(name, variant, arguments, "--gpu", "gtx1080ti", "--stress", seed)
            for variant in variants_of(name)
            for seed in (1, 2, 3)
        ]
        assert len(set(map(checksum_of, results))) == 1


@pytest.mark.parametrize(
    ("content", "forest", "summary"),
    [
        (GRAPH, [1, 1, 0, 1, 0], "trees: 2, weight: 8"),
        (
            "\ufeff" + GRAPH.upper().replace("\n", " # é\r\n\r\nc é\r\n").replace(" ", " \t"),
            [1, 1, 0, 1, 0],
            "trees: 2, weight: 8",
        ),
        (
            "p sp 2 3\na 1 2 2147483647\na 2 1 -2147483646\na 1 2 -2147483647",
            [0, 0, 1],
            "trees: 1, weight: -2147483647",
        ),
        ("p sp 3 0", [], "trees: 3, weight: 0"),
        (
            MATRIX + "real general\n3 3 4\n1 2 -.25\n1 3 1.5\n2 1 -.5\n2 3 1.25\n",
            [0, 0, 1, 1],
            "trees: 1, weight: 0.75",
        ),
        (MATRIX + "pattern symmetric\n3 3 2\n2 1\n3 2\n", [1, 0, 1, 0], "trees: 1, weight: 2"),
    ],
)
def test_a_graph_is_read(read, content, forest, summary):
    result = read(QUICK, content)
    assert checksum_of(result) == fnv(bytes(forest))
    assert summary + "\n" in result.stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: expected 'p sp NODES ARCS'"),
        (GRAPH.replace("p sp", "p max"), "2: expected 'p sp NODES ARCS'"),
        (GRAPH.replace("sp 5", "sp 16777217"), "2: the number of nodes is '16777217'"),
        (GRAPH.replace("5 5", "5 67108865"), "2: the number of arcs is '67108865'"),
        (GRAPH.replace("5 5", "5 4"), "7: there are more arcs than"),
        (GRAPH.replace("5 5", "5 6"), "7: the file ends after 5 of the 6 arcs"),
        (GRAPH.replace("a 2 3", "a 2 6"), "4: the node is '6'; it must be a whole number from 1"),
        (GRAPH.replace("a 2 3", "a 0 3"), "4: the node is '0'"),
        (GRAPH.replace("3 -1", "3 1.5"), "4: the weight is '1.5'"),
        (GRAPH.replace("3 -1", "3"), "4: expected 'a FROM TO WEIGHT'"),
        (GRAPH + "n 1 s\n", "8: a line starts with 'n'"),
        (GRAPH + "\0", "8: this is not plain text"),
        (MATRIX + "real general\n2 3 0\n", "2: the matrix of a graph must be square"),
    ],
)
def test_a_malformed_graph_gets_its_line(read, content, message):
    result = read(QUICK, content)
    assert result.status == 2
    assert f"error: input:{message}" in result.stderr


@pytest.mark.parametrize(
    ("variant", "arguments", "message"),
    [
        ("locks", "", "give a variant and an input"),
        ("spin", "grid", "there is no variant 'spin'"),
        ("locks", "gird", "gird: No such file"),
        ("locks", "grid 5", "expected KEY=VALUE, not '5'"),
        ("locks", "grid seed=", "expected KEY=VALUE"),
        ("locks", "grid node=5", "there is no setting 'node'"),
        ("locks", "grid nodes=0", "nodes must be a whole number from 1 to"),
        ("locks", "grid nodes=5k", "nodes must be a whole number from 1 to"),
        ("delegated", "grid nodes=5 clients=9999", "must all be resident"),
        ("cluster", "grid nodes=5", "needs a GPU and code of sm_90"),
    ],
)
def test_bad_arguments_are_refused(run, variant, arguments, message):
    result = run(QUICK, variant, arguments)
    assert result.status == 2
    assert message in result.stderr


@SLOW
def test_keys_are_counted_from_a_file(read):
    keys = [7, 0, 2**31 - 1, 7, 12, 7, 0]
    counts = [number for pair in sorted(Counter(keys).items()) for number in pair]
    result = read("hash_table", "\ufeff# keys\r\n7 0\t2147483647\r\n\r\n7\r\n12 7 0 # the last")
    assert checksum_of(result) == fnv(struct.pack(f"<{len(counts)}I", *counts))


@SLOW
def test_a_transfer_is_refused_when_funds_are_short(read):
    result = read("bank", "account 10\naccount 0\n" + "transfer 1 2 3\n" * 5)
    assert checksum_of(result) == fnv(struct.pack("<3I", 10, 5, 5))
    assert "3 transfers paid, 2 refused" in result.stdout


@SLOW
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("hash_table", "1 2\n3 -4\n", "2: a key is '-4'"),
        ("bank", "# nothing\n", "1: there is no account"),
        ("bank", "transfer 1 1 1\n", "1: open the accounts first"),
        ("bank", "account 1\ntransfer 1 2 1\n", "2: the account is '2'"),
        ("bank", "account 1\ntransfer 1 1\n", "2: expected 'transfer FROM TO AMOUNT'"),
        ("bank", "account 1\npay 1 1 1\n", "2: expected 'account BALANCE' or"),
        ("bank", "account 2147483647\naccount 1\n", "2: the balances may add up to at most"),
    ],
)
def test_a_malformed_file_gets_its_line(read, name, content, message):
    result = read(name, content)
    assert result.status == 2
    assert f"error: input:{message}" in result.stderr


@SLOW
def test_the_banks_check_refuses_what_no_serial_order_gives(warpwise, compile_cuda):
    # Two accounts of 5, and a transfer of 5 each way. Every case keeps the total.
    program = compile_cuda(f"""
        #include "{FOLDER}/bank.cuh"
        void judge(Receipt first, Receipt second, int balance) {{
          Faults faults;
          replay({{{{5, 0}}, {{5, 0}}}}, {{{{0, 1, 5}}, {{1, 0, 5}}}}, {{first, second}},
                 {{{{balance, 2}}, {{10 - balance, 2}}}}, faults);
          std::puts("--");
        }}
        int main() {{
          judge({{0, 0, 1, 0}}, {{1, 1, 1, 0}}, 5);
          judge({{0, 1, 1, 0}}, {{0, 1, 1, 0}}, 5);
          judge({{0, 0, 1, 0}}, {{0, 0, 1, 0}}, 5);
          judge({{0, 0, 1, 0}}, {{1, 1, 0, 1}}, 0);
          judge({{0, 0, 1, 0}}, {{1, 1, 1, 0}}, 10);
        }}""")
    serial, cycle, overlap, refusal, balance, _ = warpwise("run", program).stdout.split("--\n")
    assert serial == ""
    assert "no serial order" in cycle
    assert "held an account at once" in overlap
    assert "outcome does not follow" in refusal
    assert "does not close" in balance
