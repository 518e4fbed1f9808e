"""Which runs a file describes, and how its mistakes are refused."""

import pytest

from warpwise.sweep.definition import read_definition
from warpwise.sweep.messages import SweepError
from warpwise.sweep.plots import read_plots
from warpwise.sweep.points import list_points
from warpwise.sweep.table import check_columns


@pytest.fixture
def runs(tmp_path):
    """Return `runs(text, *columns)`, which lists those cells of each run."""

    def list_runs(text, *columns, start="version = 1\n"):
        path = tmp_path / "s.toml"
        path.write_bytes((start + text).encode())
        definition = read_definition(path)
        points = list_points(definition, definition.max_runs)
        check_columns(definition, points)
        read_plots(definition, points)
        return [tuple(point.cells().get(name) for name in columns) for point in points]

    return list_runs


def test_lists_are_crossed_in_the_order_of_the_file(runs):
    text = 'program = ["a.cu", "b.py"]\ngpu = ["v100", "a100"]\n[set]\nsm.count = [8, 4]'
    assert runs(text, "program", "gpu", "sm.count") == [
        (program, gpu, count) for program in "ab" for gpu in ("v100", "a100") for count in (8, 4)
    ]


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("{ from = 1, to = 3 }", [1, 2, 3]),
        ("{ from = 0, to = 7, step = 3 }", [0, 3, 6]),
        ("{ from = 0.1, to = 0.3, step = 0.1 }", [0.1, 0.2, 0.3]),
        ("[{ from = 16, to = 128, times = 2 }, 132, 16]", [16, 32, 64, 128, 132]),
        ("[[], [0, 8]]", ["[]", "[0, 8]"]),
    ],
)
def test_ranges_hold_both_ends(runs, typed, values):
    assert runs(f'program = "a"\nset."x.y" = {typed}', "x.y") == [(each,) for each in values]


@pytest.mark.parametrize(
    ("typed", "lines"),
    [
        ("\"-n 'a b'\"", ["-n 'a b'"]),
        ('["-n", 4]', ["-n 4"]),
        ('[["-n", 4], [], "-n 5"]', ["-n 4", "", "-n 5"]),
        ("['{{n}}', '{\"a\": {\"b\": 1}}']", ["'{n}' '{\"a\": {\"b\": 1}}'"]),
    ],
)
def test_only_a_list_of_lists_varies_the_arguments(runs, typed, lines):
    assert runs(f'program = "a"\nargs = {typed}', "args") == [(each,) for each in lines]


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ('["<", "$n", "*.toml"]', "'<' '$n' '*.toml'"),
        (r"""''' '$n' "a|b" \< '*.toml' '''""", "'$n' 'a|b' '<' '*.toml'"),
        ('"-DT=pair<int> 3*4 a$"', "'-DT=pair<int>' '3*4' 'a$'"),
    ],
)
def test_a_shells_syntax_can_be_passed_as_text(runs, typed, line):
    assert runs(f'program = "a"\nargs = {typed}', "args") == [(line,)]


@pytest.mark.parametrize("text", ["env.mode = 1", "env = { mode = 1 }"])
def test_a_variable_may_have_a_settings_name_if_its_line_says_so(runs, text):
    assert runs(f'program = "a"\n{text}', "env.mode") == [(1,)]


def test_zipped_settings_advance_together(runs):
    text = """program = "a"
        zip = ["sm.count", "vars.n"]
        args = "-n {n}"
        set.sm.count = [1, 2]
        scheduler = ["lrr", "gto"]
        vars.n = [10, 20]"""
    assert runs(text, "sm.count", "args", "scheduler") == [
        (1, "-n 10", "lrr"),
        (1, "-n 10", "gto"),
        (2, "-n 20", "lrr"),
        (2, "-n 20", "gto"),
    ]


