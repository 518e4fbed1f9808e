"""Programs from `warpwise nvcc --apply placement`, on a simulator that does not place."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LOG = {"WARPWISE_PLACEMENT_LOG": "1"}
TEXTURE = {**LOG, "WARPWISE_PLACE": "arg0=texture"}
GATHER = "gather(int const*, int*)"
# It launches before main, and has a function of the name that the placer has inside.
HOST = """extern "C" int ZSTD_decompress() { return 0; }
int run_parts();
const int early = run_parts();
int main() { return early + run_parts() + ZSTD_decompress(); }
"""
PROJECT = f"""cmake_minimum_required(VERSION 3.18)
project(app LANGUAGES CXX CUDA)
add_library(parts SHARED "{HERE}/parts_kernel.cu" "{HERE}/parts_function.cu")
set_target_properties(parts PROPERTIES CUDA_ARCHITECTURES 90-real CUDA_SEPARABLE_COMPILATION ON)
add_executable(app host.cpp)
target_link_libraries(app parts)
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def symbols(path, *options):
    names = output_of("nm", "--format=just-symbols", *options, path).split()
    return {name.partition("@")[0] for name in names if not name.endswith(":")}


def log_of(result):
    return re.findall(r"^warpwise: placement: (.*)", result.stderr, re.MULTILINE)


@pytest.fixture(scope="module")
def placed(build_folder, tmp_path_factory):
    """Built afresh, since it holds the placer."""
    program = tmp_path_factory.mktemp("embedded") / "placed"
    targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (75, 90)]
    flags = ["--apply", "placement", "--cudart", "static", "--compress-mode=size", *targets]
    output_of(build_folder / "bin" / "warpwise-nvcc", *flags, HERE / "placed.cu", "-o", program)
    return program


@pytest.fixture
def run(warpwise, placed):
    """Run scenarios, which must pass."""

    def run_scenarios(scenarios, env, options="--gpu k20c --mode functional"):
        result = warpwise.run("--quiet", *options.split(), placed, *scenarios.split(), env=env)
        assert (result.status, set(result.stdout.splitlines())) == (0, {"PASS"}), result.stderr
        return result

    return run_scenarios


def test_the_archive_shows_only_the_renamed_calls(build_folder):
    header = (build_folder / "include" / "warpwise" / "placement_calls.h").read_text()
    renamed = set(re.findall(r"redefine_extname \w+ (\w+)", header))
    archive = build_folder / "lib" / "link" / "libwarpwise_placement.a"
    assert "warpwise_cudaLaunchKernel" in renamed
    assert symbols(archive, "--defined-only", "--extern-only") == renamed


def test_the_program_needs_only_nvidias_runtime_and_the_systems_libraries(placed):
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", output_of("readelf", "--dynamic", placed))
    others = {name for name in needed if not name.startswith("ld-")}
    assert others <= {"libcudart", "libstdc++", "libm", "libgcc_s", "libc"}
    nvidias = re.search(r"libcudart.so.13 => (.*) \(", output_of("ldd", placed))[1]
    calls = {name for name in symbols(placed, "--dynamic", "--undefined-only") if "cu" in name[:4]}
    assert "cudaLibraryLoadData" in calls
    assert calls <= symbols(nvidias, "--dynamic", "--defined-only")


def test_the_placed_kernel_is_faster_and_is_decided_once(run):
    original = run("repeats", {"WARPWISE_PLACEMENT": "off", **LOG}, "--gpu k20c")
    moved = run("repeats", LOG, "--gpu k20c")
    assert (len(original.report["kernels"]), log_of(original)) == (3, [])
    device, decision = log_of(moved)
    assert device == "device 0 has the description k20c"
    assert re.match(rf"{re.escape(GATHER)}: arg0 to \w+ \[the first launch; modelled", decision)
    before, after = (result.report["kernels"][-1]["cycles"] for result in (original, moved))
    assert after < before / 1.5


