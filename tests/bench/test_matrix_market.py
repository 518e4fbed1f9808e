"""The SpMV programs' reader. The oracle is the checksum of a product worked out here."""

import gzip
import struct

import pytest

from results.porple.workloads import FOLDER

GENERAL = [[1.5, 0, -2], [0, 0, 0], [0.25, 7, 0], [0, 0, 3]]
SYMMETRIC = [[4, 1, 0], [1, 0, -2], [0, -2, 5]]
SKEW = [[0, -1, -3], [1, 0, 2], [3, -2, 0]]
BANNER = "%%MatrixMarket matrix "
PLAIN = BANNER + "coordinate real general\n4 3 5\n1 1 1.5\n3 1 .25\n3 2 7\n1 3 -2\n4 3 3\n"


def lines(text):
    return BANNER + text.replace(" / ", "\n") + "\n"


def checksum(matrix):
    y = [sum(value * (1 + column) for column, value in enumerate(row)) for row in matrix]
    digest = 0xCBF29CE484222325
    for byte in struct.pack(f"<{len(y)}f", *y):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"checksum {digest:016x}"


@pytest.fixture
def multiply(warpwise, compile_cuda, tmp_path):
    program = compile_cuda(FOLDER / "spmv_scalar.cu")

    def run(content, name="m.mtx"):
        if content is not None:
            data = content.encode() if isinstance(content, str) else content
            (tmp_path / name).write_bytes(data)
        return warpwise("run", "--quiet", "--mode", "functional", program, name)

    return run


@pytest.mark.parametrize(
    ("content", "matrix"),
    [
        (PLAIN, GENERAL),
        (
            "\ufeff" + PLAIN.upper().replace("\n", " \r\n\r\n% café\r\n").replace(" ", " \t"),
            GENERAL,
        ),
        (PLAIN.replace("\n", "\r").rstrip(), GENERAL),
        (PLAIN.replace("4 3 5", "4 3 6").replace("3 2 7", "3 2 +1.0D1\n3 2 -30e-1"), GENERAL),
        (
            lines("array real general / 4 3 / 1.5 / 0 / .25 / 0 / 0 / 0 / 7 / 0 / -2 / 0 / 0 / 3"),
            GENERAL,
        ),
        (lines("coordinate integer symmetric / 3 3 4 / 1 1 4 / 2 1 1 / 3 2 -2 / 3 3 5"), SYMMETRIC),
        (lines("coordinate integer symmetric / 3 3 4 / 1 1 4 / 1 2 1 / 2 3 -2 / 3 3 5"), SYMMETRIC),
        (lines("array integer symmetric / 3 3 / 4 / 1 / 0 / 0 / -2 / 5"), SYMMETRIC),
        (lines("coordinate real skew-symmetric / 3 3 3 / 2 1 1 / 3 1 3 / 3 2 -2"), SKEW),
        (lines("array double skew-symmetric / 3 3 / 1 / 3 / -2"), SKEW),
        (lines("coordinate pattern symmetric / 2 2 2 / 2 1 / 2 2"), [[0, 1], [1, 1]]),
        (lines("coordinate real general / 2 1 0"), [[0], [0]]),
        (lines("coordinate unsigned-integer general / 1 2 1 / 1 2 7"), [[0, 7]]),
        (PLAIN.replace("3 2 7", f"{3:.18e} {2:.18e} 7").replace("4 3 5", "4.0 3. 5e0"), GENERAL),
        (PLAIN.replace("\n", " % a 5% note\n", 3).replace("7\n", "7%note\n"), GENERAL),
    ],
    ids=range(15),
)
def test_each_form_gives_its_product(multiply, content, matrix):
    result = multiply(content)
    assert result.status == 0, result.stderr
    assert checksum(matrix) in result.stdout


def test_a_name_without_a_dot_is_a_file_if_there_is_one(multiply):
    assert "| FILE.mtx" in multiply(None, "matrix").stderr
    assert checksum(GENERAL) in multiply(PLAIN, "matrix").stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, " No such file"),
        ("", "1: expected a banner"),
        (gzip.compress(PLAIN.encode()), "1: this is not plain text"),
        (PLAIN.encode("utf-16"), "1: this is not plain text"),
        (PLAIN.replace("real", "complex"), "1: complex matrices are not supported"),
        (PLAIN.replace("general", "banded"), "1: the banner has 'banded'"),
        (lines("array pattern general / 1 1"), "1: a pattern has no values"),
        (PLAIN.replace("general", "symmetric"), "2: a symmetric matrix must be square"),
        (PLAIN.replace("4 3 5", "16777217 3 5"), "2: the number of rows is '16777217'"),
        (lines("array real general / 65536 65536"), "2: an array may have at most"),
        (PLAIN.replace("4 3 5", "4 3 6"), "7: the file ends early"),
        (PLAIN.replace("4 3 5", "4 3 4"), "7: there are more entries"),
        (PLAIN.replace("3 2 7", "3 0 7").replace("\n", "\r\n"), "5: the column is '0'"),
        (PLAIN.replace("3 2 7", "3,2,7"), "5: expected ROW COLUMN VALUE"),
        (PLAIN.replace("1.5", "1,5"), "3: '1,5' is not a number"),
        (PLAIN.replace("1.5", "nan"), "3: 'nan' is not a number"),
        (PLAIN.replace("1.5", "1e99"), "3: '1e99' is beyond"),
        (PLAIN.replace("1.5", "1" * 70000), "3: a line may have at most"),
        (PLAIN.replace("real", "integer"), "3: '1.5' is not an integer"),
        (lines("coordinate real symmetric / 2 2 2 / 2 1 1 / 1 2 1"), "4: both triangles"),
        (lines("coordinate real skew-symmetric / 2 2 1 / 1 1 1"), "3: the diagonal"),
        (PLAIN[1:], "1: the banner starts with one '%'"),
        (PLAIN.replace("3 2 7", "2.5 2 7"), "5: the row is '2.5'"),
        (lines("array unsigned-integer general / 1 1 / -1"), "3: '-1' is negative"),
    ],
    ids=range(24),
)
def test_a_mistake_is_refused_with_its_line(multiply, content, message):
    result = multiply(content)
    assert (result.status, result.stdout) == (2, "")
    assert f"error: m.mtx:{message}" in result.stderr
