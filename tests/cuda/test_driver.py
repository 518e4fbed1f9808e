"""The driver as a shared library, and the rules of tensor maps."""

import json
import sys

import pytest

# Encodes a valid map once for each set of changes, and prints the results.
ENCODE = """
import ctypes, json, sys
cuda = ctypes.CDLL("libcuda.so.1")
room = ctypes.create_string_buffer(512)
aligned = ctypes.addressof(room) + -ctypes.addressof(room) % 128
def array(kind, values):
    return values and (kind * len(values))(*values)
for changes in json.loads(sys.argv[1]):
    m = dict(place=0, type=7, rank=3, address=4096, sizes=[64, 8, 8], strides=[256, 2048],
             box=[8, 4, 2], steps=[1, 1, 1], interleave=0, swizzle=0, promotion=0, fill=0) | changes
    place = ctypes.c_void_p(aligned + m["place"])
    result = cuda.cuTensorMapEncodeTiled(
        place, m["type"], m["rank"], ctypes.c_void_p(m["address"]),
        array(ctypes.c_uint64, m["sizes"]), array(ctypes.c_uint64, m["strides"]),
        array(ctypes.c_uint32, m["box"]), array(ctypes.c_uint32, m["steps"]),
        m["interleave"], m["swizzle"], m["promotion"], m["fill"])
    if "erase" in m:
        ctypes.memset(place, 0, 128)
    if "replace" in m:
        result = cuda.cuTensorMapReplaceAddress(place, ctypes.c_void_p(m["replace"]))
    print(result)
"""

ACCEPTED = [
    {},
    {"place": 64, "address": 16},
    {"address": 0},
    {"rank": 1, "strides": None},
    {
        "rank": 5,
        "sizes": [2**32] * 5,
        "strides": [2**40 - 16] * 4,
        "box": [4] * 5,
        "steps": [8] * 5,
    },
    {"strides": [0, 16]},
    {"box": [256, 1, 1], "promotion": 3},
    {"box": [8, 1, 1], "swizzle": 1},
    {"box": [16, 1, 1], "swizzle": 2},
    {"box": [32, 1, 1], "swizzle": 3},
    {"box": [3, 1, 1], "interleave": 1},
    {"box": [99, 1, 1], "interleave": 2, "swizzle": 1},
    {"type": 8, "box": [2, 1, 1], "fill": 1},
    {"replace": 32},
]

REFUSED = [
    ({"place": 32}, "tensorMap is 32 bytes past a multiple of 64"),
    ({"type": 16}, "tensorDataType is 16, and must be from 0 to 15"),
    ({"type": 13}, "tensorDataType is 13, which needs compute capability 10.0"),
    ({"rank": 0}, "tensorRank is 0, and must be from 1 to 5"),
    ({"rank": 6}, "tensorRank is 6"),
    ({"rank": 2, "interleave": 1}, "tensorRank is 2, and must be at least 3"),
    ({"address": 4104}, "globalAddress is 8 bytes past a multiple of 16"),
    ({"address": 16, "interleave": 2, "swizzle": 1}, "16 bytes past a multiple of 32"),
    ({"sizes": [64, 0, 8]}, "globalDim[1] is 0"),
    ({"sizes": [2**32 + 1, 8, 8]}, "globalDim[0] is 4294967297"),
    ({"sizes": None}, "globalDim is a null pointer"),
    ({"strides": [260, 2048]}, "globalStrides[0] is 260 bytes, and must be a multiple of 16"),
    ({"strides": [256, 2**40]}, "globalStrides[1] is 1099511627776 bytes, and must be less"),
    ({"strides": [272, 2048], "interleave": 2, "swizzle": 1}, "must be a multiple of 32"),
    ({"box": [8, 0, 2]}, "boxDim[1] is 0"),
    ({"box": [8, 4, 257]}, "boxDim[2] is 257, and must be from 1 to 256"),
    ({"box": [6, 4, 2]}, "6 elements of FLOAT32, or 24 bytes, which must be a multiple of 16"),
    ({"type": 9, "box": [4, 4, 2]}, "4 elements of BFLOAT16, or 8 bytes"),
    ({"box": [12, 1, 1], "swizzle": 1}, "48 bytes, which must fit the 32-byte swizzle"),
    ({"box": [20, 1, 1], "swizzle": 2}, "80 bytes, which must fit the 64-byte swizzle"),
    ({"box": [36, 1, 1], "swizzle": 3}, "144 bytes, which must fit the 128-byte swizzle"),
    ({"steps": [0, 1, 1]}, "elementStrides[0] is 0"),
    ({"steps": [1, 1, 9]}, "elementStrides[2] is 9, and must be from 1 to 8"),
    ({"interleave": 3}, "interleave is 3"),
    ({"interleave": 2, "swizzle": 3}, "a 32-byte interleave needs the 32-byte swizzle"),
    ({"swizzle": 4}, "swizzle is 4, which needs compute capability 10.0"),
    ({"promotion": 4}, "l2Promotion is 4"),
    ({"fill": 2}, "oobFill is 2"),
    ({"type": 3, "fill": 1}, "oobFill asks for NaN, which INT32 does not have"),
    ({"replace": 4}, "cuTensorMapReplaceAddress failed: globalAddress is 4 bytes past"),
    ({"erase": True, "replace": 32}, "does not come from cuTensorMapEncodeTiled"),
]


def encode(warpwise, changes, *options):
    return warpwise.run(*options, sys.executable, "-c", ENCODE, json.dumps(changes))


def test_maps_at_the_limits_are_accepted(warpwise):
    result = encode(warpwise, ACCEPTED)
    assert result.stdout.split() == ["0"] * len(ACCEPTED), result.stderr
    assert result.report["warnings"] == []


def test_each_broken_rule_is_refused_with_its_numbers(warpwise):
    result = encode(warpwise, [changes for changes, _ in REFUSED])
    assert (result.status, result.stdout.split()) == (0, ["1"] * len(REFUSED))
    for (_, words), warning in zip(REFUSED, result.report["warnings"], strict=True):
        assert words in warning


def test_a_gpu_with_no_tma_has_no_tensor_maps(warpwise):
    result = encode(warpwise, [{}], "--gpu", "a100")
    assert (result.status, result.stdout) == (0, "801\n")
    assert "needs compute capability 9.0, and the a100 has 8.0" in result.stderr


@pytest.mark.parametrize("name", ["cuTensorMapEncodeIm2colWide", "cuGraphicsMapResources_ptsz"])
def test_a_missing_call_names_itself(warpwise, name):
    script = f"import ctypes; print(ctypes.CDLL('libcuda.so.1').{name}())"
    result = warpwise.run(sys.executable, "-c", script)
    assert (result.status, result.stdout) == (125, "801\n")
    assert f"does not support {name.removesuffix('_ptsz')}" in result.stderr


def test_a_source_file_gets_the_driver_without_asking(warpwise, tmp_path):
    source = tmp_path / "count.cu"
    source.write_text(
        "#include <cuda.h>\nint main() { int n = cuInit(0); cuDeviceGetCount(&n); return n; }"
    )
    assert warpwise.run(source).status == 1
