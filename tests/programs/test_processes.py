"""Processes that share device memory."""


def test_two_processes_take_turns_on_the_same_memory(run, program):
    result = run(program("processes"))
    assert (result.status, result.stdout) == (0, "PASS\n")
    assert result.report["host"]["deterministic"] is False