def test_a_case_overrides_a_program_which_overrides_the_file(runs):
    text = """gpu = ["h100", "a100"]
        nvcc_flags = [["-O1"], ["-O3"]]
        vars.n = [1, 2]
        [[program]]
        path = "a"
        gpu = "v100"
        args = "{n}"
        [[program]]
        path = "b.cu"
        exclude = [{ gpu = "a100", nvcc_flags = "-O1" }]
        [[case]]
        name = "plain"
        [[case]]
        name = "old"
        gpu = "k20c"
        [[exclude]]
        case = "old"
        program = "b"
        """
    assert runs(text, "program", "case", "gpu", "n", "nvcc_flags") == [
        ("a", "plain", "v100", 1, None),
        ("a", "plain", "v100", 2, None),
        ("a", "old", "k20c", 1, None),
        ("a", "old", "k20c", 2, None),
        ("b", "plain", "h100", None, "-O1"),
        ("b", "plain", "h100", None, "-O3"),
        ("b", "plain", "a100", None, "-O3"),
    ]


def test_a_pattern_stands_for_programs_in_order(runs, tmp_path):
    for name in ("b.cu", "a.cu", "c.h"):
        (tmp_path / name).touch()
    assert runs('program = "*.cu"', "program") == [("a",), ("b",)]


def test_a_file_from_windows_reads_the_same_and_keeps_its_line_numbers(runs):
    start = "\ufeffversion = 1\r\n# caf\u00e9\r\n"
    assert runs('program = "a"\r\n\tgpu = [\r\n"v100",\r\n]', "gpu", start=start) == [("v100",)]
    with pytest.raises(SweepError, match="s.toml:4: unknown key 'gpus'"):
        runs('program = "a"\r\ngpus = [\r\n"v100",\r\n]\r\n', start=start)