@pytest.mark.parametrize("memory", ["read_only", "constant", "texture", "shared"])
def test_results_are_right_in_each_memory(run, memory):
    scenarios = "repeats launch_calls changes aliases variables streams threads reset at_exit"
    result = run(scenarios, {**LOG, "WARPWISE_PLACE": f"arg0={memory}"})
    assert "warning" not in result.stderr
    log = "\n".join(log_of(result))
    assert not re.search(r"^(gather|with_variables).*(left alone|not to)", log, re.MULTILINE)
    for kernel in ["gather", "with_variables", "write_then_read"]:
        assert re.search(rf"^{kernel}\(.*\): arg0 to {memory}", log, re.MULTILINE)
    assert re.search(rf"^write_then_read.*arg0 not to {memory}", log, re.MULTILINE)
    assert log.count("device 0 has") == 2


def test_allocations_are_kept_apart_where_there_is_room(run):
    log = "\n".join(log_of(run("all_memory ends", TEXTURE)))
    assert len(re.findall(r"indexed.*arg0 to texture \[the first launch", log)) == 3


@pytest.mark.parametrize(
    ("scenario", "reason"),
    [("border", "starts one allocation and ends another"), ("far_offset", "64-bit offset")],
)
def test_a_pointer_that_may_reach_two_allocations_stays(run, scenario, reason):
    assert re.search(f"arg0 not to texture.*{reason}", run(scenario, TEXTURE).stderr)


def test_a_kernel_is_not_blamed_for_the_probes_instructions(run):
    warnings = run("repeats", {}, "--gpu gtx480 --mode functional").report["warnings"]
    assert warnings
    assert all(each.startswith(f"the code that the placer made from {GATHER}") for each in warnings)


def test_every_way_to_launch_gets_the_placed_kernel(run):
    def last_three(env):
        kernels = run("repeats launch_calls", env).report["kernels"][-3:]
        return [kernel["shared_bytes"] for kernel in kernels]

    assert last_three({"WARPWISE_PLACE": "arg0=shared"}) == [4096] * 3
    assert last_three({"WARPWISE_PLACEMENT": "0"}) == [0] * 3


def test_streams_that_overlap_keep_their_own_constants(run):
    run("streams", {"WARPWISE_PLACE": "arg0=constant"}, "--gpu h100")


def test_it_chooses_for_itself_on_the_h100(run):
    result = run("changes aliases variables streams", LOG, "--mode functional")
    assert log_of(result)[0] == "device 0 has the description h100"
    assert "warning" not in result.stderr


def test_textures_outlive_their_launches(run):
    assert "left alone" not in run("many_arrays", TEXTURE).stderr


def test_errors_stay_the_programs(run):
    log = log_of(run("errors", TEXTURE))
    assert f"{GATHER}: left alone: the launch is not valid" in log
    assert f"{GATHER}: left alone: the program has not yet read an earlier call's error" in log


def test_a_known_launch_waits_for_nothing(run):
    for memory in ["texture", "constant"]:
        run("no_wait", {"WARPWISE_PLACE": f"arg0={memory}"})


def test_the_limit_on_dynamic_shared_memory_carries_over(run):
    result = run("64_kib", TEXTURE, "--mode functional")
    assert log_of(result)[1:] == [
        "through_shared(int const*, int*, int): arg0 to texture [the first launch]"
    ]


def test_carveouts_carry_over(run):
    def occupancies(env):
        kernels = run("carveouts", env, "--mode functional").report["kernels"]
        return [each["theoretical_occupancy"] for each in kernels if each["grid"][0] == 26]

    original = occupancies({"WARPWISE_PLACEMENT": "off"})
    assert original[0] > original[1] > original[2]
    assert occupancies(TEXTURE) == original


def test_a_launch_that_fails_falls_back_to_the_programs_kernel(run, tmp_path):
    (tmp_path / "roomy.toml").write_text('extends = "h100"\nshared.default_bytes_per_block = 99999')
    result = run("47_kib", {**LOG, "WARPWISE_GPU": "roomy.toml", "WARPWISE_PLACE": "arg0=shared"})
    assert "left alone: asking for dynamic shared memory failed" in log_of(result)[-1]
    assert result.report["kernels"][-1]["shared_bytes"] == 47 * 1024


