"""No legal placement changes a result. Each scene also checks itself against the host."""

import itertools

import pytest

FUNCTIONAL = ["--mode", "functional"]
# What they read may be older than a store of the same launch.
INCOHERENT = ["read_only", "constant", "texture", "shared"]


def memories(result, array="arg0", kernel=""):
    """Where the array was, in each launch of the kernel."""
    return [
        next(each["to"] for each in launch["placement"]["arrays"] if each["name"] == array)
        for launch in result.report["kernels"]
        if kernel in launch["name"]
    ]


def legal_memories(play, gpu):
    """For each input of the scene `types`, the memories that all its kernels allow."""
    launches = play("types", *FUNCTIONAL, "--apply", "placement", gpu=gpu).report["kernels"]
    legal = {}
    for array in (array for launch in launches for array in launch["placement"]["arrays"]):
        known = legal.get(array["name"], array["legal"])
        legal[array["name"]] = [memory for memory in known if memory in array["legal"]]
    return legal


def check_placement(play, gpu, placement, *options):
    orders = ",".join(f"{array}={memory}" for array, memory in placement.items())
    result = play("types", *options, "--place", orders, gpu=gpu)
    assert result.report["warnings"] == []
    for array, memory in placement.items():
        assert memories(result, array) == [memory] * 3


@pytest.mark.parametrize("gpu", ["k20c", "h100"])
def test_each_array_of_mixed_types_in_each_legal_memory(play, gpu):
    legal = legal_memories(play, gpu)
    for array in ["arg0", "arg1", "arg2"]:
        assert set(legal[array]) >= {"global", *INCOHERENT}
    assert not set(legal["arg3"]) & set(INCOHERENT)
    for turn in range(len(legal["arg0"])):
        placement = {
            array: choices[(turn + shift) % len(choices)]
            for shift, (array, choices) in enumerate(legal.items())
        }
        check_placement(play, gpu, placement)


@pytest.mark.slow
def test_every_legal_placement_of_mixed_types(play):
    legal = legal_memories(play, "k20c")
    inputs = ["arg0", "arg1", "arg2"]
    for choice in itertools.product(*(legal[array] for array in inputs)):
        check_placement(play, "k20c", dict(zip(inputs, choice, strict=True)), *FUNCTIONAL)


@pytest.mark.parametrize("memory", INCOHERENT)
class TestHazards:
    def test_an_array_moves_only_in_launches_that_do_not_write_it(self, play, memory):
        result = play("aliases", "--place", f"arg0={memory}")
        assert memories(result) == [memory, "global", "global", memory]
        [warning] = result.report["warnings"]
        assert f"--place arg0={memory} was passed over in 2 of 4 launches" in warning

    def test_interior_pointers_with_negative_indices(self, play, memory):
        assert memories(play("interior", "--place", f"arg0={memory}")) == [memory] * 4

    def test_pointers_that_lie_in_the_neighbouring_allocation(self, play, memory):
        result = play("edges", "--place", f"arg0={memory}")
        assert memories(result, kernel="Chain") == ["global"] * 2
        windows = memories(result, kernel="Window")
        assert (windows[0], windows[-1]) == (memory, memory)

    def test_a_pointer_that_changes_sides_after_many_launches(self, play, memory):
        result = play("late_edge", "--place", f"arg0={memory}")
        assert memories(result) == [memory] * 40 + ["global"]

    def test_data_turn_a_start_into_an_end(self, play, memory):
        result = play("steered_edge", *FUNCTIONAL, "--place", f"arg0={memory}")
        for kernel in ["Fetch", "Overwrite"]:
            assert memories(result, kernel=kernel) == [memory] * 4 + ["global"]

    def test_a_pointer_on_a_border_counts_as_both_allocations(self, play, memory):
        result = play("border", *FUNCTIONAL, "--place", f"arg0={memory}")
        assert set(memories(result, kernel="Overwrite")) == {"global"}
        reaches_both = memory if memory == "read_only" else "global"
        assert set(memories(result, kernel="Fetch")) == {reaches_both}

    def test_a_64_bit_offset_from_memory_holds_its_array_back(self, play, memory):
        result = play("batches", *FUNCTIONAL, "--place", f"arg0={memory},arg1={memory}")
        assert memories(result) + memories(result, "arg1") == ["global", memory]
        assert "64-bit offset from memory" in result.stderr

    def test_a_null_pointer_holds_no_other_array_back(self, play, memory):
        result = play("optional", "--place", f"arg0={memory},arg1={memory}")
        assert memories(result)[::2] == [memory] * 2
        assert memories(result, "arg1") == [memory] * 3

    def test_arrays_that_change_between_launches(self, play, memory):
        result = play("changes", "--place", f"arg0={memory}")
        assert memories(result, kernel="Window") == [memory] * 6

    def test_arrays_that_are_freed_and_made_again(self, play, memory):
        assert memories(play("reallocation", "--place", f"arg0={memory}")) == [memory] * 5

    def test_overlapping_launches_have_copies_of_their_own(self, play, memory):
        result = play("streams", "--place", f"arg0={memory}")
        assert memories(result) == [memory] * 4
        first, second = result.report["kernels"][:2]
        assert second["start_ns"] < first["end_ns"]

    def test_variables_move_and_stay_current(self, play, memory):
        result = play("variables", "--place", f"arg0={memory},offsets={memory}")
        for array in ["arg0", "offsets"]:
            assert memories(result, array, "weigh") == [memory] * 3

    def test_printf_prints_once(self, play, memory):
        result = play("prints", "--place", f"arg0={memory}")
        from_kernel, from_host, _ = result.stdout.splitlines()
        assert from_kernel == from_host
        assert memories(result) == [memory]

    def test_the_program_sees_no_difference(self, play, memory):
        assert memories(play("view", "--place", f"arg0={memory}"))[0] == memory

    def test_a_reset_of_the_device(self, play, memory):
        assert memories(play("reset", "--place", f"arg1={memory}"), "arg1") == [memory] * 6


@pytest.mark.parametrize("memory", ["global", "texture", "shared"])
def test_a_constant_variable_moves_out(play, memory):
    result = play("variables", "--place", f"weights={memory}")
    assert memories(result, "weights", "weigh") == [memory] * 3


def test_a_stale_decision_does_not_take_an_end_for_a_start(play):
    result = play("late_edge", *FUNCTIONAL, "--placer", "rules")
    *_, before, last = memories(result)
    assert before != last == "global"
