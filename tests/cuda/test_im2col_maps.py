"""The rules of cuTensorMapEncodeIm2col."""

import json
import sys

# Encodes a valid map once for each set of changes, and prints the results.
ENCODE = """
import ctypes, json, sys
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)
room = ctypes.create_string_buffer(256)
place = ctypes.c_void_p(ctypes.addressof(room) + -ctypes.addressof(room) % 128)
def array(kind, values):
    return values and (kind * len(values))(*values)
for changes in json.loads(sys.argv[1]):
    m = dict(rank=4, lower=[-1, -1], upper=[-1, -1], channels=8, pixels=64, swizzle=0) | changes
    print(cuda.cuTensorMapEncodeIm2col(
        place, 7, m["rank"], ctypes.c_void_p(4096), array(ctypes.c_uint64, [64, 9, 14, 2, 2]),
        array(ctypes.c_uint64, [256, 4096, 65536, 1 << 20]), array(ctypes.c_int, m["lower"]),
        array(ctypes.c_int, m["upper"]), m["channels"], m["pixels"],
        array(ctypes.c_uint32, [1] * 5), 0, m["swizzle"], 0, 0))
"""

ACCEPTED = [
    {},
    {"rank": 3, "lower": [-32768], "upper": [32767]},
    {"lower": [-128, 13], "upper": [127, 0]},
    {"rank": 5, "lower": [-16] * 3, "upper": [15] * 3},
    {"channels": 256, "pixels": 1024},
]

REFUSED = [
    ({"rank": 2}, "tensorRank is 2, and must be from 3 to 5"),
    ({"lower": [0, -129]}, "pixelBoxLowerCorner[1] is -129, and must be from -128 to 127"),
    ({"rank": 5, "lower": [0] * 3, "upper": [0, 0, 16]}, "pixelBoxUpperCorner[2] is 16"),
    ({"upper": None}, "pixelBoxUpperCorner is a null pointer"),
    ({"lower": [5, 0], "upper": [-4, 0]}, "corners [0] are at 5 and 4, which leaves it empty"),
    ({"channels": 257}, "channelsPerPixel is 257"),
    ({"channels": 12, "swizzle": 1}, "channelsPerPixel is 12 elements of FLOAT32, or 48 bytes"),
    ({"pixels": 1025}, "pixelsPerColumn is 1025, and must be from 1 to 1024"),
]


def encode(warpwise, changes):
    return warpwise.run(sys.executable, "-c", ENCODE, json.dumps(changes))


def test_maps_at_the_limits_are_accepted(warpwise):
    result = encode(warpwise, ACCEPTED)
    assert result.stdout.split() == ["0"] * len(ACCEPTED), result.stderr


def test_a_broken_rule_is_named(warpwise):
    result = encode(warpwise, [changes for changes, _ in REFUSED])
    assert result.stdout.split() == ["1"] * len(REFUSED)
    assert [words for _, words in REFUSED if words not in result.stderr] == []