def test_an_exclusion_that_matches_nothing_is_pointed_out(runs, capsys):
    runs('program = "a"\n[[exclude]]\ngpu = "a10"')
    assert "s.toml:3: this [[exclude]] matches no run" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ('sheduler = "gto"', 3, "unknown key 'sheduler'. Did you mean 'scheduler'?"),
        ('[[case]]\n[[case]]\n\nmod = "timing"', 6, "unknown key 'case.mod'. Did you mean 'mode'?"),
        ('"sm.count" = 4', 3, "goes under [set]"),
        ("sm.count = 4", 3, "goes under [set]"),
        ('[set]\nsm.count = 1\ngpu = "a100"', 5, "move it above"),
        ('[env]\nA = "1"\ngpu = [\n"a100"]', 5, "move it above"),
        ("[env]\njobs = 2", 4, "move it above"),
        ("[env]\nset.sm.count = 2", 4, "move it above"),
        ('[[case]]\n[case.env]\nname = "a"', 5, "move it above"),
        ('vars.n = 1\nargs = "${n}"', 4, "write {n}"),
        ("args = '-n \"$n\"'", 3, "write {n}"),
        ('args = "4 < m.txt"', 3, "set stdin"),
        ('args = [["4"], "4<m.txt"]', 3, "set stdin"),
        ('args = "4 2>&1"', 3, "stdout.txt"),
        ('args = "4 | tee log"', 3, "a script"),
        ('nvcc_flags = "$(pkg-config --libs a)"', 3, "no shell reads it"),
        ('args = "*.toml"', 3, "the pattern *.toml"),
        ('[[plot]]\ny = ["ipc", "cylces"]', 4, "Did you mean 'cycles'?"),
        ("[[plot]]\ny = []", 4, "has no value"),
        ("[[case]]\njobs = 2", 4, "belongs above"),
        ("gpu = []", 3, "has no value"),
        ("gpu = 2024-01-01", 3, "takes text, numbers"),
        ("jobs = 0", 3, "whole number from 1"),
        ('rows = "kernel"', 3, "Did you mean 'kernels'?"),
        ('args = "\'open"', 3, "no closing quotation"),
        ('vars.size = 1\nargs = "{sise}"', 4, "Did you mean 'size'?"),
        ("vars.n = [1, 2]", 3, "nothing uses vars.n"),
        ('vars.cycles = 1\nargs = "{cycles}"', 3, "already has a column"),
        ("devices = { from = 1, to = 4, setp = 2 }", 3, "Did you mean 'step'?"),
        ("devices = { from = 4, to = 1 }", 3, "must rise"),
        ("devices = { from = 0, to = 4, times = 2 }", 3, "must rise"),
        ("devices = { from = 1, to = inf }", 3, "must be a number"),
        ("devices = { from = 1, to = 1e18 }", 3, "limit of 100,000"),
        ('gpu = ["a", "b"]\ndevices = [1, 2, 3]\nzip = ["gpu", "devices"]', 5, "devices has 3"),
        ('devices = [1, 2]\nzip = ["devises"]', 4, "Did you mean 'devices'?"),
        ("set.sm.count = 1\n[[exclude]]\nset.sm.cuont = 1", 4, "Did you mean 'set.sm.count'?"),
        ("capture.time = 'time'", 3, "needs one group"),
        ('[[plot]]\ny = "cylces"', 4, "Did you mean 'cycles'?"),
        ('[[plot]]\nx = "gpus"', 4, "Did you mean 'gpu'?"),
        ('[[plot]]\nfile = "../a.svg"', 4, "no folder"),
        ('[[plot]]\nspeedup_over = { gpu = "h10" }', 4, "Did you mean 'h100'?"),
    ],
)
def test_a_mistake_is_refused_with_its_line(runs, text, line, message):
    with pytest.raises(SweepError) as refusal:
        runs(f'program = "a"\n{text}\n# The end\n')
    assert f"s.toml:{line}: " in str(refusal.value)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('program = "a"', "must begin with `version = 1`"),
        ('version = 2\nnew = "a"', "Use a newer warpwise"),
        ("version = 1", "there is no program"),
        ("version = 1\nprogram = a", "line 2"),
        ('version = 1\nprogram = ["x/a.cu", "y/a.cu"]', "are called 'a'"),
        ('version = 1\nprogram = "a"\nmax_runs = 2\ndevices = [1, 2, 3]', "has 3 runs"),
        (
            'version = 1\nprogram = "a"\n'
            + "".join(f"set.a.b{n} = {{ from = 1, to = 1000 }}\n" for n in range(4)),
            "has 1,000,000,000,000 runs",
        ),
    ],
)
def test_a_mistake_of_the_whole_file_is_refused(runs, text, message):
    with pytest.raises(SweepError, match=message):
        runs(text, start="")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('gpu = ["h100", "h10"]', "unknown GPU 'h10'"),
        ("set.sm.cuont = [1, 2]", "the nearest is 'sm.count'"),
        ("set.sm.count = [1, 0]", "sm.count"),
        ('scheduler = ["gto", "gtoo"]', "there is no scheduler 'gtoo'"),
        ('set.l2.policy = "gone.so"', "study/gone.so: No such file"),
        ("set.scheduler.wpsa.x = 1", "no run has a plug-in that reads [scheduler.wpsa]"),
        ('mode = ["timing", "fast"]', "not 'fast'"),
        ('firmware = "step"', "firmware"),
        ('inputs = "gone.txt"', "study/gone.txt: No such file"),
        ('options = "--gpu=a100"', "Use the key gpu"),
        ('options = "--htm a"', "there is no option --htm"),
    ],
)
def test_what_warpwise_would_refuse_is_refused_before_any_run(sweep, text, message):
    sweep.write(f'program = "step"\n{text}')
    stderr = sweep(status=125).stderr
    assert "s.toml:4: " in stderr
    assert message in stderr
    assert not sweep.results.exists()


@pytest.mark.parametrize("name", ["gone", "gone.cu", "gone.py", "s.toml"])
def test_a_program_that_cannot_start_is_refused(sweep, name):
    sweep.write(f'program = ["step", "{name}"]')
    assert f"study/{name}" in sweep(status=125).stderr
    assert sweep.starts() == []


@pytest.mark.parametrize("output", ["step", "step/below"])
def test_a_file_in_the_way_of_the_results_is_refused(sweep, output):
    sweep.write(f'program = "step"\noutput = "{output}"')
    for options in ([], ["--dry-run"]):
        stderr = sweep(*options, status=125).stderr
        assert "s.toml:4: the results cannot go in" in stderr
        assert "study/step is not a folder" in stderr


def test_a_dry_run_counts_and_writes_nothing(sweep):
    sweep.steps(2, "set.sm.count = [132, 8]")
    lines = sweep("--dry-run").stdout.splitlines()
    assert lines[0].split() == ["to", "do", "step", "args=1", "n=1", "sm.count=132"]
    assert lines[4:] == ["4 runs: 0 stored, 4 to do"]
    assert not sweep.results.exists()
    assert "has 4 runs" in sweep("--max-runs", 3, status=125).stderr
