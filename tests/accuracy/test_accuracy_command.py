"""The accuracy command, end to end. The program spins for a known time, which is the oracle."""

import json
import re
import shutil
import signal
import subprocess
import time

import pytest

from accuracy.command import main

# At 1000 MHz, a cycle is a nanosecond. Starting and ending a launch adds a few hundred cycles.
GPU = 'gpu = "h100"\nset = ["compute.clock_mhz=1000", "launch.overhead_ns=50000"]\n'


def kernel(name, *args, published=100, unit="us", use="open", more=""):
    return f"""
        [[kernel]]
        name = {json.dumps(name)}
        use = "{use}"
        published = {published}
        unit = "{unit}"
        source = "made up"
        {GPU}{more}
        [[kernel.run]]
        program = "probe"
        args = {json.dumps([str(arg) for arg in args])}
        """


def cells(markdown, *first):
    """Return the other cells of the row that begins with these."""
    start = re.escape("| " + " | ".join(first) + " | ")
    return re.search(rf"^{start}(.*) \|$", markdown, re.MULTILINE)[1].split(" | ")


def share(cell):
    return float(cell.removesuffix("%")) / 100


def test_each_way_of_publishing_a_time_gives_its_error(study):
    longer = '[[kernel.run]]\nprogram = "probe"\nargs = ["200000"]\nweight = 4\n'
    study.manifest(
        kernel("a/ms", 100000, published=0.125, unit="ms")
        + kernel("a/cycles", 100000, published=80000, unit="cycles")
        + kernel("a/rate", 100000, published=5, unit="GB/s", more="work = 1e6")
        + kernel("b/overhead", 100000, more="overhead = true")
        + kernel("b/mean", 5, 100000, 300000, more="launch_skip = 1")
        + kernel("b/weights", 100000, published=500, use="fit")
        + f"weight = -3\n{longer}"
    )
    study.run()
    errors = {name: float(row["error"]) for name, row in study.rows("kernels").items()}
    expected = {"a/ms": -0.2, "a/cycles": 0.25, "a/rate": -0.5}
    expected |= {"b/overhead": 0.5, "b/mean": 1, "b/weights": 0}
    assert errors == pytest.approx(expected, abs=0.015)
    points, failed, within, absolute, bias, worst = cells(study.markdown("kernels"), "open")
    assert (points, failed, within) == ("5", "0", "0")
    assert [*map(share, (absolute, bias, worst))] == pytest.approx([0.49, 0.21, 1], abs=0.015)
    assert sorted(study.simulated()) == ["100000", "200000", "300000"]


def test_sealed_points_run_only_when_unsealed(study):
    study.manifest(kernel("a/open", 10) + kernel("a/sealed", 20, use="sealed"))
    study.run()
    assert "--unseal" in study.run("--only=sealed", status=2)
    assert study.simulated() == ["10"]
    assert list(study.rows("kernels")) == ["a/open"]
    study.run("--unseal")
    assert study.simulated() == ["20"]


def test_a_run_is_kept_until_something_that_it_depends_on_changes(study, build_folder):
    for part in ("bin", "lib"):
        shutil.copytree(build_folder / part, study.folder / "copy" / part, symlinks=True)
    study.warpwise = study.folder / "copy/bin/warpwise"
    study.write("mine.toml", 'version = 1\nextends = "h100"\n')
    study.manifest(kernel("a", 10).replace('"h100"', '"mine.toml"'))

    def runs_after_adding(path, text, *options):
        with (study.folder / path).open("a") as file:
            file.write(text)
        study.run(*options)
        return len(study.simulated())

    assert runs_after_adding("probe", "") == 1
    assert runs_after_adding("mine.toml", "# A comment\n") == 0
    assert runs_after_adding("mine.toml", "[sm]\ncount = 2\n") == 1
    assert runs_after_adding("probe", "", "--set=sm.count=3") == 1
    assert runs_after_adding("probe", "changed") == 1
    assert runs_after_adding("manifest.toml", "max_waves = 1\n") == 1
    assert runs_after_adding("copy/lib/libwarpwise_core.so", "changed") == 1
    for kept in (study.folder / "kept").iterdir():
        kept.write_text("{")
    assert runs_after_adding("probe", "") == 1


def test_an_installed_command_runs_and_its_libraries_count(study, build_folder):
    prefix = study.folder / "prefix"
    install = ["cmake", "--install", build_folder, "--prefix", prefix]
    subprocess.run(install, check=True, capture_output=True)
    study.warpwise = prefix / "bin/warpwise"
    study.manifest(kernel("a", 10))
    study.run()
    study.run()
    assert study.simulated() == ["10"]
    with (prefix / "lib/warpwise/lib/libwarpwise_core.so").open("a") as library:
        library.write("changed")
    study.run()
    assert study.simulated() == ["10"]


