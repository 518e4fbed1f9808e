"""Counters against what can be worked out by hand from counted.cu."""

import pytest

WARPS = 6


@pytest.fixture
def counts(run, program, line_named):
    """Return `counts(case, names, *keys)`: for each named line, its values of those keys."""

    def read(case, names, *keys):
        (kernel,) = run(program("counted"), case).report["kernels"]
        totals = {**kernel, **kernel["memory"]}
        for key in keys:
            assert sum(line.get(key, 0) for line in kernel["lines"]) == totals[key]
        lines = {line["line"]: line for line in kernel["lines"] if line["file"] == "counted.cu"}
        return {
            name: tuple(lines[line_named("counted", name)].get(key, 0) for key in keys)
            for name in names
        }

    return read


def test_global_sectors(counts):
    sectors_per_warp = {
        "adjacent words": 4,
        "shifted words": 5,
        "every other word": 8,
        "a line each": 32,
        "one word": 1,
        "reversed words": 4,
        "adjacent doubles": 8,
        "adjacent bytes": 1,
        "adjacent vectors": 16,
        "nine lanes": 2,
        "atomic words": 4,
    }
    expected = {name: (WARPS, WARPS * sectors) for name, sectors in sectors_per_warp.items()}
    expected["every other warp"] = (WARPS // 2, WARPS // 2 * 4)
    assert counts("global", expected, "global_requests", "global_sectors") == expected


def test_bank_conflicts(counts):
    conflicts_per_warp = {
        "a row": 0,
        "stride of 2": 1,
        "a column": 31,
        "a padded column": 0,
        "broadcast": 0,
        "four words of one bank": 3,
        "a row of doubles": 0,
        "doubles at a stride of 2": 2,
    }
    expected = {name: (WARPS, WARPS * extra) for name, extra in conflicts_per_warp.items()}
    assert counts("shared", expected, "shared_requests", "shared_bank_conflicts") == expected


def test_each_space_counts_its_own_requests(counts):
    expected = {"constant to local": (WARPS, WARPS, 0), "local to global": (0, WARPS, WARPS)}
    keys = ["constant_requests", "local_requests", "global_requests"]
    assert counts("others", expected, *keys) == expected


def test_instructions_follow_divergence(counts):
    """Each of these lines is one store."""
    expected = {
        "uniform loop": (WARPS * 10, WARPS * 10 * 32),
        "triangular loop": (WARPS * 32, WARPS * sum(range(1, 33))),
        "converged again": (WARPS, WARPS * 32),
    }
    assert counts("diverge", expected, "warp_instructions", "thread_instructions") == expected


def test_l2_keeps_what_the_last_launch_read(warpwise, program):
    kernels = warpwise.run(program("counted"), "stream-twice").report["kernels"]
    cold, warm = (kernel["memory"] for kernel in kernels)
    assert (cold["l2_hit_rate"], cold["dram_read_bytes"]) == (0, 4 << 16)
    assert (warm["l2_hit_rate"], warm["dram_read_bytes"]) == (1, 0)
    assert kernels[1]["cycles"] < kernels[0]["cycles"]


def test_the_modes_count_alike(warpwise, program):
    functional, timed = (
        warpwise.run("--mode", mode, program("counted")).report["kernels"]
        for mode in ["functional", "timing"]
    )

    def part_of(whole, part):
        """`whole`, with only the keys that `part` has."""
        if isinstance(part, dict):
            return {key: part_of(whole[key], value) for key, value in part.items()}
        if isinstance(part, list):
            return [part_of(*pair) for pair in zip(whole, part, strict=True)]
        return whole

    assert part_of(timed, functional) == functional