def test_cooperative_and_clustered_launches_go_through(warpwise, placed):
    result = warpwise.run(placed, "tied_blocks", env=TEXTURE)
    assert result.stdout == "PASS\n"
    assert log_of(result) == [
        f"{GATHER}: left alone: the launch {what}" for what in ["is cooperative", "has clusters"]
    ]


def test_managed_variables_are_shared_and_static_ones_stop_placement(run):
    log = "\n".join(log_of(run("unusual_variables", TEXTURE)))
    assert re.search(r"^with_managed.*: arg0 to texture", log, re.MULTILINE)
    assert re.search(r"^with_static.*: left alone: .*turns", log, re.MULTILINE)


def test_an_unknown_gpu_gets_the_nearest_description(run):
    result = run("repeats", LOG, "--gpu a6000 --mode functional --set product=L40 --set sm.count=9")
    assert log_of(result)[0] == "device 0 has the description a6000, with the limits of L40"


def test_a_description_can_be_chosen(run, tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "k20c"\nname = "mine"\n')
    log = log_of(run("repeats", {**LOG, "WARPWISE_GPU": "mine.toml"}, "--mode functional"))
    assert log[0] == "device 0 has the description mine.toml, from WARPWISE_GPU"
    assert "arg0 to" in log[1]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("WARPWISE_PLACEMENT", "maybe", "on, off, 1 or 0, not 'maybe'"),
        ("WARPWISE_PLACER", "best", "greedy"),
        ("WARPWISE_PLACE", "arg0", "is not ARRAY=MEMORY"),
        ("WARPWISE_PLACE", "arg0=tape", "texture, shared, not 'tape'"),
        ("WARPWISE_GPU", "h900", "unknown GPU 'h900'"),
    ],
)
def test_a_bad_setting_is_explained_once_and_nothing_is_placed(run, name, value, message):
    result = run("repeats", {name: value})
    (line,) = log_of(result)
    assert line.startswith(f"{name}: ")
    assert message in line
    assert len(result.report["kernels"]) == 3


def test_the_simulators_own_placer_does_no_harm(run):
    run("repeats aliases variables", {}, "--gpu k20c --apply placement")


@pytest.mark.slow
def test_separate_steps_with_reconvergence_and_per_thread_streams(warpwise, tmp_path):
    def nvcc(*words):
        result = warpwise("nvcc", "-arch=sm_90", *words)
        assert result.status == 0, result.stderr
        assert "warning" not in result.stderr

    (tmp_path / "host.cpp").write_text(HOST)
    sources = [HERE / "parts_kernel.cu", HERE / "parts_function.cu"]
    nvcc("--apply", "reconverge,placement", "--default-stream", "per-thread", "-dc", *sources)
    objects = ["parts_kernel.o", "parts_function.o", "host.cpp"]
    for flags, outcome in [
        (["--apply=placement"], "arg0 to texture"),
        ([], "left alone: its device code was linked without --apply placement"),
    ]:
        nvcc(*flags, *objects, "-o", "app")
        result = warpwise.run("--mode", "functional", "./app", env=TEXTURE)
        assert (result.status, result.stdout) == (0, "PASS\nPASS\n"), result.stderr
        assert f"gather_in_parts(int const*, int*): {outcome}" in result.stderr


def test_link_time_optimisation_is_refused(warpwise):
    result = warpwise("nvcc", "--apply", "placement", "-dlto", "-dc", HERE / "parts_function.cu")
    assert result.status == 125
    assert "-dlto" in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake on PATH")
def test_cmake_builds_a_shared_library(warpwise, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "host.cpp").write_text(HOST)
    compiler = f"-DCMAKE_CUDA_COMPILER={warpwise.path}-nvcc"
    for words in [["-Bout", compiler, "-DCMAKE_CUDA_FLAGS=--apply=placement"], ["--build", "out"]]:
        result = warpwise(*words, command="cmake")
        assert result.status == 0, result.stdout + result.stderr
    result = warpwise.run("--mode", "functional", "out/app", env=TEXTURE)
    assert (result.status, result.stdout) == (0, "PASS\nPASS\n"), result.stderr
    assert result.stderr.count("arg0 to texture") == 2