def test_an_interrupted_run_resumes(study):
    study.manifest(kernel("first", 10) + kernel("second", "wait") + kernel("third", 30))
    process = study.start()
    while "wait" not in study.log.read_text():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert "resume" in process.communicate()[0]
    assert process.returncode == 130
    assert study.simulated() == ["10", "wait"]
    study.run("--only=first|third")
    assert study.simulated() == ["30"]


def test_a_failed_run_is_a_row_with_its_error(study):
    study.manifest(
        kernel("=good|<b>", 10)
        + kernel("exits", 10, "fail")
        + kernel("untimed", 10, more='match = "other"')
        + kernel("absent", 10).replace('"probe"', '"nothing"')
        + kernel("no-gpu", 10).replace('"h100"', '"h999"')
    )
    study.run(status=1)
    failures = {name: row["failure"] for name, row in study.rows("kernels").items()}
    assert "h999" in failures.pop("no-gpu")
    assert failures == {
        "'=good|<b>": "",
        "exits": "exit status 3: error: told to fail",
        "untimed": "no launch was timed",
        "absent": "nothing is not among the --binaries",
    }
    assert cells(study.markdown("kernels"), "open")[:2] == ["5", "4"]
    assert r"| =good\|\<b\> | h100 |" in study.markdown("kernels")


def test_a_run_that_hangs_is_ended(study):
    study.manifest(kernel("a", "wait"))
    assert "still running after 1 s" in study.run("--timeout=1", status=1)


def sweep(samples):
    return f"""
        [[sweep]]
        name = "s"
        file = "sweep.csv"
        unit = "ms"
        parameters = ["size"]
        sample = [{samples}]
        program = "probe"
        args = ["{{size}}000"]
        {GPU}
        data = [{{ column = "time" }}]
        """


def test_a_sweep_is_ranked(study):
    study.write("sweep.csv", "\ufeffsize, time\r\n10,0.03\r\n\r\n20,0.02\r\n30,0.04\r\n40,0.05\r\n")
    study.manifest(sweep('{ use = "open", seed = 1, size = 4 }'))
    study.run()
    assert cells(study.markdown("sweeps"), "s", "h100", "open")[:4] == ["4", "0", "0.800", "50.0%"]


def test_the_samples_of_a_sweep_are_disjoint(study):
    study.write("sweep.csv", "size,time\n" + "".join(f"{size},1\n" for size in range(1, 9)))
    study.manifest(
        sweep('{ use = "sealed", seed = 1, size = 5 }, { use = "open", seed = 1, size = 3 }')
    )
    listed = [line.split("\t") for line in study.run("--list", "--unseal").splitlines()]
    assert sorted(line[4] for line in listed) == [f"{size}000" for size in range(1, 9)]
    assert [line[2] for line in listed] == 5 * ["sealed"] + 3 * ["open"]
    assert study.simulated() == []


def test_a_curve_is_compared_at_its_nearest_rows_and_at_its_knee(study):
    study.write("curve.txt", "size cycles\n10000 kB 10000\n20000 kB 80000\n40000 kB 80000\n")
    study.manifest(
        f"""
        [[curve]]
        name = "c"
        program = "probe"
        args = ["{{x}}"]
        prints = '^spent (.*) cycles$'
        unit = "cycles"
        x_label = "size"
        x_column = 1
        columns = {{ spin = -1 }}
        x = [21000]
        knees = {{ first = [10000, 40000] }}
        [[curve.data]]
        file = "curve.txt"
        {GPU}
        """
    )
    study.run()
    errors = [float(row["error"]) for row in study.rows("curves").values()]
    assert errors == pytest.approx([0, -0.75, -0.5], abs=0.01)
    published, _, error = cells(study.markdown("curves"), "c", "h100", "first", "size")
    assert published == "14,142"
    assert share(error) == pytest.approx(2**0.75 - 1, abs=0.01)


def test_a_figure_is_found_by_its_conditions(study):
    study.write(
        "figures.csv",
        "gpu,quantity,value,unit,conditions,source\n"
        "X,spin,1,ns,cold,us\nX,spin,8000,ns,warm,them\nY,spin,2,ns,warm,us\n",
    )
    figure = f"""
        [[figure]]
        file = "figures.csv"
        card = "X"
        prints = 'spent (.*) cycles'
        {GPU}
        [[figure.data]]
        quantity = "spin"
        program = "probe"
        args = ["20000"]
        weight = 0.5
        """
    study.manifest(figure)
    assert "figures.csv:2 and figures.csv:3 match" in study.run(status=2)
    study.manifest(figure + 'conditions = "warm"')
    study.run()
    row = study.rows("figures")["spin"]
    assert (row["unit"], row["source"]) == ("ns", "them")
    assert float(row["error"]) == pytest.approx(0.25, abs=0.01)


def test_a_figure_can_be_one_end_of_a_range(study):
    header = "gpu,quantity,value,unit,conditions,source\n"
    study.write("figures.csv", header + "X,spin,10000-40000,cycles,,us\n")
    figure = f"""
        [[figure]]
        file = "figures.csv"
        card = "X"
        prints = 'spent (.*) cycles'
        {GPU}
        [[figure.data]]
        quantity = "spin"
        program = "probe"
        args = ["20000"]
        """
    study.manifest(figure)
    assert "must be a number above 0, not '10000-40000'" in study.run(status=2)
    for end, error in [("low", 1), ("high", -0.5)]:
        study.manifest(figure + f'end = "{end}"')
        study.run()
        assert float(study.rows("figures")["spin"]["error"]) == pytest.approx(error, abs=0.02)
    study.write("figures.csv", header + "X,spin,10000,cycles,,us\n")
    assert "`end` needs a range" in study.run(status=2)


def test_a_figure_can_be_one_item_of_a_list(study):
    header = "gpu,quantity,value,unit,conditions,source\n"
    study.write("figures.csv", header + "X,spin,10000 / 40000,cycles,,us\n")
    figure = f"""
        [[figure]]
        file = "figures.csv"
        card = "X"
        prints = 'spent (.*) cycles'
        {GPU}
        [[figure.data]]
        quantity = "spin"
        program = "probe"
        args = ["20000"]
        """
    study.manifest(figure + "item = 2")
    study.run()
    assert float(study.rows("figures")["spin"]["error"]) == pytest.approx(-0.5, abs=0.02)
    study.manifest(figure + "item = 3")
    assert "figures.csv:2 lists only 2" in study.run(status=2)


ONE = kernel("a/b", 1)
SWEEP = sweep('{ use = "open", seed = 1, size = 2 }')


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("[[kernel]\n", "(at line 2, column 9)"),
        ("x = " + "[" * 5000, "nested too deeply"),
        ("[kernel]\n", "`kernel` must be one or more [[kernel]] tables"),
        ("[[kernels]]\n", "unknown key `kernels`; is `kernel` meant?"),
        (ONE + "max_wave = 2", "kernel 1 (a/b), run 1: unknown key `max_wave`; is `max_waves`"),
        (ONE + "max_waves = 0", "run 1: `max_waves` must be a whole number from 1 up, not 0"),
        (ONE.replace('["1"]', "[1]"), "run 1: `args` must be a list of strings, not [1]"),
        (ONE.replace("published", "publishd"), "`published` is missing; is `publishd` meant?"),
        (kernel("a", 1, published="nan"), "kernel 1 (a): `published` must be above 0"),
        (kernel("a", 1, unit="GB/s"), "`work` is missing"),
        (kernel("a", 1, use="Sealed"), "`use` must be one of fit, open, sealed"),
        (ONE + ONE, "kernel 2 (a/b): a/b on h100 is also in manifest.toml, kernel 1"),
        (SWEEP.replace("sweep.csv", "gone.csv"), "sweep 1 (s): cannot read gone.csv"),
        (SWEEP.replace('"time"', '"tim"'), "sweep.csv has no column `tim`"),
        (SWEEP.replace('"time"', '"note"'), "note must be a number above 0, not 'n/a'"),
        (SWEEP.replace("{size}", "{siz}"), "{siz} in '{siz}000' must be one of variant, size"),
        (SWEEP.replace("size = 2", "size = 3"), "sample 1: `size` is 3, but only 2 variants"),
    ],
    ids=lambda text: text.strip()[:24],
)
def test_a_mistake_is_named_with_its_place(study, manifest, message):
    study.write("sweep.csv", "size,time,note\n1,1,n/a\n2,2,n/a\n")
    study.manifest(manifest)
    assert message in study.run(status=2)
    assert study.simulated() == []


def test_the_built_in_list_of_kernels_is_well_formed(capsys, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert main(["--list", "--part=kernels", "--unseal"]) == 0
    assert len({line.split("\t")[0] for line in capsys.readouterr().out.splitlines()}) >= 30
